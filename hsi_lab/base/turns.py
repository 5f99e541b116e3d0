"""Let threads take turns at Python's own work, and step aside for a library's long calls.

Measuring a shot is thousands of short calls, each of which drops the GIL. Threads that all do that spend
their time in passing it to each other. In turns, one measures while the others read or run a network.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hsi_lab.base.parallel import core_count

_CORES_FOR_A_TURN = 3  # many of the short calls are long enough to overlap a little
_TURNS = threading.Semaphore(max(core_count() // _CORES_FOR_A_TURN, 1))
if hasattr(os, "register_at_fork"):  # a thread that holds a turn is not copied
    os.register_at_fork(after_in_child=_TURNS.release)


class _ThisThread(threading.local):
    has_turn = False


_THIS_THREAD = _ThisThread()


@contextmanager
def in_turn(wanted: bool = True) -> Iterator[None]:
    """Hold a turn for the block. `in_turn(False)` instead lets go of one that is held, for the block."""
    had_turn = _THIS_THREAD.has_turn
    _hold(wanted)
    try:
        yield
    finally:
        _hold(had_turn)


def _hold(wanted: bool) -> None:
    if wanted and not _THIS_THREAD.has_turn:
        _TURNS.acquire()
    elif _THIS_THREAD.has_turn and not wanted:
        _TURNS.release()
    _THIS_THREAD.has_turn = wanted
