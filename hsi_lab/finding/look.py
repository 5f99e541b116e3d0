"""One look at a view: the network's candidates at one zoom."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from acquisition.scenes.labels import Content
from classifiers.finder.maps import CELL_PX
from classifiers.finder.network import Finder
from hsi_lab.finding.grouping import Candidate, group_cells
from hsi_lab.finding.patches import mosaic_of
from hsi_lab.finding.view import View


@dataclass(frozen=True)
class Look:
    """What the network saw in a view that was resized by `zoom`."""

    zoom: float
    zooms: np.ndarray
    """The exact zoom along x and y, after the picture's sides were rounded."""
    candidates: list[Candidate]
    busy_share: float
    """Of the searched area, the part that is grass, litter or the like."""

    def in_view_px(self, points_px: np.ndarray) -> np.ndarray:
        """Convert (x, y) from the resized picture to the view."""
        return np.asarray((points_px + 0.5) / self.zooms - 0.5)


def look_at(view: View, zoom: float, finder: Finder) -> Look:
    """Run the finder wherever something differs from the ground, and group its answers."""
    picture = view.picture(zoom)
    wanted = view.wanted(picture.shape[1:])
    zooms = np.divide(picture.shape[1:], view.shape)[::-1]
    wanted_cells = max(cv2.countNonZero(wanted), 1) / CELL_PX**2
    if (packed := mosaic_of(picture, wanted)) is None:
        maps = finder.maps_of(picture)
        candidates = group_cells(maps)
        busy_cells = (maps.chance_of(Content.BUSY) * wanted[::CELL_PX, ::CELL_PX]).sum()
    elif packed[1]:
        mosaic, patches = packed
        maps = finder.maps_of(mosaic)
        candidates = []
        for candidate in group_cells(maps):
            if patch := next((each for each in patches if each.owns(*candidate.centre_px.tolist())), None):
                shift_px = np.subtract(patch.corner_px, patch.mosaic_corner_px)
                moved = {
                    "centre_px": candidate.centre_px + shift_px,
                    "corner_px": candidate.corner_px + shift_px,
                }
                candidates.append(replace(candidate, **moved))
        busy_cells = maps.chance_of(Content.BUSY).sum()
    else:
        candidates, busy_cells = [], 0
    look = Look(zoom, zooms, candidates, min(float(busy_cells / wanted_cells), 1))
    inside = [
        each
        for each in candidates
        if view.wants(*(look.in_view_px(each.centre_px) + view.corner_px).tolist())
    ]
    return replace(look, candidates=inside)
