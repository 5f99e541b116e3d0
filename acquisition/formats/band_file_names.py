"""Telling from their names which pictures of a folder may be the bands of one cube."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Literal

_SUFFIX = r"\.(?:tiff?|png|bmp|pgm)"
_FLAGS = re.IGNORECASE | re.DOTALL
# In each pattern, the files of one capture agree in every group but `band`.
_IN_NM = re.compile(
    rf"(?P<capture>.*?)(?P<band>\d{{3,4}}(?:\.\d+)?)[ _]?nm(?P<rest>[-_ ].*)?{_SUFFIX}", _FLAGS
)
_BARE_NM = re.compile(
    rf"(?P<capture>|.*?\D)(?P<band>[1-9]\d{{2,3}}(?:\.\d+)?)(?:[-_][a-z]+)?{_SUFFIX}", _FLAGS
)
_BAND_WORD = re.compile(
    rf"(?P<capture>|.*?[^a-z])(?:band|channel|ch|(?<=_)ms(?=_\d\d\.png)|b(?=\d\d?\.tif))"
    rf"[-_ ]?(?P<band>\d{{1,4}}){_SUFFIX}",
    _FLAGS,
)
_BY_CAMERA = (
    re.compile(r"(?P<capture>dji_\d{3})(?P<band>[1-5])\.tif", _FLAGS),  # Phantom 4 Multispectral
    re.compile(
        r"(?P<capture>.+?)(?:_ms)?[-_](?P<band>[bgr]|re|nir|gre|reg|red|green|blue|rededge)\.tiff?", _FLAGS
    ),
    re.compile(r"(?P<capture>.+)[-_](?P<band>\d{1,3})\.tiff?", _FLAGS),  # MicaSense
)
_BAND_NUMBER = re.compile(r"(.*?)(?:band|ch|channel)?[-_ ]?(\d{1,3})[-_ ]+(?:wl|w)?", _FLAGS)
_ANY = re.compile(rf".*(?:\d|nm.*|[-_][a-z]{{1,12}}){_SUFFIX}", _FLAGS)
_FIRST_BAND_NM = (350, 1000)
_LEAST_EVEN_BANDS = 5


@dataclass(frozen=True)
class BandSeries:
    """Files whose names differ only in a band.

    Attributes
    ----------
    capture
        The name that they share.
    proof
        What else shows that they are bands: nothing but the names, that they are grey, or that their
        headers give different wavelengths.
    wavelengths_nm, unit
        Those in the names, by file; and "nm", unless the names leave it to be assumed.
    """

    capture: str
    names: tuple[str, ...]
    proof: Literal["names", "grey", "headers"]
    wavelengths_nm: dict[str, float] = field(default_factory=dict)
    unit: str = "nm"


def could_be_band_file(name: str) -> bool:
    """Tell quickly whether a name has any of the forms that band files have."""
    return _ANY.fullmatch(name) is not None


def find_series(names: list[str] | tuple[str, ...]) -> list[BandSeries]:
    """Find every series among a folder's names. A name belongs to one at most.

    >>> [each.wavelengths_nm for each in find_series(["a_506nm.png", "a_538nm.png", "b.png"])]
    [{'a_506nm.png': 506.0, 'a_538nm.png': 538.0}]
    """
    free = {name for name in names if could_be_band_file(name) and name[0] != "."}
    found: list[BandSeries] = []
    for search in (_with_unit, _with_bare_wavelengths, _with_band_word, _as_cameras_name_them):
        for series in list(search(free)):
            if free.issuperset(series.names):
                free.difference_update(series.names)
                found.append(series)
    return found


@lru_cache(maxsize=4)
def series_by_member(names: tuple[str, ...]) -> dict[str, BandSeries]:
    """Map each name to its series. It is cached, since every shot of a folder asks about the same names."""
    return {name: series for series in find_series(names) for name in series.names}


def _with_unit(names: set[str]) -> Iterator[BandSeries]:
    """Find `tray_506nm.tif`, and `tray_014_506nm.tif`."""
    groups = _grouped(_IN_NM, names)
    for (capture, _), bands in groups.items():
        if len(bands) > 1:
            yield _from_wavelengths(capture, bands, "names")
    for capture, bands in _numbered_in_step(groups, least_bands=2):
        yield _from_wavelengths(capture, bands, "names")


def _with_bare_wavelengths(names: set[str]) -> Iterator[BandSeries]:
    """Find `tray_506.tif`, and `tray_014_506.tif`."""
    groups = _grouped(_BARE_NM, names)
    candidates = [*_numbered_in_step(groups, least_bands=3)]
    for (capture, _), bands in groups.items():
        # A camera's photos are numbered one by one; wavelengths rise in even steps of more.
        steps_nm = [higher - lower for lower, higher in pairwise(sorted(map(float, bands.values())))]
        if len(bands) >= _LEAST_EVEN_BANDS and 2 <= min(steps_nm) >= max(steps_nm) - 1:
            candidates.append((capture, bands))
    for capture, bands in candidates:
        if _FIRST_BAND_NM[0] <= min(map(float, bands.values())) <= _FIRST_BAND_NM[1]:
            yield _from_wavelengths(capture, bands, "grey", unit="")


def _with_band_word(names: set[str]) -> Iterator[BandSeries]:
    """Find `tray_band3.tif` and `tray_ms_03.png`. `tray_B3.tif` may be a block's, so its header decides."""
    for (capture, _), bands in _grouped(_BAND_WORD, names).items():
        ordered = tuple(sorted(bands, key=lambda name: int(bands[name])))
        is_spelt_out = ordered[0][len(capture) :].casefold().startswith(("band", "ch", "ms"))
        if len(bands) > 1:
            yield BandSeries(_trimmed(capture), ordered, "grey" if is_spelt_out else "headers")


