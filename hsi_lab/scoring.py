"""`score`: files and folders into the workspace."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from acquisition.errors import HsiLabError
from acquisition.files import absolute
from acquisition.formats import open_cube
from acquisition.formats.options import ReadOptions
from acquisition.scan import find_shots
from classifiers.model import Model
from classifiers.runtime import Network
from classifiers.store import load_model
from hsi_lab.parallel import Progress, in_parallel, no_progress
from hsi_lab.reading import AnyPath, open_references
from hsi_lab.results import Failure, ScoredShot
from hsi_lab.shot import ShotSettings
from hsi_lab.staging import ModelChoice, score_cube
from hsi_lab.workspace import DEFAULT_FOLDER, Workspace
from hsi_lab.workspace.tables import write_tables


@dataclass(frozen=True)
class ScoreRun:
    """What one call of `score` did. The workspace's tables also hold its earlier runs."""

    workspace: Path
    shots: list[ScoredShot] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    copies: dict[Path, Path] = field(default_factory=dict)
    """Files left out because they hold the same shot as another in this run, which they map to."""


def score(
    paths: AnyPath | Iterable[AnyPath],
    *,
    workspace: AnyPath = DEFAULT_FOLDER,
    model: AnyPath | Model | None = None,
    mm_per_px: float | None = None,
    white: AnyPath | None = None,
    dark: AnyPath | None = None,
    pictures: bool = False,
    wavelengths: str | Sequence[float] | None = None,
    dataset: str | None = None,
    band_axis: int | None = None,
    progress: Progress = no_progress,
) -> ScoreRun:
    """Find, measure and stage the larvae in files and folders, and write the workspace's two tables.

    A file that cannot be scored is listed in the result's `failures`, and the others are still scored.
    The options are those of ``hsi-lab score``.
    """
    options = ReadOptions(wavelengths=wavelengths, dataset=dataset, band_axis=band_axis)
    settings = ShotSettings(
        mm_per_px=mm_per_px, references=open_references(white, dark, options), read_options=options
    )
    named = None if model is None else load_model(model)
    inputs = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    files = find_shots(inputs, exclude=[Path(path) for path in (white, dark) if path is not None])
    run = ScoreRun(Path(workspace).absolute())
    run.failures.extend(_folders_without_shots(inputs, files))
    if not files:
        raise HsiLabError(run.failures[0].message if run.failures else "No shot was given. Name a cube.")

    with Workspace.open(run.workspace, create=True) as store:
        models = ModelChoice(named, None if named else store.current_model())
        # A damaged model is one error now, not one for each shot.
        if isinstance(chosen := models.named or models.current, Network):
            chosen.start()

        def score_file(path: Path) -> ScoredShot | Failure:
            try:
                shot, scored = score_cube(open_cube(path, options), settings, models)
            except HsiLabError as error:
                return Failure(path, str(error))
            if pictures:
                from hsi_lab.pictures import save_picture

                save_picture(shot, scored, store.picture_path(scored))
            return scored

        firsts: dict[str, ScoredShot] = {}
        with closing(in_parallel(score_file, files)) as outcomes:
            for done, outcome in enumerate(outcomes, start=1):
                if isinstance(outcome, Failure):
                    kept = " Its earlier result is kept." if store.has_result(outcome.path) else ""
                    run.failures.append(Failure(outcome.path, outcome.message + kept))
                    store.record(outcome)
                elif (first := firsts.setdefault(outcome.fingerprint, outcome)) is outcome:
                    run.shots.append(outcome)
                    store.record(outcome)
                else:
                    run.copies[outcome.path] = first.path
                    # Recording both clears what stood at the copy's path, and leaves the shot at the first.
                    store.record(outcome)
                    store.record(first)
                progress("Scoring", done, len(files))
        store.commit()
        write_tables(store)
    return run


def _folders_without_shots(inputs: Sequence[Path], files: Sequence[Path]) -> list[Failure]:
    folders = {folder for parent in {file.parent for file in files} for folder in (parent, *parent.parents)}
    return [
        Failure(path, f"{path} holds no cubes or photos. Check the folder; 'hsi-lab simulate' makes samples.")
        for path in inputs
        if absolute(path) not in folders and os.path.isdir(path)  # noqa: PTH112 (never raises)
    ]
