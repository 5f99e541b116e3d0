"""Other processes that score a job's shots: forked where that is safe, and else started afresh.

Neither comes from `multiprocessing`, which would run a caller's script again, and leave its workers behind
after a kill. These end when their pipe does.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from acquisition.formats import FORMATS
from classifiers.length_rule import LengthRule
from classifiers.runtime import Network, has_cuda
from hsi_lab.base.parallel import BYSTANDER
from hsi_lab.batch.job import Job, Outcome, Task


@dataclass(frozen=True)
class OtherProcess:
    """A process that answers each pickled batch of tasks with its outcomes, after a first, empty answer."""

    questions: IO[bytes]
    answers: IO[bytes]
    kill: Callable[[], None]
    wait: Callable[[], object]


def can_fork(job: Job, tasks: Sequence[Task]) -> bool:
    """Tell whether a copy of this process could score, with no lock or thread that it would wait for in vain.

    Some decoders keep threads of their own, and so may a caller's model. Another thread may be scoring.
    """
    this = threading.main_thread()
    return (
        sys.platform == "linux"
        and threading.current_thread() is this
        and all(_is_bystander(thread) for thread in threading.enumerate() if thread is not this)
        and type(job.models.named or job.models.current or job.models.starter) in (Network, LengthRule)
        and all(FORMATS.get(Path(task.files.path).suffix.casefold()) == "envi" for task in tasks)
        and not has_cuda()
    )


def _is_bystander(thread: threading.Thread) -> bool:
    return thread.name == BYSTANDER or type(thread).__module__ == "rich.live"  # which redraws a progress bar


def forked(job: Job) -> OtherProcess:
    """Copy this process, which takes milliseconds and shares most of its memory."""
    (own_questions, questions), (answers, own_answers) = os.pipe(), os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of what `can_fork` checks
        process_id = os.fork()
    if not process_id:
        try:
            os.close(questions)
            os.close(answers)
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the other process's to handle
            sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
            _serve(job, os.fdopen(own_questions, "rb"), os.fdopen(own_answers, "wb"))
        finally:
            os._exit(0)  # the workspace and all else that is open belong to the other process
    os.close(own_questions)
    os.close(own_answers)
    return OtherProcess(
        os.fdopen(questions, "wb"),
        os.fdopen(answers, "rb"),
        kill=lambda: os.kill(process_id, signal.SIGKILL),
        wait=lambda: os.waitpid(process_id, 0),
    )


def started() -> OtherProcess:
    """Start a new interpreter, which takes about half a second. Its first question is the pickled job."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENCV_FOR_THREADS_NUM": "1"},
    )
    assert process.stdin is not None
    assert process.stdout is not None
    return OtherProcess(process.stdin, process.stdout, process.kill, process.wait)


def _serve(job: Job, questions: IO[bytes], answers: IO[bytes]) -> None:
    """Answer until the questions end, which raises `EOFError`."""
    outcomes: list[Outcome] = []
    while True:
        pickle.dump(outcomes, answers)
        answers.flush()
        outcomes = job.score(pickle.load(questions))


if __name__ == "__main__":
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as piped, suppress(EOFError):
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints is no answer
        _serve(pickle.load(sys.stdin.buffer), sys.stdin.buffer, piped)
