"""Intervals, verdicts, stop lines, corrected shares and the treatment window."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.discrete.discrete_model import NegativeBinomial

from hsi_lab.field_census.rules import Tails
from hsi_lab.field_census.statistics.density import STOP_TAIL, DensityEstimate
from hsi_lab.field_census.statistics.instars import corrected

TAIL = Tails().first
counts = st.lists(st.integers(0, 30) | st.integers(0, 3000), min_size=5, max_size=60)


def evidence(*blocks):
    return DensityEstimate.of(blocks, [[1] * len(block) for block in blocks])


@pytest.mark.parametrize(("mean", "k", "fronds"), [(10, 0.5, 10), (30, 5, 20), (2, 1, 50)])
def test_the_interval_covers_the_true_mean_and_misses_evenly(mean, k, fronds):
    blocks = np.random.default_rng(0).negative_binomial(k, k / (k + mean), (6000, fronds))
    sides = evidence(*blocks).side(mean, TAIL)
    assert 0.93 <= np.mean(sides == 0) <= 0.98
    assert max(np.mean(sides > 0), np.mean(sides < 0)) <= 0.035


def test_with_many_fronds_the_interval_is_the_usual_one():
    larvae = np.random.default_rng(0).negative_binomial(1.5, 0.1, 400)
    theirs = np.exp(NegativeBinomial(larvae, np.ones(400)).fit(disp=False).conf_int()[0])
    assert np.ravel(evidence(larvae).limits(0.025)) == pytest.approx(theirs, rel=0.005)


@given(counts, st.floats(0.5, 100))
def test_the_verdict_follows_the_interval_and_never_contradicts_a_stop(larvae, threshold):
    block = evidence(larvae)
    (low,), (high,) = block.limits(TAIL)
    assert 0 <= low <= np.mean(larvae) < high
    assert block.side(threshold, TAIL) == (1 if low > threshold else -1 if high < threshold else 0)
    assert block.side(threshold, STOP_TAIL) in (0, block.side(threshold, TAIL))


@given(counts)
def test_sampling_stops_just_where_the_mean_passes_a_line(larvae):
    block = evidence(larvae)
    (below,), (above,) = block.stop_lines(10, np.ones(1))
    assert block.side(10, STOP_TAIL) == (1 if block.mean > above else -1 if block.mean < below else 0)


def test_empty_fronds_have_an_upper_limit_that_falls_as_they_add_up():
    low, high = evidence([0] * 5, [0] * 10, [0] * 50).limits(TAIL)
    assert (low == 0).all()
    assert high[0] > high[1] > high[2] > 0


def test_the_fronds_asked_for_would_settle_it():
    larvae = [14, 3, 9, 21, 6, 12, 2, 17, 25, 21]
    [growth] = evidence(larvae).growth_to_settle(10, TAIL)
    sides = evidence(larvae * int(growth / 2), larvae * int(growth + 1)).side(10, TAIL)
    assert sides.tolist() == [0, 1]


def test_correction_recovers_the_shares_that_a_model_blurs():
    confusion = np.array([[800, 200, 0, 0], [100, 800, 50, 50], [0, 0, 1000, 0]])
    true = np.array([[70, 20, 10], [0, 0, 100]])
    predicted = true @ confusion[:, :3] / 1000
    recovered = corrected(predicted, confusion)
    assert recovered.sum(axis=1) == pytest.approx(predicted.sum(axis=1))
    assert 100 * recovered / recovered.sum(axis=1, keepdims=True) == pytest.approx(true, abs=0.3)