def _as_cameras_name_them(names: set[str]) -> Iterator[BandSeries]:
    for pattern in _BY_CAMERA:
        for (capture, _), bands in _grouped(pattern, names).items():
            ordered = tuple(sorted(bands, key=lambda name: (len(name), name)))
            if len(bands) > 1:
                # The Phantom's colour photo has the number that ends in 0.
                yield BandSeries(capture + "0" if pattern is _BY_CAMERA[0] else capture, ordered, "headers")


def _grouped(pattern: re.Pattern[str], names: set[str]) -> dict[tuple[str, str], dict[str, str]]:
    """Map what names share before and after the band, to each name's band."""
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for match in filter(None, map(pattern.fullmatch, names)):
        groups[match["capture"], match.string[match.end("band") :].casefold()][match.string] = match["band"]
    return groups


def _numbered_in_step(
    groups: dict[tuple[str, str], dict[str, str]], least_bands: int
) -> Iterator[tuple[str, dict[str, str]]]:
    """Join single files whose names give a band's number and then its wavelength, where both rise."""
    joined: dict[tuple[str, str], list[tuple[int, float, str]]] = defaultdict(list)
    for (start, ending), bands in groups.items():
        if len(bands) == 1 and (match := _BAND_NUMBER.fullmatch(start)):
            [(name, band)] = bands.items()
            joined[match[1], ending].append((int(match[2]), float(band), name))
    for (capture, _), files in joined.items():
        files.sort()
        rise = all(later[0] > first[0] and later[1] > first[1] + 1 for first, later in pairwise(files))
        if rise and len(files) >= least_bands:
            yield capture, {name: str(wavelength_nm) for _, wavelength_nm, name in files}


def _from_wavelengths(
    capture: str, bands: dict[str, str], proof: Literal["names", "grey"], unit: str = "nm"
) -> BandSeries:
    wavelengths_nm = {name: float(bands[name]) for name in sorted(bands, key=lambda name: float(bands[name]))}
    return BandSeries(_trimmed(capture), tuple(wavelengths_nm), proof, wavelengths_nm, unit)


def _trimmed(capture: str) -> str:
    return capture.rstrip("-_ .")
