"""Whether a view shows a plain ground, on which larvae could not be overlooked."""

import cv2
import numpy as np

from calibration.quality import noise_level
from hsi_lab.finding.view import View

_SIDE_PX = 128
_NEIGHBOURHOOD_PX = 5
_MOST_STEP = 0.05  # within a neighbourhood, as a share of the level there
_LEAST_PLAIN_SHARE = 0.18  # a crumpled page in dappled light has 0.3, and a field of grass 0.1
_MOST_NOISE = 0.07
_DARK_LEVEL = 0.04  # of white


def is_plain(view: View) -> bool:
    """Tell whether a fair share of the searched area is even, both from afar and from pixel to pixel."""
    levels = cv2.medianBlur(view.picture(min(_SIDE_PX / max(view.shape), 1)).mean(axis=0), _NEIGHBOURHOOD_PX)
    steps = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, np.ones((_NEIGHBOURHOOD_PX,) * 2, np.uint8))
    is_even = steps < _MOST_STEP * (levels + _DARK_LEVEL)
    plain_share = cv2.mean(is_even.view(np.uint8), view.wanted(levels.shape))[0]
    noise = noise_level(view.planes[0]) / (view.ground_level + _DARK_LEVEL * view.white)
    return plain_share >= _LEAST_PLAIN_SHARE and noise <= _MOST_NOISE
