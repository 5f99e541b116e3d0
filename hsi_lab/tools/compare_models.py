"""Where two models disagree about a workspace's larvae."""

from dataclasses import dataclass, field
from pathlib import Path

from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.pipeline.results import Larva
from hsi_lab.workspace.edits import contains
from hsi_lab.workspace.workspace import DEFAULT_FOLDER, Workspace


@dataclass(frozen=True)
class Disagreement:
    """One larva, as each model staged it."""

    shot: Path
    first: Larva
    second: Larva


@dataclass
class Comparison:
    """Where two models disagree, among the larvae that both have staged."""

    shots: int = 0
    """How many shots both models have scored."""
    larvae: int = 0
    """How many larvae both have staged."""
    disagreements: list[Disagreement] = field(default_factory=list)


def compare_models(
    first: AnyPath, second: AnyPath, *, workspace: AnyPath = DEFAULT_FOLDER, progress: Progress = no_progress
) -> Comparison:
    """Compare the stored predictions of two models, each named as in ``hsi-lab models list``."""
    comparison = Comparison()
    with Workspace(workspace) as opened:
        model_ids = opened.models.find(first), opened.models.find(second)
        shot_ids = opened.shots.scored_by_both(*model_ids)
        for one, other in zip(
            *(opened.shots.by_id(shot_ids, model_id) for model_id in model_ids), strict=True
        ):
            comparison.shots += 1
            progress("Comparing", comparison.shots, len(shot_ids))
            by_place = {(larva.x_px, larva.y_px): larva for larva in other.larvae}
            for larva in one.larvae:
                # Other settings may have given other outlines and numbers.
                twin = by_place.get((larva.x_px, larva.y_px)) or next(
                    (each for each in other.larvae if contains(each, larva.x_px, larva.y_px)), None
                )
                if twin is not None and larva.probabilities and twin.probabilities:
                    comparison.larvae += 1
                    if larva.predicted != twin.predicted:
                        comparison.disagreements.append(Disagreement(one.path, larva, twin))
    return comparison
