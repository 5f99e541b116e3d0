"""A run's memory: few large photos are held at once, and a cube's planes reuse the last one's."""

import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from acquisition.formats import PHOTO_SUFFIXES
from acquisition.formats.photo import pixel_count
from hsi_lab.base.parallel import core_count

_SHOT_BYTES = 20 * 2**20
_LARGE_PX = 30_000_000
_CORES_FOR_A_LARGE_PHOTO = 2  # a machine's memory goes roughly with its cores
_TURNS = threading.Semaphore(max(core_count() // _CORES_FOR_A_LARGE_PHOTO, 1))


def keep_freed_memory() -> None:
    """Stop Linux's allocator from giving each shot's memory back, only to take it again page by page.

    It keeps up to twice the largest block that it has freed (mallopt(3), `M_MMAP_THRESHOLD`).
    """
    np.empty(_SHOT_BYTES, np.uint8)


def room_for(path: Path) -> AbstractContextManager[object]:
    """Return a context to hold while a shot is in memory. A large photo waits there for its turn."""
    is_large = path.suffix.casefold() in PHOTO_SUFFIXES and pixel_count(path) > _LARGE_PX
    return _TURNS if is_large else nullcontext()
