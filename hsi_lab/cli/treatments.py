"""`treatments`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import hsi_lab
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import print_table
from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder


def treatments(
    work_order: Annotated[
        Path, Argument(metavar="FILE", help="A filled-in work order, or a table with block and treated_on.")
    ],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, Option(help="For dates that could be in either order.")
    ] = None,
) -> None:
    """Record the treatments in a filled-in work order."""
    done = hsi_lab.record_treatments(work_order, workspace=workspace, dates=dates)
    rows = [
        (f"{each.estate} {each.block}".strip(), each.day, each.product, each.hectares or "") for each in done
    ]
    if rows:
        print_table([("Block", "Treated on", "Product", "Hectares"), *rows], left=range(3))
    print(f"Recorded {counted(len(done), 'treatment')}.")
