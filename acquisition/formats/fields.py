"""What a file's descriptive fields mean. Every format passes them here under their ENVI names."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Capture, Cube, Floats
from acquisition.errors import HsiLabError
from acquisition.formats.options import ReadOptions
from acquisition.storage import SENSOR_CEILINGS, Storage

FORMAT_VERSION = 1
VERSION_FIELD = "hsi lab format version"
SCALE_FACTOR_FIELD = "reflectance scale factor"
MM_PER_PX_FIELD = "mm per pixel"
SIMULATED_FIELD = "simulated"
PHOTO_FIELD = "photo"
CAMERA_FIELD = "camera serial"
TIME_FIELD = "acquisition time"
EXPOSURE_FIELD = "exposure ms"

_NOT_LENGTHS = {"wavenumber", "index", "ghz", "mhz", "cm-1", "1/cm"}
_CUBERT_REFLECTANCE_TITLE = "reflectance [%*100]"
_WAVELENGTH_LIMIT_NM = 20_000
_CAMERA_FIELDS = (CAMERA_FIELD, "sensorid", "serial number", "sensor type")
# Specim's is "tint" and Resonon's "shutter". Only ratios within one camera are used, so units cancel.
_EXPOSURE_FIELDS = (EXPOSURE_FIELD, "tint", "integration time", "exposure time", "exposure", "shutter")
_SPECIM_TIME = re.compile(r"(\d{4}-\d\d-\d\d) utc time: (\d\d:\d\d:\d\d)")


@dataclass(frozen=True)
class Fields:
    """A file's fields, with checked access that names the file and the field in its errors."""

    path: Path
    values: Mapping[str, Any]
    notes: list[str] = field(default_factory=list)

    def invalid(self, name: str, expected: str) -> HsiLabError:
        shown = str(self.values[name])[:60].replace("\n", " ")
        return HsiLabError(f"{self.path} gives '{name}' as '{shown}'. It must be {expected}; correct it.")

    def text(self, name: str) -> str:
        return str(self.values.get(name, "")).strip().casefold()

    def is_set(self, name: str) -> bool:
        return self.text(name) in ("true", "yes", "1", "1.0")

    def numbers(self, name: str) -> NDArray[np.float64]:
        try:
            return np.array(self.values[name], dtype=np.float64).ravel()
        except (TypeError, ValueError) as error:
            raise self.invalid(name, "in numbers, with a point for decimals") from error

    def number(self, name: str) -> float | None:
        if name not in self.values:
            return None
        numbers = self.numbers(name)
        if numbers.size != 1:
            raise self.invalid(name, "one number")
        return float(numbers[0])

    def positive(self, name: str) -> float | None:
        number = self.number(name)
        if number is not None and not 1e-12 < number < 1e12:
            raise self.invalid(name, "a number above 0")
        return number

    def per_band(self, name: str, band_count: int) -> NDArray[np.float64] | None:
        if name not in self.values:
            return None
        numbers = self.numbers(name)
        if numbers.size != band_count:
            raise HsiLabError(
                f"{self.path} has {band_count} bands but {numbers.size} values for '{name}'. "
                "Give one value per band."
            )
        if not (np.abs(numbers) < 1e12).all():
            raise self.invalid(name, "in finite numbers")
        return numbers


