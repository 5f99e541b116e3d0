"""The result of a band study."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from classifiers.bands.nested import Contender, NestedValidation
from classifiers.bands.paired import PairedDifference, paired_difference
from classifiers.bands.plan import BandPlan, BandSamples
from classifiers.metrics import accuracy_interval
from hsi_lab.band_study.spectra import LabelledSpectra
from hsi_lab.documents.pages import notebook_html
from hsi_lab.pipeline.results import Failure

if TYPE_CHECKING:
    from pandas import DataFrame

NEAR_NM = 8
"""Neighbouring bands say much the same, so a pick this near counts as the same place."""

COMPARISON_NAMES = {
    "selected": "Selected bands",
    "published": "The species' bands",
    "random": "As many random bands",
    "all": "All bands",
    "all_shrunk": "All bands, with shrinkage",
    "shuffled": "Shuffled labels",
    "length": "Length alone",
    "selected_and_length": "Selected bands and length",
}
_ALTERNATIVES = 10


@dataclass(frozen=True)
class HeldOutAccuracy:
    """A held-out accuracy, from 0 to 1."""

    accuracy: float
    interval: tuple[float, float]
    lead: PairedDifference
    """Of the selected bands over this."""
    without_size: float | None
    """The accuracy once all that length predicts is taken out of the spectra."""
    size_share: float | None
    """How much of the gain over chance goes with it. None where there is no clear gain."""

    def to_record(self) -> dict[str, float | None]:
        """Return its cells in `comparisons.csv`, by their headings."""
        return {
            "accuracy": self.accuracy,
            "low": self.interval[0],
            "high": self.interval[1],
            "selected_lead": self.lead.mean,
            "lead_low": self.lead.interval[0],
            "lead_high": self.lead.interval[1],
            "p": self.lead.p,
            "without_size": self.without_size,
            "size_share": self.size_share,
        }


@dataclass(frozen=True)
class BandSet:
    """One strategy's choice of bands on all the data."""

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
    """The selected bands, their held-out accuracy and its comparisons. `bands.json` holds the same."""

    selected_nm: list[float]
    method: str
    accuracy: float
    """From 0 to 1: of the whole selection procedure, on shots that it never saw."""
    accuracy_interval: tuple[float, float]
    verdict: Literal["better", "no better", "not compared"]
    """Against the species' own bands."""
    stability: list[float]
    """For each selected band, the share of resamples that chose it or a near one."""
    results: dict[str, HeldOutAccuracy] = field(repr=False)
    """By the keys of `COMPARISON_NAMES`."""
    gain_over_length: PairedDifference | None = field(repr=False)
    """Of the selected bands and length together, over length alone."""
    class_accuracy: dict[str, float] = field(repr=False)
    best_sets: list[BandSet] = field(repr=False)
    confirmations: list[Confirmation] = field(default_factory=list, repr=False)
    published_nm: list[float] = field(repr=False)
    """The data's wavelengths nearest to the species' own bands; empty if there are none."""
    species: str = field(repr=False)
    species_bands_nm: list[float] = field(repr=False)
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
    conclusion: list[str] = field(default_factory=list, repr=False)
    """The study in plain sentences, the headline first."""

    @property
    def published_name(self) -> str:
        """The species' own bands, as in ``506/538``."""
        return "/".join(f"{band_nm:g}" for band_nm in self.species_bands_nm)

    def comparison_name(self, key: str) -> str:
        """Return what a report calls one of `results`."""
        return f"{self.published_name} nm" if key == "published" else COMPARISON_NAMES[key]

    def to_dataframe(self) -> "DataFrame":
        """Return the rows of `comparisons.csv`: the selected bands' accuracy, and each rival's."""
        from pandas import DataFrame

        records = [result.to_record() for result in self.results.values()]
        frame = DataFrame(records, dtype=float)
        frame.insert(0, "compared", list(self.results))
        return frame

    def to_dict(self) -> dict[str, Any]:
        """Return the content of `bands.json`."""
        return {"format_version": 1, **asdict(self), "failures": [each.message for each in self.failures]}

    def _repr_html_(self) -> str:
        rows = [
            {
                "On unseen shots": self.comparison_name(key),
                "Accuracy": f"{result.accuracy:.1%}",
                "95% interval": interval_text(result.interval),
            }
            for key, result in self.results.items()
        ]
        headline, *sentences = self.conclusion
        return notebook_html(
            headline, rows, [*sentences, *self.notes, *(each.message for each in self.failures)]
        )


