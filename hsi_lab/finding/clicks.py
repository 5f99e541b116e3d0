"""Outline the object at a point that a person clicked."""

import cv2
import numpy as np

from acquisition.planes import Planes
from classifiers.finder.network import Finder, load_finder
from hsi_lab.finding.grouping import group_cells
from hsi_lab.finding.look import Look
from hsi_lab.finding.outlines import trace
from hsi_lab.finding.sizing import BEST_SIZE_PX
from hsi_lab.finding.specimen import Specimen
from hsi_lab.finding.view import View

_WINDOW_PX = 96
_ZOOMS = 2 ** np.arange(1, -4.1, -0.5)
_SLACK_PX = 2.0  # in the network's picture
_LEAST_MERIT = 0.1


def specimen_at(planes: Planes, x_px: float, y_px: float, *, finder: Finder | None = None) -> Specimen | None:
    """Outline whatever lies at a point, even if the finder would turn it down.

    Parameters
    ----------
    planes
        `(bands, rows, columns)`, as for `find_larvae`.
    x_px, y_px
        The column and row.
    finder
        By default, the shipped one.

    Returns
    -------
    Specimen or None
        The object as a larva, from the zoom that shows it most clearly. None on bare ground.
    """
    finder = finder or load_finder()
    best, best_merit = None, _LEAST_MERIT
    for zoom in _ZOOMS[max(2 * max(planes.shape[1:]), _WINDOW_PX) >= _WINDOW_PX / _ZOOMS].tolist():
        reach_px = _WINDOW_PX / 2 / zoom
        corners_px = np.rint([(x_px - reach_px, y_px - reach_px), (x_px + reach_px, y_px + reach_px)])
        view = View(planes, corners_px.astype(np.int32), margin_share=0)
        if view.white <= 0:
            continue
        picture = view.picture(zoom)
        look = Look(
            zoom, np.divide(picture.shape[1:], view.shape)[::-1], group_cells(finder.maps_of(picture)), 0
        )
        for candidate in look.candidates:
            fit = np.exp(-(np.log(candidate.size_px / BEST_SIZE_PX) ** 2) / 2)
            merit = fit * candidate.sureness * (0.5 + candidate.chance) * min(candidate.mass, 1)
            if merit > best_merit and (traced := trace(candidate, look, view)):
                depth_px = cv2.pointPolygonTest(
                    traced.shape.outline, (float(x_px), float(y_px)), measureDist=True
                )
                if depth_px > -_SLACK_PX / zoom:
                    best, best_merit = traced.shape, merit
    return best