def build_cube(
    fields: Fields,
    format_name: str,
    storage: Storage,
    options: ReadOptions,
) -> Cube:
    """A cube that reads `(stored × gain + offset) / scale factor`, with NaN for the ignore value."""
    band_count = storage.shape[2]
    if (fields.number(VERSION_FIELD) or 0) > FORMAT_VERSION:
        raise HsiLabError(f"{fields.path} was written by a newer hsi-lab. Upgrade hsi-lab to read it.")
    scale_factor = fields.positive(SCALE_FACTOR_FIELD)
    if scale_factor is None and _CUBERT_REFLECTANCE_TITLE in fields.text("z plot titles"):
        scale_factor = 10_000
    gains = fields.per_band("data gain values", band_count)
    offsets = fields.per_band("data offset values", band_count)
    ignored = fields.number("data ignore value")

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

    wavelengths_nm = _wavelengths_nm(fields, band_count, options)
    bad_bands = set(np.flatnonzero(wavelengths_nm == 0).tolist())
    if (is_good := fields.per_band("bbl", band_count)) is not None:
        bad_bands.update(np.flatnonzero(is_good == 0).tolist())
    return Cube(
        path=fields.path,
        format=format_name,
        shape=storage.shape,
        wavelengths_nm=wavelengths_nm,
        read=lambda indices, rows: decode(indices, storage.planes(indices, rows)),
        decode=decode,
        stored_type=storage.dtype,
        storage=storage,
        by_band=storage.by_band,
        bad_bands=frozenset(bad_bands),
        value_per_count=1 / (scale_factor or 1),
        # Resonon puts the bit depth of raw counts in this field.
        is_reflectance=scale_factor not in (None, *SENSOR_CEILINGS) and not fields.is_set(PHOTO_FIELD),
        is_photo=fields.is_set(PHOTO_FIELD),
        simulated=fields.is_set(SIMULATED_FIELD),
        mm_per_px=fields.positive(MM_PER_PX_FIELD),
        capture=_capture(fields),
        metadata=fields.values,
        notes=tuple(fields.notes),
    )


def field_name(name: str) -> str:
    """A name in ENVI's spelling: ``Data_Ignore_Value`` becomes ``data ignore value``."""
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def _capture(fields: Fields) -> Capture:
    """What the fields say of the camera, the time and the exposure. None of it is needed to read a cube."""
    cameras = (fields.text(name) for name in _CAMERA_FIELDS)
    exposures = (re.match(r"\d*[.,]?\d+(e[-+]?\d\d?)?", fields.text(name)) for name in _EXPOSURE_FIELDS)
    specim = _SPECIM_TIME.search(f"{fields.text('acquisition date')} {fields.text('start time')}")
    time = None
    with suppress(ValueError, OverflowError, OSError):
        written = specim.expand(r"\1T\2Z") if specim else fields.text(TIME_FIELD).upper()
        time = datetime.fromisoformat(written).astimezone()
    return Capture(
        camera=next((camera for camera in cameras if camera not in ("", "unknown")), ""),
        time=time,
        exposure_ms=next((float(match[0].replace(",", ".")) for match in exposures if match), 0) or None,
    )


def _are_numbers(wavelengths: NDArray[np.float64]) -> bool:
    """Whether a list only counts the bands, from 0 or from 1."""
    return bool(len(wavelengths) > 1 and wavelengths[0] in (0, 1) and (np.diff(wavelengths) == 1).all())


def _wavelengths_nm(fields: Fields, band_count: int, options: ReadOptions) -> NDArray[np.float64]:
    if fields.text("wavelength units") in _NOT_LENGTHS:
        if options.wavelengths is None:
            raise HsiLabError(
                f"{fields.path} gives its bands as '{fields.values['wavelength units']}', "
                "not as wavelengths. Give them in nm with --wavelengths."
            )
    elif (wavelengths := fields.per_band("wavelength", band_count)) is not None and not _are_numbers(
        wavelengths
    ):
        if wavelengths.min() < 0 or wavelengths.max() > _WAVELENGTH_LIMIT_NM:
            raise fields.invalid("wavelength", "in nm or µm")
        # Magnitude settles the unit because labels lie: Cubert writes nm and calls them um.
        return (wavelengths * 1000).round(6) if wavelengths.max() < 100 else wavelengths
    if options.wavelengths is None:
        return np.empty(0)
    given_nm = options.wavelengths_for(band_count)
    if given_nm is None:
        raise HsiLabError(
            f"{fields.path} has {band_count} bands, which --wavelengths does not fit. "
            "Give FIRST:LAST, or one wavelength per band."
        )
    return np.array(given_nm, dtype=np.float64)
