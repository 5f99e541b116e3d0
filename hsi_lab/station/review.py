"""Going through stored shots, selecting larvae, and correcting them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal, TypeAlias

from classifiers.model import UNKNOWN
from classifiers.species import Species
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.station.captures import Captures
from hsi_lab.station.entry import Entry
from hsi_lab.station.frond_records import most_instructive_first
from hsi_lab.station.language import tr
from hsi_lab.station.messages import MessageLine
from hsi_lab.station.recorder import Recorder, RecorderThread
from hsi_lab.station.scene import Scene
from hsi_lab.station.screen import Screen
from hsi_lab.station.selection import Point, Selection, outline_at
from hsi_lab.station.shift import Shift
from hsi_lab.station.wording import frond_name, needs_review
from hsi_lab.workspace.corrections import Corrections
from hsi_lab.workspace.workspace import Workspace

Tool: TypeAlias = Literal["select", "add", "split", "region", "check"]
DRAWING_TOOLS: tuple[Tool, ...] = ("region", "check")
Correction: TypeAlias = Callable[[Corrections, ScoredShot, list[int]], object]
"""Changes a stored shot, given the numbers of its selected larvae."""


class Review:
    """Shows stored shots and corrects them. A correction in the live view captures the frame first."""

    def __init__(
        self,
        screen: Screen,
        entry: Entry,
        recorder: RecorderThread,
        captures: Captures,
        shift: Shift,
        message: MessageLine,
    ) -> None:
        self.selection = Selection(screen)
        self.tool: Tool = "select"
        self.split_points: list[Point] = []
        self._suggested: list[str] = []
        self._classes: tuple[str, ...] = ()
        self._screen = screen
        self._entry = entry
        self._recorder = recorder
        self._captures = captures
        self._shift = shift
        self._message = message

    def open_file(self, path: Path) -> None:
        """Score a file into the workspace, and show it."""
        self._show(lambda it: it.open_file(path), lambda _: self._shift.note_change())

    def open_shot(self, fingerprint: str, select: Callable[[Larva], bool] | None = None) -> None:
        """Show a stored shot, and select the first of its larvae that `select` accepts."""

        def choose(shot: ScoredShot) -> None:
            if select is not None:
                self.selection.select([larva for larva in shot.larvae if select(larva)][:1])

        if (shown := self._screen.stored_shot) is not None and shown.fingerprint == fingerprint:
            choose(shown)
        else:
            self._show(lambda it: it.workspace.shots[fingerprint], choose)

    def step(self, step: int) -> None:
        """Show the next stored shot (1) or the one before (-1); from the live view, the last."""
        shown = self._screen.stored_shot
        self._show(lambda it: it.workspace.shots.beside(shown, step))

    def next_to_review(self) -> None:
        """Select the next object in the review queue. One that is passed over stays in the queue."""
        shown, selected = self._screen.stored_shot, self.selection.larvae
        queue = [row.subject.fingerprint for row in self._shift.logbook.queue.shown]
        if shown is not None and shown.fingerprint in queue:
            last = selected[-1].number if selected else 0
            if later := [larva for larva in shown.larvae if needs_review(larva) and larva.number > last]:
                self.selection.select(later[:1])
                return
            place = queue.index(shown.fingerprint) + 1
            queue = queue[place:] + queue[:place]
        if queue:
            self.open_shot(queue[0], needs_review)
        else:
            self._message.say(tr("There is nothing left to review."), "good")

    def use(self, tool: Tool) -> None:
        """Choose what the mouse does in the image."""
        self.tool = tool
        self.split_points = []
        self._screen.hold()
        prompts = {
            "add": tr("Click the larva that was missed."),
            "split": tr("Click on each of the larvae."),
            "check": tr("Drag a box around the part in which every larva is marked, and nothing else."),
            "region": tr("Drag a box, or draw a loop."),
        }
        self._message.say(prompts.get(tool, ""))

    def click(self, x_px: float, y_px: float, *, extend: bool = False) -> None:
        larva = self.selection.larva_at(x_px, y_px)
        if self.tool == "select":
            self.selection.pick(larva, extend=extend)
        elif self.tool == "add":
            self.use("select")
            self.selection.select_place((x_px, y_px))
            if larva is not None and not larva.count:
                self.accept()
            else:
                self._add_larva(x_px, y_px)
        elif self.tool == "split" and larva is not None:
            self.split_points = points = [*self.split_points, (x_px, y_px)]
            if len(points) >= max(larva.count, 2):
                self.use("select")
                self.selection.select([larva])
                self._correct(lambda it, shot, numbers: it.split(shot, numbers[0], points))

    def labels(self) -> dict[int, str]:
        """Return the stage that each digit gives."""
        if (shot := self._screen.scene.shot) is not None:
            self._classes = shot.model.classes
        return labels_by_digit(self._recorder.job.models.species, self._classes)

    def relabel(self, stage: str, *, whole_tray: bool = False) -> None:
        if whole_tray:
            self._correct(lambda it, shot, _: it.relabel(shot, stage), needs_selection=False)
        else:
            self._correct(lambda it, shot, numbers: it.relabel(shot, stage, numbers))

    def confirm(self) -> None:
        """Vouch for the selected objects as they are shown, or else for the whole tray's stages."""

        def confirm(corrections: Corrections, shot: ScoredShot, numbers: list[int]) -> None:
            chosen = [larva for larva in shot.larvae if larva.number in numbers and not larva.is_set_aside]
            rejected = [larva.number for larva in chosen if larva.kind == "other"]
            staged = [larva.number for larva in chosen if larva.count and larva.stage not in ("", UNKNOWN)]
            unstaged = [larva.number for larva in chosen if larva.number not in rejected + staged]
            if rejected:
                corrections.mark(shot, "debris", rejected)
            if unstaged:
                corrections.accept(shot, unstaged)
            if staged or not numbers:
                corrections.confirm(shot, staged or None)

        self._correct(confirm, needs_selection=False)

    def accept(self) -> None:
        """Count the selected objects as larvae, whatever they were taken for."""
        self._correct(lambda it, shot, numbers: it.accept(shot, numbers))

    def check(self, box_px: Sequence[int] | None = None) -> None:
        """Say that the shot, or its `(left, top, right, bottom)`, has every larva marked and nothing else."""
        self._correct(lambda it, shot, _: it.check(shot, box_px), needs_selection=False)

    def next_to_check(self) -> None:
        """Show the unchecked shot that the finder could learn most from. One passed over comes again."""
        records, shown = self._shift.logbook.records, self._screen.stored_shot
        suggested = self._suggested if shown is not None and shown.fingerprint in self._suggested else []

        def find(recorder: Recorder) -> ScoredShot | None:
            checked = {shot.fingerprint for shot in recorder.workspace.shots.checked()}
            ranked = [record.fingerprint for record in most_instructive_first(records, checked)]
            best = next((each for each in ranked if each not in suggested), next(iter(ranked), None))
            return None if best is None else recorder.workspace.shots[best]

        def explain(shot: ScoredShot) -> None:
            self._suggested = [*suggested, shot.fingerprint]
            self._message.say(
                tr("Add any missed larva (A), turn false ones down (B), and mark it as checked (O).")
            )

        self._show(find, explain)

    def mark(self, mark: str) -> None:
        self._correct(lambda it, shot, numbers: it.mark(shot, mark, numbers))

    def delete(self) -> None:
        self._correct(lambda it, shot, numbers: it.delete(shot, numbers))

    def merge(self) -> None:
        self._correct(lambda it, shot, numbers: it.merge(shot, numbers))

    def give_details(self) -> None:
        """Count the shot under review as the frond entered. Unless a date is entered, it keeps its own."""
        sample, day = self._entry.sample, self._entry.day

        def describe(workspace: Workspace, shot: ScoredShot) -> None:
            own_date = shot.sample.date or shot.setup.time.astimezone().date().isoformat()
            workspace.shots.restore(shot)
            workspace.shots.describe(
                [shot], **asdict(replace(sample, date=day.isoformat() if day else own_date))
            )

        def described() -> None:
            self._entry.move_on_from(sample)
            self._message.say(tr("This shot is now {frond}.", frond=frond_name(sample)), "good")

        self._amend(describe, described)

    def toggle_counted(self) -> None:
        self._amend(lambda it, shot: it.shots.remove([shot]) if shot.counted else it.shots.restore(shot))

    def withdraw_count(self, number: int) -> None:
        """Remove a count made by hand, or a frond with no larvae."""

        def withdrawn(_: None) -> None:
            self._captures.undoable = None
            self._shift.note_change()
            self._message.say(tr("That record is removed."))

        self._recorder.run(lambda it: it.workspace.fronds.withdraw_empty(number), withdrawn)

    def undo(self) -> None:
        """Undo the shot's last correction; once it has none, the record just made."""
        shown, record = self._screen.stored_shot, self._captures.undoable
        operator = self._entry.sample.operator

        def work(recorder: Recorder) -> ScoredShot | None:
            corrections = recorder.workspace.corrections
            if (
                shown is None
                or (record is not None and record.shot is None)
                or not corrections.can_undo(shown)
            ):
                return None
            corrections.operator = operator
            corrections.undo(shown)
            return recorder.workspace.shots[shown]

        def undone(shot: ScoredShot | None) -> None:
            if shot is not None:
                self._show_amended(shot)
                self._message.say(tr("The last correction is undone."))
            elif record and (not shown or not record.shot or record.shot.fingerprint == shown.fingerprint):
                self._captures.undo()
            else:
                self._message.say(tr("There is nothing to undo here."))

        self._recorder.run(work, undone)

    def _add_larva(self, x_px: float, y_px: float) -> None:
        scene, finder = self._screen.scene, self._recorder.job.models.finder

        def add(corrections: Corrections, shot: ScoredShot, _selected: list[int]) -> None:
            corrections.add(shot, x_px, y_px, outline=outline_at(scene, finder, (x_px, y_px)))

        self._correct(add, needs_selection=False)

    def _show(
        self, find: Callable[[Recorder], ScoredShot | None], then: Callable[[ScoredShot], None] | None = None
    ) -> None:
        look = self._screen.look

        def work(recorder: Recorder) -> Scene | None:
            shot = find(recorder)
            return recorder.scene_of(shot, look) if shot else None

        def found(scene: Scene | None) -> None:
            if scene is None or scene.shot is None:
                self._message.say(tr("There is no further shot."))
                return
            self._message.say("")
            self._screen.show_stored(scene)
            if then is not None:
                then(scene.shot)

        self._recorder.run(work, found)

    def _correct(self, correction: Correction, *, needs_selection: bool = True) -> None:
        places = self.selection.places
        is_selected = bool(self.selection.larvae)
        if needs_selection and not is_selected:
            self._message.refuse(tr("Select a larva first: click it, or use the arrow keys."))
            return

        def apply() -> None:
            # By place, since a frame just captured may number its larvae differently from the preview.
            self.selection.select_place(*places)
            numbers = [larva.number for larva in self.selection.larvae]
            if is_selected and not numbers:
                self._message.refuse(tr("Select a larva first: click it, or use the arrow keys."))
            else:
                self._amend(lambda workspace, shot: correction(workspace.corrections, shot, numbers))

        if self._screen.is_live:
            self._captures.capture(then=apply)
        else:
            apply()

    def _amend(
        self, change: Callable[[Workspace, ScoredShot], object], then: Callable[[], None] | None = None
    ) -> None:
        """Change the shot under review in the workspace, and show it as it then is."""
        shot, operator = self._screen.stored_shot, self._entry.sample.operator
        if shot is None:
            self._message.refuse(tr("That needs a stored shot. Page Up shows the last one."))
            return

        def work(recorder: Recorder) -> ScoredShot:
            recorder.workspace.corrections.operator = operator
            change(recorder.workspace, shot)
            return recorder.workspace.shots[shot]

        def amended(changed: ScoredShot) -> None:
            self._show_amended(changed)
            if then is not None:
                then()

        if self._captures.undoable is not None and self._captures.undoable.shot is None:
            self._captures.undoable = None  # Ctrl+Z now means this change, and not the count before it
        self._message.say("")
        self._recorder.run(work, amended)

    def _show_amended(self, shot: ScoredShot) -> None:
        self._screen.show_amended(shot)
        self._shift.note_change()


def labels_by_digit(species: Species, classes: tuple[str, ...]) -> dict[int, str]:
    """Give each digit key a label: the stage with that number, or else the stage or class in that place.

    0 is unknown. The classes are a model's, and matter only if they are not all stages of the species.
    """
    if any(species.stage_index(name) is None for name in classes):
        labels = dict(enumerate(classes, start=1))
    else:
        numbered = {digit: name for digit in range(1, 10) if (name := species.stage_name(str(digit)))}
        in_order = dict(enumerate(species.stage_names, start=1))
        labels = numbered if len(numbered) == len(in_order) else in_order
    return labels | {0: UNKNOWN}
