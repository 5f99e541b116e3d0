"""Figures that compare variants: bars, heat maps and learning curves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from classifiers.experiments.measures import MEASURES
from classifiers.experiments.plan import ExhibitRequest
from classifiers.experiments.statistics import standard_error
from classifiers.experiments.variants import best
from classifiers.history import Epoch
from hsi_lab.documents.figures import learning_curve_grid
from hsi_lab.experiments.report import charts
from hsi_lab.experiments.report.exhibits import Exhibit, Record, StudyResults, heading, summary, titled
from hsi_lab.experiments.report.tables import specimen_table


def grids(show: ExhibitRequest, study_results: StudyResults) -> Iterator[Exhibit]:
    """Yield a bar chart or heat map: a panel for each value of `per`, `x` across, and `y` as series."""
    measure = MEASURES[show.measure]
    columns = list(study_results.grouped(show.x))
    rows = list(study_results.grouped(show.y))
    panels, records = [], []
    has_rivals = False
    for results in study_results.grouped(show.per).values():
        means, errors = np.full((2, len(rows), len(columns)), math.nan)
        for row, in_row in study_results.grouped(show.y, results).items():
            for column, rivals in study_results.grouped(show.x, in_row).items():
                has_rivals |= len(rivals) > 1
                chosen = best(rivals) or rivals[0]
                values = chosen.values(show.measure)
                place = rows.index(row), columns.index(column)
                means[place] = values.mean()
                errors[place] = standard_error(values)
                records.append(study_results.recorded(chosen) | summary(show.measure, values))
        title = study_results.caption(results[0], show.per)
        panels.append(charts.PanelValues(title, columns, rows, means * measure.scale, errors * measure.scale))
    draw = charts.heat_maps if show.kind == "heatmap" else charts.bars
    notes = []
    if has_rivals:
        notes.append("Each value is that of the other settings that did best in validation.")
    if any(each.diverged for each in study_results.results):
        notes.append("A gap is a training that diverged.")
    yield Exhibit(
        title=titled(show, measure.heading),
        note=" ".join(notes),
        records=records,
        svg=draw(panels, heading(show.x or ""), heading(show.y or ""), measure.heading),
    )


def curves(show: ExhibitRequest, study_results: StudyResults) -> Iterator[Exhibit]:
    """Yield learning curves: a row of panels for each value of `per`, and a line for each of `y`."""
    panels: dict[str, dict[str, Sequence[Epoch]]] = {}
    records: list[Record] = []
    for results in study_results.grouped(show.per).values():
        for line, rivals in study_results.grouped(show.y, results).items():
            chosen = best(rivals, by_loss=study_results.by_loss)
            if chosen and (history := chosen.outcomes[0].history):
                panels.setdefault(study_results.caption(chosen, show.per), {})[line] = history
                records += [study_results.recorded(chosen) | asdict(epoch) for epoch in history]
    if panels:
        yield Exhibit(
            title=titled(show, "Learning curves"),
            note="The best variant's first fold.",
            records=records,
            svg=learning_curve_grid(panels),
        )


def counts(show: ExhibitRequest, study_results: StudyResults) -> Iterator[Exhibit]:
    """Yield a bar chart of each class's shots and specimens."""
    records = specimen_table(study_results.inputs).records
    classes = [record["class"] for record in records]
    panels = []
    for key in ("shots", "specimens_per_shot", "specimens"):
        values = np.array([[record[key] for record in records]], np.float64)
        panels.append(charts.PanelValues(heading(key), classes, [""], values, values * math.nan))
    yield Exhibit(
        title=titled(show, "Shots and specimens"), records=records, svg=charts.bars(panels, "", "", "")
    )
