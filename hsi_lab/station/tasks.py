"""The long tasks of a working day. Each calls the public API, in the process that `background` starts."""

import _thread
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any

import hsi_lab
from acquisition.errors import HsiLabError
from hsi_lab.base.error_log import log_error
from hsi_lab.base.parallel import Progress
from hsi_lab.pipeline.results import Sample
from hsi_lab.station.background import TaskState
from hsi_lab.station.entry import advanced
from hsi_lab.station.language import decimal, tr, use_language
from hsi_lab.station.messages import error_text
from hsi_lab.station.wording import frond_name, larvae_counted

_PROBLEMS_LISTED = 8
_NICENESS = 5  # so that the live view keeps its pace


def score_folder(
    progress: Progress, *, workspace: str, folder: str, first_frond: dict[str, str] | None, **options: Any
) -> TaskState:
    """Score a folder. With `first_frond`, its shots without details become that palm and those after it."""
    run = hsi_lab.score(folder, workspace=workspace, progress=progress, **options)
    shots = larvae = unstaged = 0
    without_details = {}  # with the day of each
    for shot in run.iter_shots():
        shots += 1
        larvae += shot.count
        unstaged += shot.count > 0 and shot.scale is None and not shot.model.whole
        if not shot.sample.palm:
            without_details[shot.fingerprint] = shot.sample.date or date.today().isoformat()
    lines = []
    if without_details and first_frond and not run.failures:
        sample = last = Sample(**first_frond)
        with hsi_lab.Workspace(workspace) as opened:
            for fingerprint, day in without_details.items():
                opened.shots.describe([fingerprint], **asdict(replace(sample, date=sample.date or day)))
                last, sample = sample, advanced(sample, "palm")
        hsi_lab.export(workspace)
        first = frond_name(Sample(**first_frond))
        lines.append(tr("They are recorded as {first} to {last}.", first=first, last=frond_name(last)))
    elif without_details:
        if first_frond:  # a failed file would shift every palm after it
            lines.append(tr("No palms were given, since some files failed."))
        text = tr(
            "Shots without sample details: {count}. For each, enter them and press G.",
            count=len(without_details),
        )
        lines.append(text)
    if unstaged:
        lines.append(tr("Shots without a scale, and so without stages: {count}.", count=unstaged))
    lines += _listed([failure.message for failure in run.failures]) + run.notes
    heading = tr(
        "Shots: {shots}, with {larvae}. Failed: {failed}",
        shots=shots,
        larvae=larvae_counted(larvae),
        failed=len(run.failures),
    )
    return TaskState(heading=heading, summary="\n".join(lines))


def run_census(progress: Progress, *, register: str | None, out: str, **options: Any) -> TaskState:
    """Make the census report from a register, or else from the station's records."""
    census = hsi_lab.census(register, out=out, score=register is not None, progress=progress, **options)
    lines = [*census.summary, *_listed(census.problems), "", tr("Wrote {path}.", path=out)]
    heading = tr("The report is ready. Blocks: {count}", count=len(census.blocks))
    return TaskState(heading=heading, summary="\n".join(lines), document=str(Path(out, "report.html")))


def record_treatments(_progress: Progress, *, workspace: str, work_order: str) -> TaskState:
    """Record the treatments in a filled-in work order."""
    applications = hsi_lab.record_treatments(work_order, workspace=workspace)
    return TaskState(heading=tr("Treatments recorded: {count}", count=len(applications)))


def export(progress: Progress, *, workspace: str, format: str, out: str) -> TaskState:
    """Export the workspace in one format."""
    exported = hsi_lab.export(workspace, format=format, out=out, progress=progress)
    lines = _listed([tr("Wrote {path}.", path=path) for path in exported.paths])
    lines += _listed([failure.message for failure in exported.failures])
    return TaskState(heading=tr("The export is ready"), summary="\n".join(lines), document=out)


def write_target(_progress: Progress, *, workspace: str, size: str) -> TaskState:
    """Write the scale target into the workspace's `reports` folder."""
    path = Path(workspace, "reports", f"target-{size}.pdf")
    hsi_lab.write_target(path, size=size)
    summary = tr("Print it at 100%, not fitted to the page, and check its ruler.")
    return TaskState(heading=tr("The target is ready"), summary=summary, document=str(path))


def plan_round(progress: Progress, *, blocks: str | None, out: str, **options: Any) -> TaskState:
    """Write the next round's field kit."""
    kit = hsi_lab.plan(blocks, out=out, progress=progress, **options)
    lines = [
        ", ".join(path.name for path in kit.paths),
        tr("Print the pages at 100%, not fitted to the page."),
        *_listed(kit.notes),
    ]
    heading = tr("The field kit is ready. Blocks: {count}", count=len(kit.blocks))
    return TaskState(heading=heading, summary="\n".join(lines), document=out)


def restore_backup(_progress: Progress, *, workspace: str, backup: str) -> TaskState:
    """Put one of the workspace's backups in place of its database."""
    restored = hsi_lab.restore(workspace, backup)
    lines = [
        tr("The records are as they were at {time}.", time=f"{restored.made_at.astimezone():%Y-%m-%d %H:%M}")
    ]
    if restored.set_aside is not None:
        lines.append(tr("The database that it replaces is kept as {path}.", path=restored.set_aside))
    return TaskState(heading=tr("The backup is restored"), summary="\n".join(lines))


