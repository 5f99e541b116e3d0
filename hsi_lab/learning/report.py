"""The report of a training run or an evaluation."""

import json
from functools import partial
from pathlib import Path

from classifiers.metrics import MEASURES
from hsi_lab.base.version import __version__
from hsi_lab.base.wording import bands_listed
from hsi_lab.documents.figures import crop_picture, learning_curves
from hsi_lab.documents.pages import render
from hsi_lab.learning.accuracy import Assessment

REPORT_FILE = "report.html"
METRICS_FILE = "metrics.json"
_CASES_SHOWN = 12


def write_report(folder: Path, assessment: Assessment) -> None:
    """Write `report.html` and `metrics.json`."""
    page = render(
        __package__,
        "model_report.html",
        assessment=assessment,
        card=assessment.model,
        metrics=assessment.metrics,
        measures=MEASURES,
        curves=assessment.history and learning_curves(assessment.history),
        picture=partial(crop_picture, photo=assessment.model.photos),
        shown=_CASES_SHOWN,
        bands=bands_listed(assessment.model.bands_nm),
        version=__version__,
    )
    (folder / REPORT_FILE).write_text(page, encoding="utf-8", errors="replace")
    (folder / METRICS_FILE).write_text(json.dumps(assessment.to_dict(), indent=1) + "\n", encoding="utf-8")
