"""Results on standard output; progress and messages on standard error."""

import sys
import threading
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from hsi_lab.base.parallel import Progress

FIRST_LOG_AFTER_S = 1.7  # with the start-up, under two seconds
_LOG_EVERY_S = 10.0


class _Rate:
    """Steps a second since the present task began."""

    def __init__(self) -> None:
        self.task, self._started_s, self._first = "", 0.0, 0

    def text(self, task: str, done: int) -> str:
        if task != self.task:
            self.task, self._started_s, self._first = task, time.monotonic(), done
        elapsed_s = time.monotonic() - self._started_s
        return f"{(done - self._first) / elapsed_s:.1f}/s" if elapsed_s > 0.5 else ""


def progress_display(first_task: str = "Starting") -> AbstractContextManager["Progress"]:
    """A bar with the rate and the time left on a terminal, and a line now and then in a log."""
    return (_bar if sys.stderr.isatty() else _log)(first_task)


@contextmanager
def _log(first_task: str) -> Iterator["Progress"]:
    """It speaks from a thread, so that it is heard during an import or one long step too."""
    rate, line, ended = _Rate(), f"{first_task}…", threading.Event()

    def note(task: str, done: int, total: int) -> None:
        nonlocal line
        line = f"{task}: {done} of {total}  {rate.text(task, done)}".strip()

    def speak() -> None:
        wait_s = FIRST_LOG_AFTER_S
        while not ended.wait(wait_s):
            tell(line)
            wait_s = _LOG_EVERY_S

    speaker = threading.Thread(target=speak, daemon=True)
    speaker.start()
    try:
        yield note
    finally:
        ended.set()
        speaker.join()


@contextmanager
def _bar(first_task: str) -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    rate = _Rate()
    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "{task.fields[speed]}",
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        "{task.description}", *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        row = bar.add_task(first_task, total=None, speed="")

        def show(task: str, done: int, total: int) -> None:
            if task != rate.task:
                bar.reset(row, description=task, speed="")
            bar.update(row, completed=done, total=total, speed=rate.text(task, done))

        yield show


def tell(message: str) -> None:
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # in one piece, whichever thread tells


def print_table(rows: Sequence[Sequence[object]], *, left: Container[int] = (0,)) -> None:
    """Aligned columns, which unlike a terminal's layout never cut a file name short."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(widths[at]) if at in left else cell.rjust(widths[at]) for at, cell in enumerate(row)
        )
        print("  ".join(padded).rstrip())


def exit_if_failed(messages: Sequence[str]) -> None:
    sys.stdout.flush()
    for message in messages:
        tell(f"Failed: {message}")
    if messages:
        raise typer.Exit(1)
