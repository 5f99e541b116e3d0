"""The figures' data. Each table is drawn, and also written as CSV."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from classifiers.bands.choice import Way
from classifiers.bands.lda import SetScorer
from classifiers.bands.nested import Validation
from classifiers.bands.plan import Samples
from classifiers.bands.rankings import anova_f, importance_in_projection, mutual_information_bits
from classifiers.bands.searches import logarithms
from classifiers.splits import grouped_folds
from hsi_lab.band_study.study import NEAR_NM, BandStudy, Result, chosen_shares, result_of

Table: TypeAlias = dict[str, np.ndarray]
"""Columns by their headings. NaN is an empty cell."""

_NAMES = ("comparisons", "class_spectra", "band_scores", "pairs", "accuracy_by_count", "band_frequency")
TABLE_FILES = tuple(f"{name}.csv" for name in _NAMES)
_MAX_SCORED = 4000


def chart_tables(study: BandStudy, samples: Samples, validation: Validation) -> dict[str, Table]:
    grid_nm, values, labels = samples.wavelengths_nm, samples.values, samples.labels
    splits = grouped_folds(
        labels, samples.shots, study.settings["folds"], np.random.default_rng(study.settings["seed"])
    )
    score = SetScorer(values, labels, splits, "accuracy", _MAX_SCORED)
    pairs = np.column_stack(np.triu_indices(len(grid_nm), 1))
    ratios = np.full(len(pairs), np.nan)
    if not (study.settings["snv"] or study.settings["derivative"]):
        ratios = SetScorer(logarithms(values), labels, splits, "accuracy", _MAX_SCORED)(
            pairs, as_difference=True
        )
    by_class = [values[labels == label] for label in range(len(study.class_accuracy))]
    ways = sorted(entry for entry in validation.right if isinstance(entry, Way))
    chosen = [choice.way for choice in validation.choices]
    tables: list[dict[str, ArrayLike]] = [
        {"compared": list(study.results), **_columns(list(study.results.values()))},
        {
            "class": np.repeat(list(study.class_accuracy), len(grid_nm)),
            "wavelength_nm": np.tile(grid_nm, len(by_class)),
            "mean": np.concatenate([rows.mean(axis=0) for rows in by_class]),
            "sd": np.concatenate([rows.std(axis=0, ddof=1) for rows in by_class]),
        },
        {
            "wavelength_nm": grid_nm,
            "accuracy_alone": score(np.arange(len(grid_nm))[:, None]),
            "anova_f": anova_f(values, labels),
            "mutual_information_bits": mutual_information_bits(values, labels),
            "vip": importance_in_projection(values, labels),
        },
        {
            "first_nm": grid_nm[pairs[:, 0]],
            "second_nm": grid_nm[pairs[:, 1]],
            "accuracy": score(pairs),
            "ratio_accuracy": ratios,
        },
        {
            "method": [way.method for way in ways],
            "count": [way.bands for way in ways],
            **_columns([result_of(way, samples, validation) for way in ways]),
            "share_of_folds": [chosen.count(way) / len(chosen) for way in ways],
        },
        {
            "wavelength_nm": grid_nm,
            "chosen": chosen_shares(samples, validation, 0),
            "chosen_or_near": chosen_shares(samples, validation, NEAR_NM),
        },
    ]
    return {
        name: {heading: np.asarray(column) for heading, column in table.items()}
        for name, table in zip(_NAMES, tables, strict=True)
    }


def _columns(results: list[Result]) -> dict[str, ArrayLike]:
    headings = (
        "accuracy",
        "low",
        "high",
        "selected_lead",
        "lead_low",
        "lead_high",
        "p",
        "without_size",
        "size_share",
    )
    rows = [
        (
            each.accuracy,
            *each.interval,
            each.lead.mean,
            *each.lead.interval,
            each.lead.p,
            each.without_size,
            each.size_share,
        )
        for each in results
    ]
    return dict(zip(headings, np.array(rows, float).reshape(-1, len(headings)).T, strict=True))
