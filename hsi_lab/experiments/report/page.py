"""Write an experiment's report, with each table and figure also as a file of its own."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.errors import HsiLabError
from acquisition.outputs import check_replaceable, replacing_own
from classifiers.experiments.plan import ExhibitRequest, Study
from classifiers.experiments.trials import TrialInputs
from classifiers.experiments.variants import VariantResult
from hsi_lab.base.parallel import Progress
from hsi_lab.base.version import __version__
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.documents.pages import render
from hsi_lab.documents.report_files import write_svg
from hsi_lab.experiments.findings import Findings
from hsi_lab.experiments.journal import read_record, record_text
from hsi_lab.experiments.report import figures, hard_cases, tables
from hsi_lab.experiments.report.exhibits import Exhibit, StudyResults, heading, mean_and_error
from hsi_lab.experiments.runner import ExperimentRunner
from hsi_lab.experiments.taxonomy import Taxonomy

REPORT_FILE = "report.html"
SUMMARY_FILE = "experiment.json"
EXHIBITS_FOLDER = "exhibits"

_KINDS: dict[str, Callable[[ExhibitRequest, StudyResults], Iterator[Exhibit]]] = {
    "table": tables.variant_tables,
    "classes": tables.class_tables,
    "costs": tables.cost_table,
    "bars": figures.grids,
    "heatmap": figures.grids,
    "curves": figures.curves,
    "counts": figures.counts,
    "unknown": hard_cases.unknown_class,
    "lookalikes": hard_cases.look_alikes,
}


@dataclass(frozen=True)
class _StudySection:
    title: str
    note: str
    exhibits: dict[str, Exhibit]
    """By the name of their files."""


def write_report(
    folder: Path,
    findings: Findings,
    runner: ExperimentRunner,
    inputs: TrialInputs,
    taxonomy: Taxonomy,
    progress: Progress,
    *,
    overwrite: bool,
) -> None:
    """Write `report.html`, `experiment.json` and the folder of exhibits."""
    plan = runner.design.plan
    winner = findings.winner
    sections = [_StudySection("Data", "", {"specimens": tables.specimen_table(inputs)})]
    for number, (name, study) in enumerate(runner.studies.items(), start=1):
        progress("Drawing the report", number - 1, len(runner.studies))
        study_results = StudyResults(
            findings.studies[name], study.search is not None, runner, inputs, taxonomy
        )
        shows = study.show or [ExhibitRequest(kind="unknown" if study.leave_one_class_out else "table")]
        exhibits = {
            f"{number}-{place}-{show.kind}-{part}": exhibit
            for place, show in enumerate(shows if study_results.results else (), start=1)
            for part, exhibit in enumerate(_KINDS[show.kind](show, study_results), start=1)
        }
        sections.append(_StudySection(study.title or heading(name), _about(study, runner), exhibits))
    if findings.leak:
        sections.append(_leak(findings.leak, inputs))

    exhibits = {name: exhibit for section in sections for name, exhibit in section.exhibits.items()}
    exhibits["trainings"] = Exhibit(title="", records=findings.trainings())
    earlier_files = read_record(folder / SUMMARY_FILE).get("files", ())
    files = _write_exhibits(folder, exhibits, overwrite=overwrite)
    _remove_exhibits(folder, set(earlier_files) - set(files), overwrite=overwrite)
    page = render(
        __package__,
        REPORT_FILE,
        plan=plan,
        findings=findings,
        sections=sections,
        inputs=inputs,
        shots=len(set(inputs.data.shots.tolist())),
        winner=winner and _winner(winner, findings, runner),
        folder=EXHIBITS_FOLDER,
        version=__version__,
    )
    summary = {
        "product_version": __version__,
        "simulated": findings.simulated,
        "notes": findings.notes,
        "winner": winner
        and {
            "name": winner.variant.name,
            "accuracy": winner.mean("accuracy"),
            "validation_accuracy": winner.mean("validation_accuracy"),
            "recipe": asdict(winner.variant.recipe),
        },
        "plan": plan.model_dump(mode="json"),
        "files": files,
    }
    with replacing_own(folder / SUMMARY_FILE, overwrite=overwrite) as staged:
        staged.write_text(record_text(summary, indent=1), encoding="utf-8")
        staged.with_name(REPORT_FILE).write_text(page, encoding="utf-8", errors="replace")


def _about(study: Study, runner: ExperimentRunner) -> str:
    """Say where a study starts from, and how it searches."""
    notes = []
    if before := study.start_from and runner.best_of(study.start_from):
        notes.append(
            f"It starts from the best of the study {study.start_from}: {runner.design.title(before.variant)}."
        )
    if study.search:
        notes.append(f"{study.search.trials} trials, chosen by Optuna and judged on one fold.")
    return " ".join(notes)


def _winner(winner: VariantResult, findings: Findings, runner: ExperimentRunner) -> dict[str, Any]:
    """Return what the template shows of the winner."""
    return {
        "name": runner.design.title(winner.variant),
        "beaten_by": findings.beaten_by,
        "recipe": winner.variant.recipe,
        "accuracy": mean_and_error(winner.values("accuracy")),
        "validation_accuracy": mean_and_error(winner.values("validation_accuracy")),
        "interval": np.mean([test.accuracy_interval for test in winner.tests], axis=0) * 100,
        "test": winner.tests[0],
    }


def _leak(results: list[VariantResult], inputs: TrialInputs) -> _StudySection:
    """Compare the split by shot with the split that leaks."""
    names = [{"split": result.variant.name} for result in results]
    table = tables.comparison("The two splits", results, names, ("accuracy", "class_accuracy", "f1"), None)
    gap = 100 * (results[1].mean("accuracy") - results[0].mean("accuracy"))
    note = (
        f"The winner again, on {inputs.split.leak_copies} augmented copies of each "
        "specimen that are split at random, and stopped by its test copies. Copies of one specimen then "
        "lie on both sides, so the second row is no estimate of accuracy on new specimens."
    )
    if not math.isnan(gap):
        note += f" It reads {abs(gap):.1f} points {'lower' if gap < 0 else 'higher'}."
    return _StudySection("What augmenting before splitting does", note, {"leak": table})


def _remove_exhibits(folder: Path, names: set[str], *, overwrite: bool) -> None:
    """Delete an earlier run's exhibits that this one lacks, but for any that someone has edited."""
    for path in (folder / EXHIBITS_FOLDER).iterdir():
        if path.name in names:
            with suppress(HsiLabError):
                check_replaceable([path], overwrite=overwrite)
                path.unlink()


def _write_exhibits(folder: Path, exhibits: dict[str, Exhibit], *, overwrite: bool) -> list[str]:
    """Write each exhibit's CSV and SVG files, and return their names."""
    with replacing_own(folder / EXHIBITS_FOLDER / "specimens.csv", overwrite=overwrite) as staged:
        for name, exhibit in exhibits.items():
            if exhibit.svg:
                write_svg(staged.with_name(f"{name}.svg"), exhibit.svg)
            keys = list(dict.fromkeys(key for record in exhibit.records for key in record))
            rows = ([record.get(key) for key in keys] for record in exhibit.records)
            write_csv(staged.with_name(f"{name}.csv"), [keys, *rows], digits=10)
        return sorted(path.name for path in staged.parent.iterdir())
