"""What GDAL says of a raster's bands: in a TIFF tag, or in an `.aux.xml` file beside any raster."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

from acquisition.errors import reading
from acquisition.files import siblings
from acquisition.formats import fields
from acquisition.formats.fields import field_name
from acquisition.formats.wavelengths import BAND_NAMES_FIELD, UNITS_FIELD

Item: TypeAlias = tuple[int | None, str, str]
"""The band from 0 (or None for the whole raster), a name and its text."""

_TAG_ITEM = re.compile(r"<Item\s([^>]*)>([^<]*)</Item>")
# The imagery domain comes last, since GDAL rounds it to whole nanometres.
_WAVELENGTH_ITEMS = {
    "wavelength": "",
    "wavelength nm": "nm",
    "center wavelength": "",
    "central wavelength": "",
    "centralwavelength": "",
    "netcdf dim wavelength": "",
    "central wavelength nm": "nm",
    "central wavelength um": "um",
}
_LISTS_WITH_DEFAULTS = {"scale": (fields.GAINS_FIELD, "1"), "offset": (fields.OFFSETS_FIELD, "0")}
_MAX_SIDECAR_BYTES = 50_000_000


def from_tag(text: str, band_count: int) -> dict[str, Any]:
    """Turn a TIFF's GDAL_METADATA tag into fields."""
    items: list[Item] = []
    for attributes, value in _TAG_ITEM.findall(text):
        named = dict(re.findall(r'(\w+)="([^"]*)"', attributes))
        band = int(named["sample"]) if named.get("sample", "").isdecimal() else None
        items.append((band, named.get("name", ""), value))
    return as_fields(items, band_count)


def from_sidecar(raster: Path, band_count: int) -> dict[str, Any]:
    """Turn the `.aux.xml` file beside a raster into fields. Like GDAL, pass over one that is not XML."""
    for path in siblings(raster.parent, [raster.name + ".aux.xml"]):
        with reading(path), suppress(ElementTree.ParseError, ValueError):
            if path.stat().st_size <= _MAX_SIDECAR_BYTES:
                return as_fields(_sidecar_items(ElementTree.parse(path).getroot()), band_count)
    return {}


def _sidecar_items(root: ElementTree.Element) -> Iterator[Item]:
    for item in root.iterfind("Metadata/MDI"):
        yield None, item.get("key", ""), item.text or ""
    for band in root.iterfind("PAMRasterBand"):
        for item in (*band, *band.iterfind("Metadata/MDI")):
            yield int(band.get("band", "")) - 1, item.get("key", item.tag), item.text or ""


def as_fields(items: Iterable[Item], band_count: int) -> dict[str, Any]:
    """Turn GDAL's items into fields under their ENVI names."""
    described: dict[str, Any] = {}
    per_band: dict[str, dict[int, str]] = defaultdict(dict)
    for band, spelt, text in items:
        name = field_name(spelt)
        if numbered := re.fullmatch(r"band (\d{1,5})", name):  # from ENVI, as in Band_1=506 Nanometers
            per_band["description"].setdefault(int(numbered[1]) - 1, text)
        elif band is not None:
            per_band[name][band] = text
        elif name in ("wavelength", "wavelengths", BAND_NAMES_FIELD):
            described[name] = [item.strip(" '\"") for item in text.strip("{}[]() \n").split(",")]
        elif name == UNITS_FIELD or re.search("exposure|integration|tint|shutter", name):
            described[name] = text

    def listed(name: str, default: str = "") -> list[str]:
        return [per_band[name].get(band, default) for band in range(band_count)]

    for name, (field, default) in _LISTS_WITH_DEFAULTS.items():
        if per_band[name]:
            described[field] = listed(name, default)
    for name, field in ((UNITS_FIELD, UNITS_FIELD), ("nodatavalue", fields.IGNORE_FIELD)):
        if per_band[name]:
            described[field] = next(iter(per_band[name].values()))
    if per_band["description"]:
        described[BAND_NAMES_FIELD] = listed("description")
    for name, unit in _WAVELENGTH_ITEMS.items():
        if per_band[name]:
            described.pop("wavelengths", None)
            described["wavelength"] = listed(name, "0")  # a band without one, such as a mask, is never chosen
            described[UNITS_FIELD] = unit or described.get(UNITS_FIELD, "")
            break
    return described
