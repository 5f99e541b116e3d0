"""Results on standard output; progress and messages on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer

from hsi_lab.parallel import Progress

_LOG_EVERY_S = 10


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar on a terminal, and a line every ten seconds in a log."""
    if not sys.stderr.isatty():
        logged_s = time.monotonic()

        def log(task: str, done: int, total: int) -> None:
            nonlocal logged_s
            if time.monotonic() - logged_s > _LOG_EVERY_S:
                logged_s = time.monotonic()
                tell(f"{task}: {done} of {total}")

        yield log
        return

    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task("Starting", total=None)

        def show(task: str, done: int, total: int) -> None:
            if task != bar.tasks[0].description:
                bar.reset(row, description=task)
            bar.update(row, completed=done, total=total)

        yield show


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_table(rows: Sequence[Sequence[object]], *, left: Iterable[int] = (0,)) -> None:
    """Aligned columns, which unlike a terminal's layout never cut a file name short."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(widths[at]) if at in left else cell.rjust(widths[at]) for at, cell in enumerate(row)
        )
        print("  ".join(padded).rstrip())


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def exit_if_failed(messages: Sequence[str]) -> None:
    sys.stdout.flush()
    for message in messages:
        tell(f"Failed: {message}")
    if messages:
        raise typer.Exit(1)
