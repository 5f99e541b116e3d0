"""The rhythm of a shift: capture, retake, a frond with no larvae, and on to the next."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from acquisition.cameras.protocol import CameraFrame
from acquisition.errors import HsiLabError
from hsi_lab.pipeline.results import Sample, ScoredShot
from hsi_lab.station.entry import advanced, named
from hsi_lab.station.movement import looks_like, moved_larvae
from hsi_lab.station.recorder import CALIBRATION_FILES, Recorder
from hsi_lab.station.scene import Scene, live_scene

if TYPE_CHECKING:
    from hsi_lab.station.controller import Station

_MAX_WAITING_SHOTS = 16


@dataclass(frozen=True)
class TakeBack:
    fingerprint: str | None
    """Of the shot that was recorded; None for a frond with no larvae."""
    do: Callable[[], None]


@dataclass
class _Burst:
    """The frames that follow a capture."""

    captured: ScoredShot
    ends_s: float
    stored: ScoredShot | None = None
    later: list[ScoredShot] = field(default_factory=list)


class Captures:
    """One shot is recorded at a time, so that each gets the details that follow the last one's.

    Attributes
    ----------
    last
        The shot that a retake from the live view replaces.
    divert
        If set, it takes the next capture instead of the workspace: the guided calibration does.
    take_back
        Undoes the last record.
    """

    def __init__(self, station: "Station", burst_s: float) -> None:
        self.last: ScoredShot | None = None
        self.divert: Callable[[CameraFrame], None] | None = None
        self.take_back: TakeBack | None = None
        self._station, self._burst_s = station, burst_s
        self._burst: _Burst | None = None
        self._retake_of: ScoredShot | None = None
        self._arrivals: deque[CameraFrame] = deque()
        self._reserved: dict[str, Sample] = {}
        self._told: dict[str, str] = {}
        self._is_recording = False

    @property
    def is_busy(self) -> bool:
        return self._is_recording or bool(self._arrivals) or self.is_watching_for_movement

    @property
    def is_watching_for_movement(self) -> bool:
        return self._burst is not None

    def capture(self, then: Callable[[], None] | None = None) -> None:
        """Record the frame on screen as the present frond. Under review, go on to the next tray instead."""
        station = self._station
        scene, fault = station.scene, station.feed.fault
        if not station.camera.streams:
            station.say("Take the shot in the camera's own software. It is recorded when it arrives.")
        elif not station.is_live:
            station.go_live()
        elif fault or scene.source is None or (scene.shot is None and self.divert is None):
            station.say(f"Not captured. {fault or scene.problem or 'There is no frame yet.'}", "bad")
        elif not self._is_recording and self._has_details():
            self._record(scene.source, then)

    def retake(self) -> None:
        """Replace the shot under review, or else the last one, with the camera's next good frame."""
        station = self._station
        self._retake_of = self.last if station.is_live else station.scene.shot
        if self._retake_of is None:
            station.say("There is no capture to retake.", "bad")
            return
        station.go_live(new_tray=False)
        station.say(f"The next shot replaces {named(self._retake_of.sample)}. Esc cancels that.")

    def cancel_retake(self) -> None:
        if self._retake_of is not None:
            self._retake_of = None
            self._station.say("The retake is cancelled.")

    def record_empty_frond(self) -> None:
        station = self._station
        sample, simulated = station.dated_sample, station.is_simulated

        def recorded(number: int) -> None:
            self.last = None  # a retake now would replace the frond before
            self._offer_undo(
                None,
                sample,
                lambda it: it.workspace.fronds.withdraw_empty(number),
                f"no larvae on {named(sample)}",
            )
            station.note_change()
            station.say(f"Recorded {named(sample)} with no larvae.", "good")

        if station.has_record_of(sample):
            station.say(f"There is a record of {named(sample)} already. Enter the next frond.", "bad")
        elif self._has_details():
            station.move_on_from(sample)  # at once: a second press is the next frond's
            station.run(
                lambda it: it.workspace.fronds.record_empty(sample, simulated=simulated),
                recorded,
                partial(station.set_sample, replace(sample, date="")),
            )

    def receive(self, frame: CameraFrame, is_closing: bool) -> bool:
        """On the camera's thread: take a shot made in other software. False while too many are waiting."""
        has_room = is_closing or len(self._arrivals) < _MAX_WAITING_SHOTS
        if has_room:
            self._arrivals.append(frame)
        return has_room

    def poll(self, newest: Scene | None) -> None:
        """`newest` is the camera's latest scored frame, if there is a new one."""
        if newest is not None and newest.shot is not None:
            if self._burst is not None:
                self._burst.later.append(newest.shot)
            if self._retake_of is not None and self._station.is_live and self.divert is None:
                self.capture()
        if self._burst is not None and time.monotonic() > self._burst.ends_s:
            self.end_burst()
        if self._arrivals and not self._is_recording:
            self._record(self._arrivals.popleft())

    def end_burst(self) -> None:
        """Mark the larvae that have moved so far."""
        if (burst := self._burst) is not None and (stored := burst.stored) is not None:
            self._burst = None
            moved = partial(moved_larvae, burst.captured, burst.later)
            self._station.run(lambda it: it.note_movement(stored, moved()), self._station.show_amended)

    def _record(self, frame: CameraFrame, then: Callable[[], None] | None = None) -> None:
        station, path = self._station, frame.files.path if frame.files else ""
        if self.divert is not None and not frame.is_backlog:
            self.divert(frame)
            return
        details = station.dated_sample if station.sample.block and station.sample.palm else None
        sample = None if frame.is_backlog else self._reserved.get(path, details)
        retake_of, self._is_recording = None if frame.is_backlog else self._retake_of, True
        if frame.cube is not None and station.scene.shot is not None and self._burst_s:
            self._burst = _Burst(station.scene.shot, time.monotonic() + self._burst_s)

        def work(recorder: Recorder) -> Callable[[], None]:
            if frame.is_backlog and path in (recorder.recall(CALIBRATION_FILES) or ()):
                return lambda: None
            if cause := recorder.still_arriving(frame):
                return partial(self._wait_for, path, None if retake_of else sample, cause)
            try:
                shot, is_new = recorder.record(recorder.save(frame), sample, retake_of=retake_of)
            except HsiLabError as error:
                if frame.try_later is None:
                    raise
                frame.try_later()  # a black frame may be a preallocated file
                return partial(
                    self._show_unusable, path, live_scene(recorder.job, frame, station.feed.look), str(error)
                )
            if frame.is_backlog and not is_new:
                return lambda: None
            return partial(recorded, recorder.scene_of(shot, station.feed.look), shot, is_new)

        def recorded(scene: Scene, shot: ScoredShot, is_new: bool) -> None:
            self._reserved.pop(path, None)
            self._told.pop(path, None)
            station.is_simulated = shot.simulated
            self._retake_of = None if retake_of else self._retake_of
            is_shown = station.camera.streams or not station.is_being_corrected
            if is_shown:
                station.show_stored(scene)
            self._announce(shot, is_new, retake_of)
            if not is_shown:
                station.say(f"{station.message.text} Page Down shows it.", station.message.level)
                station.note_change()
            if self._burst is not None:
                self._burst.stored = shot
            if then is not None:
                then()

        def finished(finish: Callable[[], None]) -> None:
            self._is_recording = False
            finish()

        def failed() -> None:
            self._is_recording, self._burst = False, None
            self._retake_of = None if station.camera.streams else self._retake_of
            station.say(f"Not recorded. {station.message.text}", "bad")
            station.note_change()

        station.run(work, finished, failed)

    def _wait_for(self, path: str, sample: Sample | None, cause: str) -> None:
        """Its frond is set aside for it, since the next tray's files may be whole before its own."""
        if sample is not None and path not in self._reserved:
            self._reserved[path] = sample
            self._station.move_on_from(sample)
        if self._told.get(path) != cause:
            self._told[path] = cause
            self._station.say(f"Waiting for the rest of {named(sample or Sample())}. {cause}")

    def _show_unusable(self, path: str, scene: Scene, cause: str) -> None:
        if self._told.get(path) != cause:
            self._told[path], sample = cause, self._reserved.get(path)
            self._station.show_stored(replace(scene, source=None))
            again = f"Enter {named(sample)}, and take it again." if sample else "Take this frond again."
            self._station.say(f"Not recorded. {again}", "bad")

    def _announce(self, shot: ScoredShot, is_new: bool, retake_of: ScoredShot | None) -> None:
        station, name = self._station, named(shot.sample)
        if is_new and retake_of is not None:
            self.last = shot
            self._offer_undo(
                shot, None, lambda it: it.workspace.shots.retake(shot, retake_of), f"the retake of {name}"
            )
            station.say(f"Retook {name}: {shot.count} larvae.", "good")
        elif shot.sample == Sample():
            station.say(f"{shot.path.name} has no sample details. Enter them, and press G.", "warning")
        elif is_new:
            doubt = ""
            if self.last is not None and looks_like(shot, self.last):
                doubt = " It looks like the last tray again; Ctrl+Z takes it back."
            elif station.advance != "nothing" and station.has_record_of(shot.sample):
                doubt = " That frond had a record already, and this adds to it; Ctrl+Z takes it back."
            self.last = shot
            self._offer_undo(
                shot, shot.sample, lambda it: it.workspace.shots.remove([shot]), f"the capture of {name}"
            )
            station.say(f"Saved {name}: {shot.count} larvae.{doubt}", "warning" if doubt else "good")
            station.move_on_from(shot.sample)
        else:
            station.say(
                f"{shot.path.name} was recorded before, as {name}, so nothing has changed.", "warning"
            )

    def _offer_undo(
        self, shot: ScoredShot | None, sample: Sample | None, undo: Callable[[Recorder], None], what: str
    ) -> None:
        station = self._station

        def undone(_: None) -> None:
            self.last = None
            if sample is not None and station.dated_sample == advanced(sample, station.advance):
                station.sample = replace(sample, date="")
            station.go_live(new_tray=False)
            station.amend(lambda *_: None)  # has a shot that stays on screen read again
            station.note_change()
            station.say(f"Undone: {what}.")

        def take_back() -> None:
            self.take_back = None
            station.run(undo, undone)

        self.take_back = TakeBack(shot.fingerprint if shot else None, take_back)

    def _has_details(self) -> bool:
        sample = self._station.sample
        if not (sample.block and sample.palm):
            self._station.say("Enter the block and the palm first.", "bad")
        return bool(sample.block and sample.palm)
