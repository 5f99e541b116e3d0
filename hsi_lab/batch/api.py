"""`score` and `watch`: files, folders and cubes into the workspace."""

import datetime
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, Unpack

import xxhash

from acquisition.arrivals import Arrivals
from acquisition.cube import Cube
from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute
from acquisition.formats.writing import write_cube
from acquisition.scan import ShotFiles, find_shots
from classifiers.finder.network import Finder
from classifiers.model import Model
from classifiers.species import Species, load_species
from hsi_lab.base.defaults import CAPTURES_FOLDER
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, path_list
from hsi_lab.batch.runner import new_job, open_runner
from hsi_lab.batch.sample_details import DetailOptions
from hsi_lab.batch.score_run import ScoreRun
from hsi_lab.exports.tables import update_tables
from hsi_lab.pipeline.options import Settings, ShotOptions
from hsi_lab.pipeline.reading import scan_inputs, shots_under
from hsi_lab.pipeline.results import Failure
from hsi_lab.workspace.workspace import DEFAULT_FOLDER, Workspace

Source: TypeAlias = AnyPath | Cube


def score(
    paths: Source | Iterable[Source],
    *,
    workspace: AnyPath | None = DEFAULT_FOLDER,
    model: AnyPath | Model | None = None,
    finder: AnyPath | Finder | None = None,
    species: AnyPath | Species | None = None,
    rig: str | None = None,
    boundaries: AnyPath | None = None,
    estate: str | None = None,
    folders: str | None = None,
    date: datetime.date | str | None = None,
    pictures: bool = False,
    force: bool = False,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> ScoreRun:
    """Find, measure and stage the larvae in files, folders and cubes, and update the workspace's tables.

    Parameters
    ----------
    paths
        A file, a folder or a `Cube`, or several. A cube made from an array is saved in the workspace.
    workspace
        By default the one that the files belong to, else ``hsi-workspace``. With None nothing is written.
    model
        By default the workspace's current model; without one, ``"starter"`` for simulated cubes and
        ``"length"`` for real ones.
    finder
        A folder that `teach` wrote, a kept finder's name, or ``"general"``. By default the workspace's.
    species
        The pest's name or file. The workspace keeps it for later runs.
    rig
        The name of the fixed rig that took the shots in these folders, so that its stored scale serves them.
        The workspace keeps that too.
    boundaries
        The blocks, as GeoJSON, KML or a shapefile, so that a photo's position gives its block.
        The workspace keeps them.
    estate
        The estate that the shots are of. By default those of the workspace's blocks. A code of another
        estate is named, and gives no details.
    folders
        What the folders that hold each shot are named after, such as ``"date/block"``. The workspace keeps
        that for these paths.
    date
        The day of the count, for the shots that carry none.
    pictures
        Also draw each shot with its larvae, in the workspace's `pictures/`.
    force
        Also score the shots whose files, finder, model, settings and calibrations are as they were.
    scheduler
        The address of a Dask scheduler whose workers do the scoring.

    Returns
    -------
    ScoreRun
        A file that cannot be scored is listed in its `failures`, and the others are still scored.
    """
    settings = Settings.of(**options)
    details = DetailOptions(boundaries, estate, folders, date)
    inputs, cubes = _sources(paths)
    if pictures and workspace is None:
        raise UsageError(
            "pictures=True needs a workspace to write them in. In Jupyter, a shot shows its own."
        )
    chosen_species = None if species is None else load_species(species)
    scan = scan_inputs(inputs, settings)
    empty = [
        Failure(
            Path(folder),
            f"{folder} holds no cubes or photos. Check the folder; 'hsi-lab simulate' makes samples.",
        )
        for folder in scan.empty_folders
    ]
    if not scan.shots and not cubes:
        nothing = empty[0].message if empty else "No shot was given. Name a cube, a photo or a folder."
        raise HsiLabError(" ".join([nothing, *scan.notes()]))
    with Workspace(workspace, create=True, near=inputs) as opened:
        notes = opened.notes + _keep_choices(opened, chosen_species, rig, inputs)
        cube_files = [_files_of(cube, opened, number) for number, cube in enumerate(cubes, start=1)]
        cube_at = {files.path: cube for files, cube in cube_files if cube is not None}
        sources = details.sources(opened, inputs)
        job = new_job(opened, model, settings, pictures=pictures, details=sources, finder=finder)
        with open_runner(opened, job, scheduler) as runner:
            shots = [*scan.shots, *(files for files, _ in cube_files)]
            run = runner.run(shots, progress, force=force, cubes=cube_at)
        notes += details.date_shots(opened, run.shot_ids)
        run.columns = opened.columns()
        if opened.is_in_memory:
            _detach(run, opened, cube_at)
        else:
            with opened.database.transaction():
                opened.files.forget_missing_failures({str(failure.path) for failure in run.failures})
            notes += update_tables(opened, progress)
    run.failures += empty
    run.left_out = scan.left_out
    run.notes += [*notes, *scan.notes()]
    return run


def watch(
    paths: AnyPath | Iterable[AnyPath],
    *,
    workspace: AnyPath = DEFAULT_FOLDER,
    model: AnyPath | Model | None = None,
    finder: AnyPath | Finder | None = None,
    species: AnyPath | Species | None = None,
    rig: str | None = None,
    boundaries: AnyPath | None = None,
    estate: str | None = None,
    folders: str | None = None,
    date: datetime.date | str | None = None,
    pictures: bool = False,
    scheduler: str | None = None,
    settle_s: float = 2.0,
    patience_s: float = 60.0,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> Iterator[ScoreRun]:
    """Score shots as they arrive in folders, for as long as the caller iterates.

    The parameters that are not listed here are those of `score`.

    Parameters
    ----------
    settle_s
        How long a shot's files must stay as they are before they are read.
    patience_s
        How long an unreadable shot may stay as it is, waiting for the rest of it, before it has failed.

    Yields
    ------
    ScoreRun
        One for each look at the folders, so most are empty.
    """
    settings = Settings.of(**options)
    details = DetailOptions(boundaries, estate, folders, date)
    inputs = [absolute(Path(path)) for path in path_list(paths)]
    if missing := [path for path in inputs if not os.path.isdir(path)]:
        raise HsiLabError(f"{missing[0]} is not a folder. Give --watch the folder in which shots arrive.")
    chosen_species = None if species is None else load_species(species)
    arrivals = Arrivals(settle_s, patience_s)

    def look() -> list[ShotFiles]:
        return shots_under([path for path in inputs if os.path.isdir(path)], settings)  # a share may drop out

    with Workspace(workspace, create=True, near=inputs) as opened:
        _keep_choices(opened, chosen_species, rig, inputs)
        while True:
            sources, current_finder = details.sources(opened, inputs), opened.finders.current_identity()
            job = new_job(opened, model, settings, pictures=pictures, details=sources, finder=finder)
            with open_runner(opened, job, scheduler) as runner:
                while not runner.is_outdated() and opened.finders.current_identity() == current_finder:
                    ready = arrivals.settled(look)
                    run = runner.run(ready, progress, may_be_unfinished=arrivals.try_later)
                    if ready:
                        run.notes += details.date_shots(opened, run.shot_ids)
                        run.columns = opened.columns()
                        run.notes += update_tables(opened, progress)
                    yield run
                    time.sleep(arrivals.wait_s)


def _sources(given: object) -> tuple[list[Path], list[Cube]]:
    """Sort what a caller gave into absolute paths and cubes."""
    # An array or a DataFrame can be iterated too, but holds no paths.
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes | Cube)
    is_several = is_several and len(getattr(given, "shape", ())) < 2
    paths, cubes = [], []
    for source in given if is_several and isinstance(given, Iterable) else [given]:
        if isinstance(source, Cube):
            cubes.append(source)
        elif isinstance(source, str | os.PathLike):
            paths.append(absolute(Path(source)))
        else:
            raise UsageError(
                f"score cannot take a value of type {type(source).__name__}. Give paths or cubes; "
                "hsi_lab.Cube.from_array makes a cube of an array and its wavelengths."
            )
    return paths, cubes


def _files_of(cube: Cube, workspace: Workspace, number: int) -> tuple[ShotFiles, Cube | None]:
    """Return the files that a cube is recorded under, and the cube unless those files are read instead."""
    if not cube.in_memory:
        return find_shots([cube.path])[0], cube
    if workspace.is_in_memory:
        name = f"{cube.path.name}-{number}" if number > 1 else cube.path.name
        return ShotFiles(str(workspace.folder / name), ()), cube
    # Named by its values, so that running a notebook's cell again does not save it again.
    digest = xxhash.xxh3_64()
    for bands, rows in cube.tiles():
        digest.update(cube.read(bands, rows).tobytes())
    name = re.sub(r"[^\w.-]+", "_", cube.path.name)[:60]
    path = workspace.folder / CAPTURES_FOLDER / "arrays" / f"{name}-{digest.hexdigest()}.h5"
    write_cube(cube, path)
    return ShotFiles(str(path), (path.name,)), None


def _detach(run: ScoreRun, workspace: Workspace, cube_at: Mapping[str, Cube]) -> None:
    """Move a run's shots out of a workspace in memory. A cube that has no file goes by its bare name."""

    def named(path: Path) -> Path:
        return Path(path.name) if path.parent == workspace.folder else path

    run.unrecorded = [
        replace(shot, path=named(shot.path), cube=cube_at.get(str(shot.path)))
        for shot in workspace.shots.by_id(run.shot_ids)
    ]
    run.failures = [replace(failure, path=named(failure.path)) for failure in run.failures]


def _keep_choices(
    workspace: Workspace, species: Species | None, rig: str | None, inputs: Sequence[Path]
) -> list[str]:
    """Record a run's species and rig for later runs, and return what the user should know of that."""
    notes = []
    if species is not None:
        if not species.is_same(workspace.species) and len(workspace.shots):
            notes.append(
                f"The workspace's species was {workspace.species.name}, and is now {species.name}. "
                "Earlier shots keep their stages until they are scored again."
            )
        workspace.species = species
    if rig is not None:
        for folder in dict.fromkeys(path if os.path.isdir(path) else path.parent for path in inputs):
            workspace.calibrations.name_rig(rig, folder)
        if not workspace.calibrations.has_scale(rig):
            notes.append(
                f"Rig {rig} has no stored scale. Store one with: hsi-lab calibrate scale SHOT --rig {rig}"
            )
    return notes
