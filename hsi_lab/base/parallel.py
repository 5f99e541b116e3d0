"""Working on several shots at once. Threads suffice: NumPy, OpenCV and ONNX Runtime release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeAlias, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)
Progress: TypeAlias = Callable[[str, int, int], None]
"""A callback, ``progress(task, done, total)``: the task's name, its finished steps and all its steps."""

BYSTANDER = "hsi-lab bystander"
"""The name of a thread that holds no lock which scoring needs, so that a process may be forked beside it."""

_MAX_THREADS = 16  # more would only queue for the GIL, each holding a frame


class Pending(Protocol[Result_co]):
    """A result that is being computed: the future of a thread pool or of a Dask cluster."""

    def result(self) -> Result_co: ...


def no_progress(_task: str, _done: int, _total: int) -> None:
    """Ignore a progress report. This is the default `Progress` callback."""


def core_count() -> int:
    """Return the number of processor cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_order(
    submit: Callable[[Item], Pending[Result]], items: Iterable[Item], ahead: int
) -> Generator[Result, None, None]:
    """Submit items a few at a time, and yield their results in the items' order.

    Parameters
    ----------
    submit
        Starts the work on one item, and returns its future.
    items
        Read only as room becomes free, so it may be very long.
    ahead
        The most items that are under way or held in memory at once.
    """
    pending: deque[Pending[Result]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """Call `work` on each item with a thread per core, and yield the results in the items' order.

    Closing the generator cancels the items that have not started.

    >>> list(in_parallel(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    threads = min(core_count(), _MAX_THREADS)
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order(lambda item: pool.submit(work, item), items, 3 * threads)
    finally:
        pool.shutdown(cancel_futures=True)
