"""The `shots` commands: list and show shots, and record their details, retakes and treatments."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import hsi_lab
from acquisition.errors import UsageError
from hsi_lab.base.wording import counted
from hsi_lab.cli.display import print_table, progress_display, tell
from hsi_lab.cli.options import DEFAULT_WORKSPACE, ShotName, WorkspaceFolder
from hsi_lab.cli.summary import tally

if TYPE_CHECKING:
    from hsi_lab.pipeline.results import Larva, Sample, ScoredShot

app = Typer(no_args_is_help=True, help="Scored shots, their sample details, retakes and bursts.")

ShotNames = Annotated[list[str], Argument(metavar="SHOT", help="Scored shots' paths or file names.")]


@contextmanager
def changing(folder: Path, shots: Iterable[str] = ()) -> Iterator["hsi_lab.Workspace"]:
    """Open the workspace that some shots belong to, and bring its tables up to date afterwards."""
    from hsi_lab.exports.tables import update_tables

    with progress_display("Recording") as progress, hsi_lab.Workspace(folder, near=shots) as workspace:
        yield workspace
        notes = update_tables(workspace, progress)
    for note in notes:
        tell(note)


@app.command("list")
def list_all(workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """List the shots that count, and the fronds that have none."""
    with hsi_lab.Workspace(workspace) as opened:
        for shot in opened.shots:
            print(f"{shot.fingerprint[:8]}  {shot.path}  {tally(shot)}  {_details(shot.sample)}".strip())
        for frond in opened.fronds.empty():
            larvae = counted(frond.larvae, "larva", "larvae")
            print(f"empty frond {frond.number}  no shot  {larvae}  {_details(frond.sample)}".strip())


@app.command()
def show(shot: ShotName, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Show a shot's larvae, and all that its result rests on."""
    with hsi_lab.Workspace(workspace, near=[shot]) as opened:
        scored = opened.shots[shot]
    scale = scored.scale
    facts = {
        "File": scored.path,
        "Fingerprint": scored.fingerprint,
        "Taken": f"{scored.setup.time.astimezone():%Y-%m-%d %H:%M} {scored.setup.camera}",
        "Sample": _details(scored.sample),
        "Position": "{:.6f}, {:.6f}".format(*scored.position) if scored.position else "",
        "Metadata": ", ".join(f"{name}={value}" for name, value in scored.metadata.items()),
        "Checked": "; ".join(",".join(map(str, box)) for box in scored.checked_regions),
        "Counted": "" if scored.counted else "no: it was removed, or another shot of its tray stands for it",
        "Model": f"{scored.model.name} ({scored.model.digest})",
        "Finder": scored.finder,
        "Scale": f"{scale.mm_per_px:g} mm per pixel, from {scale.source}" if scale else "none",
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
    estate: Annotated[str | None, Option(metavar="TEXT", help="The estate's name.")] = None,
    block: Annotated[str | None, Option(metavar="TEXT", help="The block's name or code.")] = None,
    row: Annotated[str | None, Option(metavar="TEXT", help="The row of palms.")] = None,
    palm: Annotated[str | None, Option(metavar="TEXT", help="The palm's number.")] = None,
    frond: Annotated[str | None, Option(metavar="TEXT", help="The frond's number.")] = None,
    date: Annotated[str | None, Option(metavar="YYYY-MM-DD", help="The day of the count.")] = None,
    operator: Annotated[str | None, Option(metavar="TEXT", help="Who collected the larvae.")] = None,
    meta: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Anything else, such as diet=leaf. It can be repeated."),
    ] = None,
) -> None:
    """Record where, when and by whom the larvae were collected, and any other metadata."""
    metadata = dict(map(_name_and_value, meta or ()))
    given = {
        "estate": estate,
        "block": block,
        "row": row,
        "palm": palm,
        "frond": frond,
        "date": date,
        "operator": operator,
    }
    with changing(workspace, shots) as opened, opened.database.transaction():
        if details := {name: value for name, value in given.items() if value is not None}:
            opened.shots.describe(shots, **details)
        opened.shots.annotate(shots, metadata)
        for shot in shots:
            # A photo saved over another, for the same frond, is a second try and no second tray.
            if earlier := opened.shots.overwritten_twin(shot):
                _retake(opened, earlier.fingerprint[:12], shot)
    print(f"Updated {counted(len(shots), 'shot')}.")


