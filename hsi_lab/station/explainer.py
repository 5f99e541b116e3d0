"""Explaining the selected larva, on a thread of its own so that the live view keeps its pace."""

import time
from typing import TYPE_CHECKING

from acquisition.errors import HsiLabError
from classifiers.model import Model
from hsi_lab.explanations.specimen import Explanation, explain_specimen
from hsi_lab.pipeline.frame import read_frame
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.station.threads import Worker, explain
from hsi_lab.workspace.workspace import Workspace

if TYPE_CHECKING:
    from hsi_lab.station.controller import Station

_LIVE_EVERY_S = 1.0


class Explainer:
    def __init__(self, station: "Station") -> None:
        self._station = station
        self._worker = Worker("explainer", 1, lambda _text: None)
        self._answer: Explanation | str | None = None
        self._subject: object = None
        self._asked: tuple[object, float] = (None, 0.0)
        self._kept: Model | None = None

    def answer_for(self, selected: list[Larva]) -> Explanation | str | None:
        """The explanation, or why there is none; None until it is ready. A whole picture is selected."""
        station = self._station
        shot, processor = station.scene.shot, station.scene.processor
        larvae = shot.larvae if shot and shot.model.whole else selected
        if shot is None or processor is None or not larvae:
            return None
        larva, (asked, asked_s) = larvae[-1], self._asked
        subject = (station.is_live or shot.fingerprint, shot.model.digest, larva.number)
        is_due = subject != asked or (station.is_live and time.monotonic() - asked_s > _LIVE_EVERY_S)

        def work() -> None:
            try:
                frame = read_frame(processor, shot.model.crop_bands_nm, whole=shot.model.whole)
                self._answer = explain_specimen(self._model_of(shot), frame, shot.scale, larva)
            except Exception as error:  # noqa: BLE001 (shown in the panel)
                self._answer = explain(error)
            self._subject = subject

        if is_due and self._worker.is_idle and self._worker.submit(work):
            self._asked = subject, time.monotonic()
        return self._answer if self._subject == subject else None

    def close(self) -> None:
        self._worker.close()

    def _model_of(self, shot: ScoredShot) -> Model:
        """A stored shot may have been staged by another model than today's."""
        job, digest = self._station.feed.job, shot.model.digest
        assert job is not None
        models = job.models
        for model in (models.named, models.current, models.starter, models.length_rule, self._kept):
            if model is not None and model.card.digest == digest:
                return model
        with Workspace(self._station.folder) as workspace:
            try:
                self._kept = workspace.models.load(digest)
            except HsiLabError as error:
                raise HsiLabError(
                    f"Model {shot.model.name} staged this shot. Choose it under Model to see why."
                ) from error
        return self._kept