def study_bands(progress: Progress, *, workspace: str, out: str, **options: Any) -> TaskState:
    """Select the best bands for the workspace's labelled larvae."""
    study = hsi_lab.select_bands(workspace, out=out, progress=progress, **options)
    lines = [_accuracy(tr("Accuracy on trays held out"), study.accuracy, study.accuracy_interval)]
    if study.simulated:
        lines.append(tr("The larvae are simulated, so this says nothing about real ones."))
    bands = ", ".join(decimal(band_nm, "g") for band_nm in study.selected_nm)
    return TaskState(
        heading=tr("The best bands are {bands} nm", bands=bands),
        summary="\n".join(lines),
        document=str(Path(out, "report.html")),
        product=str(Path(out, "bands.json")),
    )


def train(progress: Progress, *, workspace: str, out: str, **options: Any) -> TaskState:
    """Train on the workspace's labels, and compare with the model named by ``compare_with``."""
    assessment = hsi_lab.train(workspace, out=out, progress=progress, **options)
    assert assessment.rival is not None
    current, its_metrics = assessment.rival
    metrics = assessment.metrics
    lines = [
        tr(
            "On {larvae} of your labelled larvae, in {trays} trays held out from training:",
            larvae=metrics.larvae,
            trays=metrics.shots,
        ),
        "",
        _accuracy(tr("The new model"), metrics.accuracy, metrics.accuracy_interval),
        _accuracy(
            tr("The current model, {name}", name=current.name),
            its_metrics.accuracy,
            its_metrics.accuracy_interval,
        ),
    ]
    if set(current.training_shots) & set(assessment.model.training_shots):
        lines += ["", tr("The current model was trained on some of your trays, which may flatter it.")]
    if missing := [name for name in current.classes if name not in assessment.model.classes]:
        lines += [
            "",
            tr("The new model can never give {stages}, since you labelled none.", stages=", ".join(missing)),
        ]
    if assessment.simulated:
        lines += ["", tr("The larvae are simulated, so this says nothing about real ones.")]
    is_better = metrics.accuracy > its_metrics.accuracy and not missing
    return TaskState(
        heading=tr("The new model did better") if is_better else tr("The new model did no better"),
        summary="\n".join(lines),
        document=str(Path(out, "report.html")),
        product=out,
    )


def teach(progress: Progress, *, workspace: str, out: str, **options: Any) -> TaskState:
    """Teach the finder on the checked shots, and compare it with the shipped one."""
    assessment = hsi_lab.teach(workspace, out=out, progress=progress, **options)
    lines = [tr("On the checked larvae that were held out from teaching:"), ""]
    for name, score in (
        (tr("Before (the shipped finder)"), assessment.shipped),
        (tr("After"), assessment.score),
    ):
        errors = score.errors
        text = tr(
            "{name}: {found} found, {missed} missed, {false} false",
            name=name,
            found=errors.found,
            missed=errors.missed,
            false=errors.false,
        )
        lines.append(text)
    return TaskState(
        heading=tr("The taught finder did better")
        if assessment.is_better
        else tr("The taught finder did no better"),
        summary="\n".join(lines),
        document=str(Path(out, "report.html")),
        product=out,
    )


TASKS: dict[str, Callable[..., TaskState]] = {
    task.__name__: task
    for task in (
        score_folder,
        run_census,
        record_treatments,
        export,
        write_target,
        plan_round,
        restore_backup,
        study_bands,
        train,
        teach,
    )
}


def _accuracy(name: str, accuracy: float, interval: Sequence[float]) -> str:
    low, high = (f"{end:.0%}" for end in interval)
    return tr(
        "{name}: {accuracy} (95% interval {low} to {high})",
        name=name,
        accuracy=f"{accuracy:.0%}",
        low=low,
        high=high,
    )


def _listed(lines: list[str]) -> list[str]:
    if len(lines) <= _PROBLEMS_LISTED:
        return lines
    return [*lines[:_PROBLEMS_LISTED], tr("And {count} more.", count=len(lines) - _PROBLEMS_LISTED)]


def _report(state: TaskState) -> None:
    print(json.dumps(asdict(state)), flush=True)


def _interrupt_when_input_closes() -> None:
    """Wait until the operator cancels or the window's process dies. Either closes the standard input."""
    os.read(sys.stdin.fileno(), 1)
    _thread.interrupt_main()


def _main(name: str, language: str, arguments: dict[str, Any]) -> None:
    use_language(language)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_interrupt_when_input_closes, daemon=True).start()

    def progress(activity: str, done: int, total: int) -> None:
        _report(TaskState(activity=tr(activity), done=done, total=total))

    try:
        _report(TASKS[name](progress, **arguments))
    except Exception as error:  # noqa: BLE001 (the window shows it)
        if not isinstance(error, HsiLabError):
            log_error(Path(arguments["workspace"]), traceback.format_exc())
        _report(TaskState(error=error_text(error)))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _main(*json.loads(sys.argv[1]))
