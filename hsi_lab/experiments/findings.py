"""What `experiment` returns."""

from dataclasses import dataclass, field
from pathlib import Path

from classifiers.experiments.estimate import Estimate
from classifiers.experiments.variants import Result
from hsi_lab.pipeline.results import Failure


@dataclass(frozen=True, kw_only=True)
class Findings:
    """After an estimate alone, only the first five are filled in."""

    estimate: Estimate
    """What was left to do when the run began."""
    notes: list[str]
    """Stand-ins for networks, and whatever the data ruled out."""
    changes: list[str]
    """To the plan, as ``KEY=VALUE``."""
    simulated: bool
    failures: list[Failure]
    studies: dict[str, list[Result]] = field(default_factory=dict, repr=False)
    leaders: dict[str, Result] = field(default_factory=dict, repr=False)
    """Each study's best in validation."""
    winner: Result | None = field(default=None, repr=False)
    leak: list[Result] = field(default_factory=list, repr=False)
    """The winner split by shot, and augmented before it is split."""
    report: Path | None = None
    model: Path | None = None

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