@app.command()
def empty(
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    withdraw: Annotated[
        list[int] | None,
        Option(metavar="N", min=1, max=2**62, help="Stop counting this one. It can be repeated."),
    ] = None,
    undo: Annotated[bool, Option("--undo", help="With --withdraw: count it again.")] = False,
) -> None:
    """List the fronds that were recorded as empty or counted by hand, or withdraw one."""
    with (
        hsi_lab.Workspace(workspace) as opened,
        opened.database.transaction("IMMEDIATE" if withdraw else "DEFERRED"),
    ):
        for number in withdraw or ():
            opened.fronds.withdraw_empty(number, undo=undo)
        rows = [
            (
                frond.number,
                frond.larvae,
                _details(frond.sample),
                status,
                "simulated" if frond.simulated else "",
            )
            for status in ("counted", "withdrawn")
            for frond in opened.fronds.empty(withdrawn=status == "withdrawn")
        ]
    print_table([("No.", "Larvae", "Sample", "Status", ""), *sorted(rows)], left=(2, 3, 4))


@app.command()
def treated(
    blocks: Annotated[list[str], Argument(metavar="BLOCK", help="The blocks' names.")],
    date: Annotated[
        datetime, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The day of the treatment.")
    ],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    estate: Annotated[
        str, Option(metavar="TEXT", help="By default the blocks of that name in any estate.")
    ] = "",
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
    old: Annotated[str, Argument(metavar="OLD", help="The shot to replace.")],
    new: Annotated[str, Argument(metavar="NEW", help="The better shot of the same tray.")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    undo: Annotated[bool, Option("--undo", help="Count OLD again, with its corrections.")] = False,
) -> None:
    """Count NEW in place of OLD, whose corrections stop counting. Score both first."""
    with changing(workspace, [old, new]) as opened:
        if undo:
            opened.shots.undo_retake(old, new)
            print(f"{old} counts again, with its corrections. {new} is a tray of its own.")
        else:
            _retake(opened, old, new)


@app.command()
def burst(shots: ShotNames, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Mark shots as frames of one tray. Only the first is counted."""
    with changing(workspace, shots) as opened:
        opened.shots.burst(shots)
        corrected = [shot for shot in shots[1:] if opened.corrections.can_undo(shot)]
    print(f"{shots[0]} stands for {counted(len(shots), 'frame')}.")
    if corrected:
        print(f"The corrections of {', '.join(corrected)} no longer count. Undo: 'hsi-lab shots separate'.")


@app.command()
def remove(shots: ShotNames, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Stop counting shots. Nothing is deleted."""
    with changing(workspace, shots) as opened:
        opened.shots.remove(shots)
    print(f"Removed {counted(len(shots), 'shot')} from the tables. 'hsi-lab shots separate' brings one back.")


@app.command()
def separate(shot: ShotName, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Undo a retake, a burst or a removal, so that each shot counts."""
    with changing(workspace, [shot]) as opened:
        opened.shots.separate(shot)
    print(f"Each shot of the tray in {shot} counts on its own.")


def print_larvae(shot: "ScoredShot") -> None:
    """Print a row for each of a shot's objects, and its count."""
    header = ("Larva", "X,Y", "Length", "Count", "Stage", "Staged by", "Notes")
    print_table([header, *map(_larva_row, shot.larvae)], left=(1, 4, 5, 6))
    print(f"\n{tally(shot)}.")


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"--meta is {text}. Give NAME=VALUE, such as diet=leaf; NAME= removes it.")
    return name, value


def _retake(workspace: "hsi_lab.Workspace", old: str, new: str) -> None:
    dropped = workspace.shots.retake(old, new)
    print(f"{new} replaces {workspace.shots[old].path.name}.")
    if dropped:
        print(f"This drops {counted(dropped, 'correction')} of the earlier shot, since larvae move.")
    print(f'To undo it: hsi-lab shots retake "{old}" "{new}" --undo')


def _larva_row(larva: "Larva") -> tuple[object, ...]:
    length = staged_by = ""
    if larva.length_mm:
        length = f"{larva.length_mm:.1f} mm"
    elif larva.length_px:
        length = f"{larva.length_px:.0f} px"
    if larva.label:
        staged_by = "a person"
    elif larva.confidence is not None:
        staged_by = f"the model, {larva.confidence:.0%}"
    kind = "" if larva.kind == "larva" else larva.kind
    notes = " ".join(filter(None, (larva.state or kind, *larva.flags)))
    return (
        larva.number,
        f"{larva.x_px:.0f},{larva.y_px:.0f}",
        length,
        larva.count,
        larva.stage,
        staged_by,
        notes,
    )


def _details(sample: "Sample") -> str:
    return ", ".join(f"{name} {value}" for name, value in asdict(sample).items() if value)
