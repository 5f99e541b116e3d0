"""Results on standard output; progress and messages on standard error."""

import sys
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from hsi_lab.parallel import Progress

_LOG_EVERY_S = 10


class _Rate:
    """Steps a second since the present task began."""

    def __init__(self) -> None:
        self.task, self._started_s, self._first = "", 0.0, 0

    def text(self, task: str, done: int) -> str:
        if task != self.task:
            self.task, self._started_s, self._first = task, time.monotonic(), done
        elapsed_s = time.monotonic() - self._started_s
        return f"{(done - self._first) / elapsed_s:.1f}/s" if elapsed_s > 0.5 else ""


@contextmanager
def progress_display() -> Iterator["Progress"]:
    """A bar with the rate and the time left on a terminal, and a line every ten seconds in a log."""
    rate = _Rate()
    if not sys.stderr.isatty():
        logged_s = time.monotonic()

        def log(task: str, done: int, total: int) -> None:
            nonlocal logged_s
            speed = rate.text(task, done)
            if time.monotonic() - logged_s > _LOG_EVERY_S:
                logged_s = time.monotonic()
                tell(f"{task}: {done} of {total}  {speed}".strip())

        yield log
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "{task.fields[speed]}",
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        "{task.description}", *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        row = bar.add_task("Starting", total=None, speed="")

        def show(task: str, done: int, total: int) -> None:
            if task != rate.task:
                bar.reset(row, description=task, speed="")
            bar.update(row, completed=done, total=total, speed=rate.text(task, done))

        yield show


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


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
