"""`score` and `export`."""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hsi_lab
from hsi_lab.cli import options
from hsi_lab.cli.display import counted, exit_if_failed, print_table, progress_display

if TYPE_CHECKING:
    from hsi_lab.scoring import ScoreRun

_MAX_SHOTS_LISTED = 40


def score(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Cubes, photos, or folders of them.", readable=False)
    ],
    workspace: options.WorkspaceFolder = options.DEFAULT_WORKSPACE,
    model: Annotated[
        str | None,
        Option(
            metavar="M",
            help="A model's folder, length or starter. By default the workspace's current model; "
            "without one, starter for simulated cubes and length for real ones.",
        ),
    ] = None,
    mm_per_px: options.MmPerPx = None,
    white: options.White = None,
    dark: options.Dark = None,
    pictures: Annotated[bool, Option("--pictures", help="Also draw each shot with its larvae.")] = False,
    wavelengths: options.Wavelengths = None,
    dataset: options.Dataset = None,
    band_axis: options.BandAxis = None,
) -> None:
    """Find, measure and stage the larvae in shots."""
    with progress_display() as progress:
        run = hsi_lab.score(
            paths,
            workspace=workspace,
            model=model,
            mm_per_px=mm_per_px,
            white=white,
            dark=dark,
            pictures=pictures,
            wavelengths=wavelengths,
            dataset=dataset,
            band_axis=band_axis,
            progress=progress,
        )
    _print_summary(run)
    _print_tables(workspace)
    if pictures and run.shots:
        print(f"Pictures: {workspace / 'pictures'}")
    exit_if_failed([failure.message for failure in run.failures])


def export(workspace: options.WorkspaceFolder = options.DEFAULT_WORKSPACE) -> None:
    """Write the workspace's larvae.csv and shots.csv again."""
    from hsi_lab.workspace import Workspace
    from hsi_lab.workspace.tables import write_tables

    with Workspace.open(workspace) as store:
        write_tables(store)
    _print_tables(workspace)


def _print_tables(workspace: Path) -> None:
    print(f"Tables: {workspace / 'larvae.csv'}, {workspace / 'shots.csv'}")


def _print_summary(run: "ScoreRun") -> None:
    totals: Counter[str] = Counter()
    for shot in run.shots:
        totals.update(shot.stage_counts)
    if run.shots:
        classes = list(dict.fromkeys(name for shot in run.shots for name in shot.model.classes))
        stages = classes + [stage for stage in ("unknown", "") if totals[stage]]
        rows: list[list[object]] = [["Shot", "Larvae", *(stage or "unstaged" for stage in stages), "Model"]]
        if len(run.shots) <= _MAX_SHOTS_LISTED:
            folders = [shot.path.parent for shot in run.shots]
            root = os.path.commonpath(folders) if len({folder.anchor for folder in folders}) == 1 else None
            for shot in run.shots:
                name = shot.path.relative_to(root) if root else shot.path
                rows.append(
                    [name, shot.count, *(shot.stage_counts[stage] for stage in stages), shot.model.name]
                )
        if len(run.shots) > 1:
            models = ", ".join(sorted({shot.model.name for shot in run.shots}))
            rows.append(["Total", totals.total(), *(totals[stage] for stage in stages), models])
        print_table(rows, left=(0, len(rows[0]) - 1))
        print()
    failed = f"; {len(run.failures):,} failed" if run.failures else ""
    print(f"{counted(totals.total(), 'larva', 'larvae')} in {counted(len(run.shots), 'shot')}{failed}.")
    if simulated := sum(shot.simulated for shot in run.shots):
        print(f"{counted(simulated, 'shot')}: Simulated, not real larvae.")
    for message, shots in Counter(shot.message for shot in run.shots if shot.message).items():
        print(f"{counted(shots, 'shot')}: {message}")
    for copy, original in list(run.copies.items())[:_MAX_SHOTS_LISTED]:
        print(f"{copy} is the same shot as {original}, and is counted once.")
