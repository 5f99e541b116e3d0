"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_WORKSPACE = Path("hsi-workspace")

WorkspaceFolder = Annotated[Path, Option("--workspace", "-w", metavar="DIR", help="The workspace folder.")]
MmPerPx = Annotated[float | None, Option(metavar="X", help="The scale. Overrides the file's own.")]
White = Annotated[Path | None, Option(metavar="FILE", help="A white reference, for cubes of raw counts.")]
Dark = Annotated[Path | None, Option(metavar="FILE", help="A dark reference, to go with the white.")]
Wavelengths = Annotated[
    str | None,
    Option(metavar="NM", help="For files that give none: s185, FIRST:LAST or a list such as 506,538."),
]
Dataset = Annotated[str | None, Option(metavar="NAME", help="The cube, in a file that holds several.")]
BandAxis = Annotated[
    int | None, Option(metavar="N", help="The axis of the bands (0, 1 or 2), if it is unclear.")
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
