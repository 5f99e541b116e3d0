"""Pictures computed from several bands: an index, principal components, and the spectral angle."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.pipeline.spectra import unsharpened
from hsi_lab.station.language import tr

_BAND = re.compile(r"[Rr]([0-9]{3,4})")
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_MAX_FORMULA_LENGTH = 200
_MAX_SIDE_PX = 400
_BANDS_AT_ONCE = 8
_MAX_PIXELS_FITTED = 20_000


class Formula:
    """Arithmetic on bands, where ``R800`` is the band nearest 800 nm.

    Examples
    --------
    >>> ndvi = Formula("(R800 - R670) / (R800 + R670)")
    >>> ndvi.bands_nm
    [670, 800]
    >>> ndvi.evaluate({670: np.float32([1]), 800: np.float32([3])}).tolist()
    [0.5]
    """

    def __init__(self, text: str) -> None:
        self.bands_nm = sorted({int(band_nm) for band_nm in _BAND.findall(text)})
        plain = text.replace("−", "-").replace("×", "*").replace("^", "**").replace(",", ".").strip()
        try:
            if not self.bands_nm or len(plain) > _MAX_FORMULA_LENGTH:
                raise SyntaxError(text)
            self._tree = ast.parse(plain, mode="eval").body
            self.evaluate(dict.fromkeys(self.bands_nm, np.ones(1, np.float32)))
        except (SyntaxError, ValueError, OverflowError) as error:
            example = "(R800 - R670) / (R800 + R670)"
            raise HsiLabError(
                tr("That is not a formula of bands. Write it like {example}.", example=example)
            ) from error

    def evaluate(self, planes: Mapping[int, Floats]) -> Floats:
        """Compute it from a plane for each of `bands_nm`. A division by zero gives no finite value."""
        with np.errstate(all="ignore"):
            return np.asarray(_value_of(self._tree, planes), np.float32)


def principal_components(processor: CubeProcessor, count: int) -> Floats:
    """Project a cube on the directions in which its spectra vary most.

    Returns
    -------
    numpy.ndarray
        `(count, rows, columns)` scores, each up to a constant. A large cube gives fewer rows and columns.
    """
    import spectral

    pixels = _spectral_pixels(processor)
    if pixels.shape[2] < count:
        raise HsiLabError(tr("This shot has only {count} bands.", count=pixels.shape[2]))
    spectra = pixels.reshape(-1, 1, pixels.shape[2])
    fitted = spectra[:: math.ceil(len(spectra) / _MAX_PIXELS_FITTED)].astype(np.float64)
    axes = spectral.principal_components(fitted).eigenvectors[:, :count].real
    axes = axes * np.where(axes.sum(axis=0) < 0, -1, 1)  # else the picture could flip from frame to frame
    scores = np.ascontiguousarray(np.moveaxis(pixels @ axes.astype(np.float32), 2, 0))
    # Sharpening is linear, so it can be left until after the projection.
    return scores if processor.pan is None else processor.registered_pan.sharpen(scores)


def spectral_angle(processor: CubeProcessor, wavelengths_nm: NDArray[np.float64], spectrum: Floats) -> Floats:
    """Measure the angle between each pixel's spectrum and a given one, which brightness does not change.

    Returns
    -------
    numpy.ndarray
        `(rows, columns)` degrees. A large cube gives fewer rows and columns.
    """
    import spectral

    cube = processor.cube
    if not np.array_equal(wavelengths_nm, cube.wavelengths_nm):
        raise HsiLabError(tr("That spectrum has other bands than this shot. Choose one from this camera."))
    wanted = spectrum[cube.good_bands]
    known = np.isfinite(wanted)
    with np.errstate(all="ignore"):
        angles = spectral.spectral_angles(_spectral_pixels(processor)[..., known], wanted[None, known])
    degrees = np.degrees(angles[..., 0]).astype(np.float32)
    if processor.pan is None:
        return np.asarray(degrees)
    # The pan image adds only brightness, so the angles are just moved into register with it.
    moved, gain = processor.registered_pan.sharpen(np.stack([degrees, np.ones_like(degrees)]))
    return np.asarray(cv2.divide(moved, gain))


def _spectral_pixels(processor: CubeProcessor) -> Floats:
    """Read the good bands as `(rows, columns, bands)`: unsharpened, or thinned if the cube is large."""
    cube: Cube = processor.cube if processor.pan is None else unsharpened(processor)
    step = math.ceil(max(cube.shape[:2]) / _MAX_SIDE_PX) if processor.pan is None else 1
    good = cube.good_bands
    parts = [
        cube.read(good[first : first + _BANDS_AT_ONCE], ALL_ROWS)[:, ::step, ::step].copy()
        for first in range(0, len(good), _BANDS_AT_ONCE)
    ]
    return np.nan_to_num(np.moveaxis(np.concatenate(parts), 0, 2), copy=False, posinf=0, neginf=0)


def _value_of(node: ast.expr, planes: Mapping[int, Floats]) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            return np.float32(number)
        case ast.Name(id=name) if band := _BAND.fullmatch(name):
            return planes[int(band[1])]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value_of(operand, planes)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value_of(left, planes), _value_of(right, planes))
    raise SyntaxError(ast.unparse(node))
