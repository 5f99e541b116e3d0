"""Match what a finder finds to the marks, and count its hits and errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from acquisition.planes import Planes
from classifiers.finder.card import FinderErrors
from classifiers.finder.network import Finder
from hsi_lab.finding import find_larvae
from hsi_lab.finding.specimen import Specimen
from hsi_lab.learning.teaching.marks import Mark, MarkedPicture
from hsi_lab.pipeline.detect import planes_for_finder

_SLACK_PX = 2
_THRESHOLDS = np.arange(0.15, 0.91, 0.025)
_SMOOTHING_WIDTH = 0.05
_TIE = 1e-4


@dataclass(frozen=True, kw_only=True)
class PictureScore:
    """How a finder did on one picture. Places are `(points, 2)` as (x, y) in pixels."""

    path: Path
    errors: FinderErrors
    found_px: np.ndarray
    false_px: np.ndarray
    missed_px: np.ndarray


@dataclass(frozen=True)
class FinderScore:
    """How a finder did on some pictures."""

    name: str
    pictures: list[PictureScore]

    @property
    def errors(self) -> FinderErrors:
        """The hits and errors in all the pictures."""
        each = [picture.errors for picture in self.pictures]
        return FinderErrors(
            found=sum(one.found for one in each),
            false=sum(one.false for one in each),
            missed=sum(one.missed for one in each),
        )

    @property
    def count_error(self) -> float:
        """The sum of each picture's miscount, as a share of all the specimens."""
        miscounts = [abs(picture.errors.false - picture.errors.missed) for picture in self.pictures]
        return sum(miscounts) / max(self.errors.found + self.errors.missed, 1)

    def to_dict(self) -> dict[str, float | int | str]:
        """Give the figures as plain values."""
        errors = self.errors
        return {
            "finder": self.name,
            "pictures": len(self.pictures),
            "specimens": errors.found + errors.missed,
            "precision": errors.precision,
            "recall": errors.recall,
            "f1": errors.f1,
            "count_error": self.count_error,
        }


def search(picture: MarkedPicture, finder: Finder) -> list[Specimen]:
    """List all that a finder sees where a picture's marks are complete, turned down or not."""
    return search_planes(planes_for_finder(picture.open(), finder.card.bands_nm), picture, finder)


def search_planes(planes: Planes, picture: MarkedPicture, finder: Finder) -> list[Specimen]:
    """Do as `search` does, in a picture whose planes have been read."""
    found = find_larvae(planes, mm_per_px=picture.mm_per_px, finder=finder)
    seen = [*found.specimens, *found.rejected] if found else []
    return list(compress(seen, picture.covers(_centres_px(seen))))


def lie_on_marks(picture: MarkedPicture, seen: Sequence[Specimen], reach_px: float) -> np.ndarray:
    """Tell for each object whether it could claim a mark, as in `score_picture`."""
    return np.asarray(_links(picture.covered_marks, _centres_px(seen), reach_px).sum(axis=0) > 0)


def score_picture(
    picture: MarkedPicture, seen: Sequence[Specimen], threshold: float, reach_px: float
) -> PictureScore:
    """Let each object that reaches the threshold claim one mark whose box holds its centre.

    `reach_px` is how far from a mark that is only a point the centre may lie.
    """
    counted = [each for each in seen if each.chance >= threshold]
    centres_px = np.repeat(_centres_px(counted), [max(each.count, 1) for each in counted], axis=0)
    marks = picture.covered_marks
    middles_px = np.reshape([mark.centre_px for mark in marks], (-1, 2))
    claimed_by = maximum_bipartite_matching(_links(marks, centres_px, reach_px), perm_type="column")
    hits = claimed_by[claimed_by >= 0]
    return PictureScore(
        path=picture.path,
        errors=FinderErrors(
            found=len(hits), false=len(centres_px) - len(hits), missed=len(marks) - len(hits)
        ),
        found_px=centres_px[hits],
        false_px=np.delete(centres_px, hits, axis=0),
        missed_px=middles_px[claimed_by < 0],
    )


def best_threshold(
    pictures: Sequence[MarkedPicture], seen: Sequence[Sequence[Specimen]], reach_px: float
) -> float:
    """Choose the threshold with the best F1 and, among those nearly as good, the least bias in the count.

    The curve is smoothed, so that a few pictures cannot place the threshold on a lucky spike. Of equally
    good ones, the nearest to 0.5 is taken.
    """
    merits = []
    for threshold in _THRESHOLDS:
        scores = [score_picture(*pair, threshold, reach_px) for pair in zip(pictures, seen, strict=True)]
        errors = FinderScore("", scores).errors
        merits.append(errors.f1 - abs(errors.precision - errors.recall) / 4)
    weights = np.exp(-0.5 * ((_THRESHOLDS - _THRESHOLDS[:, None]) / _SMOOTHING_WIDTH) ** 2)
    smoothed = weights @ merits / weights.sum(axis=1)
    best = _THRESHOLDS[smoothed > smoothed.max() - _TIE]
    return round(float(best[np.abs(best - 0.5).argmin()]), 3)


def _links(marks: Sequence[Mark], centres_px: np.ndarray, reach_px: float) -> csr_array:
    """Mark in a `(marks, centres)` table which centres lie in each mark's box."""
    middles_px = [mark.centre_px for mark in marks]
    reaches_px = [
        np.ptp(mark.points_px, axis=0) / 2 + (reach_px if mark.kind == "point" else _SLACK_PX)
        for mark in marks
    ]
    near = (
        KDTree(centres_px).query_ball_point(middles_px, [each.max() for each in reaches_px], p=np.inf)
        if marks
        else []
    )
    pairs = [
        (mark, centre)
        for mark, centres in enumerate(near)
        for centre in centres
        if (np.abs(centres_px[centre] - middles_px[mark]) <= reaches_px[mark]).all()
    ]
    return csr_array(
        (np.ones(len(pairs)), np.array(pairs, np.int32).reshape(-1, 2).T), (len(marks), len(centres_px))
    )


def _centres_px(specimens: Sequence[Specimen]) -> np.ndarray:
    return np.reshape([(each.x_px + 0.5, each.y_px + 0.5) for each in specimens], (-1, 2))
