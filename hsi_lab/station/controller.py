"""The station's state and its threads, with no window. Call it from one thread, and call `poll` often."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

from acquisition.cameras.protocol import Camera
from acquisition.cameras.simulator import SimulatedCamera
from acquisition.cube import Floats
from acquisition.files import absolute
from classifiers.card import ModelCard
from classifiers.model import Model
from hsi_lab.base.paths import AnyPath
from hsi_lab.exports.tables import update_tables
from hsi_lab.field_census.tally import Tally, tally_of
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.results import Larva, Sample, ScoredShot
from hsi_lab.station.captures import Captures
from hsi_lab.station.entry import Advance, advanced
from hsi_lab.station.explainer import Explainer
from hsi_lab.station.feed import Feed
from hsi_lab.station.recorder import Recorder
from hsi_lab.station.scene import Look, Scene, drawn, spectrum_at
from hsi_lab.station.threads import Worker, explain
from hsi_lab.workspace.workspace import Workspace

Result = TypeVar("Result")
Level: TypeAlias = Literal["info", "good", "warning", "bad"]

_TABLES_AFTER_S = 3.0
_HOLDS_SCREEN_S = 8.0
_MAX_WAITING_JOBS = 32


@dataclass(frozen=True)
class Message:
    text: str = ""
    level: Level = "info"


class Station:
    """What the window shows is in its attributes, which are replaced rather than changed.

    Attributes
    ----------
    scene
        The newest frame if `is_live`, and else the stored shot under review.
    sample, advance
        The details that the next capture gets, and which of them then goes up by one.
    tally, threshold
        The block's round so far, and the larvae per frond that it is judged against.
    is_simulated
        Whether the camera's shots are. They are tallied apart from real ones.
    """

    def __init__(
        self,
        camera: Camera,
        workspace: AnyPath,
        model: AnyPath | Model | None = None,
        settings: Settings | None = None,
        *,
        burst_s: float = 1.5,
    ) -> None:
        self.camera, self.folder = camera, absolute(Path(workspace))
        self.scene, self.is_live, self.message = Scene(), camera.streams, Message()
        self.sample, self.tally = Sample(block="1", palm="1", frond="17"), Tally()
        self.advance: Advance = "palm"
        self._corrected_s = -math.inf
        self.is_simulated = isinstance(camera, SimulatedCamera)
        self.spectrum: tuple[str, Floats] | None = None
        self.captures = Captures(self, burst_s)
        self.explainer = Explainer(self)
        self.feed = Feed(camera, self.captures.receive)
        self._tables_due_s, self._tallied = math.inf, ("", "")
        self._answers: deque[Callable[[], None]] = deque()  # one for each job, so as bounded as they are
        self._writer, self._viewer, self._exporter = (
            Worker(name, capacity, lambda text: self._answers.append(partial(self.say, text, "bad")))
            for name, capacity in (("recorder", _MAX_WAITING_JOBS), ("viewer", 2), ("tables", 1))
        )
        self._recorder: Recorder
        self.threshold: float
        self._is_open = False

        def start() -> None:
            self._recorder = Recorder(self.folder, model, settings or Settings())
            self.sample = Sample(**self._recorder.recall("sample") or asdict(self.sample))
            self.threshold = self._recorder.workspace.fronds.threshold
            self.feed.job, self._is_open = self._recorder.job, True

        try:
            self._writer.wait_for(start)
        except BaseException:
            self.close()
            raise
        self.feed.start()
        self._refresh_tally()

    @property
    def is_busy(self) -> bool:
        """Whether something asked for is not yet done."""
        return not self._writer.is_idle or bool(self._answers) or self.captures.is_busy

    @property
    def dated_sample(self) -> Sample:
        return replace(self.sample, date=date.today().isoformat())

    @property
    def is_being_corrected(self) -> bool:
        """Whether a new shot on screen could take a key that was meant for this one."""
        return time.monotonic() - self._corrected_s < _HOLDS_SCREEN_S

    def hold_screen(self) -> None:
        self._corrected_s = time.monotonic()

    def has_record_of(self, sample: Sample) -> bool:
        return (sample.estate, sample.block) == self._tallied and (
            sample.palm,
            sample.frond,
        ) in self.tally.fronds

    def move_on_from(self, sample: Sample) -> None:
        """Advance, unless the next frond's details have been entered already."""
        if replace(sample, date="") == self.sample:
            self.set_sample(advanced(self.sample, self.advance))

    def model_in_view(self) -> tuple[ModelCard, bool]:
        """The model that staged what is on screen, and whether that is a simulated shot."""
        if (shot := self.scene.shot) is not None:
            return shot.model, shot.simulated
        return self._recorder.job.models.choose(
            simulated=self.is_simulated, photo=False
        ).card, self.is_simulated

    def poll(self) -> None:
        """Take in what the other threads have finished."""
        while self._answers:
            self._answers.popleft()()
        if (newest := self.feed.scenes.take()) is not None and self.is_live:
            self.scene = newest
            if newest.shot is not None and newest.shot.simulated != self.is_simulated:
                self.is_simulated = newest.shot.simulated
                self._refresh_tally()
        self.captures.poll(newest)
        self.feed.paused = not self.is_live and not self.captures.is_watching_for_movement
        is_due = time.monotonic() > self._tables_due_s and self._writer.is_idle
        if is_due and self._exporter.submit(self._write_tables):
            self._tables_due_s = math.inf

    def close(self) -> None:
        """Stop every thread, after finishing all that was asked for."""
        self.feed.close()
        while self._is_open and self.is_busy:
            self.captures.end_burst()
            self.poll()
            time.sleep(0.005)
        if self._is_open:
            self._refresh_tally()  # which also stores the details as they were left
            self._writer.wait_for(self._recorder.workspace.close)
            self._exporter.submit(self._write_tables, timeout_s=60)
        self._is_open = False
        for worker in (self._writer, self._viewer, self._exporter, self.explainer):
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

    def set_threshold(self, larvae_per_frond: float) -> None:
        def work(recorder: Recorder) -> None:
            recorder.workspace.fronds.threshold = larvae_per_frond

        self.threshold = larvae_per_frond
        self.run(work, lambda _: self._refresh_tally())

    def set_look(self, look: Look) -> None:
        self.feed.look, scene = look, self.scene

        def redrawn(new: Scene) -> None:
            if self.scene.processor is scene.processor:
                self.scene = replace(self.scene, picture=new.picture)

        if not self.is_live:
            self._viewer.submit(lambda: self._answers.append(partial(redrawn, drawn(scene, self.feed.look))))

    def probe(self, x_px: float, y_px: float, larva: Larva | None) -> bool:
        """Ask for the spectrum under the cursor. False while the last one is still being read."""
        if (processor := self.scene.processor) is None or not self._viewer.is_idle:
            return False

        def read() -> None:
            name = f"Larva {larva.number}" if larva else f"Pixel {x_px:.0f}, {y_px:.0f}"
            self.spectrum = name, spectrum_at(processor, x_px, y_px, larva)

        return self._viewer.submit(read)

    def go_live(self, *, new_tray: bool = True) -> None:
        if self.camera.streams and not self.is_live:
            self.captures.end_burst()
            self.feed.scenes.take()  # from before the pause
            self.is_live, self.scene = True, replace(self.scene, shot=None, problem="")
            self.say("")
            if new_tray and isinstance(self.camera, SimulatedCamera):
                self.camera.expect("tray")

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

        if self.captures.take_back is not None and self.captures.take_back.fingerprint is None:
            self.captures.take_back = None  # Ctrl+Z now means this change, and not the empty frond
        self.say("")
        self.run(work, self.show_amended)

    def show_stored(self, scene: Scene) -> None:
        self.is_live, self.scene, self._corrected_s = False, scene, -math.inf
        self.note_change()

    def show_amended(self, shot: ScoredShot) -> None:
        shown = self.scene.shot
        if not self.is_live and shown is not None and shown.fingerprint == shot.fingerprint:
            self.scene = replace(self.scene, shot=shot)
        self.note_change()

    def note_change(self) -> None:
        """The tally follows at once, and the tables when the operator pauses."""
        self._tables_due_s = time.monotonic() + _TABLES_AFTER_S
        self._refresh_tally()

    def _review(self, find: Callable[[Recorder], ScoredShot | None]) -> None:
        def work(recorder: Recorder) -> Scene | None:
            shot = find(recorder)
            return recorder.scene_of(shot, self.feed.look) if shot else None

        def found(scene: Scene | None) -> None:
            self.say("" if scene else "There is no further shot.")
            if scene is not None:
                self.show_stored(scene)

        self.run(work, found)

    def _refresh_tally(self) -> None:
        entered, sample, simulated = self.sample, self.dated_sample, self.is_simulated

        def work(recorder: Recorder) -> Tally:
            recorder.remember("sample", asdict(entered))
            return tally_of(recorder.workspace, sample, simulated=simulated)

        def tallied(tally: Tally) -> None:
            self.tally, self._tallied = tally, (sample.estate, sample.block)

        self.run(work, tallied)

    def _write_tables(self) -> None:
        with Workspace(self.folder) as workspace:
            for note in update_tables(workspace):
                self._answers.append(partial(self.say, note))
