"""A hyperspectral cube whose bands are read on demand and chosen by wavelength."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from acquisition import previews
from acquisition.array_input import checked_array
from acquisition.errors import HsiLabError, UsageError
from acquisition.indexing import select
from acquisition.storage import Shape, Storage, viewed_storage

if TYPE_CHECKING:
    import xarray

Floats: TypeAlias = NDArray[np.float32]
PlaneReader: TypeAlias = Callable[[Sequence[int], slice], Floats]
"""Band indices and a range of rows to a new `(bands, rows, columns)` array."""

ALL_ROWS = slice(None)
MAX_PIXELS = 250_000_000
MAX_BANDS = 10_000
_TILE_VALUES = 6_000_000
_SHOWN_SIDE_PX = 640


class CubeIndexError(UsageError, IndexError):
    """An index that does not fit a cube. It is an `IndexError` too, as for any array."""


@dataclass(frozen=True, kw_only=True)
class Capture:
    """Which camera took a cube, when and for how long, as far as its file says."""

    camera: str = ""
    time: datetime | None = None
    exposure_ms: float | None = None
    is_model_name: bool = False
    """Whether `camera` names only a kind of camera, and not one camera by its serial."""
    stated_day: date | None = field(default=None, compare=False)
    """The day that the file itself gives. For want of one, `time` may be that of the file's last change."""
    position: tuple[float, float] | None = None
    """Latitude and longitude, in degrees."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cube:
    """A `(rows, columns, bands)` image. One that comes from a file keeps no file open.

    It indexes like a float32 array, as in ``cube[row, column, :]``, and reads only what is asked for.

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
    needs_pan, pan_path, pan
        Whether the cube is too coarse to use alone; and its pan image, as a file or in memory.
    needs_alignment
        Whether its bands were taken apart from each other, and so may be shifted.
    band_exposures_ms
        One for each band, where the camera exposes them separately; else empty.
    black_level
        What the camera reads without light, where the file says so.
    in_memory
        Whether it was made from an array, so that `path` is only a name.
    white_paths, dark_paths
        References that were recorded with the cube.
    storage, decode
        The unscaled values, and what scales them in place. None once the cube is calibrated or sharpened.
    notes
        What was assumed in reading it.
    assumes_nm
        Whether the file's wavelengths have no unit, and were taken for nanometres.
    """

    path: Path
    format: str
    shape: Shape
    wavelengths_nm: NDArray[np.float64]
    read: PlaneReader
    stored_type: np.dtype[Any]
    bad_bands: frozenset[int] = frozenset()
    value_per_count: float = 1.0
    is_reflectance: bool = False
    is_photo: bool = False
    simulated: bool = False
    mm_per_px: float | None = None
    needs_pan: bool = False
    pan_path: Path | None = None
    pan: NDArray[Any] | None = None
    needs_alignment: bool = False
    band_exposures_ms: tuple[float, ...] = ()
    black_level: float = 0.0
    in_memory: bool = False
    white_paths: tuple[Path, ...] = ()
    dark_paths: tuple[Path, ...] = ()
    scans_lines: bool = False
    capture: Capture = Capture()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    storage: Storage | None = None
    decode: Callable[[Sequence[int], Floats], Floats] = field(default=lambda _, planes: planes)
    by_band: bool = True
    notes: tuple[str, ...] = ()
    assumes_nm: bool = False

    def __new__(cls, *positional: object, **_fields: object) -> Self:
        if positional:
            raise UsageError(
                "To make a cube of an array, use hsi_lab.Cube.from_array(values, wavelengths_nm)."
            )
        return super().__new__(cls)

    @staticmethod
    def from_array(
        values: ArrayLike,
        wavelengths_nm: ArrayLike | None = None,
        *,
        mm_per_px: float | None = None,
        is_reflectance: bool | None = None,
        name: str = "array",
    ) -> "Cube":
        """Make a cube from an array in memory, without copying it.

        Parameters
        ----------
        values
            `(rows, columns, bands)` numbers. NaN, or a mask, marks missing data. An xarray `DataArray` may
            have its `wavelength` dimension anywhere.
        wavelengths_nm
            One for each band. By default a `DataArray`'s `wavelength` coordinate.
        mm_per_px
            The scale, if it is known.
        is_reflectance
            Whether 1 is a perfect white. By default, true of floating-point values that are mostly under 2.
        name
            What results and messages call the cube.

        Examples
        --------
        >>> cube = Cube.from_array(np.full((4, 6, 2), 0.5), [506, 538])
        >>> cube[0, 0, :]
        array([0.5, 0.5], dtype=float32)
        """
        array = checked_array(values, wavelengths_nm, mm_per_px)
        check_shape(Path(name), array.shape)
        storage = viewed_storage(np.moveaxis(array.values, 2, 0).view)
        return Cube(
            path=Path(name),
            format="array",
            shape=storage.shape,
            wavelengths_nm=array.wavelengths_nm,
            read=storage.planes,
            stored_type=storage.dtype,
            storage=storage,
            by_band=storage.by_band,
            bad_bands=frozenset(np.flatnonzero(array.wavelengths_nm == 0).tolist()),
            is_reflectance=array.is_reflectance if is_reflectance is None else is_reflectance,
            simulated=array.simulated,
            mm_per_px=array.mm_per_px,
            capture=Capture(time=datetime.now().astimezone().replace(microsecond=0)),
            in_memory=True,
        )

    ndim = 3
    dtype = np.dtype(np.float32)

    def __repr__(self) -> str:
        return f"<Cube {self.summary}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """Read part of the cube as NumPy would index it. Bands go by number here, and by nm in `band`."""
        try:
            (rows, columns, bands), within = select(key, self.shape)
        except IndexError as error:
            raise CubeIndexError(
                f"{self.path} has the shape {self.shape}, and cannot be indexed so: {error}. "
                "For a band by its wavelength, use cube.band(nm)."
            ) from error
        return np.moveaxis(self.window(bands, rows, columns), 0, 2)[within]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("A cube cannot become an array without being read.")
        return np.asarray(self[...], dtype)

    def to_xarray(self) -> "xarray.DataArray":
        """Read the whole cube into xarray.

        Returns
        -------
        xarray.DataArray
            Of dimensions `y`, `x` and `wavelength` (in nm); or `band`, for a cube without wavelengths.
        """
        import xarray

        coordinates: dict[str, Any] = {"y": np.arange(self.shape[0]), "x": np.arange(self.shape[1])}
        band_dimension = "band"
        if self.wavelengths_nm.size:
            band_dimension = "wavelength"
            coordinates["wavelength"] = ("wavelength", self.wavelengths_nm, {"units": "nm"})
        if self.bad_bands:
            coordinates["is_good"] = (band_dimension, np.isin(np.arange(self.shape[2]), self.good_bands))
        attributes = {
            "source": str(self.path),
            "units": "reflectance" if self.is_reflectance else None,
            "mm_per_px": self.mm_per_px,
            "simulated": int(self.simulated),  # NetCDF has no booleans
        }
        return xarray.DataArray(
            self[...],
            coordinates,
            dims=("y", "x", band_dimension),
            name=self.path.stem,
            attrs={name: value for name, value in attributes.items() if value},
        )

    def preview(self, side_px: int = _SHOWN_SIDE_PX) -> Floats:
        """Make a picture of the `preview_bands`.

        Returns
        -------
        Floats
            `(rows, columns, 1 or 3)` from 0 to 1, as grey or red, green and blue; at most `side_px` a side.
        """
        step = math.ceil(max(self.shape[:2]) / side_px)
        planes = self.window(self.preview_bands, range(0, self.shape[0], step), range(0, self.shape[1], step))
        return previews.for_display(planes, stretch=not self.is_photo)

    def _repr_html_(self) -> str:
        return previews.as_figure(self._repr_png_(), [self.summary, *self.notes])

    def _repr_png_(self) -> bytes:
        return previews.as_png(self.preview())

    @property
    def preview_bands(self) -> list[int]:
        """Indices of the red, green and blue bands where it has them, and else of its middle one."""
        if self.is_photo:
            return list(range(self.shape[2]))[::-1]
        try:
            return self.band_indices(previews.COMPOSITE_NM)
        except HsiLabError:
            good = self.good_bands or [0]
            return [good[len(good) // 2]]

    @property
    def summary(self) -> str:
        """Its name, size, range, units and scale, in one line."""
        facts = ["{} rows × {} columns × {} bands".format(*self.shape)]
        if self.wavelengths_nm.size and self.good_bands and not self.is_photo:
            good_nm = self.wavelengths_nm[self.good_bands]
            facts.append(f"{good_nm.min():g}–{good_nm.max():g} nm")
        if self.is_reflectance:
            facts.append("reflectance")
        if self.mm_per_px:
            facts.append(f"{self.mm_per_px:.4g} mm per pixel")
        if self.simulated:
            facts.append("simulated")
        return f"{self.path.name}: {', '.join(facts)}"

    @property
    def good_bands(self) -> list[int]:
        """Indices of the bands that hold usable data."""
        return [index for index in range(self.shape[2]) if index not in self.bad_bands]

    def band(self, wavelength_nm: float) -> Floats:
        """Read the band nearest a wavelength.

        Parameters
        ----------
        wavelength_nm
            It must lie within one band spacing of a good band.

        Returns
        -------
        Floats
            `(rows, columns)` float32, with the file's scale factor applied, and NaN where there is no data.
        """
        if np.size(wavelength_nm) != 1:
            raise UsageError("band takes one wavelength. For several, use cube.bands([506, 538]).")
        plane: Floats = self.bands([wavelength_nm])[0]
        return plane

    def bands(self, wavelengths_nm: Sequence[float]) -> Floats:
        """Read several planes in one pass over the file, as `(bands, rows, columns)`."""
        return self.read(self.band_indices(wavelengths_nm), ALL_ROWS)

    def window(self, indices: Sequence[int], rows: range, columns: range) -> Floats:
        """Read some bands within rising ranges of rows and columns, as `(bands, rows, columns)`."""
        planes = np.empty((len(indices), len(rows), len(columns)), np.float32)
        if not planes.size:
            return planes
        across = slice(columns.start, columns.stop, columns.step)
        if self.storage and self.storage.view and (len(columns) < self.shape[1] or rows.step > 1):
            source = self.storage.view()[:, rows.start : rows.stop : rows.step, across]
            with np.errstate(over="ignore"):
                for plane, index in zip(planes, indices, strict=True):
                    plane[:] = source[index]
            return self.decode(indices, planes)
        band_step = max(_TILE_VALUES // (len(rows) * rows.step * self.shape[1]), 1)
        if not self.by_band:
            band_step = len(indices)
        row_step = max(_TILE_VALUES // (min(band_step, len(indices)) * rows.step * self.shape[1]), 1)
        for first in range(0, len(indices), band_step):
            for top in range(0, len(rows), row_step):
                part = rows[top : top + row_step]
                tile = self.read(indices[first : first + band_step], slice(part[0], part[-1] + 1))
                planes[first : first + band_step, top : top + row_step] = tile[:, :: rows.step, across]
        return planes

    def tiles(self, within: range | None = None) -> Iterator[tuple[range, slice]]:
        """Cut the cube, or some rows of it, into (bands, rows) parts of about 24 MB that read fast."""
        _, columns, bands = self.shape
        rows = within or range(self.shape[0])
        row_step = min(max(_TILE_VALUES // (columns if self.by_band else columns * bands), 1), len(rows))
        band_step = max(_TILE_VALUES // (row_step * columns), 1)
        for first in range(0, bands, band_step):
            for top in rows[::row_step]:
                yield range(bands)[first : first + band_step], slice(top, min(top + row_step, rows.stop))

    def band_indices(self, wavelengths_nm: Sequence[float]) -> list[int]:
        """Find the nearest good band to each wavelength, which must lie within one band spacing of it."""
        try:
            numbers_nm = [float(each) for each in np.ravel(wavelengths_nm)]
        except (TypeError, ValueError) as error:
            raise UsageError(f"{wavelengths_nm!r} is not in numbers. Give wavelengths in nm.") from error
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
        for wanted_nm in numbers_nm:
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
