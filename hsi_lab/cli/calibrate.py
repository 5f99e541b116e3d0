"""The `calibrate` commands: references, scales, rigs and the printed target."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import hsi_lab
from hsi_lab.cli import cubes
from hsi_lab.cli.display import print_table, progress_display, tell
from hsi_lab.cli.options import DEFAULT_WORKSPACE, Overwrite, Rig, WorkspaceFolder, point, reads_cubes

if TYPE_CHECKING:
    from calibration.stored import Calibration

app = Typer(no_args_is_help=True, help="References and scale.")


@app.command()
@reads_cubes
def cube(source: cubes.Source, target: cubes.Target, overwrite: Overwrite = False, **options: Any) -> None:
    """Write a cube of raw counts as reflectance."""
    cubes.convert(source, target, overwrite, must_calibrate=True, **options)


@app.command()
@reads_cubes
def references(
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    valid_days: Annotated[float, Option(metavar="X", help="How long they are used for.")] = 7,
    **options: Any,
) -> None:
    """Keep --white and --dark in the workspace, for this camera's raw shots."""
    with progress_display("Copying the references"):
        stored = hsi_lab.store_references(workspace=workspace, valid_days=valid_days, **options)
    _print_calibrations([stored])


@app.command()
@reads_cubes
def scale(
    shot: Annotated[Path, Argument(metavar="SHOT", help="A shot of the printed target, or of a ruler.")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    start: Annotated[
        str | None, Option("--from", metavar="X,Y", help="A mark on the ruler, in pixels.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="X,Y", help="Another mark.")] = None,
    length_mm: Annotated[float | None, Option(metavar="X", help="The distance between the marks.")] = None,
    mm_per_px: Annotated[float | None, Option(metavar="X", help="A scale that you know already.")] = None,
    valid_days: Annotated[float, Option(metavar="X", help="How long it is used for.")] = 7,
    rig: Rig = None,
    **options: Any,
) -> None:
    """Keep a scale in the workspace, for the shots of this fixed rig."""
    points = [point(text) for text in (start, end) if text is not None] or None
    options |= {"length_mm": length_mm, "mm_per_px": mm_per_px, "valid_days": valid_days, "rig": rig}
    with progress_display("Measuring"):
        stored = hsi_lab.store_scale(shot, workspace=workspace, points=points, **options)
    _print_calibrations([stored])
    if not (stored.rig or stored.setup.has_serial):
        tell(
            f"{shot} names no camera by its serial, so this scale serves no other shot yet. If a camera on a "
            f'stand takes them, name it: hsi-lab calibrate rig bench "{shot.parent}"'
        )


@app.command("rig")
def name_rig(
    name: Annotated[str, Argument(metavar="NAME", help="Any name, such as bench.")],
    folders: Annotated[
        list[Path], Argument(metavar="DIR", help="Where its shots are saved.", exists=True, file_okay=False)
    ],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    scale: Annotated[
        list[int] | None, Option(metavar="N", help="A stored scale of this rig that was measured elsewhere.")
    ] = None,
) -> None:
    """Say which fixed rig takes the shots in some folders, so that its stored scale serves them."""
    with hsi_lab.Workspace(workspace, create=True, near=folders) as opened:
        for folder in folders:
            opened.calibrations.name_rig(name, folder, scale or ())
        _print_rigs(opened.calibrations.rigs())
        if not opened.calibrations.has_scale(name):
            tell(f"Rig {name} has no stored scale yet. See 'hsi-lab calibrate scale'.")


@app.command()
def target(
    path: Annotated[Path, Argument(metavar="OUT", help="Ends in .pdf or .png.")] = Path("scale-target.pdf"),
    size: Annotated[
        str, Option(metavar="NAME", help="bench, for a view of 130 mm or more; or a4, for a phone.")
    ] = "bench",
    overwrite: Overwrite = False,
) -> None:
    """Make the scale target, a page to print and lay the larvae on."""
    hsi_lab.write_target(path, size=size, overwrite=overwrite)
    print(f"Wrote {path}. Print it at 100%, and check its 100 mm line with a ruler.")


@app.command("list")
def list_all(workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """List the calibrations in use, and the named rigs."""
    with hsi_lab.Workspace(workspace) as opened:
        _print_calibrations(opened.calibrations.all())
        if rigs := opened.calibrations.rigs():
            print()
            _print_rigs(rigs)


@app.command()
def withdraw(
    number: Annotated[int, Argument(metavar="N", help="Its number in the list.", min=1, max=2**31)],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Stop using a calibration."""
    with hsi_lab.Workspace(workspace) as opened:
        opened.calibrations.withdraw(number)
    print(f"Calibration {number} is withdrawn. Score its shots again to redo them.")


def _print_rigs(rigs: dict[str, str]) -> None:
    print_table([("Rig", "Folder"), *((name, folder) for folder, name in rigs.items())], left=(0, 1))


def _contents(calibration: "Calibration") -> str:
    if calibration.mm_per_px:
        return f"{calibration.mm_per_px:g} mm per pixel"
    return f"{len(calibration.white)} white, {len(calibration.dark)} dark"


def _print_calibrations(calibrations: "list[Calibration]") -> None:
    rows = [
        (
            each.number,
            _contents(each),
            each.setup.camera or "unnamed",
            each.rig,
            "{}×{}×{}".format(*each.setup.shape),
            f"{each.exposure_ms:g} ms" if each.exposure_ms else "unknown",
            f"{each.setup.time.astimezone():%Y-%m-%d %H:%M}",
            f"{each.valid_hours / 24:g}",
        )
        for each in calibrations
    ]
    print_table(
        [("No.", "Calibration", "Camera", "Rig", "Frame", "Exposure", "Taken", "Days valid"), *rows],
        left=range(1, 7),
    )
