"""What a band study found."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from classifiers.bands.nested import Entry, Validation
from classifiers.bands.paired import Difference, paired_difference
from classifiers.bands.plan import Plan, Samples
from classifiers.metrics import accuracy_interval
from hsi_lab.band_study.spectra import LabelledSpectra
from hsi_lab.pipeline.results import Failure

NEAR_NM = 8
"""Neighbouring bands say much the same, so a pick this near counts as the same place."""

ROWS = {
    "selected": "Selected bands",
    "published": "506/538 nm",
    "random": "As many random bands",
    "all": "All bands",
    "all_shrunk": "All bands, with shrinkage",
    "shuffled": "Shuffled labels",
    "length": "Length alone",
    "selected_and_length": "Selected bands and length",
}
_ALTERNATIVES = 10


@dataclass(frozen=True)
class Result:
    """A held-out accuracy, from 0 to 1."""

    accuracy: float
    interval: tuple[float, float]
    lead: Difference
    """Of the selected bands over this."""
    without_size: float | None
    """The accuracy once all that length predicts is taken out of the spectra."""
    size_share: float | None
    """How much of the gain over chance goes with it. None where there is no clear gain."""


@dataclass(frozen=True)
class BandSet:
    method: str
    bands_nm: list[float]
    accuracy: float | None
    """Held out, of choosing so many bands by this method."""


@dataclass(frozen=True)
class Confirmation:
    """A network trained on one set."""

    bands_nm: list[float]
    model: Path
    accuracy: float
    interval: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class BandStudy:
    """What `select_bands` returns, and what `bands.json` holds."""

    selected_nm: list[float]
    method: str
    accuracy: float
    accuracy_interval: tuple[float, float]
    verdict: Literal["better", "no better", "not compared"]
    """Against 506/538 nm."""
    stability: list[float]
    """For each selected band, the share of resamples that chose it or a near one."""
    results: dict[str, Result] = field(repr=False)
    """By the keys of `ROWS`."""
    gain_over_length: Difference | None = field(repr=False)
    """Of the selected bands and length together, over length alone."""
    class_accuracy: dict[str, float] = field(repr=False)
    best_sets: list[BandSet] = field(repr=False)
    confirmations: list[Confirmation] = field(default_factory=list, repr=False)
    published_nm: list[float] = field(repr=False)
    source: Path = field(repr=False)
    specimens: int
    shots: int
    bands: int = field(repr=False)
    relative_to_paper: bool = field(repr=False)
    simulated: bool
    settings: dict[str, Any] = field(repr=False)
    set_aside: dict[str, int] = field(repr=False)
    notes: list[str] = field(repr=False)
    failures: list[Failure] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": 1, **asdict(self), "failures": [each.message for each in self.failures]}


def result_of(entry: Entry, samples: Samples, validation: Validation) -> Result:
    right: np.ndarray = validation.right[entry]
    shots: np.ndarray = samples.shots
    accuracy, without_size, size_share = float(right.mean()), None, None
    if entry in validation.right_without_size:
        without_size = float(validation.right_without_size[entry].mean())
        chance = np.bincount(samples.labels).max() / len(samples)
        if paired_difference(right, np.full(len(right), chance), shots).is_gain:
            size_share = float(np.clip((accuracy - without_size) / (accuracy - chance), 0, 1))
    lead = paired_difference(validation.right["selected"], right, shots)
    return Result(accuracy, accuracy_interval(right, shots), lead, without_size, size_share)


def summarise(
    spectra: LabelledSpectra,
    samples: Samples,
    plan: Plan,
    validation: Validation,
    published_nm: list[float],
    preparation: dict[str, Any],
    notes: list[str],
) -> BandStudy:
    right, final, grid_nm = validation.right, validation.final, samples.wavelengths_nm
    results = {key: result_of(key, samples, validation) for key in ROWS if key in right}
    verdict: Any = "not compared"
    if "published" in results:
        is_better = results["published"].lead.is_gain and results["shuffled"].lead.is_gain
        verdict = "better" if is_better else "no better"
    sets: dict[tuple[int, ...], BandSet] = {}
    for way in final.ranking:
        accuracy = float(right[way].mean()) if way in right else None
        sets.setdefault(
            tuple(final.sets[way]), BandSet(way.method, grid_nm[final.sets[way]].tolist(), accuracy)
        )
    return BandStudy(
        selected_nm=grid_nm[final.bands].tolist(),
        method=final.way.method,
        accuracy=results["selected"].accuracy,
        accuracy_interval=results["selected"].interval,
        verdict=verdict,
        stability=chosen_shares(samples, validation, NEAR_NM)[final.bands].tolist(),
        results=results,
        gain_over_length=(
            paired_difference(right["selected_and_length"], right["length"], samples.shots)
            if "length" in right
            else None
        ),
        class_accuracy={
            name: float(right["selected"][samples.labels == label].mean())
            for label, name in enumerate(spectra.classes)
        },
        best_sets=list(sets.values())[:_ALTERNATIVES],
        published_nm=published_nm,
        source=spectra.source,
        specimens=len(samples),
        shots=int(samples.shots.max()) + 1,
        bands=len(grid_nm),
        relative_to_paper=spectra.relative_to_paper,
        simulated=spectra.simulated,
        settings=asdict(plan) | {"folds": validation.folds} | preparation,
        set_aside=dict(spectra.set_aside),
        notes=[*spectra.notes, *notes],
        failures=list(spectra.failures),
    )


def chosen_shares(samples: Samples, validation: Validation, within_nm: float) -> np.ndarray:
    """For each band, the share of the resamples that chose one this near it."""
    is_near = np.abs(np.subtract.outer(samples.wavelengths_nm, samples.wavelengths_nm)) <= within_nm
    return np.asarray(np.mean([is_near[bands].any(axis=0) for bands in validation.resampled], axis=0))
