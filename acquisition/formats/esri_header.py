"""ESRI's `.hdr` files, which have a word and its value on each line, put in ENVI's terms."""

import re
from pathlib import Path
from typing import Any

from acquisition.errors import HsiLabError
from acquisition.formats.fields import IGNORE_FIELD, field_name

_ENVI_NAMES = {
    "nrows": "lines",
    "rows": "lines",
    "ncols": "samples",
    "cols": "samples",
    "nbands": "bands",
    "layout": "interleave",
    "interleaving": "interleave",
    "skipbytes": "header offset",
    "nodata": IGNORE_FIELD,
    "nodata value": IGNORE_FIELD,
}
_BYTE_ORDERS = {"i": "0", "l": "0", "m": "1"}  # by first letter: Intel, LSBFIRST; Motorola, MSBFIRST
_ENVI_TYPES = {
    ("unsignedint", "8"): "1",
    ("signedint", "16"): "2",
    ("signedint", "32"): "3",
    ("float", "32"): "4",
    ("float", "64"): "5",
    ("unsignedint", "16"): "12",
    ("unsignedint", "32"): "13",
}
_WAVELENGTHS = re.compile(r"^\s*wavelengths\s(.*?)wavelengths_end", re.IGNORECASE | re.MULTILINE | re.DOTALL)


def is_esri_header(text: str) -> bool:
    """Tell whether a header gives its columns as ESRI's do."""
    return bool(re.search(r"^[ \t]*n?cols[ \t]+\d", text, re.IGNORECASE | re.MULTILINE))


def parse_esri_header(path: Path, text: str) -> dict[str, Any]:
    """Return the header's fields under their ENVI names, with ESRI's defaults for those left out."""
    lines = (line.split(maxsplit=1) for line in _WAVELENGTHS.sub("", text).splitlines())
    given = {field_name(words[0]): words[1].strip() for words in lines if len(words) == 2}
    bits = given.pop("nbits", "8")
    is_float = any(path.with_suffix(suffix).exists() for suffix in (".flt", ".FLT"))
    kind = given.pop("pixeltype", "float" if is_float else "unsignedint").casefold()
    if is_float:
        bits = "32"
    if (kind, bits) not in _ENVI_TYPES:
        raise HsiLabError(
            f"{path} describes {bits}-bit {kind} values, which are not read. Export it as ENVI."
        )
    padding = {name: given.pop(name, None) for name in ("bandrowbytes", "totalrowbytes", "bandgapbytes")}
    values: dict[str, Any] = {"bands": "1", "interleave": "bil", "data type": _ENVI_TYPES[kind, bits]}
    if order := given.pop("byteorder", ""):
        values["byte order"] = _BYTE_ORDERS.get(order[0].casefold(), order)
    values |= {_ENVI_NAMES.get(name, name): value for name, value in given.items()}
    _check_unpadded(path, values, int(bits) // 8, padding)
    if listed := _WAVELENGTHS.search(text):
        values["wavelength"] = listed[1].replace(",", " ").split()
    return values


def _check_unpadded(
    path: Path, values: dict[str, Any], item_bytes: int, sizes: dict[str, str | None]
) -> None:
    if not (values.get("samples", "").isdecimal() and values["bands"].isdecimal()):
        return  # the check of the layout names it
    row_bytes = int(values["samples"]) * item_bytes
    unpadded = {"0", str(row_bytes), str(row_bytes * int(values["bands"])), None}
    if sizes["bandgapbytes"] not in ("0", None) or not unpadded.issuperset(sizes.values()):
        raise HsiLabError(f"{path} describes padded rows or bands, which are not read. Export it as ENVI.")
