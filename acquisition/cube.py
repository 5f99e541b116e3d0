"""A hyperspectral cube whose bands are read on demand and chosen by wavelength."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError
from acquisition.storage import Shape, Storage

Floats: TypeAlias = NDArray[np.float32]
PlaneReader: TypeAlias = Callable[[Sequence[int], slice], Floats]
"""Band indices and a range of rows to a new `(bands, rows, columns)` array."""

ALL_ROWS = slice(None)
MAX_PIXELS = 120_000_000
MAX_BANDS = 10_000
_TILE_VALUES = 6_000_000


@dataclass(frozen=True, kw_only=True)
class Capture:
    """Which camera took a cube, when and for how long, as far as its file says."""

    camera: str = ""
    time: datetime | None = None
    exposure_ms: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Cube:
    """A `(rows, columns, bands)` image. It holds no pixels and keeps no file open.

    Attributes
    ----------
    wavelengths_nm
        Band centres in the file's order; empty where the file gives none.
    bad_bands
        Indices never chosen by wavelength: those the file marks bad, and a 0 nm pan band.
    value_per_count
        What one stored count is worth in the values that `band` returns.
    is_reflectance
        Whether the file declares its values to be reflectance, where 1 is a perfect white.
    needs_pan, pan_path
        Whether the cube is too coarse to use alone, and its pan image if one was found.
    white_paths, dark_paths
        References that were recorded with the cube.
    storage, decode
        The unscaled values, and what scales them in place. None once the cube is calibrated or sharpened.
    notes
        What was assumed in reading it.
    """

    path: Path
    format: str
    shape: Shape
    wavelengths_nm: NDArray[np.float64] = field(repr=False)
    read: PlaneReader = field(repr=False)
    stored_type: np.dtype[Any]
    bad_bands: frozenset[int] = frozenset()
    value_per_count: float = 1.0
    is_reflectance: bool = False
    is_photo: bool = False
    simulated: bool = False
    mm_per_px: float | None = None
    needs_pan: bool = False
    pan_path: Path | None = None
    white_paths: tuple[Path, ...] = ()
    dark_paths: tuple[Path, ...] = ()
    scans_lines: bool = False
    capture: Capture = Capture()
    metadata: Mapping[str, Any] = field(default_factory=dict, repr=False)
    storage: Storage | None = field(default=None, repr=False)
    decode: Callable[[Sequence[int], Floats], Floats] = field(default=lambda _, planes: planes, repr=False)
    by_band: bool = True
    notes: tuple[str, ...] = ()

    @property
    def good_bands(self) -> list[int]:
        """Indices of the bands that hold usable data."""
        return [index for index in range(self.shape[2]) if index not in self.bad_bands]

    def band(self, wavelength_nm: float) -> Floats:
        """The `(rows, columns)` plane nearest a wavelength, scaled, with NaN where there is no data."""
        plane: Floats = self.bands([wavelength_nm])[0]
        return plane

    def bands(self, wavelengths_nm: Sequence[float]) -> Floats:
        """Several planes in one pass over the file, as `(bands, rows, columns)`."""
        return self.read(self.band_indices(wavelengths_nm), ALL_ROWS)

    def tiles(self, within: range | None = None) -> Iterator[tuple[range, slice]]:
        """Bands and rows that cover the cube, or some rows of it, in parts of about 24 MB that read fast."""
        (_, columns, bands), rows = self.shape, within or range(self.shape[0])
        row_step = min(max(_TILE_VALUES // (columns if self.by_band else columns * bands), 1), len(rows))
        band_step = max(_TILE_VALUES // (row_step * columns), 1)
        for first in range(0, bands, band_step):
            for top in rows[::row_step]:
                yield range(bands)[first : first + band_step], slice(top, min(top + row_step, rows.stop))

    def band_indices(self, wavelengths_nm: Sequence[float]) -> list[int]:
        """The nearest good band to each wavelength, which must lie within one band spacing of it."""
        if not self.wavelengths_nm.size:
            raise HsiLabError(
                f"{self.path} does not say which wavelengths its bands are. "
                "Give them with --wavelengths (for an S185 export, --wavelengths s185)."
            )
        good = self.good_bands
        if not good:
            raise HsiLabError(f"{self.path} marks every band as bad. Correct its bad-band list (bbl).")
        centres_nm = self.wavelengths_nm[good]
        steps_nm = np.sort(np.diff(np.sort(self.wavelengths_nm)))
        spacing_nm = steps_nm[(steps_nm.size - 1) // 2] if steps_nm.size else 1.0
        indices = []
        for wanted_nm in wavelengths_nm:
            nearest = int(np.abs(centres_nm - wanted_nm).argmin())
            if not abs(centres_nm[nearest] - wanted_nm) <= spacing_nm:
                raise HsiLabError(
                    f"{self.path} has no band at {wanted_nm:g} nm: the nearest usable one is "
                    f"{centres_nm[nearest]:g} nm, of {centres_nm.min():g}–{centres_nm.max():g} nm. "
                    "Use a cube that covers that wavelength."
                )
            indices.append(good[nearest])
        return indices


def check_shape(path: Path, shape: Shape) -> None:
    """Refuse an empty or absurdly large cube before anything is allocated for it."""
    rows, columns, bands = shape
    if min(shape) < 1:
        raise HsiLabError(f"{path} holds no data: its size is {rows}×{columns}×{bands}. Export it again.")
    if rows * columns > MAX_PIXELS or bands > MAX_BANDS:
        raise HsiLabError(
            f"{path} claims {rows}×{columns} pixels and {bands} bands, "
            f"past the limit of {MAX_PIXELS // 10**6} megapixels and {MAX_BANDS:,} bands. "
            "Check its header, or cut it into parts."
        )
