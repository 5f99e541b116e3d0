"""Print results on standard output, and progress and messages on standard error."""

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
        self.task = ""
        self._started_s = 0.0
        self._done_at_start = 0

    def text(self, task: str, done: int) -> str:
        """Return the rate, as in ``12.5/s``, or nothing in a task's first half second."""
        if task != self.task:
            self.task = task
            self._started_s = time.monotonic()
            self._done_at_start = done
        elapsed_s = time.monotonic() - self._started_s
        return f"{(done - self._done_at_start) / elapsed_s:.1f}/s" if elapsed_s > 0.5 else ""


def progress_display(first_task: str = "Starting") -> AbstractContextManager["Progress"]:
    """Show progress during a ``with`` block, which gets the callback to report to.

    A terminal gets a bar with the rate and the time left, and a log gets a line every ten seconds.
    `first_task` is shown until the first report.
    """
    return _bar(first_task) if sys.stderr.isatty() else _log(first_task)


@contextmanager
def _log(first_task: str) -> Iterator["Progress"]:
    """Log the latest progress from a thread, so that lines appear during an import or a long step too."""
    from hsi_lab.base.parallel import BYSTANDER

    rate = _Rate()
    line = f"{first_task}…"
    ended = threading.Event()

    def note(task: str, done: int, total: int) -> None:
        nonlocal line
        line = f"{task}: {done} of {total}  {rate.text(task, done)}".strip()

    def log_until_ended() -> None:
        wait_s = FIRST_LOG_AFTER_S
        while not ended.wait(wait_s):
            tell(line)
            wait_s = _LOG_EVERY_S

    thread = threading.Thread(target=log_until_ended, name=BYSTANDER, daemon=True)
    thread.start()
    try:
        yield note
    finally:
        ended.set()
        thread.join()


@contextmanager
def _bar(first_task: str) -> Iterator["Progress"]:
    """Draw a progress bar that vanishes when the work is done."""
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
    """Print a message on standard error."""
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # one write, so threads do not mix


def print_json(result: object) -> None:
    """Print one line of JSON. It is ASCII, so any terminal or pipe carries it."""
    import json

    print(json.dumps(result), flush=True)


def print_table(rows: Sequence[Sequence[object]], *, left: Container[int] = (0,)) -> None:
    """Print rows in aligned columns, never cutting a cell short to fit the terminal.

    Parameters
    ----------
    rows
        The headings, then the values. All rows have the same length.
    left
        The indices of the columns to align left. The others are aligned right.
    """
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(widths[at]) if at in left else cell.rjust(widths[at]) for at, cell in enumerate(row)
        )
        print("  ".join(padded).rstrip())


def exit_if_failed(messages: Sequence[str]) -> None:
    """Print each failure's message after the results, and exit with status 1 if there are any."""
    sys.stdout.flush()
    for message in messages:
        tell(f"Failed: {message}")
    if messages:
        raise typer.Exit(1)