def interval_text(interval: tuple[float, float]) -> str:
    """Format an interval of shares as percentages."""
    return "{:.1%} to {:.1%}".format(*interval)


def accuracy_of(contender: Contender, samples: BandSamples, validation: NestedValidation) -> HeldOutAccuracy:
    """Work out one contender's accuracy, its interval, and how much of it size explains."""
    correct: np.ndarray = validation.correct[contender]
    shots: np.ndarray = samples.shots
    accuracy = float(correct.mean())
    without_size = size_share = None
    if contender in validation.correct_without_size:
        without_size = float(validation.correct_without_size[contender].mean())
        chance = np.bincount(samples.labels).max() / len(samples)
        if paired_difference(correct, np.full(len(correct), chance), shots).is_gain:
            size_share = float(np.clip((accuracy - without_size) / (accuracy - chance), 0, 1))
    lead = paired_difference(validation.correct["selected"], correct, shots)
    return HeldOutAccuracy(accuracy, accuracy_interval(correct, shots), lead, without_size, size_share)


def summarise(
    spectra: LabelledSpectra,
    samples: BandSamples,
    plan: BandPlan,
    validation: NestedValidation,
    published_nm: list[float],
    preparation: dict[str, Any],
    notes: list[str],
) -> BandStudy:
    """Gather a validation's outcome into a study.

    Parameters
    ----------
    preparation
        The preprocessing settings, to be recorded with the plan's.
    """
    correct = validation.correct
    final = validation.final
    grid_nm = samples.wavelengths_nm
    results = {key: accuracy_of(key, samples, validation) for key in COMPARISON_NAMES if key in correct}
    verdict: Any = "not compared"
    if "published" in results:
        is_better = results["published"].lead.is_gain and results["shuffled"].lead.is_gain
        verdict = "better" if is_better else "no better"
    sets: dict[tuple[int, ...], BandSet] = {}
    for strategy in final.ranking:
        accuracy = float(correct[strategy].mean()) if strategy in correct else None
        sets.setdefault(
            tuple(final.sets[strategy]),
            BandSet(strategy.method, grid_nm[final.sets[strategy]].tolist(), accuracy),
        )
    return BandStudy(
        selected_nm=grid_nm[final.bands].tolist(),
        method=final.strategy.method,
        accuracy=results["selected"].accuracy,
        accuracy_interval=results["selected"].interval,
        verdict=verdict,
        stability=chosen_shares(samples, validation, NEAR_NM)[final.bands].tolist(),
        results=results,
        gain_over_length=(
            paired_difference(correct["selected_and_length"], correct["length"], samples.shots)
            if "length" in correct
            else None
        ),
        class_accuracy={
            name: float(correct["selected"][samples.labels == label].mean())
            for label, name in enumerate(spectra.classes)
        },
        best_sets=list(sets.values())[:_ALTERNATIVES],
        published_nm=published_nm,
        species=spectra.species.name,
        species_bands_nm=list(spectra.species.bands_nm),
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


def chosen_shares(samples: BandSamples, validation: NestedValidation, within_nm: float) -> np.ndarray:
    """Return, for each band, the share of the resamples that chose one within so many nm of it."""
    is_near = np.abs(np.subtract.outer(samples.wavelengths_nm, samples.wavelengths_nm)) <= within_nm
    return np.asarray(np.mean([is_near[bands].any(axis=0) for bands in validation.resampled], axis=0))
