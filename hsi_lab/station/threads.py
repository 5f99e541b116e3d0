"""The station's plumbing between threads. Every queue is bounded and every wait has a timeout."""

import queue
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from acquisition.errors import TOO_LITTLE_MEMORY, HsiLabError, is_out_of_memory

Item = TypeVar("Item")

POLL_S = 0.1
_JOIN_TIMEOUT_S = 180  # longer than a wait for the database's lock


class Newest(Generic[Item]):
    """Holds one item. A new one replaces it, and that is counted."""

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


class Worker:
    """A thread that does jobs in order. Closing it finishes those that are waiting."""

    def __init__(self, name: str, capacity: int, on_error: Callable[[str], None]) -> None:
        self._jobs: queue.Queue[Callable[[], None] | None] = queue.Queue(capacity)
        self._on_error = on_error
        self._thread = threading.Thread(target=self._run, name=f"station {name}")
        self._thread.start()

    @property
    def is_idle(self) -> bool:
        return not self._jobs.unfinished_tasks

    def submit(self, job: Callable[[], None], timeout_s: float = 0) -> bool:
        """False if its queue stays full."""
        try:
            self._jobs.put(job, timeout=timeout_s)
        except queue.Full:
            return False
        return True

    def wait_for(self, job: Callable[[], None]) -> None:
        """Do a job on this thread, and raise here what it raises there."""
        outcome: Future[None] = Future()

        def watched() -> None:
            try:
                job()
            except Exception as error:  # noqa: BLE001 (passed on)
                outcome.set_exception(error)
            else:
                outcome.set_result(None)

        self.submit(watched, _JOIN_TIMEOUT_S)
        outcome.result(_JOIN_TIMEOUT_S)

    def close(self) -> None:
        if self._thread.is_alive():
            self._jobs.put(None, timeout=_JOIN_TIMEOUT_S)
            join(self._thread)

    def _run(self) -> None:
        while (job := self._jobs.get()) is not None:
            try:
                job()
            except Exception as error:  # noqa: BLE001 (the station must outlive any one job)
                self._on_error(explain(error))
            self._jobs.task_done()


def join(thread: threading.Thread) -> None:
    thread.join(_JOIN_TIMEOUT_S)


def explain(error: BaseException) -> str:
    """What to tell the operator."""
    if is_out_of_memory(error):
        return TOO_LITTLE_MEMORY
    return str(error) if isinstance(error, HsiLabError) else f"That failed ({type(error).__name__}: {error})."
