"""Explain a model's answers: each specimen's top classes, occlusion map, feature maps and colours."""

import json
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from acquisition.errors import HsiLabError, UsageError
from acquisition.files import absolute, check_writable
from acquisition.outputs import check_replaceable, replacing_own
from acquisition.scan import ShotFiles
from classifiers.model import Model
from classifiers.store import load_model
from hsi_lab.base.parallel import Progress, in_parallel, no_progress
from hsi_lab.base.paths import AnyPath, as_path, path_list
from hsi_lab.base.version import __version__
from hsi_lab.batch.job import Job
from hsi_lab.batch.runner import new_job
from hsi_lab.documents.figures import picture_url
from hsi_lab.documents.pages import render
from hsi_lab.documents.report_files import is_unlisted_report
from hsi_lab.explanations.specimen import Explanation, explain_specimen
from hsi_lab.pipeline.classify import ModelChoice, measure_shot, stage
from hsi_lab.pipeline.options import Settings, ShotOptions
from hsi_lab.pipeline.reading import Reader, shots_under
from hsi_lab.pipeline.results import Failure, ScoredShot
from hsi_lab.workspace.locate import find_workspace, is_workspace
from hsi_lab.workspace.workspace import DEFAULT_FOLDER, Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

REPORT_FILE = "explanation.html"
DATA_FILE = "explanation.json"
MAX_SHOTS = 200
MAX_PER_SHOT = 50


@dataclass
class Explained:
    """Each shot with its specimens' explanations, and the shots that failed."""

    shots: list[tuple[ScoredShot, list[Explanation]]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def to_dataframe(self) -> "DataFrame":
        """Return a row for each specimen, with the fields of `explanation.json` as its columns."""
        from pandas import DataFrame

        return DataFrame(_records(self))

    def _repr_html_(self) -> str:
        return render(__package__, "explained.html", explained=self, url=picture_url)


def explain(
    paths: AnyPath | Iterable[AnyPath],
    *,
    out: AnyPath | None = None,
    model: AnyPath | Model | None = None,
    larvae: Sequence[int] = (),
    workspace: AnyPath = DEFAULT_FOLDER,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> Explained:
    """Show why a model gives the specimens in these shots their classes.

    Parameters
    ----------
    paths
        Cubes, photos or folders of them.
    out
        The folder for `explanation.html` and `explanation.json`. Without it, nothing is written.
    model
        By default the one that `score` would use.
    larvae
        The numbers of the larvae to explain; by default all.
    workspace
        Lends its current model and its calibrations, if it exists. Nothing is recorded in it.
    overwrite
        Also replace files in `out` that hsi-lab did not write.

    Returns
    -------
    Explained
        Each specimen's top classes, colours, occlusion map and feature maps.
    """
    settings = Settings.of(**options)
    inputs = [absolute(Path(path)) for path in path_list(paths)]
    shots = shots_under(inputs, settings)
    if not 0 < len(shots) <= MAX_SHOTS:
        raise UsageError(f"There are {len(shots):,} shots there. Name 1 to {MAX_SHOTS} cubes or photos.")
    folder = None if out is None else as_path(out, "out")
    if folder is not None:
        check_writable(folder)
        overwrite = overwrite or is_unlisted_report(folder / DATA_FILE, "specimens")
        check_replaceable([folder / REPORT_FILE, folder / DATA_FILE], overwrite=overwrite)
    workspace = find_workspace(as_path(workspace, "workspace"), near=inputs)
    if is_workspace(workspace):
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
    if folder is not None:
        _write(explained, folder, overwrite=overwrite)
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
        if numbers:
            chosen = [larva for larva in shot.larvae if larva.number in numbers]
        else:  # a scrap that the finder rejected never reached the model
            chosen = [larva for larva in shot.larvae if larva.count or larva.probabilities]
        if len(chosen) > MAX_PER_SHOT:
            raise HsiLabError(
                f"{shot.path} shows {len(chosen)} larvae. Pick up to {MAX_PER_SHOT} with --larva."
            )
        return shot, [explain_specimen(measured.model, frame, shot.scale, larva) for larva in chosen]
    except HsiLabError as error:
        return Failure(Path(files.path), str(error))


def _records(explained: Explained) -> list[dict[str, Any]]:
    return [
        {
            "shot": str(shot.path),
            "larva": each.larva.number,
            "model": shot.model.name,
            "simulated": shot.simulated,
            "stage": each.larva.stage,
            "flags": each.larva.flags,
            "top_classes": dict(each.top_classes),
            "probability_when_hidden": each.probability_when_hidden,
            "colours": [colour._asdict() for colour in each.colours],
        }
        for shot, explanations in explained.shots
        for each in explanations
    ]


def _write(explained: Explained, folder: Path, *, overwrite: bool) -> None:
    page = render(__package__, "report.html", explained=explained, url=picture_url, version=__version__)
    with replacing_own(folder / REPORT_FILE, overwrite=overwrite) as staged:
        staged.write_text(page, encoding="utf-8", errors="replace")
        data = json.dumps({"format_version": 1, "specimens": _records(explained)}, indent=1)
        staged.with_name(DATA_FILE).write_text(data + "\n", encoding="utf-8")
