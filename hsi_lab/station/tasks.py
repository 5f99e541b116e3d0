"""The station's two longer jobs: a guided calibration, and training from the operator's labels."""

import shutil
from datetime import datetime
from pathlib import Path
from typing import Any

from acquisition.cameras.protocol import CameraFrame
from acquisition.cameras.simulator import SimulatedCamera
from acquisition.errors import HsiLabError
from classifiers.runtime import Network
from hsi_lab.station.calibration_steps import GuidedCalibration, Step, printed_target
from hsi_lab.station.controller import Station
from hsi_lab.station.recorder import CALIBRATION_FILES, Recorder
from hsi_lab.station.scene import Look, live_scene
from hsi_lab.station.trainer import Trainer


class Calibrating:
    """Takes the operator through dark, white and scale. A folder camera's next files are the steps'."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self._guide = GuidedCalibration(station.folder / ".partial-calibration")
        self.is_waiting = False
        processor = station.scene.processor
        if processor is not None and (processor.stored.is_reflectance or processor.stored.is_photo):
            self._guide.steps = ["scale"]
        # In the dark, automatic exposure would run to its limit.
        self._exposure_ms = station.feed.exposure_ms
        station.feed.exposure_ms = self._exposure_ms or (
            processor.stored.capture.exposure_ms if processor else None
        )
        station.go_live()
        station.captures.divert = self._take
        self._first_steps = list(self._guide.steps)
        self._arrange()

    @property
    def step(self) -> Step | None:
        """None once it is over."""
        return self._guide.steps[0] if self._guide.steps else None

    def record(self) -> None:
        if (frame := self._station.scene.source) is not None and not self.is_waiting and self.step:
            self._take(frame)

    def skip(self) -> None:
        if not self.is_waiting and self.step:
            del self._guide.steps[0]
            self._arrange()

    def start_again(self) -> None:
        if not self.is_waiting:
            self._guide.steps, self._guide.dark = list(self._first_steps), None
            self._arrange()

    def close(self) -> None:
        station = self._station
        station.captures.divert = None
        if self._exposure_ms is None:
            station.feed.exposure_ms = None
        station.run(lambda _: shutil.rmtree(self._guide.scratch, ignore_errors=True), lambda _: None)
        if isinstance(station.camera, SimulatedCamera):
            station.camera.expect("tray")

    def _take(self, frame: CameraFrame) -> None:
        station = self._station

        def work(recorder: Recorder) -> str:
            if recorder.still_arriving(frame):
                return ""
            if frame.files is not None:
                recorder.remember(
                    CALIBRATION_FILES, [*(recorder.recall(CALIBRATION_FILES) or ()), frame.files.path]
                )
            if self.step == "dark" and live_scene(recorder.job, frame, Look()).shot is not None:
                raise HsiLabError("That frame is not dark. Put the cap on the lens.")
            path = recorder.save(frame, self._guide.scratch).path
            try:
                told = self._guide.store(path, station.folder)
            except HsiLabError as error:  # the operator never sees these files
                cause = (
                    str(error).replace(path, "That frame").replace(self._guide.dark or path, "the dark frame")
                )
                raise HsiLabError(cause) from error
            recorder.use(recorder.job.models.named)
            return told

        def stored(told: str) -> None:
            self.is_waiting = False
            if told:
                station.say(told, "good")
                self.skip()

        self.is_waiting = True
        station.run(work, stored, lambda: setattr(self, "is_waiting", False))

    def _arrange(self) -> None:
        camera, step = self._station.camera, self.step
        if isinstance(camera, SimulatedCamera) and step is not None:
            self.is_waiting = True

            def arranged(_: None) -> None:
                self.is_waiting = False

            self._station.run(
                lambda _: camera.expect(printed_target if step == "scale" else step),
                arranged,
            )


def start_training(station: Station, **options: Any) -> Trainer:
    """Train on the workspace's labels, and compare with the model in use."""
    job, shot = station.feed.job, station.scene.shot
    assert job is not None
    current = job.models.choose(simulated=bool(shot and shot.simulated), photo=bool(shot and shot.is_photo))
    out = station.folder / "models" / f"labels-{datetime.now():%Y%m%d-%H%M%S}"
    return Trainer(
        station.folder,
        out,
        str(current.folder) if isinstance(current, Network) else current.card.name,
        **{"whole": current.card.whole} | options,
    )


def switch_model(station: Station, model: Path) -> None:
    """Make a model the workspace's current one, and score with it from now on."""

    def work(recorder: Recorder) -> str:
        name = recorder.workspace.models.use(model).card.name
        recorder.use(None)
        return name

    station.run(work, lambda name: station.say(f"{name} is now the current model.", "good"))
