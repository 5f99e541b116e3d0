"""The rhythm of a shift: capture, retake, a frond with no larvae, and on to the next."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from acquisition.cameras.protocol import CameraFrame
from hsi_lab.results import Sample, ScoredShot
from hsi_lab.station.entry import Advance, advanced, named
from hsi_lab.station.movement import moved_larvae
from hsi_lab.station.recorder import Recorder
from hsi_lab.station.scene import Scene
from hsi_lab.station.threads import POLL_S

if TYPE_CHECKING:
    from hsi_lab.station.controller import Station

_MAX_WAITING_SHOTS = 16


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
    advance
        Which sample detail goes up by one after a frond is recorded.
    last
        The shot that a retake from the live view replaces.
    divert
        If set, it takes the next capture instead of the workspace: the guided calibration does.
    take_back
        Undoes the last record, until anything else is done.
    """

    def __init__(self, station: "Station", burst_s: float) -> None:
        self.advance: Advance = "palm"
        self.last: ScoredShot | None = None
        self.divert: Callable[[CameraFrame], None] | None = None
        self.take_back: Callable[[], None] | None = None
        self._station, self._burst_s = station, burst_s
        self._burst: _Burst | None = None
        self._retake_of: ScoredShot | None = None
        self._arrivals: deque[CameraFrame] = deque()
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
            self._offer_undo(sample, lambda it: it.workspace.fronds.withdraw_empty(number))
            station.note_change()
            station.say(f"Recorded {named(sample)} with no larvae.", "good")

        if self._has_details():
            station.sample = advanced(
                station.sample, self.advance
            )  # at once: a second press is the next frond's
            station.run(
                lambda it: it.workspace.fronds.record_empty(sample, simulated=simulated),
                recorded,
                partial(station.set_sample, sample),
            )

    def receive(self, frame: CameraFrame) -> bool:
        """On the camera's thread: take a shot made in other software. False while too many are waiting."""
        if len(self._arrivals) >= _MAX_WAITING_SHOTS:
            time.sleep(POLL_S)
            return False
        self._arrivals.append(frame)
        return True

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
        station = self._station
        if self.divert is not None and not frame.is_backlog:
            self.divert(frame)
            return
        sample, retake_of = (None, None) if frame.is_backlog else (station.dated_sample, self._retake_of)
        self._is_recording = True
        if frame.cube is not None and station.scene.shot is not None and self._burst_s:
            self._burst = _Burst(station.scene.shot, time.monotonic() + self._burst_s)

        def work(recorder: Recorder) -> tuple[Scene | None, bool]:
            files = recorder.save(frame)
            shot, is_new = recorder.record(files, sample, retake_of=retake_of, try_later=frame.try_later)
            is_shown = is_new or not frame.is_backlog
            return recorder.scene_of(shot, station.feed.look) if shot and is_shown else None, is_new

        def recorded(result: tuple[Scene | None, bool]) -> None:
            scene, is_new = result
            self._is_recording = False
            if scene is None or scene.shot is None:
                return
            station.is_simulated = scene.shot.simulated
            station.show_stored(scene)
            self._retake_of = None if retake_of else self._retake_of
            self._announce(scene.shot, is_new and sample is not None, retake_of)
            if self._burst is not None:
                self._burst.stored = scene.shot
            if then is not None:
                then()

        def failed() -> None:
            self._is_recording, self._burst = False, None
            self._retake_of = None if station.camera.streams else self._retake_of
            station.say(f"Not recorded. {station.message.text}", "bad")
            station.note_change()

        station.run(work, recorded, failed)

    def _announce(self, shot: ScoredShot, is_new: bool, retake_of: ScoredShot | None) -> None:
        station, name = self._station, named(shot.sample)
        if is_new and retake_of is not None:
            self.last = shot
            self._offer_undo(station.sample, lambda it: it.workspace.shots.retake(shot, retake_of), name)
            station.say(f"Retook {name}: {shot.count} larvae.", "good")
        elif is_new:
            self.last = shot
            self._offer_undo(shot.sample, lambda it: it.workspace.shots.remove([shot]))
            station.say(f"Saved {name}: {shot.count} larvae.", "good")
            if shot.sample == station.dated_sample:  # else the next one's have been typed already
                station.sample = advanced(station.sample, self.advance)
        elif shot.sample != Sample():
            station.say(f"{shot.path.name} was recorded before, as {name}, and is counted once.")
        else:
            station.say(
                f"{shot.path.name} was there before the station started, so it has no sample details."
            )

    def _offer_undo(self, sample: Sample, undo: Callable[[Recorder], None], retaken: str = "") -> None:
        station = self._station

        def undone(_: None) -> None:
            self.last, station.sample = None, replace(sample, date="")
            station.go_live(new_tray=False)
            station.note_change()
            station.say(
                f"Undone: the retake of {retaken}."
                if retaken
                else f"Undone: {named(sample)} no longer counts."
            )

        def take_back() -> None:
            self.take_back = None
            station.run(undo, undone)

        self.take_back = take_back

    def _has_details(self) -> bool:
        sample = self._station.sample
        if not (sample.block and sample.palm):
            self._station.say("Enter the block and the palm first.", "bad")
        return bool(sample.block and sample.palm)
