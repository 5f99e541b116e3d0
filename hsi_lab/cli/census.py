"""`census`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hsi_lab
from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder


def census(
    register: Annotated[Path, Argument(metavar="REGISTER")],
    out: Annotated[Path, Option(metavar="DIR")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Report which blocks to treat, and by when."""
    hsi_lab.census(register, workspace=workspace, out=out)
