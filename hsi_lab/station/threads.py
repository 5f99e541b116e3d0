"""Passing work and frames between the station's threads."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, NamedTuple, TypeVar

from hsi_lab.station.messages import error_text

Item = TypeVar("Item")
Result = TypeVar("Result")

POLL_S = 0.1
JOIN_TIMEOUT_S = 180  # longer than a wait for the database's lock


class Newest(Generic[Item]):
    """Holds one item. A new one replaces it, and that is counted in `replaced`."""

    def __init__(self) -> None:
        self.replaced = 0
        self._items: deque[Item] = deque(maxlen=1)
        self._changed = threading.Condition()

    def put(self, item: Item) -> None:
        with self._changed:
            self.replaced += len(self._items)
            self._items.append(item)
            self._changed.notify()

    def take(self, timeout_s: float = 0) -> Item | None:
        with self._changed:
            return self._items.pop() if self._changed.wait_for(lambda: self._items, timeout_s) else None


class _Submitted(NamedTuple):
    outcome: Future[Any]
    then: Callable[[Any], object] | None
    failed: Callable[[str], object]


class Worker:
    """A thread that does jobs in order, and hands their results to the thread that calls `poll`.

    Callers submit work only while it is not busy, or in answer to a result, which keeps its queue short.
    """

    def __init__(self, name: str, on_error: Callable[[str], object]) -> None:
        self._thread = ThreadPoolExecutor(1, f"station {name}")
        self._on_error = on_error
        self._submitted: deque[_Submitted] = deque()

    @property
    def is_busy(self) -> bool:
        """Whether some job's result has not been handed over yet."""
        return bool(self._submitted)

    def run(
        self,
        work: Callable[[], Result],
        then: Callable[[Result], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Do `work` on the thread. Later, `poll` calls `then` with its result or `failed` with its error."""
        self._submitted.append(_Submitted(self._thread.submit(work), then, failed or self._on_error))

    def wait_for(self, work: Callable[[], Result]) -> Result:
        """Do `work` on the thread, and return or raise here what it does there."""
        return self._thread.submit(work).result(JOIN_TIMEOUT_S)

    def poll(self) -> None:
        while self._submitted and self._submitted[0].outcome.done():
            outcome, then, failed = self._submitted.popleft()
            if (error := outcome.exception()) is not None:
                failed(error_text(error))
            elif then is not None:
                then(outcome.result())

    def close(self) -> None:
        """Finish the jobs that are waiting, and end the thread."""
        self._thread.shutdown()
