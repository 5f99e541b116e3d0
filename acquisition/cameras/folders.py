"""Cameras that are folders: one replays its shots, and one follows what the vendor's software exports."""

import os
import time
from collections import deque
from functools import partial
from pathlib import Path

from acquisition.arrivals import Arrivals
from acquisition.cameras.protocol import Camera, CameraFrame, Pacer
from acquisition.errors import HsiLabError
from acquisition.scan import ShotFiles, find_shots


class ReplayCamera(Camera):
    """Shows each shot of a folder for `hold_s`, round and round."""

    def __init__(self, folder: Path, *, frames_per_s: float = 25, hold_s: float = 3) -> None:
        self.name = f"replay of {folder.name}"
        self._folder = folder
        self._pacer = Pacer(frames_per_s)
        self._frames_per_shot = max(round(hold_s * frames_per_s), 1)
        self._shots: list[ShotFiles] = []
        self._number = 0

    def open(self) -> None:
        self._shots = _shots_in(self._folder)
        if not self._shots:
            raise HsiLabError(f"{self._folder} holds no cubes or photos to replay. Check the folder.")

    def close(self) -> None:
        self._shots = []

    def grab(self, timeout_s: float) -> CameraFrame | None:
        if not self._shots:
            raise HsiLabError(f"The {self.name} is closed. Open it first.")
        if not self._pacer.wait(timeout_s):
            return None
        files = self._shots[self._number // self._frames_per_shot % len(self._shots)]
        self._number += 1
        return CameraFrame(number=self._number, files=files)


class FolderCamera(Camera):
    """Gives each shot once, when its files have stopped changing."""

    streams = False

    def __init__(self, folder: Path, *, settle_s: float = 1.0, patience_s: float = 60) -> None:
        self.name = f"folder {folder.name}"
        self._folder = folder
        self._arrivals = Arrivals(settle_s, patience_s)
        self._backlog: set[tuple[str, str]] | None = None
        self._due: deque[ShotFiles] = deque()
        self._is_open = False
        self._number = 0

    def open(self) -> None:
        shots = _shots_in(self._folder)
        if self._backlog is None:  # what arrives during an outage is not backlog
            self._backlog = {(shot.path, shot.signature()) for shot in shots}
        self._is_open = True

    def close(self) -> None:
        self._is_open = False

    def grab(self, timeout_s: float) -> CameraFrame | None:
        if not self._is_open:
            raise HsiLabError(f"The {self.name} is closed. Open it first.")
        if not self._due:
            time.sleep(min(self._arrivals.wait_s, timeout_s))
            if not self._arrivals.wait_s:
                settled = self._arrivals.settled(partial(_shots_in, self._folder))
                self._due.extend(settled)
        return self._frame(self._due.popleft()) if self._due else None

    def drain(self) -> list[CameraFrame]:
        shots = [*self._due, *self._arrivals.settled(partial(_shots_in, self._folder), hurry=True)]
        self._due.clear()
        return [frame for frame in map(self._frame, shots) if not frame.is_backlog]

    def _frame(self, files: ShotFiles) -> CameraFrame:
        self._number += 1
        return CameraFrame(
            number=self._number,
            files=files,
            try_later=partial(self._arrivals.try_later, files),
            is_backlog=(files.path, files.signature()) in (self._backlog or ()),
        )


def _shots_in(folder: Path) -> list[ShotFiles]:
    if not os.path.isdir(folder):
        raise HsiLabError(f"{folder} cannot be reached. Check its disk or network share.")
    return find_shots([folder])
