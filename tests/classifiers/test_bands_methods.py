"""Selectors, estimators and preprocessing, against scikit-learn and SciPy where they have the same."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector, f_classif
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import hsi_lab
from classifiers.bands.lda import SetScorer
from classifiers.bands.paired import paired_difference
from classifiers.bands.plan import METHODS
from classifiers.bands.rankings import anova_f, importance_in_projection, mutual_information_bits
from classifiers.splits import grouped_folds, shuffled_labels

LABELS = np.arange(120) % 4
FOLDS = list(StratifiedKFold(4).split(LABELS, LABELS))


def noise(bands=12, seed=0):
    return np.random.default_rng(seed).normal(10, 1, (len(LABELS), bands))


def faint():
    """Correlated bands that each say a little."""
    return noise().cumsum(axis=1) + np.random.default_rng(1).normal(0, 0.6, (4, 12))[LABELS]


def planted():
    values = noise()
    values[:, 3] += 6 * (LABELS % 2)
    values[:, 8] += 6 * (LABELS // 2)
    return values


@pytest.mark.parametrize("method", [name for name in METHODS if name != "ratios"])
def test_every_method_finds_planted_bands_in_a_pipeline(method):
    pipeline = make_pipeline(hsi_lab.SpectralPreprocessor(), METHODS[method](2), hsi_lab.LDA())
    assert sorted(pipeline.fit(planted(), LABELS)[1].bands_) == [3, 8]
    assert cross_val_score(pipeline, planted(), LABELS, cv=3).mean() > 0.95


def test_a_pair_that_informs_only_together_needs_the_exhaustive_search():
    values, shared = noise(30), np.random.default_rng(1).uniform(1, 20, len(LABELS))
    values[:, 4], values[:, 21] = shared, shared * (1 + 0.01 * LABELS + 0.0005 * values[:, 21])
    assert hsi_lab.PairSelector().fit(values, LABELS).bands_ == [4, 21]
    assert sorted(hsi_lab.ForwardSelector().fit(values, LABELS).bands_) != [4, 21]
    ratio = hsi_lab.RatioSelector().fit(values, LABELS)
    np.testing.assert_allclose(ratio.transform(values)[:, 0], np.log(values[:, 4] / values[:, 21]))
    assert ratio.get_feature_names_out().tolist() == ["log(x4/x21)"]


def test_floating_selection_drops_a_first_pick_that_later_bands_make_needless():
    values = noise(5)
    shared = 4 * values[:, 4]
    values[:, 0] += 0.6 * LABELS
    values[:, 1], values[:, 2] = shared + 1.5 * LABELS + 0.1 * values[:, 1], shared + 0.1 * values[:, 2]
    assert 0 in hsi_lab.ForwardSelector(2, scoring="brier").fit(values[:, :3], LABELS).bands_
    assert sorted(hsi_lab.FloatingSelector(2, scoring="brier").fit(values[:, :3], LABELS).bands_) == [1, 2]


def test_forward_selection_picks_what_scikit_learn_picks():
    theirs = SequentialFeatureSelector(LinearDiscriminantAnalysis(), n_features_to_select=4, cv=FOLDS)
    ours = hsi_lab.ForwardSelector(4, cv=FOLDS).fit(faint(), LABELS)
    assert ours.get_support().tolist() == theirs.fit(faint(), LABELS).get_support().tolist()


def test_each_pair_and_difference_scores_as_its_own_lda_would():
    values, pairs = faint(), np.array(list(combinations(range(5), 2)))
    score = SetScorer(values, LABELS, FOLDS, "accuracy")

    def one_by_one(columns):
        return [
            cross_val_score(LinearDiscriminantAnalysis(), each, LABELS, cv=FOLDS).mean() for each in columns
        ]

    assert score(pairs) == pytest.approx(one_by_one(values[:, pair] for pair in pairs))
    assert score(pairs, as_difference=True) == pytest.approx(
        one_by_one(np.diff(values[:, pair]) for pair in pairs)
    )


def test_successive_projections_never_add_a_copy():
    values = np.repeat(faint()[:, :4], 3, axis=1)
    assert sorted(band // 3 for band in hsi_lab.ProjectionSelector(4).fit(values, LABELS).bands_) == [
        0,
        1,
        2,
        3,
    ]


def test_scores_of_single_bands():
    values = faint()
    np.testing.assert_allclose(anova_f(values, LABELS), f_classif(values, LABELS)[0], rtol=1e-6)
    pls = PLSRegression(6, scale=False, tol=1e-16, max_iter=5000)
    pls.fit(StandardScaler().fit_transform(values), np.eye(4)[LABELS])
    explained = (pls.x_scores_**2).sum(axis=0) * (pls.y_loadings_**2).sum(axis=0)
    vip = np.sqrt(12 * pls.x_weights_**2 @ explained / explained.sum())
    np.testing.assert_allclose(importance_in_projection(values, LABELS), vip, rtol=1e-4)
    thirds = np.arange(120) % 3
    bits = mutual_information_bits(np.column_stack([thirds, np.ones(120)]), thirds)
    assert bits == pytest.approx([np.log2(3), 0])


@pytest.mark.parametrize("method", METHODS)
def test_spacing_is_kept_and_an_impossible_one_refused(method):
    values, grid_nm = planted() + 6 * LABELS[:, None] * (np.arange(12) == 4), 500 + 4 * np.arange(12)
    selector = METHODS[method](2, wavelengths_nm=grid_nm, min_spacing_nm=24)
    assert np.ptp(grid_nm[selector.fit(values, LABELS).bands_]) >= 24
    with pytest.raises(hsi_lab.HsiLabError, match="45 nm apart"):
        selector.set_params(min_spacing_nm=45).fit(values, LABELS)


def test_a_grid_search_by_groups_chooses_the_count():
    groups = np.arange(120) // 10
    search = GridSearchCV(
        make_pipeline(hsi_lab.ForwardSelector(), hsi_lab.SVM()),
        {"forwardselector__count": [1, 2]},
        cv=GroupKFold(3),
    )
    search.fit(planted(), LABELS, groups=groups, forwardselector__groups=groups)
    assert search.best_params_ == {"forwardselector__count": 2}
    assert sorted(hsi_lab.PairSelector(cv=GroupKFold(3)).fit(planted(), LABELS, groups).bands_) == [3, 8]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("LDA", LinearDiscriminantAnalysis()),
        ("WeightedKNN", KNeighborsClassifier(10, weights=lambda distances: distances**-2.0)),
        ("SVM", SVC()),
    ],
)
def test_classifiers_agree_with_scikit_learn(ours, theirs):
    values, names = faint(), np.array(list("abcd"))[LABELS]
    expected = make_pipeline(StandardScaler(), theirs).fit(values[:90], names[:90]).predict(values[90:])
    assert (
        getattr(hsi_lab, ours)().fit(values[:90], names[:90]).predict(values[90:]).tolist()
        == expected.tolist()
    )


@pytest.mark.parametrize(
    "name", ["LDA", "WeightedKNN", "SVM", "SpectralPreprocessor", "ForwardSelector", "VipSelector"]
)
def test_scikit_learns_own_checks(name):
    results = check_estimator(getattr(hsi_lab, name)(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_savitzky_golay_is_scipys(derivative):
    steps = hsi_lab.SpectralPreprocessor(4 * np.arange(12), smooth=5, derivative=derivative)
    expected = savgol_filter(faint(), 5, 2, derivative, delta=4)
    np.testing.assert_allclose(steps.fit_transform(faint()), expected, atol=1e-9)


def test_a_derivative_spans_a_gap_a_filter_has_its_width_and_snv_removes_gain():
    uneven_nm = np.array([500, 504, 508, 520, 524, 528, 532.0])
    np.testing.assert_allclose(
        hsi_lab.SpectralPreprocessor(uneven_nm, derivative=1).fit_transform([3 * uneven_nm]), 3
    )
    line = hsi_lab.SpectralPreprocessor(2 * np.arange(101), filter_width_nm=20).fit_transform(
        np.eye(101)[[50]]
    )[0]
    assert line[[45, 55]] / line[50] == pytest.approx(0.5)
    snv = hsi_lab.SpectralPreprocessor(snv=True).fit_transform
    np.testing.assert_allclose(snv(3 * faint() + 2), snv(faint()), atol=1e-9)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), max_size=60), st.integers(2, 6))
def test_folds_test_every_row_once_and_keep_shots_whole(rows, count):
    labels, shots = np.array([(0, 0), (1, 1), *rows]).T
    folds = grouped_folds(labels, shots, count, np.random.default_rng(0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(labels)))
    assert all(len(train) and len(test) and not set(shots[train]) & set(shots[test]) for train, test in folds)


def test_shuffling_keeps_a_tray_of_one_class():
    shots = np.arange(120) // 10
    shuffled = shuffled_labels(shots % 4, shots, np.random.default_rng(0))
    assert np.ptp(shuffled.reshape(12, 10), axis=1).max() == 0
    assert np.bincount(shuffled).tolist() == [30] * 4
    assert (shuffled != shots % 4).any()


def test_a_gain_on_one_tray_is_not_significant_but_one_on_all_is():
    shots, rival = np.arange(120) // 12, np.zeros(120)
    on_one, on_all = (
        paired_difference(correct * 1.0, rival, shots) for correct in (shots == 0, np.arange(120) % 12 == 0)
    )
    assert (on_one.mean, on_one.p) == pytest.approx((0.1, 0.3434), abs=1e-4)  # t = 1 on 9 degrees of freedom
    assert on_all.is_gain
    assert paired_difference(rival, rival, shots).p == 1
