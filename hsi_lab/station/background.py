"""Running a long task in another process, which reports in lines of JSON.

A process of its own never holds the window's thread up, keeps PyTorch out of it, and can be stopped.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hsi_lab.station.language import current_language, tr
from hsi_lab.station.threads import JOIN_TIMEOUT_S

_TASKS_MODULE = "hsi_lab.station.tasks"
_TIDIES_UP_WITHIN_S = 10


@dataclass(frozen=True, kw_only=True)
class TaskState:
    """How far a task has come. It is under way until it has an `error` or a `heading`.

    Attributes
    ----------
    heading, summary
        What came of it, in a few words and in full.
    document
        A file or folder for the operator to open.
    product
        A model or a choice of bands, which the station can go on to use.
    """

    activity: str = ""
    done: int = 0
    total: int = 0
    error: str = ""
    heading: str = ""
    summary: str = ""
    document: str = ""
    product: str = ""

    @property
    def has_ended(self) -> bool:
        return bool(self.error or self.heading)


class BackgroundTask:
    """Runs one of `tasks.TASKS` with arguments that JSON can hold. `state` is replaced as it reports."""

    def __init__(self, name: str, **arguments: Any) -> None:
        self.state = TaskState()
        self._request = json.dumps([name, current_language(), arguments], default=os.fspath)
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, name="station task")
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def cancel(self) -> None:
        """Have it stop as Ctrl+C would stop its command. This returns at once."""
        self._cancelled.set()

    def close(self) -> None:
        self.cancel()
        self._thread.join(JOIN_TIMEOUT_S)

    def _run(self) -> None:
        try:
            with subprocess.Popen(
                [sys.executable, "-P", "-m", _TASKS_MODULE, self._request],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                # Torch's idle threads would otherwise spin, and starve the preview.
                env=os.environ | {"OMP_WAIT_POLICY": "PASSIVE"},
            ) as process:
                listener = threading.Thread(target=self._listen, args=[process], name="station task listener")
                listener.start()
                while listener.is_alive() and not self._cancelled.wait(0.05):
                    pass
                _stop(process)
                listener.join(JOIN_TIMEOUT_S)
        finally:
            if not self.state.has_ended:
                self.state = TaskState(error=tr("It stopped before it finished."))

    def _listen(self, process: subprocess.Popen[str]) -> None:
        for line in process.stdout or ():
            with suppress(ValueError, TypeError):  # a library may print too
                self.state = TaskState(**json.loads(line))


def _stop(process: subprocess.Popen[str]) -> None:
    """Close a task's input, which it takes as the sign to stop; and kill it if it does not."""
    assert process.stdin is not None
    process.stdin.close()
    try:
        process.wait(_TIDIES_UP_WITHIN_S)
    except subprocess.TimeoutExpired:
        process.kill()
