"""Recording fronds: a capture, a retake, a shot from other software, a count made by hand; and undoing it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from acquisition.cameras.protocol import CameraFrame
from acquisition.errors import HsiLabError
from hsi_lab.pipeline.results import Sample, ScoredShot
from hsi_lab.station.entry import Entry, scanned
from hsi_lab.station.feed import Feed
from hsi_lab.station.language import tr
from hsi_lab.station.messages import MessageLine
from hsi_lab.station.movement import looks_like, moved_larvae
from hsi_lab.station.recorder import CALIBRATION_FILES, Recorder, RecorderThread
from hsi_lab.station.scene import Scene, live_scene
from hsi_lab.station.screen import Screen
from hsi_lab.station.shift import Shift
from hsi_lab.station.shutter import Shutter
from hsi_lab.station.wording import frond_name, larvae_counted


@dataclass(frozen=True)
class LastRecord:
    """The record just made, and how to take it back.

    Attributes
    ----------
    shot
        None for a count made by hand.
    sample
        The frond to go back to; None for a retake, which did not move on.
    """

    shot: ScoredShot | None
    sample: Sample | None
    withdraw: Callable[[Recorder], object]


@dataclass(frozen=True)
class _Request:
    """A capture that waits for its frame. The frond is the one entered when the key was pressed."""

    shutter: Shutter
    sample: Sample
    then: Callable[[], None] | None = None


@dataclass
class _Burst:
    """The frames that follow a capture, in which larvae may be seen to move."""

    captured: ScoredShot
    ends_s: float
    stored: ScoredShot | None = None
    later: list[ScoredShot] = field(default_factory=list)


class Captures:
    """Records one frond at a time, so that each gets the details that follow the last one's.

    Attributes
    ----------
    last
        The shot that a retake from the live view replaces.
    undoable
        The record that `undo` takes back.
    """

    def __init__(
        self,
        feed: Feed,
        screen: Screen,
        entry: Entry,
        recorder: RecorderThread,
        shift: Shift,
        message: MessageLine,
        burst_s: float,
    ) -> None:
        self.last: ScoredShot | None = None
        self.undoable: LastRecord | None = None
        self._feed = feed
        self._screen = screen
        self._entry = entry
        self._recorder = recorder
        self._shift = shift
        self._message = message
        self._burst_s = burst_s
        self._burst: _Burst | None = None
        self._request: _Request | None = None
        self._retake_of: ScoredShot | None = None
        self._warned_of: Sample | None = None
        self._reserved: dict[str, Sample] = {}
        self._told: dict[str, str] = {}

    @property
    def is_waiting_for_frame(self) -> bool:
        """Whether a capture has been asked for and not yet taken. A retake, which can wait long, is not."""
        return self._request is not None and self._retake_of is None

    @property
    def is_watching_for_movement(self) -> bool:
        return self._burst is not None

    def capture(self, then: Callable[[], None] | None = None) -> None:
        """Record the tray on screen as the frond entered. Under review, go on to the next tray instead."""
        scene, fault = self._screen.scene, self._feed.fault
        if not self._feed.camera.streams:
            self._message.say(
                tr("Take the shot in the camera's own software. It is recorded when it arrives.")
            )
        elif not self._screen.is_live:
            self.next_tray()
        elif fault or scene.shot is None:
            cause = fault or scene.problem or tr("There is no frame yet.")
            self._message.refuse(tr("Not captured. {cause}", cause=cause))
        elif self._request is None and self._has_details():
            self._request = _Request(Shutter(scene), self._entry.dated, then)

    def next_tray(self) -> None:
        self.end_burst()
        self._message.say("")
        self._screen.go_live("tray")

    def retake(self) -> None:
        """Replace the shot under review, or else the last one, with the camera's next steady frame."""
        self._retake_of = self.last if self._screen.is_live else self._screen.scene.shot
        if self._retake_of is None:
            self._message.refuse(tr("There is no capture to retake."))
            return
        if self._feed.camera.streams:
            self.end_burst()
            self._screen.go_live()
            self._request = _Request(Shutter(), self._retake_of.sample)
        frond = frond_name(self._retake_of.sample)
        self._message.say(tr("The next shot replaces {frond}. Esc cancels that.", frond=frond))

    def cancel(self) -> None:
        """Give up a capture or a retake that is still waiting for its frame."""
        if self._request is not None or self._retake_of is not None:
            self._request = self._retake_of = None
            self._message.say(tr("The capture is cancelled."))

    def record_count(self, larvae: int) -> None:
        """Record the frond entered with a count made by hand; 0 for a frond with no larvae."""
        sample, simulated = self._entry.dated, self._shift.is_simulated

        def work(recorder: Recorder) -> int:
            if recorder.has_record_of(sample, simulated=simulated):
                text = tr(
                    "There is a record of {frond} already. Enter the next frond.", frond=frond_name(sample)
                )
                raise HsiLabError(text)
            return recorder.workspace.fronds.record_count(sample, larvae, simulated=simulated)

        def recorded(number: int) -> None:
            self.last = None  # a retake now would replace the frond before
            self.undoable = LastRecord(None, sample, lambda it: it.workspace.fronds.withdraw_empty(number))
            self._entry.move_on_from(sample)
            self._shift.note_change()
            self._message.say(_saved(sample, larvae), "good")

        if self._has_details():
            self._recorder.run(work, recorded)

    def undo(self) -> None:
        """Take back the last record."""
        record, shown = self.undoable, self._screen.stored_shot
        if record is None:
            return

        def work(recorder: Recorder) -> ScoredShot | None:
            record.withdraw(recorder)
            return None if shown is None else recorder.workspace.shots[shown]

        def undone(shown_now: ScoredShot | None) -> None:
            self.last = self.undoable = None
            if record.sample is not None:
                self._entry.move_back_to(record.sample)
            if shown_now is not None:
                self._screen.show_amended(shown_now)
            self._screen.go_live()
            self._shift.note_change()
            self._message.say(tr("The last record is taken back."))

        self._recorder.run(work, undone)

    def poll(self, newest: Scene | None) -> None:
        """Go on with a capture or a burst. `newest` is the camera's latest frame, if there is a new one."""
        if self._burst is not None:
            if newest is not None and newest.shot is not None:
                self._burst.later.append(newest.shot)
            if time.monotonic() > self._burst.ends_s:
                self.end_burst()
        if (request := self._request) is None:
            return
        if not self._screen.is_live:
            self.cancel()
        elif (scene := request.shutter.offer(newest, self._feed.fault)) is not None:
            self._request = None
            self._record_live(scene, request)
        elif request.shutter.failure:
            self._request = None
            self._message.refuse(tr("Not captured. {cause}", cause=request.shutter.failure))

    def end_burst(self) -> None:
        """Mark the larvae that have moved so far."""
        if (burst := self._burst) is None or (stored := burst.stored) is None:
            return

        def noted(shot: ScoredShot) -> None:
            self._screen.show_amended(shot)
            self._shift.note_change()

        self._burst = None
        self._recorder.run(
            lambda it: it.note_movement(stored, moved_larvae(burst.captured, burst.later)), noted
        )

    def record_arrival(self, frame: CameraFrame) -> None:
        """Record a shot that was taken in other software. One from before the start gets no details."""
        assert frame.files is not None
        path, look = frame.files.path, self._feed.look
        entered = self._entry.dated if self._entry.is_complete else None
        sample = None if frame.is_backlog else self._reserved.get(path, entered)
        retake_of = None if frame.is_backlog else self._retake_of
        adds = self._entry.advance == "nothing"

        def work(recorder: Recorder) -> Callable[[], None] | None:
            if frame.is_backlog and path in (recorder.recall(CALIBRATION_FILES) or ()):
                return None
            if cause := recorder.still_arriving(frame):
                return partial(self._wait_for, path, None if retake_of else sample, cause)
            try:
                shot, is_new = recorder.record(recorder.save(frame), sample, retake_of=retake_of)
            except HsiLabError as error:
                if frame.try_later is not None:
                    frame.try_later()  # a black frame may be a preallocated file
                return partial(self._show_unusable, path, live_scene(recorder.job, frame, look), str(error))
            if frame.is_backlog and not is_new:
                return None
            had_record = not adds and recorder.has_record_of(
                shot.sample, simulated=shot.simulated, besides=shot
            )
            return partial(recorded, recorder.scene_of(shot, look), is_new, had_record)

        def recorded(scene: Scene, is_new: bool, had_record: bool) -> None:
            assert scene.shot is not None
            self._reserved.pop(path, None)
            self._told.pop(path, None)
            remarks = []
            if is_new and retake_of is None and (doubt := self._doubt(scene.shot, had_record=had_record)):
                remarks += [doubt, tr("Ctrl+Z takes it back.")]
            if is_new and retake_of is None and scene.shot.read_sample.palm and not frame.is_backlog:
                self._entry.sample = replace(scene.shot.sample, date="")
            self._announce(scene.shot, is_new, retake_of)
            level = "warning" if remarks else self._message.level
            if self._screen.is_held and retake_of is None:
                remarks.append(tr("Page Down shows it."))
            else:
                self._screen.show_stored(scene)
            self._message.say(" ".join([self._message.text, *remarks]), level)

        self._recorder.run(work, lambda finish: finish and finish(), self._fail)

    def _record_live(self, scene: Scene, request: _Request) -> None:
        """Save and record a camera's frame. If it seems a slip, that takes a second press of the key."""
        frame, seen, sample, retake_of = scene.source, scene.shot, request.sample, self._retake_of
        assert frame is not None
        assert seen is not None
        if scene.code and retake_of is None:  # it outranks a palm that merely follows the last
            self._entry.scan(scene.code)
            sample = scanned(sample, scene.code)
        is_meant = retake_of is not None or self._warned_of == sample
        adds = self._entry.advance == "nothing"
        look = self._feed.look

        def work(recorder: Recorder) -> Callable[[], None]:
            had_record = not adds and recorder.has_record_of(sample, simulated=seen.simulated)
            if not is_meant and (doubt := self._doubt(seen, had_record=had_record)):
                return partial(warn, doubt)
            shot, is_new = recorder.record(recorder.save(frame), sample, retake_of=retake_of)
            return partial(recorded, recorder.scene_of(shot, look), shot, is_new)

        def warn(doubt: str) -> None:
            self._warned_of = sample
            self._burst = None
            again = tr("Press Space again to record it as {frond}.", frond=frond_name(sample))
            self._message.refuse(tr("Not captured. {cause}", cause=f"{doubt} {again}"))

        def recorded(stored: Scene, shot: ScoredShot, is_new: bool) -> None:
            self._screen.show_stored(stored)
            self._announce(shot, is_new, retake_of)
            if self._burst is not None:
                self._burst.stored = shot
            if request.then is not None:
                request.then()

        if frame.cube is not None and self._burst_s:
            self._burst = _Burst(seen, time.monotonic() + self._burst_s)
        self._recorder.run(work, lambda finish: finish(), self._fail)

    def _doubt(self, shot: ScoredShot, *, had_record: bool) -> str:
        if self.last is not None and looks_like(shot, self.last):
            return tr("It looks like the last tray again.")
        return tr("That frond has a record already, and this adds to it.") if had_record else ""

    def _fail(self, cause: str) -> None:
        self._burst = self._retake_of = None
        self._message.refuse(tr("Not recorded. {cause}", cause=cause))
        self._shift.note_change()

    def _announce(self, shot: ScoredShot, is_new: bool, retake_of: ScoredShot | None) -> None:
        """Say what was recorded, offer to undo it, and move on to the next frond."""
        frond = frond_name(shot.sample)
        self._warned_of = None
        self._shift.is_simulated = shot.simulated
        self._shift.note_change()
        if retake_of is not None:
            self._retake_of = None
        if is_new and retake_of is not None:
            self.last = shot
            self.undoable = LastRecord(shot, None, lambda it: it.undo_retake(retake_of, shot))
            text = tr("Retook {frond}: {larvae}.", frond=frond, larvae=larvae_counted(shot.count))
            if any("corrected" in larva.flags for larva in retake_of.larvae):
                text += " " + tr("The first shot's corrections no longer count.")
            self._message.say(text, "good")
        elif not shot.sample.block:
            text = tr("{file} has no sample details. Enter them, and press G.", file=shot.path.name)
            self._message.say(text, "warning")
        elif is_new:
            self.last = shot
            self.undoable = LastRecord(shot, shot.sample, lambda it: it.workspace.shots.remove([shot]))
            self._entry.move_on_from(shot.sample)
            self._message.say(_saved(shot.sample, shot.count), "good")
        else:
            text = tr("{file} was recorded before, as {frond}.", file=shot.path.name, frond=frond)
            self._message.say(text, "warning")

    def _wait_for(self, path: str, sample: Sample | None, cause: str) -> None:
        """Set a frond aside for an incomplete shot, since the next tray's files may be whole first."""
        if sample is not None and path not in self._reserved:
            self._reserved[path] = sample
            self._entry.move_on_from(sample)
        if self._told.get(path) != cause:
            self._told[path] = cause
            frond = frond_name(sample or Sample())
            self._message.say(tr("Waiting for the rest of {frond}. {cause}", frond=frond, cause=cause))

    def _show_unusable(self, path: str, scene: Scene, cause: str) -> None:
        if self._told.get(path) == cause:
            return
        self._told[path] = cause
        self._screen.show_stored(replace(scene, source=None))
        remedy = tr("Take this frond again.")
        if (sample := self._reserved.get(path)) is not None:
            remedy = tr("Enter {frond}, and take it again.", frond=frond_name(sample))
        self._message.refuse(tr("Not recorded. {cause}", cause=remedy))

    def _has_details(self) -> bool:
        if not self._entry.is_complete:
            self._message.refuse(tr("Enter the block and the palm first."))
        return self._entry.is_complete


def _saved(sample: Sample, larvae: int) -> str:
    return tr("Saved {frond}: {larvae}.", frond=frond_name(sample), larvae=larvae_counted(larvae))
