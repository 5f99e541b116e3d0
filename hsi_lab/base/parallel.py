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
"""Told what is being done, how many steps of it are done, and how many there are."""

_MAX_THREADS = 16  # more would only queue for the GIL, each holding a frame


class Pending(Protocol[Result_co]):
    """A thread pool's future, or a cluster's."""

    def result(self) -> Result_co: ...


def no_progress(_task: str, _done: int, _total: int) -> None:
    """The `Progress` of a caller that shows none."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    submit: Callable[[Item], Pending[Result]], items: Iterable[Item], ahead: int
) -> Generator[Result, None, None]:
    """Results in the order of `items`, with only `ahead` of them under way or in memory at a time."""
    pending: deque[Pending[Result]] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """`work` on a thread per core."""
    threads = min(core_count(), _MAX_THREADS)
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order(lambda item: pool.submit(work, item), items, 3 * threads)
    finally:
        pool.shutdown(cancel_futures=True)
