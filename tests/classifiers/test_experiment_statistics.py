"""Statistics against SciPy's and statsmodels', and splits that keep a shot on one side."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from acquisition.errors import HsiLabError
from classifiers.dataset import CropSet
from classifiers.experiments.folds import folds_of
from classifiers.experiments.plan import BayesianSearch, SplitSettings
from classifiers.experiments.statistics import anova, corner_threshold, roc, standard_error, tukey_letters
from classifiers.experiments.variants import run_search


def groups_of(seed, sizes):
    rng = np.random.default_rng(seed)
    return [rng.normal(rng.uniform(0, 4), 1, size) for size in sizes]


@pytest.mark.parametrize("seed", range(5))
def test_anova_and_standard_errors_agree_with_scipy(seed):
    groups = groups_of(seed, (3, 7, 5, 2))
    ours, theirs = anova(groups), stats.f_oneway(*groups)
    assert (ours.f, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue))
    assert standard_error(groups[1]) == pytest.approx(stats.sem(groups[1]))


def test_two_groups_share_a_letter_just_where_statsmodels_finds_no_difference():
    from statsmodels.stats.multicomp import pairwise_tukeyhsd

    overlaps = 0
    for seed in range(6):
        groups = groups_of(seed, [5] * 5)
        letters = tukey_letters(groups)
        differs = pairwise_tukeyhsd(np.concatenate(groups), np.repeat(range(5), 5)).reject
        assert [not set(one) & set(other) for one, other in combinations(letters, 2)] == differs.tolist()
        assert letters[np.argmax(np.mean(groups, axis=1))] == "a"
        overlaps += max(map(len, letters)) > 1
    assert overlaps


@pytest.mark.parametrize("groups", [[], [[1, 2]], [[1], [2]], [[1, 1], [2, 2]]])
def test_nothing_is_claimed_without_a_spread(groups):
    groups = [np.array(each, float) for each in groups]
    assert (anova(groups), tukey_letters(groups)) == (None, [""] * len(groups))


def test_the_area_under_a_roc_curve_is_mann_and_whitneys():
    rng = np.random.default_rng(0)
    known, unknown = rng.normal(0, 1, 60).round(1), rng.normal(1, 1, 40).round(1)
    area, curve = roc(np.arange(100) >= 60, np.concatenate([known, unknown]))
    assert area == pytest.approx(stats.mannwhitneyu(unknown, known).statistic / (60 * 40))
    assert curve.mean() == pytest.approx(area, abs=0.01)
    assert corner_threshold(np.array([0, 0, 1, 0, 1, 1], bool), np.array([1, 2, 4, 3, 5, 6.0])) == 4


def specimens(pairs):
    shots, labels = map(np.array, zip(*pairs, strict=True))
    classes = tuple(f"class {label}" for label in range(labels.max() + 1))
    return CropSet(
        classes, np.zeros((len(pairs), 1, 1, 1), "f4"), labels, shots.astype(str), np.ones(len(pairs))
    )


@given(
    st.lists(st.integers(5, 12), min_size=2, max_size=4),
    st.integers(0, 4),
    st.sampled_from([1, 2, 5]),
    st.integers(0, 99),
)
def test_no_shot_falls_on_two_sides(shot_counts, mixed_shots, count, seed):
    pairs = [
        (f"{label}-{shot}", label)
        for label, shots in enumerate(shot_counts)
        for shot in range(shots)
        for _ in range(1 + shot % 3)
    ]
    data = specimens(pairs + [(f"mixed {shot}", label) for shot in range(mixed_shots) for label in (0, 1)])
    folds = folds_of(data, SplitSettings(test_share=0.3, folds=count), seed)
    for fold in folds:
        sides = [set(data.shots[side]) for side in (fold.training, fold.validation, fold.test)]
        assert sum(map(len, sides)) == len(set(data.shots)) == len(set.union(*sides))
        assert set(data.labels[fold.training]) == set(data.labels[fold.test]) == set(data.labels)
        assert np.array_equal(fold.test, folds[0].test)
    if count > 1:
        assert np.array_equal(sum(fold.validation for fold in folds), ~folds[0].test)


def test_too_few_shots_for_the_folds_are_refused():
    data = specimens([(f"{label}-{shot}", label) for label in (0, 1) for shot in range(3)])
    with pytest.raises(HsiLabError, match="too few for 5 folds"):
        folds_of(data, SplitSettings(folds=5), 0)
    with pytest.raises(HsiLabError, match="Class class 1 has too few shots"):
        folds_of(data.subset(data.shots != "1-0"), SplitSettings(), 0)


def test_the_search_is_seeded_and_closes_in_on_the_best_rate():
    class Bowl:
        diverged = False

        def __init__(self, settings):
            self.loss = abs(np.log10(settings["learning_rate"]) + 3)

        def mean(self, _measure):
            return self.loss

    search = BayesianSearch(trials=40, ranges={"learning_rate": [1e-7, 1.0]}, choices={"batch_size": [8, 16]})
    first, again = (
        [each.loss for each in run_search(search, 0, lambda asked: list(map(Bowl, asked)))] for _ in "ab"
    )
    assert first == again
    assert np.median(first[-20:]) < np.median(first[:10]) / 2
