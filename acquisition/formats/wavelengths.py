"""Finding a cube's wavelengths among its fields, and putting them in nanometres."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError
from acquisition.formats.fields import Fields
from acquisition.formats.options import ReadOptions

UNITS_FIELD = "wavelength units"
BAND_NAMES_FIELD = "band names"

_LIMIT_NM = 20_000
_LEAST_NM = 100  # a list of smaller numbers is in µm
_LEAST_BARE_NM = 200  # smaller numbers in band names are taken to count the bands
# A Latin-1 µ arrives as the replacement character, and the Greek letter mu as itself.
_NANOMETRES = r"nm|nanomet(?:er|re)s?"
_MICROMETRES = r"[u\u00b5\u03bc\ufffd?]m|micromet(?:er|re)s?|microns?"
_WAVENUMBERS = (
    r"wave ?numbers?|raman shift|1 ?/ ?cm|cm ?\^?[({]?[-\u2212\u207b][1\u00b9]|cm!u-1|inverse centim"
)
_NOT_LENGTHS = re.compile(rf"{_WAVENUMBERS}|^(?:index|[mgt]hz|[km]?ev)$")
_NM_PER_RARE_UNIT = {
    r"\u00e5|angstroms?": 0.1,
    r"mm|millimet(?:er|re)s?": 1e6,
    r"cm|centimet(?:er|re)s?": 1e7,
    r"m|met(?:er|re)s?": 1e9,
}
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]\d\d?)?"
_WITH_UNIT = re.compile(rf"({_NUMBER})[ _]?[(\[]?(?:({_NANOMETRES})|{_MICROMETRES})(?![a-z])")
_IN_A_DESCRIPTION = re.compile(r"wavelengths?[^\d.]{0,30}([\d.,;\s]+)")
_LIST_FIELDS = ("wavelength", "wavelengths", "band centers", "center wavelength")


@dataclass(frozen=True)
class Wavelengths:
    """A cube's band centres.

    Attributes
    ----------
    nm
        One for each band; empty if neither the file nor the user gives any.
    assumes_nm
        Whether the file gave bare numbers, which were taken as they are.
    in_nm_fields
        The fields that a copy of the cube needs in place of the file's own, since a copy is in nm.
    """

    nm: NDArray[np.float64]
    assumes_nm: bool = False
    in_nm_fields: dict[str, Any] = field(default_factory=dict)


def find_wavelengths(fields: Fields, band_count: int, options: ReadOptions) -> Wavelengths:
    """Take the file's own list; else the user's; else the wavelengths in the names of the bands."""
    other_quantity = _other_quantity(fields)
    if other_quantity is None and (listed := _from_list(fields, band_count)):
        return listed
    if options.wavelengths is not None:
        given_nm = options.wavelengths_for(band_count)
        if given_nm is None:
            raise HsiLabError(
                f"{fields.path} has {band_count} bands, which --wavelengths does not fit. "
                "Give FIRST:LAST, or one wavelength per band."
            )
        # A title or a name that speaks of wavenumbers would now be wrong.
        replaced = {other_quantity: None} if other_quantity else {}
        return Wavelengths(np.array(given_nm, np.float64), in_nm_fields=replaced)
    band_names = np.ravel(fields.values.get(BAND_NAMES_FIELD, [])).tolist()
    if len(band_names) == band_count and (named_nm := with_units(band_names)) is not None:
        return Wavelengths(named_nm)
    if other_quantity is not None:
        raise HsiLabError(
            f"{fields.path} gives its bands as '{_NOT_LENGTHS.findall(fields.text(other_quantity))[0]}', "
            "not as wavelengths. Give them in nm with --wavelengths."
        )
    if len(band_names) == band_count and (numbers := _numbers_in(band_names)) is not None:
        fields.notes.append("The numbers in the band names are assumed to be wavelengths.")
        return _in_nm(fields, numbers, BAND_NAMES_FIELD)
    described = _IN_A_DESCRIPTION.search(fields.text("description"))
    listed_in_it = re.findall(_NUMBER, described[1]) if described else []
    if len(listed_in_it) == band_count and (numbers := _numbers_in(listed_in_it)) is not None:
        fields.notes.append("The wavelengths are taken from the file's description.")
        return _in_nm(fields, numbers, "description")
    return Wavelengths(np.empty(0))


def with_units(texts: Sequence[object]) -> NDArray[np.float64] | None:
    """Read a wavelength in nm from each text, if every one of them gives one with its unit.

    >>> with_units(["Band 1 (506.2 Nanometers)", "green_0.538um"])
    array([506.2, 538. ])
    """
    found = []
    for text in texts:
        match = _WITH_UNIT.search(str(text).casefold())
        if match is None:
            return None
        found.append(float(match[1]) * (1 if match[2] else 1000))
    wavelengths_nm = np.round(found, 6)
    # Equal or tiny values are bandwidths, as in "Green (10 nm)".
    is_distinct = len(set(found)) > len(found) / 2
    return wavelengths_nm if is_distinct and _LEAST_NM <= wavelengths_nm.max() <= _LIMIT_NM else None


def _other_quantity(fields: Fields) -> str | None:
    """Find the field which says that the bands are wavenumbers, or anything else but lengths."""
    if _NOT_LENGTHS.search(fields.text(UNITS_FIELD)):
        return UNITS_FIELD
    for name in ("z plot titles", BAND_NAMES_FIELD, "x axis title", "spectral units"):
        # Only the first title is the spectral axis's. The second may be a radiance per cm-1.
        first = np.ravel(fields.values.get(name, ""))[:1]
        if re.search(_WAVENUMBERS, "".join(map(str, first)).casefold()):
            return name
    if not fields.text(UNITS_FIELD) and re.search(r"wave ?numbers?|raman shift", fields.text("description")):
        return "description"
    return None


def _from_list(fields: Fields, band_count: int) -> Wavelengths | None:
    name = next((name for name in _LIST_FIELDS if name in fields.values), _LIST_FIELDS[0])
    texts = np.ravel(fields.values.get(name, [])).tolist()
    if len(texts) == band_count and (wavelengths_nm := with_units(texts)) is not None:
        return Wavelengths(wavelengths_nm)
    numbers = fields.per_band(name, band_count)
    if numbers is None or _counts_bands(numbers) or not numbers.any():
        return None
    return _in_nm(fields, numbers, name)


def _in_nm(fields: Fields, numbers: NDArray[np.float64], source_field: str) -> Wavelengths:
    unit = fields.text(UNITS_FIELD)
    says_nm = bool(re.fullmatch(_NANOMETRES, unit))
    says_um = bool(re.fullmatch(_MICROMETRES, unit))
    rare = [factor for pattern, factor in _NM_PER_RARE_UNIT.items() if re.fullmatch(pattern, unit)]
    # Between nm and µm the magnitude decides, because labels lie: Cubert writes nm and calls them um.
    nm_per_unit = rare[0] if rare else 1.0
    if not rare and numbers.max() < _LEAST_NM:
        nm_per_unit = 1000
        if not says_um:
            fields.notes.append("The wavelengths are under 100, so they are assumed to be in µm.")
    wavelengths_nm = numbers if nm_per_unit == 1 else (numbers * nm_per_unit).round(6)
    if numbers.min() < 0 or not _LEAST_NM <= wavelengths_nm.max() <= _LIMIT_NM:
        raise fields.invalid(source_field, "in nm or µm")
    widths = {}
    if nm_per_unit != 1 and "fwhm" in fields.values:
        with suppress(HsiLabError):  # the cube is whole without them
            widths["fwhm"] = (fields.numbers("fwhm") * nm_per_unit).round(6).tolist()
    return Wavelengths(wavelengths_nm, assumes_nm=nm_per_unit == 1 and not says_nm, in_nm_fields=widths)


def _counts_bands(numbers: NDArray[np.float64]) -> bool:
    """Tell whether a list only counts the bands, from 0 or from 1."""
    return bool(len(numbers) > 1 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _numbers_in(band_names: Sequence[object]) -> NDArray[np.float64] | None:
    """Read the last number in each name, if together they can only be wavelengths in nm or µm."""
    found = [re.findall(_NUMBER, str(name)) for name in band_names]
    if not all(found):
        return None
    numbers = np.array([float(each[-1]) for each in found])
    steps = np.diff(np.sort(numbers))
    is_whole = (numbers % 1 == 0).all()
    if len(numbers) < 2 or steps.min() == 0 or (is_whole and np.median(steps) == 1):
        return None
    in_nm = numbers.min() >= _LEAST_BARE_NM and numbers.max() <= _LIMIT_NM
    in_um = not is_whole and _LEAST_BARE_NM <= 1000 * numbers.min() < 1000 and numbers.max() < 3
    return numbers if in_nm or in_um else None
