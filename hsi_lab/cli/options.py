"""Options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Context, Option

from acquisition.errors import UsageError
from hsi_lab.base.defaults import WORKSPACE_FOLDER

Command = TypeVar("Command", bound=Callable[..., None])

DEFAULT_WORKSPACE = Path(WORKSPACE_FOLDER)


def _as_named(context: Context, folder: Path) -> Path:
    """Make ``-w hsi-workspace`` differ from the default, which is looked for in other folders too."""
    source = context.get_parameter_source("workspace")
    is_named = source is not None and source.name != "DEFAULT"
    return folder.absolute() if is_named and folder == DEFAULT_WORKSPACE else folder


WorkspaceFolder = Annotated[
    Path,
    Option(
        "--workspace",
        "-w",
        metavar="DIR",
        callback=_as_named,
        show_default=False,
        help="The workspace folder. By default the one that the inputs belong to, else hsi-workspace.",
    ),
]
Boundaries = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="The blocks, as GeoJSON, KML, a shapefile or a table. The workspace keeps them."
    ),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Also replace files that hsi-lab did not write, or that were edited.")
]
SpeciesOption = Annotated[
    str | None,
    Option(metavar="NAME|FILE", help="The pest. By default the workspace's, else Metisa plana."),
]
ShotName = Annotated[
    str, Argument(metavar="SHOT", help="A scored shot's path, or its file name if that is unique.")
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Bands = Annotated[
    str | None,
    Option(metavar="NM|FILE", help="Wavelengths such as 506,538,710, or the bands.json of 'hsi-lab bands'."),
]
Rig = Annotated[
    str | None,
    Option(metavar="NAME", help="Name the fixed rig that takes this folder's shots, for its stored scale."),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON, for other programs.")]
Device = Annotated[str | None, Option(metavar="NAME", help="cpu or cuda. By default cuda if there is one.")]
MixSimulated = Annotated[bool, Option("--mix-simulated", help="Allow simulated shots among real ones.")]

_CUBE_OPTIONS = {
    "white": Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A white reference for raw counts. Repeat it to average several."),
    ],
    "dark": Annotated[
        list[Path] | None, Option(metavar="FILE", help="A dark reference. It can be repeated too.")
    ],
    "panel": Annotated[
        str | None,
        Option(metavar="X|FILE", help="The white panel's reflectance: a figure, or its certificate's table."),
    ],
    "wavelengths": Annotated[
        str | None,
        Option(
            metavar="NM",
            help="For files that give none: s185, FIRST:LAST or a list such as 506,538. For a mosaic "
            "sensor's raw frame, its 16 or 25 wavelengths row by row, or its calibration XML.",
        ),
    ],
    "dataset": Annotated[str | None, Option(metavar="NAME", help="The cube, in a file that holds several.")],
    "band_axis": Annotated[
        int | None, Option(metavar="N", help="The axis of the bands (0, 1 or 2), if it is unclear.")
    ],
}
_SHOT_OPTIONS = {
    "mm_per_px": Annotated[
        float | None, Option(metavar="X", help="The scale. Overrides a target's or the file's own.")
    ],
    "region": Annotated[
        str | None,
        Option(
            metavar="L,T,R,B",
            help="Count only larvae within these pixel bounds. A shot keeps them, until 'all'.",
        ),
    ],
    **_CUBE_OPTIONS,
}


def reads_cubes(command: Command) -> Command:
    """Give a command with `**options` the options of `CubeOptions`."""
    return _with_options(command, _CUBE_OPTIONS)


def reads_shots(command: Command) -> Command:
    """Give a command with `**options` the options of `ShotOptions`."""
    return _with_options(command, _SHOT_OPTIONS)


def point(text: str) -> tuple[float, float]:
    """Parse ``X,Y`` as a column and a row in pixels."""
    try:
        x_px, y_px = map(float, text.split(","))
    except ValueError as error:
        raise UsageError(
            f"'{text}' is not a point. Give its column and row as X,Y, such as 412,230."
        ) from error
    return x_px, y_px


def _with_options(command: Command, annotations: dict[str, Any]) -> Command:
    # Typer has no groups of options, but it builds a command from whatever signature it is shown.
    *own, _options = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    command.__annotations__ |= annotations
    return command
