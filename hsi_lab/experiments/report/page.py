"""An experiment's report, with each table and figure also as a file of its own."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.files import replacing
from classifiers.experiments.measures import MEASURES
from classifiers.experiments.plan import Show, Study
from classifiers.experiments.trials import Material
from classifiers.experiments.variants import Result
from hsi_lab.base.parallel import Progress
from hsi_lab.base.version import __version__
from hsi_lab.documents.pages import render
from hsi_lab.documents.report_files import write_csv, write_svg
from hsi_lab.experiments.findings import Findings
from hsi_lab.experiments.journal import read_record, write_record
from hsi_lab.experiments.report import figures, hard_cases, tables
from hsi_lab.experiments.report.exhibits import Evidence, Exhibit, Record, heading, mean_and_error
from hsi_lab.experiments.runner import Runner
from hsi_lab.experiments.taxonomy import Taxonomy

REPORT_FILE = "report.html"
SUMMARY_FILE = "experiment.json"
EXHIBITS_FOLDER = "exhibits"

_KINDS: dict[str, Callable[[Show, Evidence], Iterator[Exhibit]]] = {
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
class _Section:
    title: str
    note: str
    exhibits: dict[str, Exhibit]
    """By the name of their files."""


def write_report(
    folder: Path,
    findings: Findings,
    runner: Runner,
    material: Material,
    taxonomy: Taxonomy,
    progress: Progress,
) -> None:
    plan, winner = runner.design.plan, findings.winner
    sections = [_Section("Data", "", {"specimens": tables.specimen_table(material)})]
    trainings: list[Record] = []
    for number, (name, study) in enumerate(runner.studies.items(), start=1):
        progress("Drawing the report", number - 1, len(runner.studies))
        evidence = Evidence(findings.studies[name], study.search is not None, runner, material, taxonomy)
        shows = study.show or [Show(kind="unknown" if study.leave_one_class_out else "table")]
        exhibits = {
            f"{number}-{place}-{show.kind}-{part}": exhibit
            for place, show in enumerate(shows if evidence.results else (), start=1)
            for part, exhibit in enumerate(_KINDS[show.kind](show, evidence), start=1)
        }
        sections.append(_Section(study.title or heading(name), _about(study, runner), exhibits))
        if not study.leave_one_class_out:
            trainings += [row for result in evidence.results for row in _trainings(name, result)]
    if findings.leak:
        sections.append(_leak(findings.leak, material))
        trainings += _trainings("leak", findings.leak[1])

    exhibits = {name: exhibit for section in sections for name, exhibit in section.exhibits.items()}
    files = _write_exhibits(folder, exhibits | {"trainings": Exhibit(title="", records=trainings)})
    page = render(
        __package__,
        REPORT_FILE,
        plan=plan,
        findings=findings,
        sections=sections,
        material=material,
        shots=len(set(material.data.shots.tolist())),
        winner=winner and _winner(winner, findings, runner),
        folder=EXHIBITS_FOLDER,
        version=__version__,
    )
    with replacing(folder / REPORT_FILE) as staged:
        staged.write_text(page, encoding="utf-8", errors="replace")
    outdated = set(read_record(folder / SUMMARY_FILE).get("files", ())) - set(files)
    for path in (folder / EXHIBITS_FOLDER).iterdir():
        if path.name in outdated:
            path.unlink()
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
    write_record(folder / SUMMARY_FILE, summary, indent=1)


def _about(study: Study, runner: Runner) -> str:
    notes = []
    if before := study.start_from and runner.best_of(study.start_from):
        notes.append(
            f"It starts from the best of the study {study.start_from}: {runner.design.title(before.variant)}."
        )
    if study.search:
        notes.append(f"{study.search.trials} trials, chosen by Optuna and judged on one fold.")
    return " ".join(notes)


def _winner(winner: Result, findings: Findings, runner: Runner) -> dict[str, Any]:
    return {
        "name": runner.design.title(winner.variant),
        "beaten_by": findings.beaten_by,
        "recipe": winner.variant.recipe,
        "accuracy": mean_and_error(winner.values("accuracy")),
        "validation_accuracy": mean_and_error(winner.values("validation_accuracy")),
        "interval": np.mean([test.accuracy_interval for test in winner.tests], axis=0) * 100,
        "test": winner.tests[0],
    }


def _leak(results: list[Result], material: Material) -> _Section:
    names = [{"split": result.variant.name} for result in results]
    table = tables.comparison("The two splits", results, names, ("accuracy", "class_accuracy", "f1"), None)
    gap = 100 * (results[1].mean("accuracy") - results[0].mean("accuracy"))
    note = (
        f"The winner again, on {material.split.leak_copies} augmented copies of each "
        "specimen that are split at random, and stopped by its test copies. Copies of one specimen then "
        "lie on both sides, so the second row is no estimate of accuracy on new specimens."
    )
    if not math.isnan(gap):
        note += f" It reads {abs(gap):.1f} points {'lower' if gap < 0 else 'higher'}."
    return _Section("What augmenting before splitting does", note, {"leak": table})


def _trainings(study: str, result: Result) -> list[Record]:
    values = {measure: result.values(measure).tolist() for measure in MEASURES}
    variant = result.variant
    return [
        {"study": study, "variant": variant.name, "architecture": variant.recipe.architecture, "fold": at + 1}
        | {measure: each[at] for measure, each in values.items()}
        for at in range(len(result.outcomes))
    ]


def _write_exhibits(folder: Path, exhibits: dict[str, Exhibit]) -> list[str]:
    with replacing(folder / EXHIBITS_FOLDER / "specimens.csv") as staged:
        for name, exhibit in exhibits.items():
            if exhibit.svg:
                write_svg(staged.with_name(f"{name}.svg"), exhibit.svg)
            keys = list(dict.fromkeys(key for record in exhibit.records for key in record))
            rows = ([record.get(key) for key in keys] for record in exhibit.records)
            write_csv(staged.with_name(f"{name}.csv"), [keys, *rows], digits=10)
        return sorted(path.name for path in staged.parent.iterdir())
