"""Keeping large photos from all being in memory at once."""

import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from acquisition.formats import PHOTO_SUFFIXES
from acquisition.formats.photo import pixel_count
from hsi_lab.base.parallel import core_count

_LARGE_PX = 30_000_000
_CORES_FOR_A_LARGE_PHOTO = 2  # a machine's memory goes roughly with its cores
_TURNS = threading.Semaphore(max(core_count() // _CORES_FOR_A_LARGE_PHOTO, 1))


def room_for(path: Path) -> AbstractContextManager[object]:
    """Return a context to hold while a shot is in memory. A large photo waits there for its turn."""
    is_large = path.suffix.casefold() in PHOTO_SUFFIXES and pixel_count(path) > _LARGE_PX
    return _TURNS if is_large else nullcontext()
