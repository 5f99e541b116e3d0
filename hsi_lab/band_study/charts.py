"""Compute the data of a band study's figures. Each table is drawn, and also written as CSV."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from classifiers.bands.choice import Strategy
from classifiers.bands.lda import SetScorer
from classifiers.bands.nested import NestedValidation
from classifiers.bands.plan import BandSamples
from classifiers.bands.rankings import anova_f, importance_in_projection, mutual_information_bits
from classifiers.bands.searches import logarithms
from classifiers.splits import grouped_folds
from hsi_lab.band_study.study import NEAR_NM, BandStudy, HeldOutAccuracy, accuracy_of, chosen_shares

ChartTable: TypeAlias = dict[str, np.ndarray]
"""Columns by their headings. NaN is an empty cell."""

_NAMES = ("comparisons", "class_spectra", "band_scores", "pairs", "accuracy_by_count", "band_frequency")
TABLE_FILES = tuple(f"{name}.csv" for name in _NAMES)
_MAX_SCORED = 4000


def chart_tables(
    study: BandStudy, samples: BandSamples, validation: NestedValidation
) -> dict[str, ChartTable]:
    """Return the table behind each figure, and the comparisons, by the names of their files."""
    grid_nm = samples.wavelengths_nm
    values, labels = samples.values, samples.labels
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
    strategies = sorted(contender for contender in validation.correct if isinstance(contender, Strategy))
    chosen = [choice.strategy for choice in validation.choices]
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
            "method": [strategy.method for strategy in strategies],
            "count": [strategy.bands for strategy in strategies],
            **_columns([accuracy_of(strategy, samples, validation) for strategy in strategies]),
            "share_of_folds": [chosen.count(strategy) / len(chosen) for strategy in strategies],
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


def _columns(results: list[HeldOutAccuracy]) -> dict[str, ArrayLike]:
    """Turn results into columns of floats, with NaN for what is not known."""
    records = [result.to_record() for result in results]
    return {heading: np.array([record[heading] for record in records], float) for heading in records[0]}
