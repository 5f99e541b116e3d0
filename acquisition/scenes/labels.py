"""A picture in which every object is labelled: what a finder learns from."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Content(IntEnum):
    """What a pixel shows."""

    GROUND = 0
    SPECIMEN = 1
    DEBRIS = 2
    BUSY = 3
    """Grass, litter or the like, in which nothing can be counted."""
    UNKNOWN = 4
    """Not labelled. It teaches nothing, and the finder never gives it as an answer."""


@dataclass(frozen=True)
class LabelledPicture:
    """A picture, and the object that each of its pixels belongs to."""

    picture: NDArray[np.uint8]
    """`(rows, columns, 3)`, red first."""
    objects: NDArray[np.uint16]
    """`(rows, columns)` indices into `contents`."""
    contents: NDArray[np.uint8]
    """The `Content` of each object."""
