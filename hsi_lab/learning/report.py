"""Write the report of a training or an evaluation, with its figures and each larva's prediction."""

import json
from functools import partial
from pathlib import Path

from classifiers.metrics import MEASURES
from hsi_lab.base.version import __version__
from hsi_lab.base.wording import bands_listed
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.documents.figures import crop_picture
from hsi_lab.documents.pages import render
from hsi_lab.documents.report_files import write_svg
from hsi_lab.learning.accuracy import Assessment
from hsi_lab.learning.figures import figures_of

REPORT_FILE = "report.html"
METRICS_FILE = "metrics.json"
PREDICTIONS_FILE = "predictions.csv"
_SPECIMENS_SHOWN = 12
_DIGITS = 5


def write_report(folder: Path, assessment: Assessment) -> None:
    """Write `report.html`, `metrics.json`, `predictions.csv`, and each figure as SVG with its CSV."""
    figures = figures_of(assessment)
    for name, figure in figures.items():
        write_svg(folder / f"{name}.svg", figure.svg_url)
        write_csv(folder / f"{name}.csv", figure.rows, digits=_DIGITS)
    page = render(
        __package__,
        "model_report.html",
        assessment=assessment,
        card=assessment.model,
        metrics=assessment.metrics,
        measures=MEASURES,
        figures=figures,
        picture=partial(crop_picture, photo=assessment.model.photos),
        shown=_SPECIMENS_SHOWN,
        bands=bands_listed(assessment.model.bands_nm),
        version=__version__,
    )
    (folder / REPORT_FILE).write_text(page, encoding="utf-8", errors="replace")
    (folder / METRICS_FILE).write_text(json.dumps(assessment.to_dict(), indent=1) + "\n", encoding="utf-8")
    write_csv(folder / PREDICTIONS_FILE, assessment.prediction_rows(), digits=_DIGITS)
