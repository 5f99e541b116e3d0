"""`experiment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hsi_lab


def experiment(
    plan: Annotated[Path, Argument(metavar="PLAN")], out: Annotated[Path, Option(metavar="DIR")]
) -> None:
    """Compare networks and training settings on your specimens."""
    hsi_lab.experiment(plan, out=out)
