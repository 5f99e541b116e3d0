"""Scoring on this machine's cores: on threads, and in all but a short run on other processes too.

Threads start at once and share memory, but queue for the GIL.
"""

import pickle
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import cv2
from threadpoolctl import threadpool_limits

from acquisition.errors import HsiLabError
from classifiers.runtime import has_cuda
from hsi_lab.base.parallel import core_count, in_order, in_parallel
from hsi_lab.batch.job import Job, Outcome, Task, in_batches
from hsi_lab.batch.workers import OtherProcess, can_fork, forked, started

SHOTS_PER_FORK, SHOTS_PER_PROCESS = 8, 100
"""So many that forking a process, or starting one, is a small part of its work."""

_MAX_PROCESSES = 31  # more would outrun the one that records their results
_MAX_PROCESSES_ON_CUDA = 3  # each takes its own share of the card's memory
_BATCHES_QUEUED_PER_CORE = 3
_ERRORS_OF_A_DEAD_PROCESS = (EOFError, OSError, pickle.UnpicklingError)


def score_locally(job: Job, tasks: Sequence[Task]) -> Generator[list[Outcome], None, None]:
    """Yield the tasks' outcomes in order, a batch at a time."""
    if len(tasks) == 1:
        yield job.score(tasks)
        return
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1, "blas"))  # its threads would spin on the other shots' cores
        others, batches = _start_processes(job, tasks, stack), in_batches(tasks, core_count())
        if not others:
            yield from in_parallel(job.score, batches)
            return
        here = stack.enter_context(closing(_Threads(job, core_count() - len(others))))

        def submit(batch: Sequence[Task]) -> Future[list[Outcome]]:
            ready = [*(process for process in others if process.is_ready), here]
            return min(ready, key=lambda each: each.backlog).submit(batch)

        yield from in_order(submit, batches, _BATCHES_QUEUED_PER_CORE * core_count())


def _start_processes(job: Job, tasks: Sequence[Task], stack: ExitStack) -> "list[_Process]":
    """Start as many as the run is worth, which end with `stack`."""
    if any(task.cube is not None for task in tasks):  # a cube would have to be copied there
        return []
    most = min(core_count() - 1, _MAX_PROCESSES)
    workers, packed_job = [], None
    with suppress(OSError):  # with no memory or no right to start more, fewer do the work
        if (count := min(len(tasks) // SHOTS_PER_FORK, most)) and can_fork(job, tasks):
            _pause_opencv_threads(stack)
            for _ in range(count):
                workers.append(forked(job))
        elif (count := min(len(tasks) // SHOTS_PER_PROCESS, most)) and (packed_job := _packed(job)):
            for _ in range(min(count, _MAX_PROCESSES_ON_CUDA) if has_cuda() else count):
                workers.append(started())
    return [stack.enter_context(closing(_Process(job, worker, packed_job))) for worker in workers]


def _pause_opencv_threads(stack: ExitStack) -> None:
    """Keep OpenCV from using its threads, which a copy would lack, until `stack` ends.

    Never set their number to 1. That ends them, and waits for ever if this process is itself a copy.
    """
    if (threads := cv2.getNumThreads()) > 1:
        stack.callback(cv2.setNumThreads, threads)
        cv2.setNumThreads(0)


def _packed(job: Job) -> bytes | None:
    """Pickle a job before any thread changes its caches. A caller's own model may not allow it."""
    with suppress(pickle.PicklingError, TypeError, AttributeError, HsiLabError):
        return pickle.dumps(job.for_other_machines())
    return None


class _Threads:
    """Scores in this process."""

    def __init__(self, job: Job, threads: int) -> None:
        self.threads = threads
        self._job = job
        self._pool = ThreadPoolExecutor(threads)
        self._pending: list[Future[list[Outcome]]] = []

    @property
    def backlog(self) -> float:
        """The unfinished batches for each thread."""
        self._pending = [future for future in self._pending if not future.done()]
        return len(self._pending) / self.threads

    def submit(self, batch: Sequence[Task]) -> Future[list[Outcome]]:
        self._pending.append(self._pool.submit(self._outcomes, batch))
        return self._pending[-1]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _outcomes(self, batch: Sequence[Task]) -> list[Outcome]:
        return self._job.score(batch)


class _Process(_Threads):
    """Scores in another process, whose answers a thread waits for. If it dies, that thread takes over."""

    def __init__(self, job: Job, worker: OtherProcess, packed_job: bytes | None) -> None:
        super().__init__(job, threads=1)
        self._worker, self._has_job = worker, packed_job is None
        self._started = self._pool.submit(self._start, packed_job or b"")

    @property
    def is_ready(self) -> bool:
        """Whether the process has the job, or has failed to load it."""
        return self._has_job or self._started.done()

    def submit(self, batch: Sequence[Task]) -> Future[list[Outcome]]:
        self._send(pickle.dumps(batch))  # at once, so that the process never waits for its next shot
        return super().submit(batch)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._worker.kill()
        super().close()
        with suppress(OSError), self._worker.answers, self._worker.questions:
            self._worker.wait()

    def _start(self, packed_job: bytes) -> None:
        self._send(packed_job)
        with suppress(*_ERRORS_OF_A_DEAD_PROCESS):
            self._receive()

    def _outcomes(self, batch: Sequence[Task]) -> list[Outcome]:
        try:
            return self._receive()
        except _ERRORS_OF_A_DEAD_PROCESS:
            return super()._outcomes(batch)

    def _send(self, message: bytes) -> None:
        with suppress(OSError):  # that it has died shows when its answer is read
            self._worker.questions.write(message)
            self._worker.questions.flush()

    def _receive(self) -> list[Outcome]:
        outcomes: list[Outcome] = pickle.load(self._worker.answers)
        return outcomes
