"""A report's tables and figures, and what they are made from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from classifiers.bands.arrays import Values
from classifiers.experiments.measures import MEASURES
from classifiers.experiments.plan import ExhibitRequest
from classifiers.experiments.statistics import standard_error
from classifiers.experiments.trials import TrialInputs
from classifiers.experiments.variants import VariantResult, best, name_of, text_of
from hsi_lab.experiments.runner import ExperimentRunner
from hsi_lab.experiments.taxonomy import Taxonomy

Record: TypeAlias = dict[str, Any]
NOTHING = "–"


@dataclass(frozen=True, kw_only=True)
class Exhibit:
    """A table, a figure or both."""

    title: str
    records: list[Record]
    """Its data, for a CSV file. Shares run from 0 to 1."""
    note: str = ""
    rows: list[dict[str, str]] = field(default_factory=list)
    """The table as it is shown, by heading."""
    text_columns: int = 1
    lead_row: int | None = None
    svg: str = ""
    """As a data URL."""


@dataclass(frozen=True)
class StudyResults:
    """One study's results, and the experiment around them."""

    results: Sequence[VariantResult]
    by_loss: bool
    runner: ExperimentRunner
    inputs: TrialInputs
    taxonomy: Taxonomy

    def named(self, result: VariantResult, *factors: str) -> dict[str, str]:
        """Return the values of some factors, or of all, as text. A dagger marks an altered network."""
        variant = result.variant
        plan = self.runner.design.plan
        values = {name: variant.settings.get(name) for name in factors} if factors else variant.factors
        texts = {name: text_of(value) for name, value in values.items()} or {"network": variant.name}
        return {name: plan.display_name(text) if name == "network" else text for name, text in texts.items()}

    def title(self, result: VariantResult) -> str:
        return self.runner.design.title(result.variant)

    def recorded(self, result: VariantResult) -> Record:
        """Return the columns that tell a variant from the others in a CSV file."""
        texts = {name: text_of(value) for name, value in result.variant.factors.items()}
        return texts | {"architecture": result.variant.recipe.architecture}

    def grouped(
        self, factor: str | None, results: Iterable[VariantResult] | None = None
    ) -> dict[str, list[VariantResult]]:
        """Group results by a factor's value, in the plan's order; without one, as a single nameless group."""
        groups: dict[str, list[VariantResult]] = {}
        for result in self.results if results is None else results:
            groups.setdefault(self.named(result, factor)[factor] if factor else "", []).append(result)
        return groups

    def best_for(self, factor: str, results: Iterable[VariantResult]) -> list[VariantResult]:
        """Return the best result in validation for each of a factor's values."""
        return [
            best(rivals, by_loss=self.by_loss) or rivals[0]
            for rivals in self.grouped(factor, results).values()
        ]

    def caption(self, result: VariantResult, factor: str | None) -> str:
        """Name a result by one factor, as in ``ResNet50`` or ``batch_size 32``."""
        if factor is None:
            return ""
        value = result.variant.factors[factor]
        return self.named(result, factor)[factor] if isinstance(value, str) else name_of({factor: value})


def titled(show: ExhibitRequest, default: str, *details: str) -> str:
    """Join an exhibit's own title, or the default, with its details."""
    return ": ".join(filter(None, (show.title or default, *details)))


def heading(name: str) -> str:
    """Turn a setting's name into a column's heading."""
    return name.replace("_", " ").capitalize()


def headed(texts: Mapping[str, str]) -> dict[str, str]:
    """Turn a row's keys into headings."""
    return {heading(name): text for name, text in texts.items()}


def summary(name: str, values: Values) -> Record:
    """Return the CSV cells of a measure: its mean and its standard error."""
    return {name: float(values.mean()), f"{name}_se": standard_error(values)}


def mean_and_error(values: Values, measure: str = "accuracy") -> str:
    """Format a measure as mean ± standard error."""
    text = MEASURES[measure].text
    error = standard_error(values)
    if math.isnan(mean := values.mean()):
        return NOTHING
    return text(mean) if math.isnan(error) else f"{text(mean)} ± {text(error)}"
