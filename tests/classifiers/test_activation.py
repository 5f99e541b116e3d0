"""Occlusion maps, on a stand-in network whose evidence is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from classifiers import activation
from classifiers.activation import occlusion_map

HEAD = np.s_[12:20, 66:76]


@pytest.fixture
def network(monkeypatch):
    """Says class 1 if the head's place is dark, whatever the body looks like."""

    def run(_session, crops, _outputs):
        second = expit(40 * (0.6 - crops[:, :, *HEAD].mean(axis=(1, 2, 3))))
        return [np.column_stack([1 - second, second])]

    monkeypatch.setattr(activation, "run_in_batches", run)
    return SimpleNamespace(start=lambda exact: None)


def larva():
    crop = np.random.default_rng(0).normal(1, 0.005, (2, 32, 96)).astype(np.float32)
    crop[:, 12:20, 20:76] = 0.2
    return crop


def test_the_map_marks_the_part_that_decides_and_hiding_it_lowers_the_probability(network):
    found = occlusion_map(network, larva(), 1)
    assert found.heat[HEAD].max() == 1
    assert found.heat[:, :56].max() < 0.3  # within reach of the large patches
    assert found.heat[:, :40].max() == 0
    assert found.heat[larva()[0] > 0.5].max() < 0.05
    assert found.probability > 0.99
    assert found.probability_when_hidden < 0.01


@pytest.mark.parametrize(("crop", "label"), [(larva(), 0), (np.ones((2, 32, 96), np.float32), 0)])
def test_nothing_is_marked_where_no_part_speaks_for_the_class(network, crop, label):
    found = occlusion_map(network, crop, label)
    assert not found.heat.any()
    assert found.probability_when_hidden == found.probability
