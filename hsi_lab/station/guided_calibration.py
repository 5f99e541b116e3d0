"""Taking the operator through the dark frame, the white panel and the printed target."""

import math
import shutil
import time
from pathlib import Path

from acquisition.cameras.protocol import CameraFrame
from acquisition.errors import HsiLabError
from hsi_lab.station.calibration_steps import STEPS, Step, printed_target
from hsi_lab.station.feed import Feed
from hsi_lab.station.language import decimal, tr
from hsi_lab.station.messages import MessageLine
from hsi_lab.station.recorder import CALIBRATION_FILES, CAPTURES_FOLDER, Recorder, RecorderThread
from hsi_lab.station.scene import ImageLook, Scene, live_scene
from hsi_lab.station.screen import Screen
from hsi_lab.tools.calibrate import store_references, store_scale

_SCRATCH_FOLDER = ".partial-calibration"


class GuidedCalibration:
    """Each step takes a streaming camera's next frame, or the next shot from other software.

    Attributes
    ----------
    steps
        All that this camera needs: only the scale for photos, and for cubes that are reflectance already.
    """

    def __init__(
        self, workspace: Path, feed: Feed, screen: Screen, recorder: RecorderThread, message: MessageLine
    ) -> None:
        stored = screen.scene.processor.stored if screen.scene.processor else None
        needs_no_references = stored is not None and (stored.is_reflectance or stored.is_photo)
        self.steps: list[Step] = ["scale"] if needs_no_references else list(STEPS)
        self._workspace = workspace
        self._feed = feed
        self._screen = screen
        self._recorder = recorder
        self._message = message
        self._steps_done = 0
        self._dark_path: str | None = None
        self._asked_s = math.inf
        self._is_storing = False
        # In the dark, automatic exposure would run to its limit.
        self._was_automatic = feed.exposure_ms is None
        if self._was_automatic and stored is not None:
            feed.exposure_ms = stored.capture.exposure_ms
        message.say("")
        self._begin(0)

    @property
    def step(self) -> Step | None:
        """None once it is over."""
        return self.steps[self._steps_done] if self._steps_done < len(self.steps) else None

    @property
    def is_waiting(self) -> bool:
        return self._is_storing or self._asked_s < math.inf

    def record(self) -> None:
        """Take the first frame from now on for this step. An earlier one could be of the step before."""
        if self.step and not self.is_waiting:
            self._asked_s = time.monotonic()

    def skip(self) -> None:
        if self.step and not self._is_storing:
            self._begin(self._steps_done + 1)

    def start_again(self) -> None:
        if not self._is_storing:
            self._dark_path = None
            self._begin(0)

    def poll(self, newest: Scene | None) -> None:
        if newest is not None and newest.source is not None and newest.source.taken_s > self._asked_s:
            self.take(newest.source)

    def take(self, frame: CameraFrame) -> None:
        """Store a frame as the present step's."""
        step = self.step

        def stored(told: str) -> None:
            self._is_storing = False
            if told:
                self._message.say(told, "good")
                self.skip()

        def failed(cause: str) -> None:
            self._is_storing = False
            self._message.refuse(cause)

        if step is not None:
            self._asked_s = math.inf
            self._is_storing = True
            self._recorder.run(lambda recorder: self._store(recorder, frame, step), stored, failed)

    def close(self) -> None:
        self._steps_done = len(self.steps)
        if self._was_automatic:
            self._feed.exposure_ms = None
        self._recorder.run(lambda _: shutil.rmtree(self._workspace / _SCRATCH_FOLDER, ignore_errors=True))
        self._screen.go_live("tray")

    def _begin(self, steps_done: int) -> None:
        self._steps_done = steps_done
        self._asked_s = math.inf
        if (step := self.step) is not None:
            self._screen.go_live(printed_target if step == "scale" else step)

    def _store(self, recorder: Recorder, frame: CameraFrame, step: Step) -> str:
        """Return what was stored; nothing if the frame's files are still arriving."""
        if recorder.still_arriving(frame):
            return ""
        if frame.files is not None:
            known = recorder.recall(CALIBRATION_FILES) or ()
            recorder.remember(CALIBRATION_FILES, [*known, frame.files.path])
        if step == "dark" and live_scene(recorder.job, frame, ImageLook()).shot is not None:
            raise HsiLabError(tr("That frame is not dark. Put the cap on the lens."))
        path = recorder.save(frame, self._workspace / _SCRATCH_FOLDER).path
        if step == "dark":
            self._dark_path = path
            return tr("Dark frame recorded.")
        try:
            if step == "white":
                store_references(workspace=self._workspace, white=path, dark=self._dark_path)
                told = tr("References stored.")
            else:
                rig = self._feed.camera.name
                mm_per_px = store_scale(path, workspace=self._workspace, rig=rig).mm_per_px or 0
                if frame.files is None:
                    recorder.workspace.calibrations.name_rig(rig, self._workspace / CAPTURES_FOLDER)
                told = tr("Scale stored: {size} mm per pixel.", size=decimal(mm_per_px, ".4f"))
        except HsiLabError as error:  # the operator never sees these files
            cause = str(error).replace(path, "That frame").replace(self._dark_path or path, "the dark frame")
            raise HsiLabError(cause) from error
        recorder.use(recorder.job.models.named)
        return told
