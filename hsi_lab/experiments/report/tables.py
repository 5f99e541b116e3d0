"""Tables of variants, of classes, of networks' costs and of the specimens themselves."""

from collections.abc import Iterator, Sequence

import numpy as np

from classifiers.experiments.measures import MEASURES
from classifiers.experiments.plan import ExhibitRequest
from classifiers.experiments.statistics import ALPHA, anova, tukey_letters
from classifiers.experiments.trials import TrialInputs
from classifiers.experiments.variants import VariantResult, best
from classifiers.metrics import MEASURES as CLASS_MEASURES
from hsi_lab.experiments.report import charts
from hsi_lab.experiments.report.exhibits import (
    Exhibit,
    Record,
    StudyResults,
    headed,
    mean_and_error,
    summary,
    titled,
)


def variant_tables(show: ExhibitRequest, study_results: StudyResults) -> Iterator[Exhibit]:
    """Yield a table of a study's variants for each value of `per`."""
    for results in study_results.grouped(show.per).values():
        if show.best_for:
            results = study_results.best_for(show.best_for, results)
        factors = [name for name in results[0].variant.factors if name != show.per]
        names = [
            {key: text for key, text in study_results.named(each).items() if key in factors or not factors}
            for each in results
        ]
        leader = best(results, by_loss=study_results.by_loss)
        if guest := show.beside and study_results.runner.best_of(show.beside):
            label = study_results.title(guest)
            names.append(dict.fromkeys(names[0], "") | {next(iter(names[0])): label})
            results = [*results, guest]
            leader = None
        title = titled(show, "Comparison", study_results.caption(results[0], show.per))
        yield comparison(title, results, names, show.columns, leader)


def comparison(
    title: str,
    results: Sequence[VariantResult],
    names: Sequence[dict[str, str]],
    columns: Sequence[str],
    leader: VariantResult | None,
) -> Exhibit:
    """Tabulate mean ± standard error over the folds, with Tukey's letters.

    Parameters
    ----------
    names
        For each result, the cells that name its row.
    columns
        Keys of `MEASURES`.
    leader
        The result whose row is bold.
    """
    rows = [headed(each) for each in names]
    notes = []
    records: list[Record] = [
        {key: text.removesuffix("†") for key, text in each.items()}
        | {"architecture": result.variant.recipe.architecture, "folds": len(result.outcomes)}
        for each, result in zip(names, results, strict=True)
    ]
    folds = max(len(each.outcomes) for each in results)
    compared = [at for at, each in enumerate(results) if not each.diverged and len(each.outcomes) == folds]
    for measure in columns:
        values = [each.values(measure) for each in results]
        heading = MEASURES[measure].heading
        letters: dict[int, str] = {}
        groups = [values[at] for at in compared]
        if MEASURES[measure].compared and (table := anova(groups)):
            letters = dict(zip(compared, tukey_letters(groups), strict=True))
            notes.append(f"{heading.partition(' (')[0]}: {table}.")
        for at, result in enumerate(results):
            text = "diverged" if result.diverged else mean_and_error(values[at], measure)
            rows[at][heading] = f"{text} {letters.get(at, '')}".strip()
            records[at] |= summary(measure, values[at])
            if letters:
                records[at][f"{measure}_letters"] = letters.get(at, "")
    if notes:
        notes.insert(
            0, f"Rows that share a letter do not differ by Tukey's HSD at p < {ALPHA}. One-way ANOVA."
        )
    lead_row = next((at for at, each in enumerate(results) if each is leader and len(results) > 1), None)
    return Exhibit(
        title=title,
        records=records,
        rows=rows,
        note=" ".join(notes),
        text_columns=len(names[0]),
        lead_row=lead_row,
    )


