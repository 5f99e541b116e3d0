"""The `correct` commands: change a shot's larvae, and undo or list such changes."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import hsi_lab
from hsi_lab.cli.display import print_table, tell
from hsi_lab.cli.options import DEFAULT_WORKSPACE, ShotName, WorkspaceFolder, point
from hsi_lab.cli.shots import changing, print_larvae

if TYPE_CHECKING:
    from hsi_lab.pipeline.results import ScoredShot
    from hsi_lab.workspace.corrections import Corrections

app = Typer(no_args_is_help=True, help="Correct a shot's larvae, by their numbers in its picture.")

Larvae = Annotated[list[int], Argument(metavar="LARVA", help="Their numbers in the picture and the tables.")]
LarvaeOrAll = Annotated[list[int] | None, Argument(metavar="LARVA", help="By default the whole tray.")]
AnyShot = Annotated[str | None, Argument(metavar="SHOT", help="By default the whole workspace.")]
Stage = Annotated[str | None, Option(metavar="S", help="Also give the stage.")]
By = Annotated[str | None, Option(metavar="NAME", help="For the audit trail. By default the user logged in.")]


@app.command()
def relabel(
    shot: ShotName,
    stage: Annotated[str, Argument(metavar="STAGE", help="A stage such as S3, or unknown.")],
    larvae: LarvaeOrAll = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    by: By = None,
) -> None:
    """Give larvae a stage."""
    _correct(workspace, shot, by, lambda corrections: corrections.relabel(shot, stage, larvae or None))


@app.command()
def confirm(
    shot: ShotName, larvae: LarvaeOrAll = None, workspace: WorkspaceFolder = DEFAULT_WORKSPACE, by: By = None
) -> None:
    """Confirm the stages shown, so that training may use them."""
    _correct(workspace, shot, by, lambda corrections: corrections.confirm(shot, larvae or None))


@app.command()
def accept(
    shot: ShotName, larvae: Larvae, workspace: WorkspaceFolder = DEFAULT_WORKSPACE, by: By = None
) -> None:
    """Count objects as larvae: those that were turned down, or are doubtful."""
    _correct(workspace, shot, by, lambda corrections: corrections.accept(shot, larvae))


@app.command()
def mark(
    shot: ShotName,
    state: Annotated[str, Argument(metavar="MARK", help="What the objects are.")],
    larvae: Larvae,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    by: By = None,
) -> None:
    """Mark objects as dead, pupa, empty-case, debris, alive or unassessed."""
    _correct(workspace, shot, by, lambda corrections: corrections.mark(shot, state, larvae))


@app.command()
def add(
    shot: ShotName,
    at: Annotated[str, Argument(metavar="X,Y", help="A point on it, in pixels.")],
    stage: Stage = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    by: By = None,
) -> None:
    """Add a larva that was missed."""
    _correct(workspace, shot, by, lambda corrections: corrections.add(shot, *point(at), stage))


@app.command()
def delete(
    shot: ShotName, larvae: Larvae, workspace: WorkspaceFolder = DEFAULT_WORKSPACE, by: By = None
) -> None:
    """Remove what is not an object at all."""
    _correct(workspace, shot, by, lambda corrections: corrections.delete(shot, larvae))


@app.command()
def split(
    shot: ShotName,
    larva: Annotated[int, Argument(metavar="LARVA", help="The object's number.")],
    points: Annotated[list[str], Argument(metavar="X,Y", help="A point on each larva, in pixels.")],
    stage: Stage = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    by: By = None,
) -> None:
    """Split an object into one larva for each point."""
    _correct(
        workspace,
        shot,
        by,
        lambda corrections: corrections.split(shot, larva, list(map(point, points)), stage),
    )


@app.command()
def merge(
    shot: ShotName,
    larvae: Larvae,
    stage: Stage = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    by: By = None,
) -> None:
    """Join the parts of one larva."""
    _correct(workspace, shot, by, lambda corrections: corrections.merge(shot, larvae, stage))


@app.command()
def check(
    shot: ShotName,
    region: Annotated[
        str | None, Option(metavar="L,T,R,B", help="Only within these pixel bounds. By default all of it.")
    ] = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    by: By = None,
) -> None:
    """Say that no larva is missing and none is false, so that 'teach' may learn from the shot."""
    from hsi_lab.pipeline.options import parse_region

    box = None if region is None else parse_region(region)
    _correct(workspace, shot, by, lambda corrections: corrections.check(shot, box))


@app.command()
def undo(shot: AnyShot = None, workspace: WorkspaceFolder = DEFAULT_WORKSPACE, by: By = None) -> None:
    """Undo the last correction."""
    with changing(workspace, [shot] if shot else []) as opened:
        opened.corrections.operator = by
        entry = opened.corrections.undo(shot)
    print(f"Undone: {entry.summary} in {entry.shot}.")


@app.command()
def log(shot: AnyShot = None, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Show who corrected what, and when."""
    with hsi_lab.Workspace(workspace, near=[shot] if shot else []) as opened:
        entries = opened.corrections.log(shot)
    rows = [
        (
            *(entry.number, entry.made_at, entry.made_by, entry.shot or "a replaced file", entry.summary),
            f"{entry.undone_at} by {entry.undone_by}" if entry.undone_at else "",
        )
        for entry in entries
    ]
    print_table([("No.", "When", "Who", "Shot", "What", "Undone"), *rows], left=range(1, 6))


def _correct(
    folder: Path, name: str, operator: str | None, change: Callable[["Corrections"], "ScoredShot"]
) -> None:
    with changing(folder, [name]) as workspace:
        workspace.corrections.operator = operator
        shot = change(workspace.corrections)
    print_larvae(shot)
    if not shot.counted:
        tell(f"{name} was retaken or removed, so this changes no count. See 'hsi-lab shots separate'.")
