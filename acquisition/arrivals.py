"""Telling when a shot's files have finished arriving.

Folders are polled, since a network share sends no events for files that another computer writes.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from acquisition.scan import ShotFiles

_IDLE_SHARE = 0.75  # of the time, at least, so that watching a huge folder does not hog its disk


@dataclass(slots=True)
class _FileState:
    signature: str
    since_s: float
    due_s: float | None
    """None once it is dealt with."""


class Arrivals:
    """Hands out each state of a shot's files once, after it has lasted `settle_s`."""

    def __init__(self, settle_s: float, patience_s: float) -> None:
        self._settle_s, self._patience_s = settle_s, patience_s
        self._seen: dict[str, _FileState] = {}
        self._next_look_s = 0.0

    @property
    def wait_s(self) -> float:
        """How long until the next look is worth making."""
        return max(self._next_look_s - time.monotonic(), 0)

    def settled(self, look: Callable[[], Sequence[ShotFiles]], *, hurry: bool = False) -> list[ShotFiles]:
        """Look, and return the shots that are due; with `hurry`, also those that have not yet settled."""
        started_s = time.monotonic()
        present, due = {}, []
        for shot in look():
            signature, now_s = shot.signature(), time.monotonic()
            seen = self._seen.get(shot.path)
            if seen is None or seen.signature != signature:
                seen = _FileState(signature, now_s, now_s + self._settle_s)
            if seen.due_s is not None and (hurry or seen.due_s <= now_s):
                seen.due_s = None
                due.append(shot)
            present[shot.path] = seen
        self._seen = present
        looked_s = time.monotonic() - started_s
        self._next_look_s = started_s + max(self._settle_s / 4, looked_s / (1 - _IDLE_SHARE), 0.02)
        return due

    def try_later(self, shot: ShotFiles) -> bool:
        """Hand out a shot that could not be read again; True while it is too early to call it failed.

        It is tried again even after that, ever more rarely: filling a preallocated file may change
        neither its size nor its time.
        """
        seen, now_s = self._seen.get(shot.path), time.monotonic()
        if seen is None:  # it has been moved away
            return True
        waited_s = now_s - seen.since_s
        seen.due_s = now_s + (self._settle_s if waited_s < self._patience_s else waited_s)
        return waited_s < self._patience_s
