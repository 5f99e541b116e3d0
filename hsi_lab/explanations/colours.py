"""A specimen's dominant colours: SLIC superpixels, grouped by k-means."""

from typing import NamedTuple

import cv2
import numpy as np

from acquisition.cube import Floats

SIDE_PX = 200
"""Larger pictures give the same colours, slower."""
_SUPERPIXELS = 200
_COLOURS = 5
_SAME_COLOUR = 8.0  # in CIELAB, where 2 is just noticeable
_PLAIN_BORDER_SHARE = 0.6
_LEAST_SPECIMEN_SHARE = 0.02


class Colour(NamedTuple):
    """One of a specimen's colours, and its share of the area, from 0 to 1."""

    code: str
    """``#rrggbb``."""
    share: float


def dominant_colours(rgb: Floats, mask: np.ndarray | None = None) -> list[Colour]:
    """Find up to five dominant colours of a specimen.

    Parameters
    ----------
    rgb
        `(rows, columns, 3)`, from 0 to 1.
    mask
        Nonzero on the specimen. Without it, a plain background is left out.

    Returns
    -------
    list of Colour
        The largest share first.
    """
    from skimage.segmentation import slic
    from sklearn.cluster import KMeans

    lab = cv2.cvtColor(rgb.clip(0, 1), cv2.COLOR_RGB2Lab)
    inside = _foreground(lab) if mask is None else mask > 0
    owners = slic(rgb.clip(0, 1), min(int(_SUPERPIXELS / inside.mean()), inside.size // 4 + 1))[inside]
    _, owners, areas = np.unique(owners, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(owners, channel) / areas for channel in lab[inside].T])
    groups = KMeans(min(_COLOURS, len(np.unique(means.round(), axis=0))), n_init=3, random_state=0)
    labels = groups.fit_predict(means, sample_weight=areas)
    centres = cv2.cvtColor(groups.cluster_centers_[None].astype(np.float32), cv2.COLOR_Lab2RGB)[0]
    codes = ["#" + bytes(centre).hex() for centre in np.rint(255 * centres).astype(np.uint8)]
    shares = np.bincount(labels, areas, len(codes)) / areas.sum()
    return sorted(map(Colour, codes, shares.tolist()), key=lambda colour: -colour.share)


def _foreground(lab: np.ndarray) -> np.ndarray:
    """Mask all but what has the border's colour and is joined to it, so that pale spots stay."""
    border = np.ones(lab.shape[:2], bool)
    border[1:-1, 1:-1] = False
    alike = np.linalg.norm(lab - np.median(lab[border], axis=0), axis=2) < _SAME_COLOUR
    _, regions = cv2.connectedComponents(alike.view(np.uint8))
    foreground = ~np.isin(regions, regions[border & alike])
    is_plain = alike[border].mean() > _PLAIN_BORDER_SHARE and foreground.mean() > _LEAST_SPECIMEN_SHARE
    return foreground if is_plain else np.ones_like(foreground)
