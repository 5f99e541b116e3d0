"""Selecting larvae and correcting them, live or under review."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Literal, TypeAlias

from classifiers.model import FOREIGN, UNFAMILIAR
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.station.controller import Station
from hsi_lab.station.entry import named
from hsi_lab.station.recorder import Recorder
from hsi_lab.workspace.edits import contains
from hsi_lab.workspace.workspace import Workspace

Tool: TypeAlias = Literal["select", "add", "split"]
Point: TypeAlias = tuple[float, float]

_REACH_PX = 6


class Review:
    """A correction in the live view captures the frame first. What is selected is places, not numbers."""

    def __init__(self, station: Station) -> None:
        self.station = station
        self.tool: Tool = "select"
        self.split_points: list[Point] = []
        self._places: list[Point] = []
        self._of_shot = ""

    @property
    def selected(self) -> list[Larva]:
        station = self.station
        shot = station.scene.shot
        if shot is None or self._of_shot != ("live" if station.is_live else shot.fingerprint):
            return []
        found = (self.larva_at(*place) for place in self._places)
        return list({larva.number: larva for larva in found if larva}.values())

    def larva_at(self, x_px: float, y_px: float) -> Larva | None:
        shot = self.station.scene.shot
        near = sorted(
            shot.larvae if shot else (), key=lambda larva: abs(complex(larva.x_px - x_px, larva.y_px - y_px))
        )
        return next(
            (
                larva
                for reach_px in (0, _REACH_PX)
                for larva in near[:6]
                if contains(larva, x_px, y_px, reach_px=reach_px)
            ),
            None,
        )

    def select(self, larvae: list[Larva]) -> None:
        shot = self.station.scene.shot
        self.station.hold_screen()
        self._of_shot = "live" if self.station.is_live or shot is None else shot.fingerprint
        self._places = [inner_point(larva) for larva in larvae]

    def select_next(self, step: int) -> None:
        """In the gallery's order."""
        if larvae := least_sure_first(self.station.scene.shot):
            numbers, selected = [larva.number for larva in larvae], self.selected
            start = numbers.index(selected[-1].number) if selected else -1 if step > 0 else 0
            self.select([larvae[(start + step) % len(larvae)]])

    def use(self, tool: Tool) -> None:
        self.tool, self.split_points = tool, []
        self.station.hold_screen()
        prompts = {"add": "Click the larva that was missed.", "split": "Click on each of the two larvae."}
        self.station.say(prompts.get(tool, ""))

    def click(self, x_px: float, y_px: float, *, extend: bool = False) -> None:
        larva = self.larva_at(x_px, y_px)
        if self.tool == "add":
            self.use("select")
            self._change(
                lambda workspace, shot, _: workspace.corrections.add(shot, x_px, y_px), place=(x_px, y_px)
            )
        elif self.tool == "split" and larva is not None:
            self.split_points = [*self.split_points, (x_px, y_px)]
            if len(points := self.split_points) >= max(larva.count, 2):
                self.use("select")
                self.select([larva])
                self._change(
                    lambda workspace, shot, numbers: workspace.corrections.split(shot, numbers[0], points)
                )
        elif self.tool == "select":
            kept = self.selected if extend else []
            others = [each for each in kept if larva is None or each.number != larva.number]
            self.select([*others, larva] if larva and len(others) == len(kept) else others)

    def relabel(self, digit: int, *, whole_tray: bool = False) -> None:
        if (stage := stage_for(self.station.scene.shot, digit)) is None:
            return
        if whole_tray:
            self._change(
                lambda workspace, shot, _: workspace.corrections.relabel(shot, stage), needs_selection=False
            )
        else:
            self._change(lambda workspace, shot, numbers: workspace.corrections.relabel(shot, stage, numbers))

    def confirm(self) -> None:
        """The selected larvae, or else the whole tray."""
        self._change(
            lambda workspace, shot, numbers: workspace.corrections.confirm(shot, numbers or None),
            needs_selection=False,
        )

    def mark(self, mark: str) -> None:
        self._change(lambda workspace, shot, numbers: workspace.corrections.mark(shot, mark, numbers))

    def delete(self) -> None:
        self._change(lambda workspace, shot, numbers: workspace.corrections.delete(shot, numbers))

    def merge(self) -> None:
        self._change(lambda workspace, shot, numbers: workspace.corrections.merge(shot, numbers))

    def give_details(self) -> None:
        """Count the shot under review as the frond in the entry fields. Its date stays, if it has one."""
        station = self.station
        sample = station.sample

        def describe(workspace: Workspace, shot: ScoredShot) -> None:
            day = shot.sample.date or shot.setup.time.astimezone().date().isoformat()
            workspace.shots.restore(shot)
            workspace.shots.describe([shot], **asdict(replace(sample, date=day)))

        if self._shot_under_review():
            station.amend(describe)
            station.move_on_from(sample)
            station.say(f"This shot is now {named(sample)}.", "good")

    def toggle_counted(self) -> None:
        if shot := self._shot_under_review():
            self.station.amend(
                lambda it, _: it.shots.remove([shot]) if shot.counted else it.shots.restore(shot)
            )

    def undo(self) -> None:
        """The shot's last correction; once it has none, the record just made."""
        station = self.station
        shot, take_back = None if station.is_live else station.scene.shot, station.captures.take_back

        def work(recorder: Recorder) -> tuple[str, ScoredShot] | None:
            workspace = recorder.workspace
            if (
                shot is None
                or (take_back and take_back.fingerprint is None)
                or not workspace.corrections.can_undo(shot)
            ):
                return None
            workspace.corrections.operator = station.sample.operator
            return workspace.corrections.undo(shot).summary, workspace.shots[shot]

        def undone(result: tuple[str, ScoredShot] | None) -> None:
            if result is not None:
                station.show_amended(result[1])
                station.say(f"Undone: {result[0]}.")
            elif (
                take_back is not None
                and take_back is station.captures.take_back
                and (shot is None or take_back.fingerprint in (None, shot.fingerprint))
            ):
                take_back.do()
            else:
                station.say("There is nothing to undo here.")

        station.run(work, undone)

    def _shot_under_review(self) -> ScoredShot | None:
        shot = None if self.station.is_live else self.station.scene.shot
        if shot is None:
            self.station.say("That needs a stored shot. Page Up shows the last one.", "bad")
        return shot

    def _change(
        self,
        change: Callable[[Workspace, ScoredShot, list[int]], object],
        *,
        needs_selection: bool = True,
        place: Point | None = None,
    ) -> None:
        station, numbers = self.station, [larva.number for larva in self.selected]
        if needs_selection and not numbers and place is None:
            station.say("Select a larva first: click it, or use the arrow keys.", "bad")
            return
        places = [place] if place else self._places if numbers else []

        def apply() -> None:
            self.select([])
            self._places = places
            station.amend(lambda workspace, shot: change(workspace, shot, numbers))

        if station.is_live:
            station.captures.capture(then=apply)
        else:
            apply()


def least_sure_first(shot: ScoredShot | None) -> list[Larva]:
    """Those turned away, then by confidence alone, so that correcting a larva does not move it."""
    return sorted(
        shot.larvae if shot else (),
        key=lambda larva: ({FOREIGN, UNFAMILIAR}.isdisjoint(larva.flags), larva.confidence or 0),
    )


def stage_for(shot: ScoredShot | None, digit: int) -> str | None:
    """The digit is the instar, or for a model of other classes the class's place. 0 is unknown."""
    classes = shot.model.classes if shot else ()
    if digit == 0:
        return "unknown"
    if all(name[0] == "S" and name[1:].isdigit() for name in classes):
        return f"S{digit}" if digit <= 7 else None
    return classes[digit - 1] if digit <= len(classes) else None


def inner_point(larva: Larva) -> Point:
    """Its centre, unless it is so bent that the centre lies outside it."""
    if contains(larva, larva.x_px, larva.y_px):
        return larva.x_px, larva.y_px
    x_px, y_px = larva.outline[0].tolist()
    return x_px, y_px
