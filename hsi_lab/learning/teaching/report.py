"""A finder's figures beside the shipped one's, and the report that shows its worst pictures."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from acquisition.outputs import replacing_own
from classifiers.finder.network import Finder
from hsi_lab.base.version import __version__
from hsi_lab.documents.figures import picture_url
from hsi_lab.documents.pages import render
from hsi_lab.finding.view import View, as_rgb
from hsi_lab.learning.report import METRICS_FILE, REPORT_FILE
from hsi_lab.learning.teaching.marks import MarkedPicture
from hsi_lab.learning.teaching.scores import FinderScore, PictureScore
from hsi_lab.pipeline.detect import planes_for_finder

REPORT_FILES = (REPORT_FILE, METRICS_FILE)
_PICTURES_SHOWN = 4
_SHOWN_SIDE_PX = 1100
_FOUND_RGB, _FALSE_RGB, _MISSED_RGB = (0, 190, 140), (255, 60, 0), (40, 120, 255)
_LEAST_GAIN = 0.005


@dataclass(frozen=True, kw_only=True)
class FinderAssessment:
    """How well a finder finds, beside the shipped one.

    Attributes
    ----------
    finder
        The finder that was taught or evaluated.
    score, shipped
        Its precision, recall and count error, and the shipped finder's on the same pictures.
    is_held_out
        Whether those were held out from its teaching.
    unlabelled
        Pictures that were left out, because they have no labels and may not be empty.
    """

    finder: Finder
    score: FinderScore
    shipped: FinderScore
    is_held_out: bool
    unlabelled: list[Path]

    @property
    def is_better(self) -> bool:
        """Whether its F1 is above the shipped finder's."""
        return self.score.errors.f1 > self.shipped.errors.f1 + _LEAST_GAIN

    @property
    def worst(self) -> list[PictureScore]:
        """The pictures with errors, those with most first."""
        wrong = [each for each in self.score.pictures if each.errors.false + each.errors.missed]
        return sorted(wrong, key=lambda each: -(each.errors.false + each.errors.missed))

    def to_dict(self) -> dict[str, Any]:
        """Give the contents of `metrics.json`."""
        return self.score.to_dict() | {
            "threshold": self.finder.card.threshold,
            "is_better": self.is_better,
            "shipped": self.shipped.to_dict(),
            "unlabelled": [path.name for path in self.unlabelled],
        }


def write_report(
    folder: Path,
    assessment: FinderAssessment,
    pictures: Sequence[MarkedPicture],
    *,
    overwrite: bool,
    when_ready: Callable[[], object] | None = None,
) -> None:
    """Write `report.html` and `metrics.json`. They move in only after `when_ready` has succeeded."""
    by_path = {picture.path: picture for picture in pictures}
    bands_nm = assessment.finder.card.bands_nm
    shown = [
        (each, _drawn(by_path[each.path], each, bands_nm)) for each in assessment.worst[:_PICTURES_SHOWN]
    ]
    page = render(__package__, "report.html", assessment=assessment, shown=shown, version=__version__)
    with replacing_own(folder / REPORT_FILE, overwrite=overwrite, when_ready=when_ready) as staged:
        staged.write_text(page, encoding="utf-8", errors="replace")
        staged.with_name(METRICS_FILE).write_text(
            json.dumps(assessment.to_dict(), indent=1) + "\n", encoding="utf-8"
        )


def _drawn(picture: MarkedPicture, score: PictureScore, bands_nm: Sequence[float]) -> str:
    """Draw the part of a picture that holds the finds and the marks, with a ring around each."""
    places_px = np.concatenate([score.found_px, score.false_px, score.missed_px])
    cube = picture.open()
    view = View(planes_for_finder(cube, bands_nm), np.rint(places_px).astype(np.int32))
    zoom = _SHOWN_SIDE_PX / max(view.shape)
    channels = view.picture(zoom) if cube.is_photo else np.sqrt(view.picture(zoom))
    rgb = as_rgb(channels)
    rings = (
        (score.found_px, _FOUND_RGB, 1),
        (score.false_px, _FALSE_RGB, 2),
        (score.missed_px, _MISSED_RGB, 2),
    )
    for centres_px, colour, thickness_px in rings:
        for centre_px in np.rint((centres_px - view.corner_px) * zoom).astype(int).tolist():
            cv2.circle(rgb, centre_px, 10, colour, thickness_px, cv2.LINE_AA)
    return picture_url(rgb)
