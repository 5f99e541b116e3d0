"""The `score` and `export` commands."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hsi_lab
from acquisition.errors import UsageError
from hsi_lab.cli.display import exit_if_failed, print_json, progress_display, tell
from hsi_lab.cli.options import (
    DEFAULT_WORKSPACE,
    AsJson,
    Boundaries,
    Overwrite,
    Rig,
    SpeciesOption,
    WorkspaceFolder,
    reads_shots,
)
from hsi_lab.cli.summary import from_here, print_arrival, print_run


@reads_shots
def score(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Cubes, photos, or folders of them.", readable=False)
    ],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    model: Annotated[
        str | None,
        Option(
            metavar="M",
            help="A model's folder or name, length or starter. By default the workspace's current model; "
            "without one, starter for simulated cubes and length for real ones.",
        ),
    ] = None,
    finder: Annotated[
        str | None,
        Option(
            metavar="F",
            help="A finder's folder or name, or general. By default the workspace's current finder.",
        ),
    ] = None,
    species: SpeciesOption = None,
    rig: Rig = None,
    boundaries: Boundaries = None,
    estate: Annotated[
        str | None, Option(metavar="NAME", help="The shots' estate. A code of another is named and not used.")
    ] = None,
    folders: Annotated[
        str | None, Option(metavar="PATTERN", help="Take details from folder names, as in date/block.")
    ] = None,
    date: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="The day of the count, for shots that carry none.")
    ] = None,
    as_json: AsJson = False,
    pictures: Annotated[bool, Option("--pictures", help="Also draw each shot with its larvae.")] = False,
    force: Annotated[bool, Option("--force", help="Also score shots whose result still holds.")] = False,
    watch: Annotated[
        bool, Option("--watch", help="Keep scoring shots as they arrive, until Ctrl-C.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score on the workers of this Dask scheduler.")
    ] = None,
    **options: Any,
) -> None:
    """Find, measure and stage the larvae in shots."""
    options |= {"workspace": workspace, "model": model, "pictures": pictures, "scheduler": scheduler}
    options |= {"finder": finder, "species": species, "rig": rig}
    options |= {"boundaries": boundaries, "estate": estate, "folders": folders, "date": date}
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the last results are committed
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # shots side by side fill the cores already
    if watch:
        if force:
            raise UsageError("--force and --watch do not go together. Run once with --force, then watch.")
        _watch(paths, options, as_json=as_json)
        return
    with progress_display() as progress:
        run = hsi_lab.score(paths, force=force, progress=progress, **options)
    if as_json:
        print_json(run.to_dict())
    else:
        print_run(run)
        folder = from_here(run.workspace or workspace)
        print(f"Tables: {folder / 'larvae.csv'}, {folder / 'shots.csv'}")
        if pictures and run.shot_ids:
            print(f"Pictures: {folder / 'pictures'}")
    exit_if_failed([failure.message for failure in run.failures])


def export(
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    format: Annotated[
        str,
        Option(
            metavar="NAME", help="csv, xlsx, jsonl, register, coco (outlines), spectra, crops or pictures."
        ),
    ] = "csv",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. By default the workspace.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the workspace's results, with their corrections."""
    with progress_display() as progress:
        written = hsi_lab.export(workspace, format=format, out=out, overwrite=overwrite, progress=progress)
    print(*written.paths, sep="\n")
    for note in written.notes:
        tell(note)
    exit_if_failed([failure.message for failure in written.failures])


def _watch(paths: list[Path], options: dict[str, Any], *, as_json: bool) -> None:
    told: dict[Path, str] = {}
    with suppress(KeyboardInterrupt):
        for looks, run in enumerate(hsi_lab.watch(paths, **options)):
            if not looks:
                tell("Watching for shots. Stop with Ctrl-C.")
            if not as_json:
                print_arrival(run)
            elif run.shot_ids or run.failures:
                print_json(run.to_dict())
            for failure in run.failures:
                if told.get(failure.path) != failure.message:
                    told[failure.path] = failure.message
                    tell(f"Failed: {failure.message}")
