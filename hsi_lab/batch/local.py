"""Scoring on this machine's cores: on threads, and in a long run on other processes too.

Threads start at once and share memory, but queue for the GIL. The processes are plain subprocesses, since
`multiprocessing` would run a caller's script again, and leave its workers behind after a kill.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

from acquisition.errors import HsiLabError
from classifiers.runtime import has_cuda
from hsi_lab.base.parallel import core_count, in_order, in_parallel
from hsi_lab.batch.job import Job, Outcome, Task

SHOTS_PER_PROCESS = 100
"""So many that starting the process is a small part of its work."""

_MAX_PROCESSES = 31  # more would outrun the one that records their results
_MAX_PROCESSES_ON_CUDA = 3  # each takes its own share of the card's memory
_QUEUED_PER_CORE = 4
_ERRORS_OF_A_DEAD_PROCESS = (EOFError, OSError, pickle.UnpicklingError)


def score_locally(job: Job, tasks: Sequence[Task]) -> Generator[list[Outcome], None, None]:
    """Yield each task's outcome, in order. One shot at a time keeps its data in the cache."""
    if len(tasks) == 1:
        yield job.score(tasks)
        return
    processes = _process_count(tasks)
    packed_job = _packed(job) if processes else None
    if packed_job is None:
        yield from in_parallel(job.score, ([task] for task in tasks))
        return
    with ExitStack() as stack:
        here = stack.enter_context(closing(_Threads(job, core_count() - processes)))
        others = [stack.enter_context(closing(_Process(job, packed_job))) for _ in range(processes)]

        def submit(task: Task) -> Future[list[Outcome]]:
            ready = [*(process for process in others if process.is_ready), here]
            return min(ready, key=lambda each: each.backlog).submit(task)

        yield from in_order(submit, tasks, _QUEUED_PER_CORE * (processes + here.threads))


def _process_count(tasks: Sequence[Task]) -> int:
    wanted = min(core_count() - 1, len(tasks) // SHOTS_PER_PROCESS)
    if not wanted or any(task.cube is not None for task in tasks):  # a cube would have to be copied there
        return 0
    return min(wanted, _MAX_PROCESSES_ON_CUDA if has_cuda() else _MAX_PROCESSES)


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
        """The unfinished tasks for each thread."""
        self._pending = [future for future in self._pending if not future.done()]
        return len(self._pending) / self.threads

    def submit(self, task: Task) -> Future[list[Outcome]]:
        self._pending.append(self._pool.submit(self._outcome, task))
        return self._pending[-1]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _outcome(self, task: Task) -> list[Outcome]:
        return self._job.score([task])


class _Process(_Threads):
    """Scores in another process, whose answers a thread waits for. If it dies, that thread takes over."""

    def __init__(self, job: Job, packed_job: bytes) -> None:
        super().__init__(job, threads=1)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENCV_FOR_THREADS_NUM": "1"},
        )
        self._started = self._pool.submit(self._start, packed_job)

    @property
    def is_ready(self) -> bool:
        """Whether the process has loaded the job, or has failed to."""
        return self._started.done()

    def submit(self, task: Task) -> Future[list[Outcome]]:
        self._send(pickle.dumps(task))  # at once, so that the process never waits for its next shot
        return super().submit(task)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._process.kill()
        super().close()
        with suppress(OSError), self._process:  # closes its pipes
            pass

    def _start(self, packed_job: bytes) -> None:
        self._send(packed_job)
        with suppress(*_ERRORS_OF_A_DEAD_PROCESS):
            self._receive()

    def _outcome(self, task: Task) -> list[Outcome]:
        try:
            return self._receive()
        except _ERRORS_OF_A_DEAD_PROCESS:
            return super()._outcome(task)

    def _send(self, message: bytes) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # that it has died shows when its answer is read
            self._process.stdin.write(message)
            self._process.stdin.flush()

    def _receive(self) -> list[Outcome]:
        assert self._process.stdout is not None
        outcomes: list[Outcome] = pickle.load(self._process.stdout)
        return outcomes


def _serve() -> None:
    """Read a job and then its tasks, and write their outcomes, until the other process ends."""
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as answers, suppress(EOFError):
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints is no answer
        job: Job = pickle.load(sys.stdin.buffer)
        outcomes: list[Outcome] = []
        while True:
            pickle.dump(outcomes, answers)
            answers.flush()
            outcomes = job.score([pickle.load(sys.stdin.buffer)])


if __name__ == "__main__":
    _serve()
