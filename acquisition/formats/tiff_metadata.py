"""The fields of a TIFF, wherever GDAL, OME, ImageJ, tifffile or a multispectral camera put them."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from acquisition.formats import fields, gdal_metadata
from acquisition.formats.wavelengths import BAND_NAMES_FIELD, UNITS_FIELD

_GDAL_METADATA_TAG, _GDAL_NO_DATA_TAG, _BLACK_LEVEL_TAG = 42112, 42113, 50714
_RATIONAL = 5
_BASE_ISO = 100


def written_fields(file: tifffile.TiffFile, band_count: int) -> dict[str, Any]:
    """Read the fields that tifffile or GDAL wrote. A single picture with wavelengths here is a cube."""
    own = (file.shaped_metadata or [{}])[0]
    described = {
        name: value for name, value in own.items() if name != "shape" and not isinstance(value, dict)
    }
    tags = file.pages.first.tags
    described |= gdal_metadata.from_tag(str(tags.valueof(_GDAL_METADATA_TAG, "")), band_count)
    if (no_data := tags.valueof(_GDAL_NO_DATA_TAG)) is not None:
        described[fields.IGNORE_FIELD] = no_data
    return described


def camera_fields(file: tifffile.TiffFile) -> dict[str, Any]:
    """Read the fields that cameras and microscopes write: EXIF, XMP, OME, and the names of the pages."""
    first = file.pages.first
    described = _exif_fields(first)
    if first.description and not (file.is_ome or file.is_imagej or file.is_shaped):
        described["description"] = first.description
    if labels := (file.imagej_metadata or {}).get("Labels"):
        described[BAND_NAMES_FIELD] = labels
    if file.is_ome:
        return described | _ome_fields(file.ome_metadata or "")
    wavelengths_nm = _xmp_wavelengths(first)
    if not labels and not file.is_shaped and (_page_name(first) or len(wavelengths_nm) == 1):
        each = [page.aspage() for page in file.pages if page.shape == first.shape]
        described[BAND_NAMES_FIELD] = list(map(_page_name, each))
        if len(each) > 1:
            wavelengths_nm = [nm for page in each for nm in _xmp_wavelengths(page)]
    if wavelengths_nm:
        described |= {"wavelength": wavelengths_nm, UNITS_FIELD: "nm"}
    return described


def _page_name(page: tifffile.TiffPage) -> str:
    return str(page.tags.valueof("PageName") or page.description)


def _xmp_wavelengths(page: tifffile.TiffPage) -> list[float]:
    """Read Pix4D's `CentralWavelength`, which may be an attribute, an element or a list."""
    packet = page.tags.valueof("XMP", b"")
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    match = re.search(
        r"""CentralWavelength(?:=["']([^"']*)|[^>]*>(.*?)</\w+:CentralWavelength)""", text, re.S
    )
    content = re.sub("<[^>]*>", " ", match[1] or match[2] or "") if match else ""
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", content)]


def _ome_fields(text: str) -> dict[str, Any]:
    try:
        pixels = ElementTree.fromstring(text).find(".//{*}Pixels")
    except ElementTree.ParseError:
        return {}
    if pixels is None:
        return {}
    channels = pixels.findall("{*}Channel")
    described: dict[str, Any] = {BAND_NAMES_FIELD: [channel.get("Name", "") for channel in channels]}
    for name in ("ExcitationWavelength", "EmissionWavelength"):  # the light that is seen comes last, and wins
        values = [channel.get(name) for channel in channels]
        if values and all(values) and len(set(values)) == len(values):
            described |= {"wavelength": values, UNITS_FIELD: channels[0].get(f"{name}Unit", "nm")}
    if (plane := pixels.find("{*}Plane[@ExposureTime]")) is not None:
        described["exposure time"] = f"{plane.get('ExposureTime')} {plane.get('ExposureTimeUnit', 's')}"
    return described


def _exif_fields(page: tifffile.TiffPage) -> dict[str, Any]:
    exif = page.tags.valueof("ExifTag", {})
    described: dict[str, Any] = {}
    malformed = (KeyError, TypeError, ValueError, ZeroDivisionError)
    with suppress(*malformed):
        seconds, divisor = page.tags.valueof("ExposureTime") or exif["ExposureTime"]
        described["exposure time"] = f"{1000 * seconds / divisor} ms"
        # Multispectral cameras choose the gain for each band as well, and twice the gain is twice the counts.
        iso = exif.get("ISOSpeed") or exif.get("ISOSpeedRatings") or _BASE_ISO
        described["exposure time"] = f"{1000 * seconds / divisor * iso / _BASE_ISO} ms"
    with suppress(*malformed):
        taken = datetime.strptime(exif["DateTimeOriginal"], "%Y:%m:%d %H:%M:%S")
        described[fields.TIME_FIELD] = taken.isoformat()
    with suppress(*malformed):
        described[fields.CAMERA_FIELD] = exif["BodySerialNumber"]
    with suppress(*malformed):
        tag = page.tags[_BLACK_LEVEL_TAG]
        levels = np.ravel(tag.value).astype(float)
        if tag.dtype == _RATIONAL:
            levels = levels[::2] / levels[1::2].clip(1)
        described[fields.BLACK_LEVEL_FIELD] = float(levels.mean())
    return described
