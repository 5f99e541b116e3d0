"""`shots`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import hsi_lab
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import print_table, progress_display, tell
from hsi_lab.cli.options import DEFAULT_WORKSPACE, ShotName, WorkspaceFolder
from hsi_lab.cli.summary import tally

if TYPE_CHECKING:
    from hsi_lab.pipeline.results import ScoredShot

app = Typer(no_args_is_help=True, help="Scored shots, their sample details, retakes and bursts.")

ShotNames = Annotated[list[str], Argument(metavar="SHOT")]
Detail = Annotated[str | None, Option(metavar="TEXT")]


@contextmanager
def changing(folder: Path) -> Iterator["hsi_lab.Workspace"]:
    """A workspace whose tables are brought up to date afterwards."""
    from hsi_lab.exports.tables import update_tables

    with progress_display("Recording") as progress, hsi_lab.Workspace(folder) as workspace:
        yield workspace
        notes = update_tables(workspace, progress)
    for note in notes:
        tell(note)


@app.command("list")
def list_all(workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """List the shots that count."""
    with hsi_lab.Workspace(workspace) as opened:
        for shot in opened.shots:
            print(f"{shot.fingerprint[:8]}  {shot.path}  {tally(shot)}  {_sample(shot)}".strip())


@app.command()
def show(shot: ShotName, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Show a shot's larvae, and all that its result rests on."""
    with hsi_lab.Workspace(workspace) as opened:
        scored = opened.shots[shot]
    facts = {
        "File": scored.path,
        "Fingerprint": scored.fingerprint,
        "Taken": f"{scored.setup.time.astimezone():%Y-%m-%d %H:%M} {scored.setup.camera}",
        "Sample": _sample(scored),
        "Counted": "" if scored.counted else "no: it was removed, or another shot of its tray stands for it",
        "Model": f"{scored.model.name} ({scored.model.digest})",
        "Scale": f"{scored.scale.mm_per_px:g} mm per pixel, from {scored.scale.source}"
        if scored.scale
        else "none",
        "References": scored.references or "none",
        "Settings": ", ".join(f"{name}={value}" for name, value in scored.settings.items()) or "defaults",
        "Scored": f"{scored.scored_at} by hsi-lab {scored.product_version}",
        "Message": scored.message,
    }
    print_table([row for row in facts.items() if row[1]], left=(0, 1))
    print()
    print_larvae(scored)


@app.command("set")
def set_details(
    shots: ShotNames,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    estate: Detail = None,
    block: Detail = None,
    palm: Detail = None,
    frond: Detail = None,
    date: Annotated[str | None, Option(metavar="YYYY-MM-DD")] = None,
    operator: Detail = None,
) -> None:
    """Record where, when and by whom the larvae were collected."""
    given = {
        "estate": estate,
        "block": block,
        "palm": palm,
        "frond": frond,
        "date": date,
        "operator": operator,
    }
    with changing(workspace) as opened:
        opened.shots.describe(shots, **{name: value for name, value in given.items() if value is not None})
    print(f"Updated {counted(len(shots), 'shot')}.")


@app.command()
def treated(
    blocks: Annotated[list[str], Argument(metavar="BLOCK")],
    date: Annotated[datetime, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    estate: Annotated[str, Option(metavar="TEXT")] = "",
    undo: Annotated[bool, Option("--undo", help="Withdraw the record.")] = False,
) -> None:
    """Record that blocks were treated, so that the station and the census allow for dead cases."""
    from hsi_lab.workspace.fronds import Treatment

    with hsi_lab.Workspace(workspace) as opened:
        for block in blocks:
            treatment = Treatment(estate.strip(), block.strip(), date.date())
            opened.fronds.record_treatment(treatment, withdraw=undo)
        recorded = sorted(opened.fronds.treatments())
    print_table([("Estate", "Block", "Treated on"), *recorded], left=(0, 1, 2))


@app.command()
def retake(
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Count NEW in place of OLD. Score both first."""
    with changing(workspace) as opened:
        opened.shots.retake(old, new)
    print(f"{new} replaces {old}.")


@app.command()
def burst(shots: ShotNames, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Mark shots as frames of one tray. Only the first is counted."""
    with changing(workspace) as opened:
        opened.shots.burst(shots)
    print(f"{shots[0]} stands for {counted(len(shots), 'frame')}.")


@app.command()
def remove(shots: ShotNames, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Stop counting shots. Nothing is deleted."""
    with changing(workspace) as opened:
        opened.shots.remove(shots)
    print(f"Removed {counted(len(shots), 'shot')} from the tables. 'hsi-lab shots separate' brings one back.")


@app.command()
def separate(shot: ShotName, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Undo a retake, a burst or a removal, so that each shot counts."""
    with changing(workspace) as opened:
        opened.shots.separate(shot)
    print(f"Each shot of the tray in {shot} counts on its own.")


def print_larvae(shot: "ScoredShot") -> None:
    rows = [
        (
            larva.number,
            f"{larva.x_px:.0f},{larva.y_px:.0f}",
            f"{larva.length_mm:.1f} mm"
            if larva.length_mm
            else f"{larva.length_px:.0f} px"
            if larva.length_px
            else "",
            larva.count,
            larva.stage,
            "a person"
            if larva.label
            else ""
            if larva.confidence is None
            else f"the model, {larva.confidence:.0%}",
            " ".join(filter(None, (larva.state, "clump" * (larva.kind == "clump"), *larva.flags))),
        )
        for larva in shot.larvae
    ]
    print_table(
        [("Larva", "X,Y", "Length", "Count", "Stage", "Staged by", "Notes"), *rows], left=(1, 4, 5, 6)
    )
    print(f"\n{tally(shot)}.")


def _sample(shot: "ScoredShot") -> str:
    return ", ".join(f"{name} {value}" for name, value in asdict(shot.sample).items() if value)
