"""Raw frames of snapshot mosaic sensors, on which a 4×4 or 5×5 pattern of filters repeats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError, reading
from acquisition.formats import fields as names
from acquisition.formats.fields import Fields
from acquisition.formats.options import ReadOptions
from acquisition.storage import Storage

_FILTER_COUNTS = (9, 16, 25)
_MAX_CALIBRATION_BYTES = 20_000_000
# The 5×5 filters of imec's 2048×1088 sensor start at its fourth row, as its calibration files say.
_IMEC_FRAME = (1088, 2048)
_IMEC_5X5_AREA = (3, 0, 1080, 2045)


@dataclass(frozen=True)
class MosaicPattern:
    """The filters of a mosaic sensor.

    Attributes
    ----------
    wavelengths_nm
        Of the pattern's filters, row by row.
    area
        The part of a whole frame that has filters, as (top, left, rows, columns), if it is known.
    """

    rows: int
    columns: int
    wavelengths_nm: Sequence[float]
    area: tuple[int, int, int, int] | None = None


def pattern_for(fields: Fields, options: ReadOptions) -> MosaicPattern | None:
    """Find the pattern that the user or the header gives for a frame of one band, if either gives one."""
    if options.mosaic_calibration is not None:
        return read_calibration(options.mosaic_calibration)
    for count in _FILTER_COUNTS:
        listed = options.listed_wavelengths(count)
        if listed is None and np.size(fields.values.get("wavelength", ())) == count:
            listed = fields.numbers("wavelength").tolist()
        if listed is not None:
            return MosaicPattern(math.isqrt(count), math.isqrt(count), listed)
    return None


def read_calibration(path: Path) -> MosaicPattern:
    """Read the pattern from the XML file that comes with an imec sensor."""
    with reading(path, ElementTree.ParseError):
        if path.stat().st_size > _MAX_CALIBRATION_BYTES:
            raise HsiLabError(f"{path} is over 20 MB, too large for a sensor calibration. Check the path.")
        root = ElementTree.parse(path).getroot()

    def whole(name: str) -> int:
        return int(root.findtext(f".//{name}", ""))

    try:
        by_position = {
            int(band.get("pattern_position_index") or band.get("index", "")): _main_peak_nm(band)
            for band in root.iterfind(".//band[peaks]")
        }
        rows, columns = whole("pattern_height"), whole("pattern_width")
        top, left, height, width = (
            whole(f"filter_area/{name}") for name in ("offset_y", "offset_x", "height", "width")
        )
        wavelengths_nm = [by_position[position] for position in range(rows * columns)]
        if (
            min(rows, columns) < 2
            or min(top, left) < 0
            or (whole("filter_height"), whole("filter_width")) != (1, 1)
        ):
            raise ValueError("not a mosaic")
    except (ValueError, KeyError) as error:
        raise HsiLabError(
            f"{path} is not the calibration of an imec mosaic sensor. "
            "Give the file that came with the camera, or list the pattern's wavelengths row by row."
        ) from error
    return MosaicPattern(rows, columns, wavelengths_nm, (top, left, height, width))


def demosaic(fields: Fields, frame: Storage, pattern: MosaicPattern) -> tuple[Fields, Storage]:
    """Turn a frame of one band into a cube with a band for each filter, in order of wavelength.

    Each band is interpolated between its own pixels. So the bands lie in register, and the cube keeps the
    frame's pixel size.
    """
    top, left, rows, columns = _filtered_area(fields.path, frame, pattern)
    positions = np.argsort(pattern.wavelengths_nm, kind="stable").tolist()

    def copy(indices: Sequence[int], wanted: range, planes: NDArray[Any]) -> None:
        # A margin of one pattern, so that these rows come out as they would in the whole plane.
        first = max(wanted.start // pattern.rows - 1, 0) * pattern.rows
        last = min(wanted.stop + 2 * pattern.rows, rows)
        raw = frame.planes([0], slice(top + first, top + last))[0, :, left : left + columns]
        for plane, index in zip(planes, indices, strict=True):
            spread = _interpolated(raw, pattern, *divmod(positions[index], pattern.columns))
            plane[:] = spread[wanted.start - first : wanted.stop - first]

    of_one_band = {names.GAINS_FIELD, names.OFFSETS_FIELD, "bbl", "fwhm", "band names"}
    if fields.is_set(names.PHOTO_FIELD):
        of_one_band |= {names.PHOTO_FIELD, names.SCALE_FACTOR_FIELD}
    values = {name: value for name, value in fields.values.items() if name not in of_one_band}
    values |= {"wavelength": sorted(pattern.wavelengths_nm), "wavelength units": "nm"}
    storage = Storage((rows, columns, len(positions)), frame.dtype, copy, by_band=True)
    return replace(fields, values=values), storage


def _main_peak_nm(band: ElementTree.Element) -> float:
    """Read the strongest of the peaks that a filter passes."""
    peak = max(band.iterfind("peaks/peak"), key=lambda each: float(each.findtext("contribution", "0")))
    return float(peak.findtext("wavelength_nm", ""))


def _filtered_area(path: Path, frame: Storage, pattern: MosaicPattern) -> tuple[int, int, int, int]:
    rows, columns, _ = frame.shape
    area = pattern.area
    if area is None and (rows, columns) == _IMEC_FRAME and pattern.rows == 5:
        area = _IMEC_5X5_AREA
    if area is None or (rows, columns) == area[2:]:  # the camera may deliver only that area
        area = (0, 0, rows, columns)
    top, left, height, width = area
    if top + height > rows or left + width > columns or height < pattern.rows or width < pattern.columns:
        raise HsiLabError(
            f"{path} is {rows}×{columns} pixels, so it is not a whole frame of this mosaic sensor. "
            "For a cropped frame, list the wavelengths row by row from its first pixel with --wavelengths."
        )
    return area


def _interpolated(raw: NDArray[np.float32], pattern: MosaicPattern, row: int, column: int) -> NDArray[Any]:
    """Interpolate one filter's pixels bilinearly. Whole weights keep the sums exact on every processor."""
    samples = np.pad(raw[row :: pattern.rows, column :: pattern.columns], 1, mode="edge")
    sparse = np.zeros((samples.shape[0] * pattern.rows, samples.shape[1] * pattern.columns), np.float32)
    sparse[:: pattern.rows, :: pattern.columns] = samples
    down, across = (
        (side - np.abs(np.arange(1 - side, side))).astype(np.float32)
        for side in (pattern.rows, pattern.columns)
    )
    sums = cv2.sepFilter2D(sparse, -1, across, down, borderType=cv2.BORDER_CONSTANT)
    aligned = sums[pattern.rows - row :, pattern.columns - column :][: raw.shape[0], : raw.shape[1]]
    return np.asarray(aligned / np.float32(pattern.rows * pattern.columns))
