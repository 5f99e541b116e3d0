"""Explaining the selected larva, on a thread of its own so that the live view keeps its pace."""

from collections.abc import Callable
from pathlib import Path

from acquisition.errors import HsiLabError
from classifiers.model import Model
from hsi_lab.explanations.specimen import Explanation, explain_specimen
from hsi_lab.pipeline.classify import ModelChoice
from hsi_lab.pipeline.frame import read_frame
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.station.language import tr
from hsi_lab.station.scene import Scene
from hsi_lab.station.selection import Selection
from hsi_lab.station.threads import Worker
from hsi_lab.workspace.workspace import Workspace


class Explainer:
    """Makes occlusion maps on request, with the models in use or one that the workspace keeps."""

    def __init__(self, workspace: Path, models_in_use: Callable[[], ModelChoice]) -> None:
        self._workspace = workspace
        self._models_in_use = models_in_use
        self._worker = Worker("explainer", lambda _text: None)
        self._answer: Explanation | str | None = None
        self._answered: object = None
        self._kept: Model | None = None

    def answer_for(self, scene: Scene, selection: Selection) -> Explanation | str | None:
        """Return the explanation, or why there is none; None until it is ready, so ask again.

        With a model of whole pictures, nothing needs to be selected in a stored shot.
        """
        self._worker.poll()
        shot, processor = scene.shot, scene.processor
        larvae = shot.larvae if shot and shot.model.whole and scene.source is None else selection.larvae
        if shot is None or processor is None or not larvae:
            return None
        larva = larvae[-1]
        # A larva in the live view is explained once, when it is selected: each frame would be too slow.
        which = (shot.fingerprint, larva.number) if scene.source is None else tuple(selection.places[-1:])
        subject = (shot.model.digest, which)

        def work() -> Explanation:
            frame = read_frame(processor, shot.model.crop_bands_nm, whole=shot.model.whole)
            return explain_specimen(self._model_of(shot), frame, shot.scale, larva)

        def keep(answer: Explanation | str) -> None:
            self._answer = answer
            self._answered = subject

        if subject != self._answered and not self._worker.is_busy:
            self._worker.run(work, keep, keep)
        return self._answer if subject == self._answered else None

    def close(self) -> None:
        self._worker.close()

    def _model_of(self, shot: ScoredShot) -> Model:
        """Find the model that staged a shot, which need not be today's."""
        models, digest = self._models_in_use(), shot.model.digest
        for model in (models.named, models.current, models.starter, models.length_rule, self._kept):
            if model is not None and model.card.digest == digest:
                return model
        with Workspace(self._workspace) as workspace:
            try:
                self._kept = workspace.models.load(digest)
            except HsiLabError as error:
                text = tr(
                    "Model {name} staged this shot. Choose it under Model to see why.", name=shot.model.name
                )
                raise HsiLabError(text) from error
        return self._kept
