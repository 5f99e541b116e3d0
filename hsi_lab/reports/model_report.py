"""The report of a training run or an evaluation."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from classifiers.dataset import CropSet
from classifiers.metrics import MEASURES
from classifiers.model import Prediction
from hsi_lab.assessment import Assessment
from hsi_lab.reports.figures import crop_picture, learning_curves
from hsi_lab.version import __version__

REPORT_FILE = "report.html"
METRICS_FILE = "metrics.json"
_MISTAKES_SHOWN = 12


def write_report(
    folder: Path, assessment: Assessment, larvae: CropSet, predictions: Sequence[Prediction]
) -> None:
    """Write `report.html` and `metrics.json`."""
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    page = templates.get_template("model_report.html").render(
        assessment=assessment,
        card=assessment.model,
        metrics=assessment.metrics,
        measures=MEASURES,
        curves=assessment.history and learning_curves(assessment.history),
        mistakes=_mistakes(larvae, predictions) if assessment.model.window else [],
        version=__version__,
    )
    (folder / REPORT_FILE).write_text(page, encoding="utf-8", errors="replace")
    (folder / METRICS_FILE).write_text(json.dumps(assessment.to_dict(), indent=1) + "\n", encoding="utf-8")


def _mistakes(larvae: CropSet, predictions: Sequence[Prediction]) -> list[dict[str, Any]]:
    """The surest mistakes first: they are the likeliest wrong labels."""
    labels = [larvae.classes[label] for label in larvae.labels]
    wrong = [index for index, prediction in enumerate(predictions) if prediction.stage != labels[index]]
    wrong.sort(key=lambda index: -(predictions[index].confidence or 0))
    return [
        {
            "picture": crop_picture(larvae.crops[index]),
            "label": labels[index],
            "prediction": predictions[index],
            "length_mm": larvae.lengths_mm[index],
        }
        for index in wrong[:_MISTAKES_SHOWN]
    ]
