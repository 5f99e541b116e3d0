"""The reflectance of what lies on a tray.

Figures are from the USGS Spectral Library 7 (Kokaly et al. 2017, public domain). It has no bagworm
case, so cases are mixtures of its dead plant matter.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats


class Material(IntEnum):
    """A scene's channels: each pixel holds how much light each material returns there."""

    PAPER = 0  # cotton bond
    BROWN = 1  # fresh cedar
    WEATHERED = 2  # moderately weathered cedar
    STRAW = 3  # golden dry grass
    DRIED_LEAF = 4  # dried oak leaf


_KNOTS_NM = (450, 490, 506, 522, 538, 554, 578, 610, 674, 690, 710, 730, 758, 850, 950)
_REFLECTANCE_PER_MILLE = (
    (571, 725, 787, 840, 835, 833, 832, 828, 823, 822, 821, 819, 817, 809, 798),
    (48, 66, 75, 85, 97, 112, 140, 187, 307, 338, 377, 413, 458, 563, 618),
    (58, 70, 75, 80, 85, 91, 101, 115, 156, 168, 184, 201, 226, 309, 387),
    (89, 120, 132, 143, 154, 165, 182, 203, 237, 247, 260, 271, 283, 312, 331),
    (96, 110, 124, 159, 185, 198, 178, 156, 112, 137, 348, 531, 626, 691, 717),
)


def reflectance(wavelengths_nm: NDArray[np.float64]) -> Floats:
    """Return the `(materials, bands)` reflectances, from 0 to 1."""
    spectra = [np.interp(wavelengths_nm, _KNOTS_NM, row) for row in _REFLECTANCE_PER_MILLE]
    return np.array(spectra, np.float32) / np.float32(1000)