def class_tables(show: ExhibitRequest, study_results: StudyResults) -> Iterator[Exhibit]:
    """Yield each class's measures and the confusion matrix, for the winner or else the study's best."""
    winner = study_results.runner.winner()
    for results in study_results.grouped(show.per).values():
        chosen = next(
            (each for each in results if each is winner), best(results, by_loss=study_results.by_loss)
        )
        if chosen is None:
            continue
        classes = chosen.variant.classes
        name = study_results.title(chosen)
        folds = {each: [test.per_class[each] for test in chosen.tests] for each in classes}
        rows, records = [], []
        for label, measured in [*folds.items(), ("Mean", [test.class_means for test in chosen.tests])]:
            row = {"Class": label}
            record: Record = {"class": label}
            for measure in CLASS_MEASURES:
                values = np.array([each[measure] or 0 for each in measured], np.float64)
                column = "class_accuracy" if measure == "accuracy" else measure
                row[MEASURES[column].heading] = mean_and_error(values)
                record |= summary(column, values)
            rows.append(row)
            records.append(record)
        yield Exhibit(title=titled(show, "Each class", name), records=records, rows=rows)
        confusion = np.sum([test.confusion for test in chosen.tests], axis=0)[:, :-1]
        yield Exhibit(
            title=f"Confusion matrix: {name}",
            note="Test specimens, added up over the folds' networks." if len(chosen.tests) > 1 else "",
            records=[
                {"class": label} | {f"as {other}": count for other, count in zip(classes, row, strict=True)}
                for label, row in zip(classes, confusion.tolist(), strict=True)
            ],
            svg=charts.confusion(confusion, classes),
        )


def cost_table(show: ExhibitRequest, study_results: StudyResults) -> Iterator[Exhibit]:
    """Yield a table of each network's best variant, with its size and speed."""
    rows, records = [], []
    networks = [each for each in study_results.results if each.variant.is_network]
    for chosen in study_results.best_for("network", networks):
        cost = study_results.runner.cost(chosen.variant.recipe)
        names = study_results.named(chosen)
        rows.append(
            headed(names)
            | {MEASURES[each].heading: mean_and_error(chosen.values(each), each) for each in show.columns}
            | {
                "Parameters (millions)": f"{cost.parameters / 1e6:.2f}",
                "FLOPs (billions)": f"{cost.multiply_adds / 1e9:.3f}",
                "Size (MB)": f"{cost.size_mb:.1f}",
            }
            | {f"{device.upper()} latency (ms)": f"{ms:.1f}" for device, ms in cost.latency_ms.items()}
        )
        records.append(
            study_results.recorded(chosen)
            | {each: chosen.mean(each) for each in show.columns}
            | {"parameters": cost.parameters, "multiply_adds": cost.multiply_adds, "size_mb": cost.size_mb}
            | {f"{device}_latency_ms": ms for device, ms in cost.latency_ms.items()}
        )
    window = study_results.inputs.window
    if rows:
        yield Exhibit(
            title=titled(show, "Cost of each network"),
            note=f"For one picture of {window.width_px}×{window.height_px} pixels, in PyTorch at full "
            "precision. A multiply-add counts as one FLOP, as is usual for networks.",
            records=records,
            rows=rows,
            text_columns=len(names),
        )


def specimen_table(inputs: TrialInputs) -> Exhibit:
    """Count each class's shots and specimens, and how the first fold splits them."""
    data = inputs.data
    fold = inputs.folds[0]
    records: list[Record] = []
    for label, name in enumerate(data.classes):
        of_class = data.labels == label
        shots = len(data.shots_of(label))
        records.append(
            {
                "class": name,
                "shots": shots,
                "specimens": int(of_class.sum()),
                "specimens_per_shot": round(of_class.sum() / shots, 1),
            }
            | {
                side: int((of_class & getattr(fold, side)).sum())
                for side in ("training", "validation", "test")
            }
        )
    return Exhibit(
        title="Specimens",
        note="The last three columns count specimens"
        + (", in the first fold." if inputs.split.folds > 1 else "."),
        records=records,
        rows=[headed({key: str(value) for key, value in record.items()}) for record in records],
    )
