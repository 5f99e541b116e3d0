"""`explain`: each specimen's top classes, Grad-CAM, feature maps and colours."""

import json
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute, check_writable, replacing
from acquisition.scan import ShotFiles
from classifiers.model import Model
from classifiers.store import load_model
from hsi_lab.base.parallel import Progress, in_parallel, no_progress
from hsi_lab.base.paths import AnyPath, path_list
from hsi_lab.base.version import __version__
from hsi_lab.batch.job import Job
from hsi_lab.batch.runner import new_job
from hsi_lab.documents.figures import picture_url
from hsi_lab.documents.pages import render
from hsi_lab.explanations.specimen import Explanation, explain_specimen
from hsi_lab.pipeline.classify import ModelChoice, measure_shot, stage
from hsi_lab.pipeline.options import Settings, ShotOptions
from hsi_lab.pipeline.reading import Reader, shots_under
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.workspace.workspace import DEFAULT_FOLDER, Workspace, is_workspace

REPORT_FILE, DATA_FILE = "explanation.html", "explanation.json"
MAX_SHOTS, MAX_PER_SHOT = 200, 50


@dataclass
class Explained:
    shots: list[tuple[ScoredShot, list[Explanation]]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def explain(
    paths: AnyPath | Iterable[AnyPath],
    *,
    out: AnyPath | None = None,
    model: AnyPath | Model | None = None,
    larvae: Sequence[int] = (),
    workspace: AnyPath = DEFAULT_FOLDER,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> Explained:
    """Show why the model gives these shots' specimens their classes, in a report in `out` if it is given.

    `larvae` picks some by their numbers. The workspace, if there is one, lends its current model and its
    calibrations, and nothing is recorded in it.
    """
    settings = Settings.of(**options)
    shots = shots_under([absolute(Path(path)) for path in path_list(paths)], settings)
    if not 0 < len(shots) <= MAX_SHOTS:
        raise UsageError(f"There are {len(shots):,} shots there. Name 1 to {MAX_SHOTS} cubes or photos.")
    if out is not None:
        check_writable(Path(out))
    if is_workspace(Path(workspace)):
        with Workspace(workspace) as opened:
            job = new_job(opened, model, settings, pictures=False)
    else:
        job = Job(Reader(settings), ModelChoice(None if model is None else load_model(model)), pictures=False)

    explained = Explained()
    progress("Explaining", 0, len(shots))
    with closing(in_parallel(lambda files: _explain_shot(job, files, larvae), shots)) as outcomes:
        for done, outcome in enumerate(outcomes, start=1):
            progress("Explaining", done, len(shots))
            if isinstance(outcome, Failure):
                explained.failures.append(outcome)
            else:
                explained.shots.append(outcome)
    if not explained.shots:
        raise HsiLabError(explained.failures[0].message)
    if out is not None:
        _write(explained, Path(out))
    return explained


def _explain_shot(
    job: Job, files: ShotFiles, numbers: Sequence[int]
) -> tuple[ScoredShot, list[Explanation]] | Failure:
    try:
        if files.problem:
            raise HsiLabError(files.problem)
        frame, measured = measure_shot(job.reader, job.reader.open(files.path), job.models)
        stage([measured])
        shot = measured.result
        if missing := set(numbers) - {larva.number for larva in shot.larvae}:
            raise HsiLabError(f"{shot.path} has no larva {min(missing)}. Give 1 to {len(shot.larvae)}.")
        chosen = [larva for larva in shot.larvae if larva.number in numbers or not numbers]
        if len(chosen) > MAX_PER_SHOT:
            raise HsiLabError(
                f"{shot.path} shows {len(chosen)} larvae. Pick up to {MAX_PER_SHOT} with --larva."
            )
        return shot, [explain_specimen(measured.model, frame, shot.scale, larva) for larva in chosen]
    except HsiLabError as error:
        return Failure(Path(files.path), str(error))


def _write(explained: Explained, folder: Path) -> None:
    rows = [
        {
            "shot": str(shot.path),
            "larva": each.larva.number,
            "model": shot.model.name,
            "simulated": shot.simulated,
            "stage": each.larva.stage,
            "flags": each.larva.flags,
            "top_classes": dict(each.top_classes),
            "colours": [colour._asdict() for colour in each.colours],
        }
        for shot, explanations in explained.shots
        for each in explanations
    ]
    page = render(__package__, "report.html", explained=explained, url=picture_url, version=__version__)
    with replacing(folder / REPORT_FILE) as staged:
        staged.write_text(page, encoding="utf-8", errors="replace")
        data = json.dumps({"format_version": 1, "specimens": rows}, indent=1)
        staged.with_name(DATA_FILE).write_text(data + "\n", encoding="utf-8")
