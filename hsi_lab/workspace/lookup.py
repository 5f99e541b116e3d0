"""From the name in a register to the shot that counts for it."""

import os
from collections import defaultdict
from pathlib import Path

from acquisition.errors import HsiLabError
from acquisition.files import absolute
from hsi_lab.workspace.files import file_name
from hsi_lab.workspace.workspace import Workspace


def shot_path(folder: Path, name: str) -> Path:
    """Where a register in `folder` says that a shot lies. It may have been written on Windows."""
    return absolute(folder / name.replace("\\", "/"))


class ShotFinder:
    """A path from the register's folder comes first, and then any name that `Shots` takes."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace, self._folder = workspace, absolute(folder)
        self._at: dict[str, int | None] = {}
        self._named: dict[str, set[int | None]] = defaultdict(set)
        # Read once, since a query for each of a year's shots would take most of the report's time.
        for path, name, shot_id in workspace.database.execute("SELECT path, name, shot_id FROM files"):
            self._at[path] = shot_id
            self._named[name].add(shot_id)
        self._standing_for = dict(
            workspace.database.execute(
                "SELECT id, (SELECT id FROM shots WHERE tray = old.tray AND counted) FROM shots old "
                "WHERE NOT counted"
            )
        )

    def find(self, name: str) -> int | str:
        """The shot's id, or that of its retake; else the kind of problem."""
        path, name = shot_path(self._folder, name), name.replace("\\", "/")
        namesakes = self._named.get(file_name(name), set())
        if (stored := self._workspace.database.stored_path(path)) in self._at:
            shot_id = self._at[stored]
        elif len(namesakes) == 1 and "/" not in name and not os.path.exists(path):
            [shot_id] = namesakes
        elif (shot_id := self._id_of(path)) is None:
            if os.path.exists(path):  # a namesake in another folder is another shot
                return "unscored"
            if (shot_id := self._id_of(name)) is None or (None in namesakes and "/" not in name):
                return "ambiguous" if len(namesakes) > 1 else "missing"
        return "failed" if shot_id is None else self._standing_for.get(shot_id, shot_id) or "removed"

    def _id_of(self, name: str | Path) -> int | None:
        try:
            return self._workspace.shots.id_of(name)
        except HsiLabError:
            return None
