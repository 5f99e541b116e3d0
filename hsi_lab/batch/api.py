"""`score` and `watch`: files and folders into the workspace."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Unpack

from acquisition.arrivals import Arrivals
from acquisition.errors import HsiLabError
from acquisition.files import absolute
from acquisition.scan import ShotFiles
from classifiers.model import Model
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, path_list
from hsi_lab.batch.runner import ScoreRun, open_runner
from hsi_lab.exports.tables import update_tables
from hsi_lab.pipeline.options import Settings, ShotOptions
from hsi_lab.pipeline.reading import shots_under
from hsi_lab.pipeline.results import Failure
from hsi_lab.workspace.workspace import DEFAULT_FOLDER


def score(
    paths: AnyPath | Iterable[AnyPath],
    *,
    workspace: AnyPath = DEFAULT_FOLDER,
    model: AnyPath | Model | None = None,
    pictures: bool = False,
    force: bool = False,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> ScoreRun:
    """Find, measure and stage the larvae in files and folders, and update the workspace's two tables.

    A file that cannot be scored is listed in the result's `failures`, and the others are still scored.

    Parameters
    ----------
    model
        By default the workspace's current model; without one, ``"starter"`` for simulated cubes and
        ``"length"`` for real ones.
    force
        Also score the shots whose files, model, settings and calibrations are as they were.
    scheduler
        The address of a Dask scheduler whose workers do the scoring.
    """
    settings, inputs = Settings.of(**options), [absolute(Path(path)) for path in path_list(paths)]
    references: list[str] = []
    shots = shots_under(inputs, settings, references)
    empty = _folders_without_shots(inputs, shots)
    if not shots:
        raise HsiLabError(
            empty[0].message if empty else "No shot was given. Name a cube, a photo or a folder."
        )
    with open_runner(workspace, model, settings, pictures, scheduler) as runner:
        run = runner.run(shots, progress, force=force)
        with runner.workspace.database.transaction():
            runner.workspace.files.forget_missing_failures({str(failure.path) for failure in run.failures})
        run.notes.extend(update_tables(runner.workspace, progress))
    run.failures.extend(empty)
    if references:
        names = ", ".join(os.path.basename(path) for path in references[:3]) + ", …" * (len(references) > 3)
        run.notes.append(
            f"Left out as references, by their names ({len(references)}): {names}. "
            "Name one alone to score it."
        )
    return run


def watch(
    paths: AnyPath | Iterable[AnyPath],
    *,
    workspace: AnyPath = DEFAULT_FOLDER,
    model: AnyPath | Model | None = None,
    pictures: bool = False,
    scheduler: str | None = None,
    settle_s: float = 2.0,
    patience_s: float = 60.0,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> Iterator[ScoreRun]:
    """Score shots as they arrive, for as long as the caller iterates. Each look yields a run, often empty.

    Parameters
    ----------
    settle_s
        How long a shot's files must stay as they are before they are read.
    patience_s
        How long an unreadable shot may stay as it is, waiting for the rest of it, before it has failed.
    """
    settings, inputs = Settings.of(**options), [absolute(Path(path)) for path in path_list(paths)]
    if missing := [path for path in inputs if not os.path.isdir(path)]:
        raise HsiLabError(f"{missing[0]} is not a folder. Give --watch the folder in which shots arrive.")
    arrivals = Arrivals(settle_s, patience_s)

    def look() -> list[ShotFiles]:
        return shots_under([path for path in inputs if os.path.isdir(path)], settings)  # a share may drop out

    while True:
        with open_runner(workspace, model, settings, pictures, scheduler) as runner:
            while not runner.is_outdated():
                ready = arrivals.settled(look)
                run = runner.run(ready, progress, may_be_unfinished=arrivals.try_later)
                if ready:
                    run.notes.extend(update_tables(runner.workspace, progress))
                yield run
                time.sleep(arrivals.wait_s)


def _folders_without_shots(inputs: Sequence[Path], shots: Sequence[ShotFiles]) -> list[Failure]:
    parents = {os.path.dirname(shot.path) for shot in shots}
    folders = {folder for parent in map(Path, parents) for folder in (parent, *parent.parents)}
    return [
        Failure(path, f"{path} holds no cubes or photos. Check the folder; 'hsi-lab simulate' makes samples.")
        for path in inputs
        if path not in folders and os.path.isdir(path)
    ]
