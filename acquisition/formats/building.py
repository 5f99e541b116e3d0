"""Making a `Cube` from a file's stored values and its fields."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube, Floats
from acquisition.errors import HsiLabError
from acquisition.formats import fields as names
from acquisition.formats.capture_facts import band_exposures_ms, capture_of
from acquisition.formats.fields import Fields
from acquisition.formats.mosaic import demosaic, pattern_for
from acquisition.formats.options import ReadOptions
from acquisition.formats.wavelengths import find_wavelengths
from acquisition.storage import SENSOR_CEILINGS, Storage

_CUBERT_REFLECTANCE_TITLE = "reflectance [%*100]"


def build_cube(fields: Fields, format_name: str, storage: Storage, options: ReadOptions) -> Cube:
    """Make a cube that reads `(stored × gain + offset) / scale factor`, with NaN for the ignore value."""
    if (fields.number(names.VERSION_FIELD) or 0) > names.FORMAT_VERSION:
        raise HsiLabError(f"{fields.path} was written by a newer hsi-lab. Upgrade hsi-lab to read it.")
    if storage.shape[2] == 1 and (pattern := pattern_for(fields, options)):
        fields, storage = demosaic(fields, storage, pattern)
        format_name = f"{pattern.rows}×{pattern.columns} mosaic"
    band_count = storage.shape[2]
    scale_factor = fields.positive(names.SCALE_FACTOR_FIELD)
    if scale_factor is None and _CUBERT_REFLECTANCE_TITLE in fields.text("z plot titles"):
        scale_factor = 10_000
    gains = fields.per_band(names.GAINS_FIELD, band_count)
    if gains is not None and not gains.any():  # a placeholder, which would blank the whole cube
        gains = None
    offsets = fields.per_band(names.OFFSETS_FIELD, band_count)
    ignored = fields.number(names.IGNORE_FIELD)

    def decode(indices: Sequence[int], planes: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            if ignored is not None:
                planes[planes == np.float32(ignored)] = np.nan
            if gains is not None:
                planes *= gains[indices, None, None].astype(np.float32)
            if offsets is not None:
                planes += offsets[indices, None, None].astype(np.float32)
            if scale_factor not in (None, 1):
                planes /= np.float32(scale_factor)
        return planes

    wavelengths = find_wavelengths(fields, band_count, options)
    is_photo = fields.is_set(names.PHOTO_FIELD)
    return Cube(
        path=fields.path,
        format=format_name,
        shape=storage.shape,
        wavelengths_nm=wavelengths.nm,
        assumes_nm=wavelengths.assumes_nm,
        read=lambda indices, rows: decode(indices, storage.planes(indices, rows)),
        decode=decode,
        stored_type=storage.dtype,
        storage=storage,
        by_band=storage.by_band,
        bad_bands=_zeros_in(wavelengths.nm, gains, _bad_band_list(fields, band_count)),
        value_per_count=1 / (scale_factor or 1),
        # Resonon puts the bit depth of raw counts in this field.
        is_reflectance=scale_factor not in (None, *SENSOR_CEILINGS) and not is_photo,
        is_photo=is_photo,
        simulated=fields.is_set(names.SIMULATED_FIELD),
        mm_per_px=fields.positive(names.MM_PER_PX_FIELD),
        capture=capture_of(fields),
        band_exposures_ms=band_exposures_ms(fields, band_count),
        black_level=fields.number(names.BLACK_LEVEL_FIELD) or 0.0,
        metadata={**fields.values, **wavelengths.in_nm_fields},
        notes=tuple(fields.notes),
    )


def _bad_band_list(fields: Fields, band_count: int) -> NDArray[np.float64] | None:
    """Read `bbl`, unless it is left over from a cube that this one was cut from."""
    if "bbl" in fields.values and (count := fields.numbers("bbl").size) != band_count:
        fields.notes.append(f"The bad-band list has {count} values for {band_count} bands, and is ignored.")
        return None
    return fields.per_band("bbl", band_count)


def _zeros_in(*lists: NDArray[np.float64] | None) -> frozenset[int]:
    zeros = (np.flatnonzero(values == 0).tolist() for values in lists if values is not None)
    return frozenset().union(*zeros)
