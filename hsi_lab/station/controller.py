"""The station's behaviour, with no window. Call it from one thread, and call `poll` often."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

from acquisition.cameras.protocol import Camera, CameraFrame
from acquisition.cameras.simulator import SimulatedCamera
from acquisition.cube import Floats
from acquisition.files import absolute
from classifiers.card import ModelCard
from classifiers.model import Model
from hsi_lab.exports.tables import update_tables
from hsi_lab.results import Larva, Sample, ScoredShot
from hsi_lab.settings import AnyPath, Settings
from hsi_lab.station.entry import Advance, advanced
from hsi_lab.station.feed import Feed
from hsi_lab.station.movement import moved_larvae
from hsi_lab.station.recorder import Recorder
from hsi_lab.station.scene import Look, Scene, drawn, spectrum_at
from hsi_lab.station.threads import POLL_S, Worker, explain
from hsi_lab.workspace import Workspace
from hsi_lab.workspace.fronds import Tally

Result = TypeVar("Result")
Level: TypeAlias = Literal["info", "good", "bad"]

_TABLES_AFTER_S = 3.0
_MAX_WAITING_JOBS = 16


@dataclass(frozen=True)
class Message:
    text: str = ""
    level: Level = "info"


@dataclass
class _Burst:
    """The frames that follow a capture."""

    captured: ScoredShot
    ends_s: float
    stored: ScoredShot | None = None
    later: list[ScoredShot] = field(default_factory=list)


class Station:
    """What the window shows is in its attributes, which are replaced rather than changed.

    Attributes
    ----------
    scene
        The newest frame if `is_live`, and else the stored shot under review.
    sample, advance
        The details that the next capture gets, and which of them then goes up by one.
    last_capture
        The shot that a retake replaces.
    divert
        If set, it takes the next capture instead of the workspace: the guided calibration does.
    """

    def __init__(
        self,
        camera: Camera,
        workspace: AnyPath,
        model: AnyPath | Model | None = None,
        settings: Settings | None = None,
        *,
        exposure_ms: float | None = 10.0,
        burst_s: float = 1.5,
    ) -> None:
        self.camera, self.folder, self._burst_s = camera, absolute(Path(workspace)), burst_s
        self.scene, self.is_live, self.message = Scene(), camera.streams, Message()
        self.sample, self.tally = Sample(block="1", palm="1", frond="17"), Tally()
        self.advance: Advance = "palm"
        self.spectrum: tuple[str, Floats] | None = None
        self.last_capture: ScoredShot | None = None
        self.divert: Callable[[CameraFrame], None] | None = None
        self._last_empty: tuple[int, Sample] | None = None
        self._retake_of: ScoredShot | None = None
        self._burst: _Burst | None = None
        self._simulated = isinstance(camera, SimulatedCamera)
        self._is_recording, self._tables_due_s = False, float("inf")
        self._arrivals: deque[CameraFrame] = deque()
        self._answers: deque[Callable[[], None]] = deque()  # one for each job, so as bounded as they are
        self._writer, self._viewer, self._exporter = (
            Worker(name, capacity, lambda text: self._answers.append(partial(self.say, text, "bad")))
            for name, capacity in (("recorder", _MAX_WAITING_JOBS), ("viewer", 2), ("tables", 1))
        )
        self.feed = Feed(camera, exposure_ms, self._on_arrival)
        self._recorder: Recorder
        self._is_open = False

        def start() -> None:
            self._recorder = Recorder(self.folder, model, settings or Settings())
            self.feed.job, self._is_open = self._recorder.job, True

        try:
            self._writer.wait_for(start)
        except BaseException:
            self.close()
            raise
        self.feed.start()
        self.set_sample(self.sample)

    @property
    def is_busy(self) -> bool:
        """Whether something asked for is not yet done."""
        return not self._writer.is_idle or bool(self._answers) or self._burst is not None

    @property
    def is_watching_for_movement(self) -> bool:
        return self._burst is not None

    def model_in_view(self) -> tuple[ModelCard, bool]:
        """The model that staged what is on screen, and whether that is simulated."""
        if (shot := self.scene.shot) is not None:
            return shot.model, shot.simulated
        return self._recorder.job.models.choose(simulated=self._simulated, photo=False).card, self._simulated

    def poll(self) -> None:
        """Take in what the other threads have finished."""
        while self._answers:
            self._answers.popleft()()
        if (scene := self.feed.scenes.take()) is not None:
            if self._burst is not None and scene.shot is not None:
                self._burst.later.append(scene.shot)
            if self.is_live:
                self._show(scene)
        if (
            self._burst is not None
            and self._burst.stored is not None
            and time.monotonic() > self._burst.ends_s
        ):
            self._end_burst()
        if self._arrivals and not self._is_recording:
            self._record(self._arrivals.popleft())
        self.feed.paused = not self.is_live and self._burst is None
        if (
            time.monotonic() > self._tables_due_s
            and self._writer.is_idle
            and self._exporter.submit(self._write_tables)
        ):
            self._tables_due_s = float("inf")

    def close(self) -> None:
        """Stop every thread, after finishing all that was asked for."""
        self.feed.close()
        while self._is_open and (self.is_busy or self._arrivals):
            self._end_burst()
            self.poll()
            time.sleep(0.005)
        if self._is_open:
            self._writer.wait_for(self._recorder.workspace.close)
            self._exporter.submit(self._write_tables, timeout_s=60)
        self._is_open = False
        for worker in (self._writer, self._viewer, self._exporter):
            worker.close()

    def say(self, text: str, level: Level = "info") -> None:
        self.message = Message(text, level)

    def run(
        self,
        work: Callable[[Recorder], Result],
        then: Callable[[Result], None],
        failed: Callable[[], None] | None = None,
    ) -> None:
        """Do `work` on the recorder's thread, and `then` on this one. An error becomes the message."""

        def fail(text: str) -> None:
            self.say(text, "bad")
            if failed is not None:
                failed()

        def job() -> None:
            try:
                result = work(self._recorder)
            except Exception as error:  # noqa: BLE001 (the operator is told, and can try again)
                self._answers.append(partial(fail, explain(error)))
            else:
                self._answers.append(partial(then, result))
            self.feed.job = self._recorder.job

        if not self._writer.submit(job):
            fail("The station is still saving. Wait a moment, and try again.")

    def set_sample(self, sample: Sample) -> None:
        self.sample = sample
        self._refresh_tally()

    def set_look(self, look: Look) -> None:
        self.feed.look = look
        if not self.is_live:
            scene = self.scene
            self._viewer.submit(
                lambda: self._answers.append(partial(self._redrawn, scene, drawn(scene, self.feed.look)))
            )

    def probe(self, x_px: float, y_px: float, larva: Larva | None) -> bool:
        """Ask for the spectrum under the cursor. False while the last one is still being read."""
        if (developer := self.scene.developer) is None or not self._viewer.is_idle:
            return False
        name = f"Larva {larva.number}" if larva else f"Pixel {x_px:.0f}, {y_px:.0f}"
        return self._viewer.submit(
            lambda: setattr(self, "spectrum", (name, spectrum_at(developer, x_px, y_px, larva)))
        )

    def capture(self, then: Callable[[], None] | None = None) -> None:
        """Record the frame on screen as the present frond. Under review, go on to the next tray instead."""
        if not self.camera.streams:
            self.say("Take the shot in the camera's own software. It is recorded when it arrives.")
        elif not self.is_live:
            self.go_live()
        elif self.feed.fault or self.scene.source is None or self.scene.shot is None:
            self.say(
                f"Not captured. {self.feed.fault or self.scene.problem or 'There is no frame yet.'}", "bad"
            )
        elif not self._is_recording and self._has_details():
            self._record(self.scene.source, then)

    def retake(self) -> None:
        """Let the next capture replace the shot under review, or else the last one."""
        self._retake_of = self.scene.shot if not self.is_live else self.last_capture
        if self._retake_of is None:
            self.say("There is no capture to retake.", "bad")
        elif self.is_live:
            self.capture()
        else:
            self._end_burst()
            if self.camera.streams:
                self.is_live, self.scene = True, replace(self.scene, shot=None, problem="")
            self.say(f"The next capture replaces {named(self._retake_of.sample)}. Esc cancels that.")

    def cancel_retake(self) -> None:
        if self._retake_of is not None:
            self._retake_of = None
            self.say("The retake is cancelled.")

    def record_empty_frond(self) -> None:
        sample, simulated = self._dated_sample(), self._simulated

        def recorded(number: int) -> None:
            self._last_empty = number, sample
            self._refresh_tally()
            self.say(f"Recorded {named(sample)} with no larvae.", "good")

        if self._has_details():
            # At once, so that a second press is the next frond's.
            self.sample = advanced(self.sample, self.advance)
            self.run(
                lambda it: it.workspace.fronds.record_empty(sample, simulated=simulated),
                recorded,
                partial(self.set_sample, sample),
            )

    def undo_empty_frond(self) -> bool:
        """Take back an empty frond, if it was the last thing recorded."""
        if self._last_empty is None:
            return False
        (number, sample), self._last_empty = self._last_empty, None
        self.run(lambda it: it.workspace.fronds.withdraw_empty(number), lambda _: self.set_sample(sample))
        self.say(f"Undone: {named(sample)} with no larvae.")
        return True

    def go_live(self) -> None:
        if self.camera.streams and not self.is_live:
            self._end_burst()
            self.is_live, self.scene = True, replace(self.scene, shot=None, problem="")
            self.say("")
            if isinstance(self.camera, SimulatedCamera):
                self.camera.show("tray")

    def open_file(self, path: Path) -> None:
        self._review(lambda it: it.open_file(path))

    def step(self, step: int) -> None:
        """Review the next stored shot (1) or the one before (-1); from the live view, the last."""
        shot = None if self.is_live else self.scene.shot
        self._review(lambda it: it.workspace.shots.beside(shot, step))

    def amend(self, change: Callable[[Workspace, ScoredShot], object]) -> None:
        """Change the shot under review in the workspace, and show it as it then is."""
        if (shot := self.scene.shot) is None or self.is_live:
            return
        operator = self.sample.operator

        def work(recorder: Recorder) -> ScoredShot:
            recorder.workspace.corrections.operator = operator
            change(recorder.workspace, shot)
            return recorder.workspace.shots[shot]

        self._last_empty = None
        self.say("")
        self.run(work, self._amended)

    def _amended(self, shot: ScoredShot) -> None:
        if (
            not self.is_live
            and self.scene.shot is not None
            and self.scene.shot.fingerprint == shot.fingerprint
        ):
            self.scene = replace(self.scene, shot=shot)
        self._changed()

    def _review(self, find: Callable[[Recorder], ScoredShot | None]) -> None:
        def work(recorder: Recorder) -> Scene | None:
            shot = find(recorder)
            return recorder.scene_of(shot, self.feed.look) if shot else None

        def found(scene: Scene | None) -> None:
            self.say("" if scene else "There is no further shot.")
            if scene is not None:
                self.is_live, self._last_empty = False, None
                self._show(scene)
                self._changed()

        self.run(work, found)

    def _on_arrival(self, frame: CameraFrame) -> bool:
        """On the camera's thread. False while too many shots are waiting."""
        if len(self._arrivals) >= _MAX_WAITING_JOBS:
            time.sleep(POLL_S)
            return False
        self._arrivals.append(frame)
        return True

    def _record(self, frame: CameraFrame, then: Callable[[], None] | None = None) -> None:
        if self.divert is not None and not frame.is_backlog:
            self.divert(frame)
            return
        sample, retake_of = (None, None) if frame.is_backlog else (self._dated_sample(), self._retake_of)
        self._is_recording = True
        if frame.cube is not None and self.scene.shot is not None and self._burst_s:
            self._burst = _Burst(self.scene.shot, time.monotonic() + self._burst_s)

        def work(recorder: Recorder) -> tuple[Scene | None, bool]:
            shot, is_new = recorder.record(
                recorder.save(frame), sample, retake_of=retake_of, try_later=frame.try_later
            )
            is_shown = shot is not None and (is_new or not frame.is_backlog)
            return recorder.scene_of(shot, self.feed.look) if shot and is_shown else None, is_new

        def recorded(result: tuple[Scene | None, bool]) -> None:
            scene, is_new = result
            self._is_recording = False
            if scene is None or scene.shot is None:
                return
            self.is_live = False
            self._show(scene)
            self._announce(scene.shot, is_new and sample is not None, retake_of)
            if self._burst is not None:
                self._burst.stored = scene.shot
            if then is not None:
                then()

        def failed() -> None:
            self._is_recording, self._burst = False, None
            self.say(f"Not recorded. {self.message.text}", "bad")
            self._changed()

        self.run(work, recorded, failed)

    def _announce(self, shot: ScoredShot, is_new: bool, retake_of: ScoredShot | None) -> None:
        if is_new:
            self.last_capture, self._retake_of, self._last_empty = shot, None, None
            self.say(
                f"{'Retook' if retake_of else 'Saved'} {named(shot.sample)}: {shot.count} larvae.", "good"
            )
            if retake_of is None and replace(shot.sample, date="") == replace(self.sample, date=""):
                self.sample = advanced(self.sample, self.advance)
        elif shot.sample != Sample():
            self.say(f"{shot.path.name} was recorded before, as {named(shot.sample)}, and is counted once.")
        else:
            self.say(f"{shot.path.name} was there before the station started, so it has no sample details.")
        self._changed()

    def _end_burst(self) -> None:
        if (burst := self._burst) is not None and (stored := burst.stored) is not None:
            self._burst = None
            self.run(
                lambda it: it.note_movement(stored, moved_larvae(burst.captured, burst.later)), self._amended
            )

    def _show(self, scene: Scene) -> None:
        self.scene = scene
        if scene.shot is not None and scene.shot.simulated != self._simulated:
            self._simulated = scene.shot.simulated
            self._refresh_tally()

    def _redrawn(self, old: Scene, new: Scene) -> None:
        if self.scene.developer is old.developer:
            self.scene = replace(self.scene, picture=new.picture)

    def _changed(self) -> None:
        self._tables_due_s = time.monotonic() + _TABLES_AFTER_S
        self._refresh_tally()

    def _refresh_tally(self) -> None:
        sample, simulated = self._dated_sample(), self._simulated
        self.run(
            lambda it: it.workspace.fronds.tally(sample, simulated=simulated), partial(setattr, self, "tally")
        )

    def _dated_sample(self) -> Sample:
        return replace(self.sample, date=date.today().isoformat())

    def _has_details(self) -> bool:
        if not (self.sample.block and self.sample.palm):
            self.say("Enter the block and the palm first.", "bad")
        return bool(self.sample.block and self.sample.palm)

    def _write_tables(self) -> None:
        with Workspace(self.folder) as workspace:
            for note in update_tables(workspace):
                self._answers.append(partial(self.say, note))


def named(sample: Sample) -> str:
    return (
        ", ".join(
            f"{name} {getattr(sample, name)}" for name in ("block", "palm", "frond") if getattr(sample, name)
        )
        or "the shot"
    )
