"""Two harder tests: a class that the network was never taught, and classes that look alike."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.metrics import f1_score

from classifiers.bands.arrays import Values
from classifiers.experiments.plan import ExhibitRequest
from classifiers.experiments.statistics import FALSE_POSITIVE_RATES, anova, corner_threshold, roc
from classifiers.experiments.trials import LEFT_OUT, Predictions
from classifiers.experiments.variants import VariantResult, best
from hsi_lab.experiments.report import charts
from hsi_lab.experiments.report.exhibits import Exhibit, Record, StudyResults, mean_and_error, summary, titled


def unknown_class(show: ExhibitRequest, study_results: StudyResults) -> Iterator[Exhibit]:
    """Yield a table and ROC curves of how well each rule spots a class that was left out."""
    for result in study_results.results:
        name = study_results.title(result)
        if result.diverged:
            yield Exhibit(title=titled(show, "Unknown class", name), note="A training diverged.", records=[])
            continue
        records, rows, curves = [], [], {}
        for rule, (areas, curve) in rocs(result).items():
            threshold, f1 = _threshold_and_f1(result, rule)
            left_out = np.array([trial.left_out for trial in result.variant.trials])
            per_class = {each: float(areas[left_out == each].mean()) for each in result.variant.classes}
            curves[f"{rule} (AUC {areas.mean():.3f})"] = curve
            records.append(
                {"rule": rule, **summary("auc", areas), "threshold": threshold, **summary("weighted_f1", f1)}
                | {f"auc without {each}": area for each, area in per_class.items()}
            )
            hardest = min(per_class, key=per_class.__getitem__)
            rows.append(
                {
                    "Rule": rule,
                    "AUC (%)": mean_and_error(areas),
                    "Hardest class": f"{hardest} ({100 * per_class[hardest]:.1f})",
                    "Threshold": f"{threshold:.3g}",
                    "Weighted F1 (%)": mean_and_error(f1),
                }
            )
        yield Exhibit(
            title=titled(show, "Unknown class", name),
            note=f"Over {len(result.outcomes)} networks, each trained without one class and tested with it. "
            "A specimen is unknown if its score reaches the threshold, which is the point nearest the top "
            "left corner of the validation shots' ROC curve. The plain threshold's score is 1 less the "
            "highest probability.",
            records=records,
            rows=rows,
        )
        yield Exhibit(
            title=f"Mean ROC curves: {name}",
            records=[
                {"false_positive_rate": rate} | {rule: curve[at] for rule, curve in curves.items()}
                for at, rate in enumerate(FALSE_POSITIVE_RATES.tolist())
            ],
            svg=charts.roc_curves(FALSE_POSITIVE_RATES, curves),
        )


def rocs(result: VariantResult) -> dict[str, tuple[Values, Values]]:
    """Return, for each rule, each trial's area under the ROC curve on the test shots, and the mean curve."""
    tests = [outcome.test for outcome in result.outcomes if outcome.test]
    found = {}
    for rule in tests[0].novelty_scores:
        areas, curves = zip(
            *(roc(each.labels == LEFT_OUT, each.novelty_scores[rule]) for each in tests), strict=True
        )
        found[rule] = np.array(areas), np.mean(curves, axis=0)
    return found


def look_alikes(show: ExhibitRequest, study_results: StudyResults) -> Iterator[Exhibit]:
    """Yield accuracy and box plots within each group of look-alikes. Without groups, all classes are one."""
    chosen = best(study_results.results, by_loss=study_results.by_loss)
    classes = study_results.inputs.data.classes
    if chosen is None or len(chosen.variant.classes) != len(classes):
        return
    tests = [outcome.test for outcome in chosen.outcomes if outcome.test]
    groups = np.array(study_results.taxonomy.groups or ["all classes"] * len(classes))
    labels = np.concatenate([each.labels for each in tests])
    predicted = np.concatenate([each.predicted for each in tests])
    boxes: dict[str, dict[str, Values]] = {}
    records: list[Record] = []
    for label in sorted(np.flatnonzero(groups != "").tolist(), key=groups.__getitem__):
        group = str(groups[label])
        given = predicted[labels == label]
        shares = _true_class_probability_by_shot(tests, label)
        boxes.setdefault(group, {})[classes[label]] = shares
        records.append(
            {
                "group": group,
                "class": classes[label],
                "shots": len(shares),
                "accuracy": float((given == label).mean()),
                "taken_for_a_look_alike": float(((given != label) & (groups[given] == group)).mean()),
                "probability_of_truth": float(shares.mean()),
            }
        )
    if not records:
        return
    notes = [f"Within {group}: {_anova_text(list(each.values()))}" for group, each in boxes.items()]
    if len(boxes) > 1:
        pooled = [np.concatenate(list(each.values())) for each in boxes.values()]
        notes.append(f"Between the groups: {_anova_text(pooled)}")
    name = study_results.title(chosen)
    yield Exhibit(
        title=titled(show, "Look-alikes", name),
        note=" ".join(
            ["One-way ANOVA of the probability of the true class, with a value per test shot.", *notes]
        ),
        records=records,
        rows=[
            {
                "Group": each["group"],
                "Class": each["class"],
                "Test shots": str(each["shots"]),
                "Accuracy (%)": f"{100 * each['accuracy']:.1f}",
                "Taken for a look-alike (%)": f"{100 * each['taken_for_a_look_alike']:.1f}",
                "Probability of the true class (%)": f"{100 * each['probability_of_truth']:.1f}",
            }
            for each in records
        ],
        text_columns=2,
    )
    yield Exhibit(
        title=f"Probability of the true class: {name}",
        records=[
            {"group": group, "class": each, "probability_of_truth": share}
            for group, of_class in boxes.items()
            for each, shares in of_class.items()
            for share in shares.tolist()
        ],
        svg=charts.box_plots(boxes),
    )


def _threshold_and_f1(result: VariantResult, rule: str) -> tuple[float, Values]:
    """Return the threshold that validation suggests, and each trial's weighted F1 with it in the test."""
    validations = [outcome.validation for outcome in result.outcomes if outcome.validation]
    is_unknown = np.concatenate([each.labels == LEFT_OUT for each in validations])
    threshold = corner_threshold(
        is_unknown, np.concatenate([each.novelty_scores[rule] for each in validations])
    )
    scores = []
    for test in (outcome.test for outcome in result.outcomes if outcome.test):
        answers = np.where(test.novelty_scores[rule] >= threshold, LEFT_OUT, test.predicted)
        scores.append(f1_score(test.labels, answers, average="weighted", zero_division=0))
    return threshold, np.array(scores)


def _true_class_probability_by_shot(tests: Sequence[Predictions], label: int) -> Values:
    """Average a class's probability over the folds, and over each shot's specimens."""
    of_class = tests[0].labels == label
    _, shot_of = np.unique(tests[0].shots[of_class], return_inverse=True)
    true_class_probability = np.mean([each.true_class_probability[of_class] for each in tests], axis=0)
    return np.bincount(shot_of, true_class_probability) / np.bincount(shot_of)


def _anova_text(groups: Sequence[Values]) -> str:
    return f"{anova(groups) or 'too little to compare'}."
