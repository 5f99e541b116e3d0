"""The result of `experiment`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from classifiers.experiments.estimate import TimeEstimate
from classifiers.experiments.measures import MEASURES
from classifiers.experiments.variants import VariantResult
from hsi_lab.base.wording import counted
from hsi_lab.documents.pages import notebook_html
from hsi_lab.pipeline.results import Failure

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True)
class Findings:
    """An experiment's results. After an estimate alone, those from `studies` on are empty."""

    estimate: TimeEstimate
    """What was left to do when the run began."""
    notes: list[str]
    """Stand-ins for networks, and whatever the data ruled out."""
    changes: list[str]
    """To the plan, as ``KEY=VALUE``."""
    simulated: bool
    failures: list[Failure]
    studies: dict[str, list[VariantResult]] = field(default_factory=dict, repr=False)
    leaders: dict[str, VariantResult] = field(default_factory=dict, repr=False)
    """Each study's best in validation."""
    winner: VariantResult | None = field(default=None, repr=False)
    leak: list[VariantResult] = field(default_factory=list, repr=False)
    """The winner split by shot, and augmented before it is split."""
    report: Path | None = None
    model: Path | None = None

    def trainings(self) -> list[dict[str, Any]]:
        """Return a record for each fold of each variant, but for those that left a class out."""
        results = [(study, result) for study, results in self.studies.items() for result in results]
        results += [("leak", result) for result in self.leak[1:]]
        records = []
        for study, result in results:
            variant = result.variant
            if variant.trials[0].left_out is not None:
                continue
            names = {"study": study, "variant": variant.name, "architecture": variant.recipe.architecture}
            values = {measure: result.values(measure).tolist() for measure in MEASURES}
            for fold in range(len(result.outcomes)):
                measured = {measure: each[fold] for measure, each in values.items()}
                records.append({**names, "fold": fold + 1, **measured})
        return records

    def to_dataframe(self) -> "DataFrame":
        """Return the rows of `trainings.csv`. Shares run from 0 to 1."""
        from pandas import DataFrame

        return DataFrame(self.trainings(), columns=["study", "variant", "architecture", "fold", *MEASURES])

    def _repr_html_(self) -> str:
        rows = [
            {
                "Study": study,
                "Best in validation": leader.variant.name,
                "Validation accuracy": f"{leader.mean('validation_accuracy'):.1%}",
                "Test accuracy": f"{leader.mean('accuracy'):.1%}",
            }
            for study, leader in self.leaders.items()
        ]
        notes = [*self.notes, *(failure.message for failure in self.failures)]
        if self.beaten_by:
            notes.append(f"Better on the test shots, with no network: {'; '.join(self.beaten_by)}.")
        if self.simulated:
            notes.append("The larvae are simulated, so this says nothing about real ones.")
        if self.report is None:
            return notebook_html(
                f"{counted(self.estimate.trainings, 'training')} to do: {self.estimate}.", [], notes
            )
        return notebook_html(f"Winner: {self.winner.variant.name if self.winner else 'none'}", rows, notes)

    @property
    def beaten_by(self) -> list[str]:
        """The methods without a network that did better than the winner on the test shots."""
        return [
            f"{each.variant.name} ({each.mean('accuracy'):.1%})"
            for results in self.studies.values()
            for each in results
            if self.winner
            and not each.variant.is_network
            and each.variant.classes == self.winner.variant.classes
            and each.mean("accuracy") > self.winner.mean("accuracy")
        ]
