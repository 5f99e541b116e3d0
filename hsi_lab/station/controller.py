"""The station without its window: its parts, wired together, and the order in which they act."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from acquisition.cameras.protocol import Camera
from acquisition.files import absolute
from classifiers.finder.network import FINDER_FILE
from classifiers.model import Model
from classifiers.runtime import Network
from classifiers.species import Species
from hsi_lab.base.paths import AnyPath
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.results import Sample
from hsi_lab.station.background import BackgroundTask
from hsi_lab.station.captures import Captures
from hsi_lab.station.entry import FIRST_SAMPLE, Entry
from hsi_lab.station.explainer import Explainer
from hsi_lab.station.feed import Feed
from hsi_lab.station.guided_calibration import GuidedCalibration
from hsi_lab.station.language import tr
from hsi_lab.station.messages import MessageLine
from hsi_lab.station.recorder import CAPTURES_FOLDER, Recorder, RecorderThread
from hsi_lab.station.review import Review
from hsi_lab.station.screen import Screen
from hsi_lab.station.selection import Point
from hsi_lab.station.shift import Shift
from hsi_lab.station.spectra import SpectrumViewer
from hsi_lab.workspace.fronds import Treatment

_MAX_WAITING_ACTIONS = 32


class _Waiting(NamedTuple):
    action: Callable[[], object]
    needs_tables: bool
    is_entry: bool = False
    """A scanned code still holds when the action before it fails."""


class Station:
    """A camera, a workspace and the parts that work on them. Call it from one thread, and `poll` often.

    Parameters
    ----------
    model, settings, species
        As for `score`.
    burst_s
        How long to watch for movement after a capture.

    Attributes
    ----------
    calibration
        The guided calibration, while one is under way.
    """

    def __init__(
        self,
        camera: Camera,
        workspace: AnyPath,
        model: AnyPath | Model | None = None,
        settings: Settings | None = None,
        *,
        species: Species | None = None,
        burst_s: float = 1.5,
    ) -> None:
        self.camera = camera
        self.folder = absolute(Path(workspace))
        self.settings = settings or Settings()
        self.message = message = MessageLine()
        self.calibration: GuidedCalibration | None = None
        self._tasks: list[BackgroundTask] = []
        self._waiting: deque[_Waiting] = deque()
        self._refusals_seen = 0
        with ExitStack() as opened:
            self.recorder = recorder = RecorderThread(
                lambda: Recorder(self.folder, model, self.settings, species), message.refuse
            )
            opened.callback(recorder.close)
            remembered = recorder.wait_for(lambda it: it.recall("sample"))
            self.entry = entry = Entry(Sample(**remembered) if remembered else FIRST_SAMPLE)
            self._remembered = entry.sample
            self.feed = feed = Feed(camera, lambda: recorder.job, self.folder / CAPTURES_FOLDER)
            self.screen = screen = Screen(feed, message)
            self.shift = Shift(self.folder, entry, message, is_simulated=camera.gives_simulated_frames)
            self.captures = Captures(feed, screen, entry, recorder, self.shift, message, burst_s)
            self.review = Review(screen, entry, recorder, self.captures, self.shift, message)
            self.spectra = SpectrumViewer(self.folder, message)
            self.explainer = Explainer(self.folder, lambda: recorder.job.models)
            for part in (self.shift, screen, self.spectra, self.explainer):
                opened.callback(part.close)
            feed.start()
            self._opened: ExitStack | None = opened.pop_all()

    @property
    def species(self) -> Species:
        return self.recorder.job.models.species

    @property
    def is_busy(self) -> bool:
        """Whether something asked for is not yet done, background tasks aside."""
        return self._has_unsaved_work or self.shift.is_busy or self.screen.is_busy

    def do(self, action: Callable[[], object], *, needs_tables: bool = False) -> None:
        """Carry out an action once those before it are done, or not at all if one of them fails.

        Otherwise a key pressed while a capture is being saved would act on the wrong shot or frond.
        """
        self._drop_actions_after_a_refusal()
        if len(self._waiting) >= _MAX_WAITING_ACTIONS:
            self.message.refuse(tr("The station is still saving. Wait a moment, and try again."))
            return
        self._waiting.append(_Waiting(action, needs_tables))
        self._act()

    def poll(self) -> None:
        """Take in what the other threads have finished, and start what was waiting for it."""
        self.screen.has_waiting_keys = bool(self._waiting)
        self.recorder.poll()
        self.spectra.poll()
        newest = self.screen.poll()
        if newest is not None and newest.shot is not None:
            self.shift.is_simulated = newest.shot.simulated
        if self.calibration is not None:
            self.calibration.poll(newest)
        self.captures.poll(newest)
        self.shift.poll(self.screen.stored_shot)
        self._act()
        if not self._is_recording:
            self._start_other_writing()
        self.feed.paused = not self.screen.is_live and not self.captures.is_watching_for_movement
        if ended := [task for task in self._tasks if not task.is_running]:
            self._tasks = [task for task in self._tasks if task not in ended]
            self.shift.read_again()

    def close(self) -> None:
        """Finish all that was asked for, and stop every thread."""
        opened, self._opened = self._opened, None
        if opened is None:
            return
        with opened:
            opened.callback(self.feed.close)
            for task in self._tasks:
                task.close()
            self.end_calibration()
            self._finish_saving()
            self.feed.close()  # which hands over a followed folder's last shots
            self._finish_saving()

    def cancel(self) -> None:
        """Drop the tool, the selection, and whatever has been asked for and not begun."""
        self._waiting.clear()
        self.review.use("select")
        self.review.selection.select([])
        self.captures.cancel()

    def scan(self, code: str) -> None:
        """Enter a scanned code, after any capture that was asked for before it."""
        self._waiting.append(_Waiting(lambda: self.entry.scan(code), needs_tables=False, is_entry=True))
        self._act()

    def review_next(self) -> None:
        self.shift.logbook.queue.is_wanted = True
        self.do(self.review.next_to_review, needs_tables=True)

    def finish_drawing(self, outline_px: list[Point]) -> None:
        """Use the outline that the mouse drew with a drawing tool."""
        tool, processor = self.review.tool, self.screen.scene.processor
        self.review.use("select")
        if tool == "check":
            columns_px, rows_px = zip(*outline_px, strict=True)
            box_px = (min(columns_px), min(rows_px), max(columns_px) + 1, max(rows_px) + 1)
            self.review.check([round(side) for side in box_px])
        elif processor is not None:
            self.spectra.keep_region(processor, self.screen.stored_shot, outline_px)

    def keep_spectrum(self) -> None:
        scene, larvae = self.screen.scene, self.review.selection.larvae
        if scene.processor is None or scene.shot is None or not larvae:
            self.message.refuse(tr("Select a larva first: click it, or use the arrow keys."))
        else:
            self.spectra.keep_larvae(scene.processor, scene.shot, larvae)

    def compare_stages(self) -> None:
        """Plot each stage's spectrum over the shots that the table of fronds lists."""
        listed = self.shift.logbook.listed_fingerprints
        self.do(lambda: self.spectra.compare_stages(listed()), needs_tables=True)

    def model_in_view(self) -> Model:
        """Return the model that would stage the shot on screen, or else the camera's next frame."""
        shot = self.screen.scene.shot
        simulated = shot.simulated if shot else self.shift.is_simulated
        return self.recorder.job.models.choose(simulated=simulated, photo=bool(shot and shot.is_photo))

    def use_model(self, folder: Path) -> None:
        """Make a model or a finder the workspace's current one, and score with it from now on."""

        def work(recorder: Recorder) -> str:
            workspace = recorder.workspace
            if (folder / FINDER_FILE).is_file():
                name = workspace.finders.use(folder).card.name
                recorder.use(recorder.job.models.named)
                return name
            name = workspace.models.use(folder).card.name
            recorder.use(None)
            return name

        self.recorder.run(work, lambda name: self.message.say(tr("{name} is now in use.", name=name), "good"))

    def set_threshold(self, larvae_per_frond: float) -> None:
        def work(recorder: Recorder) -> None:
            recorder.workspace.fronds.threshold = larvae_per_frond

        self.recorder.run(work, lambda _: self.shift.note_change())

    def record_treatment(
        self,
        treatment: Treatment | None,
        then: Callable[[list[Treatment]], object],
        *,
        withdraw: bool = False,
    ) -> None:
        """Record or withdraw a treatment, if one is given, and call `then` with all that are on record."""

        def work(recorder: Recorder) -> list[Treatment]:
            if treatment is not None:
                recorder.workspace.fronds.record_treatment(treatment, withdraw=withdraw)
            return recorder.workspace.fronds.treatments()

        def recorded(treatments: list[Treatment]) -> None:
            self.shift.note_change()
            then(treatments)

        self.recorder.run(work, recorded)

    def begin_calibration(self) -> GuidedCalibration:
        self.captures.cancel()
        self.calibration = GuidedCalibration(self.folder, self.feed, self.screen, self.recorder, self.message)
        return self.calibration

    def end_calibration(self) -> None:
        if self.calibration is not None:
            self.calibration.close()
            self.calibration = None

    def start_task(self, name: str, **arguments: Any) -> BackgroundTask:
        """Start one of `tasks.TASKS` on this workspace. Closing the station cancels it."""
        self._tasks.append(BackgroundTask(name, workspace=self.folder, **arguments))
        return self._tasks[-1]

    def start_scoring(self, folder: Path, *, mm_per_px: float | None, as_palms: bool) -> BackgroundTask:
        """Score a folder with the station's model, but not its camera's scale and references."""
        named = self.recorder.job.models.named
        day = self.entry.day.isoformat() if self.entry.day else ""
        return self.start_task(
            "score_folder",
            folder=folder,
            first_frond=asdict(replace(self.entry.sample, date=day)) if as_palms else None,
            model=None if named is None else _name_for_loading(named),
            mm_per_px=mm_per_px,
        )

    def start_training(self, **options: Any) -> BackgroundTask:
        """Train on the workspace's labels, and compare with the model in use."""
        current = self.model_in_view()
        out = self.folder / "models" / f"labels-{datetime.now():%Y%m%d-%H%M%S}"
        options = {"whole": current.card.whole} | options
        return self.start_task("train", out=out, compare_with=_name_for_loading(current), **options)

    def start_teaching(self, **options: Any) -> BackgroundTask:
        """Teach the finder on the shots and parts of shots that are marked as checked."""
        return self.start_task(
            "teach", out=self.folder / "models" / f"finder-{datetime.now():%Y%m%d-%H%M%S}", **options
        )

    @property
    def _is_recording(self) -> bool:
        return self.recorder.is_busy or self.captures.is_waiting_for_frame

    @property
    def _has_unsaved_work(self) -> bool:
        return (
            self._is_recording
            or bool(self._waiting)
            or not self.feed.arrivals.empty()
            or self.captures.is_watching_for_movement
            or self.entry.sample != self._remembered
        )

    def _act(self) -> None:
        self._drop_actions_after_a_refusal()
        while self._waiting and not self._is_recording:
            if self._waiting[0].needs_tables and self.shift.logbook.is_busy:
                return
            self._waiting.popleft().action()
            self._drop_actions_after_a_refusal()

    def _drop_actions_after_a_refusal(self) -> None:
        if self._refusals_seen != self.message.refusals:
            self._refusals_seen = self.message.refusals
            self._waiting = deque(waiting for waiting in self._waiting if waiting.is_entry)

    def _start_other_writing(self) -> None:
        """Give an idle recorder the entry to remember, or the next shot from other software."""
        sample = self.entry.sample
        if sample != self._remembered:
            self._remembered = sample
            self.recorder.run(lambda it: it.remember("sample", asdict(sample)))
        elif not self.feed.arrivals.empty():
            frame = self.feed.arrivals.get()
            if self.calibration is not None and self.calibration.step and not frame.is_backlog:
                self.calibration.take(frame)
            else:
                self.captures.record_arrival(frame)

    def _finish_saving(self) -> None:
        while self._has_unsaved_work:
            self.captures.end_burst()
            self.poll()
            time.sleep(0.005)


def _name_for_loading(model: Model) -> str:
    return str(model.folder) if isinstance(model, Network) else model.card.name
