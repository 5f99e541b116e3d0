"""How the files of a Cubert export belong together: `X.cue`, `X_PAN.tiff`, `X.jpg` and `X_highres.hdr`."""

from pathlib import Path

from acquisition.cube import Shape
from acquisition.files import siblings

PAN_ENDINGS = ("_PAN.tiff", "_PAN.tif", "_PAN.png", "_PAN.jpg", ".jpg", ".jpeg")
"""Lossless files come first."""

HIGH_RESOLUTION_ENDING = "_highres"
_COARSE_SIDE_PX = 128


def is_coarse(data_path: Path, shape: Shape) -> bool:
    """Whether a cube is at the spectral sensor's own resolution, where a larva is one or two pixels."""
    return data_path.suffix.casefold() == ".cue" and max(shape[:2]) <= _COARSE_SIDE_PX


def pan_of(data_path: Path) -> Path | None:
    """The pan image exported with a cube."""
    return next(iter(siblings(data_path.parent, [data_path.stem + end for end in PAN_ENDINGS])), None)
