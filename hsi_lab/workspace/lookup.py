"""From the file names in a register to the shots that count for its fronds."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from acquisition.errors import HsiLabError
from acquisition.files import absolute
from hsi_lab.workspace.files import file_name
from hsi_lab.workspace.names import name_key
from hsi_lab.workspace.workspace import Workspace

_DAYS_TO_PHOTOGRAPH = 3


class Mention(NamedTuple):
    """A register's row that names a shot. `frond` is any text that stays the same for the row's frond."""

    name: str
    frond: str
    day: date
    block: str = ""


def shot_path(folder: Path, name: str) -> Path:
    """Return where a register in `folder` says that a shot lies. It may have been written on Windows."""
    return absolute(folder / name.replace("\\", "/"))


class ShotFinder:
    """Finds a register's shots: by their path from its folder, and else by any name that `Shots` takes.

    A name that gives no shot gives the kind of problem instead: ``missing``, ``ambiguous``, ``unscored``,
    ``failed``, ``removed``, or ``changed`` if the file now holds another picture than the one scored.

    Attributes
    ----------
    notes
        The names for which `find_all` gave a frond a newer picture than an earlier census did.
    """

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace = workspace
        self._folder = absolute(folder)
        self.notes: list[str] = []
        # Read once, since a query for each of a year's shots would take most of the report's time.
        execute = workspace.database.execute
        self._at: dict[str, int | None] = {}
        self._paths_named: dict[str, list[str]] = defaultdict(list)
        self._earlier_at: dict[str, list[int]] = defaultdict(list)
        for path, name, shot_id, former_path in execute(
            "SELECT path, name, shot_id, former_path FROM files ORDER BY id"
        ):
            self._at[path] = shot_id
            if former_path is None:
                self._paths_named[name].append(path)
            else:
                self._earlier_at[former_path].append(shot_id)
        self._standing_for = dict(
            execute(
                "SELECT id, (SELECT id FROM shots WHERE tray = old.tray AND counted) FROM shots old "
                "WHERE NOT counted"
            )
        )

    def find(self, name: str) -> int | str:
        """Return the id of the shot that a file now holds, or of its retake; else the kind of problem."""
        return self._counted(self._locate(name)[1])

    def to_score(self, names: Iterable[str]) -> list[Path]:
        """Return those of the named files that have no result yet, have failed, or hold a new picture."""
        paths = []
        for name in dict.fromkeys(names):
            stored, found = self._locate(name)
            if found in ("unscored", "failed", "changed"):
                paths.append(self._workspace.database.full_path(stored))
        return list(filter(os.path.exists, paths))

    def find_all(self, mentions: Sequence[Mention]) -> list[int | str]:
        """Find each row's shot, and remember it, so that a frond keeps its own when a name is used again."""
        located = {name: self._locate(name) for name in {mention.name for mention in mentions}}
        fronds_at: dict[str, dict[str, Mention]] = defaultdict(dict)
        now_at = dict(located.values())
        for mention in mentions:
            fronds_at[located[mention.name][0]][mention.frond] = mention
        database = self._workspace.database
        used: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for path, frond, shot_id in database.execute(
            "SELECT path, frond, shot_id FROM register_shots ORDER BY id"
        ):
            used[path].append((frond, shot_id))

        chosen = {
            path: self._share_out(path, now_at[path], rows, used[path]) for path, rows in fronds_at.items()
        }
        fronds_of = Counter(found for shots in chosen.values() for found in shots.values())
        new = [
            (path, frond, found)
            for path, shots in chosen.items()
            for frond, found in shots.items()
            if isinstance(found, int) and fronds_of[found] == 1 and (frond, found) not in used[path]
        ]
        if new and not self._workspace.is_read_only:
            with database.transaction():
                statement = "INSERT OR IGNORE INTO register_shots (path, frond, shot_id) VALUES (?, ?, ?)"
                database.execute_many(statement, new)
                for path, _, shot_id in new:
                    if shot_id != now_at[path]:
                        self._workspace.files.keep_listed(shot_id)
        return [self._counted(chosen[located[each.name][0]][each.frond]) for each in mentions]

    def _share_out(
        self, path: str, current: int | str, rows: dict[str, Mention], used: Sequence[tuple[str, int]]
    ) -> dict[str, int | str]:
        """Give each frond that names a file one of the shots that the file has held.

        A frond gets the shot that has its details, or that it had before. Fronds that are new get the shots
        that no other has, in order of date if that is clear, and else the one that the file holds now.
        """
        earlier = dict.fromkeys([*self._earlier_at.get(path, ()), self._at.get(path)])
        held = [*(each for each in earlier if each is not None and each != current), current]
        if len(held) == 1:
            return dict.fromkeys(rows, current)
        fronds_of: dict[int | str, list[str]] = defaultdict(list)
        for frond, shot_id in (*used, *self._described(held, rows)):
            fronds_of[shot_id].append(frond)
        chosen: dict[str, int | str] = {}
        for shot in sorted(
            fronds_of, key=lambda shot: -len(set(fronds_of[shot]))
        ):  # a frond's own comes last
            chosen |= dict.fromkeys(rows.keys() & fronds_of[shot], shot)

        fronds = sorted(rows, key=lambda frond: rows[frond].day)
        newcomers = [frond for frond in fronds if frond not in chosen]
        free = [each for each in held if each not in fronds_of]
        if len(newcomers) > 1 and len(newcomers) == len(free) == len(
            {rows[frond].day for frond in newcomers}
        ):
            chosen |= zip(newcomers, free, strict=True)
        elif newcomers:
            chosen |= dict.fromkeys(newcomers, current)
        elif current in free and self._may_be_a_retake(current, chosen[fronds[-1]], rows[fronds[-1]].day):
            chosen[fronds[-1]] = current
            if isinstance(current, int):
                self.notes.append(rows[fronds[-1]].name)
        return chosen

    def _described(self, shots: Sequence[int | str], rows: dict[str, Mention]) -> Iterator[tuple[str, int]]:
        """Yield each shot that has been given a block, with its frond among `rows`, or else with none."""
        for shot in self._workspace.fronds.contents(each for each in shots if isinstance(each, int)):
            block, day = name_key(shot.sample["block"]), shot.sample["date"]
            if block:
                fronds = (
                    frond
                    for frond, row in rows.items()
                    if name_key(row.block) in ("", block) and day in ("", row.day.isoformat())
                )
                yield next(fronds, ""), shot.shot_id

    def _may_be_a_retake(self, new: int | str, old: int | str, day: date) -> bool:
        """Tell whether a new picture under a frond's name can be of that frond, and not of a later round."""
        if isinstance(new, str):
            return True  # only scoring it can tell
        shots = [self._workspace.files.known_by_id(each) for each in (old, new) if isinstance(each, int)]
        old_days, new_days = ((shot.setup.time.astimezone().date() - day).days for shot in shots if shot)
        return not old_days <= _DAYS_TO_PHOTOGRAPH < new_days

    def _counted(self, found: int | str) -> int | str:
        return found if isinstance(found, str) else self._standing_for.get(found, found) or "removed"

    def _locate(self, name: str) -> tuple[str, int | str]:
        """Return the stored path that a name stands for, and the shot there or the kind of problem."""
        database = self._workspace.database
        path, name = shot_path(self._folder, name), name.replace("\\", "/")
        stored = database.stored_path(path)
        if stored not in self._at:
            exists = os.path.exists(path)
            namesakes = self._paths_named.get(file_name(name), [])
            # Where the file exists, a namesake in another folder is another shot.
            matches = self._workspace.shots.paths_named(path if exists else name, namesakes)
            if not exists and len(matches) != 1:
                matches = self._workspace.shots.paths_named(path, namesakes) or matches
            if len({self._at[each] for each in matches}) > 1:
                return stored, "ambiguous"
            if not matches:
                return stored, "unscored" if exists else self._by_fingerprint(name)
            stored = matches[0]
        shot_id = self._at[stored]
        if shot_id is None:
            return stored, "failed"
        is_changed = self._workspace.files.holds_another_shot(str(database.full_path(stored)))
        return stored, "changed" if is_changed else shot_id

    def _by_fingerprint(self, name: str) -> int | str:
        try:
            return self._workspace.shots.id_of(name)
        except HsiLabError:
            return "missing"
