"""`bands`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hsi_lab


def bands(
    data: Annotated[Path, Argument(metavar="DATA")], out: Annotated[Path, Option(metavar="DIR")]
) -> None:
    """Find the few bands that stage your larvae best."""
    hsi_lab.select_bands(data, out=out)
