"""ENVI headers. spectral's own parser decodes by locale, and misreads a header with a stray brace."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from spectral.io import envi

from acquisition.errors import HsiLabError, reading
from acquisition.formats.esri_header import is_esri_header, parse_esri_header
from acquisition.formats.fields import COMMENTS_FIELD, Fields, field_name, is_empty

MAX_HEADER_BYTES = 1_000_000
_REAL_DATA_TYPES = (1, 2, 3, 4, 5, 12, 13, 14, 15)
_PASSES_UNQUOTED = "".join(chr(code) for code in range(32, 127) if chr(code) != "%") + "\n\t"
_FIELD = re.compile(r"^([^=\n]*)=[ \t]*((?:\{[^}]*)?.*)", re.MULTILINE)


def read_header(path: Path, data_suffix: str) -> Fields:
    """Read a cube's header, with its layout checked and its defaults filled in."""
    given = read_fields(path).values
    defaults = {"header offset": "0", "byte order": "0"}
    if data_suffix.casefold() in (".bsq", ".bil", ".bip"):
        defaults["interleave"] = data_suffix[1:]
    elif given.get("bands") == "1":
        defaults["interleave"] = "bsq"
    header = Fields(path, {**defaults, **given})
    _check_layout(header)
    if "byte order" not in given:
        header.notes.append("The header gives no byte order, so little-endian is assumed.")
    return header


def read_fields(path: Path) -> Fields:
    """Read the fields of an ENVI or ESRI header, under lower-case ENVI names. Empty ones are left out."""
    with reading(path):
        if path.stat().st_size > MAX_HEADER_BYTES:
            raise HsiLabError(f"{path} is over 1 MB, too large for an ENVI header. Check that it is one.")
        text = path.read_text(encoding="utf-8-sig", errors="replace").lstrip()
        if text[:4].upper() != "ENVI":
            if is_esri_header(text):
                return Fields(path, parse_esri_header(path, text))
            raise HsiLabError(
                f"{path} is not an ENVI header: its first word is not ENVI. "
                "Export it again; if you edited it, save it as UTF-8 text."
            )
        return Fields(path, _parse(path, text))


def write_header(path: Path, values: Mapping[str, Any]) -> None:
    """Write a header in UTF-8. Text stays text: it cannot close a list or start a field."""

    def item(value: Any, line_break: str = " ") -> str:
        text = str(value).replace("{", "(").replace("}", ")")
        return _quoted(line_break.join(text.splitlines()))

    safe = {
        item(name).replace("=", " ").lstrip("; "): [item(entry) for entry in value]
        if isinstance(value, list | tuple) and name != "description"
        else item(value, "\n" if name == "description" else " ")
        for name, value in values.items()
    }
    envi.write_envi_header(path, safe)
    path.write_text(unquote(path.read_text(encoding="ascii")), encoding="utf-8", newline="\n")


def whole_number(header: Fields, name: str) -> int:
    """Read a required field that counts something."""
    if name not in header.values:
        raise HsiLabError(f"{header.path} has no '{name}' line. Add it, or export the cube again.")
    match = re.fullmatch(r"\+?([0-9]{1,18})(?:\.0*)?", header.text(name))
    if match is None:
        raise header.invalid(name, "a whole number")
    return int(match[1])


def _parse(path: Path, text: str) -> dict[str, Any]:
    lines = [line for line in map(str.strip, re.split("[\r\n]", text)[1:]) if line]
    body = "\n".join(line for line in lines if not line.startswith(";")).replace("=\n{", "= {")
    _check_braces(path, body)
    named = ((field_name(key), value) for key, value in _FIELD.findall(body))
    values = {name: _value(name, value) for name, value in named if name.islower()}
    # Headwall keeps the camera's settings in comments.
    if settings := [line.lstrip("; ") for line in lines if line.startswith(";") and re.search(r"\d", line)]:
        values[COMMENTS_FIELD] = "; ".join(settings)
    return {name: value for name, value in values.items() if not is_empty(value)}


def _value(name: str, text: str) -> str | list[str]:
    if not text.startswith("{"):
        return text.strip()
    if name == "description":
        return text.strip("{}").strip()
    return [item for item in map(str.strip, text[1:-1].split(",")) if item]


def _quoted(text: str) -> str:
    """Escape text as ASCII in lower case, which spectral writes alike in every locale."""
    quoted = quote(text, safe=_PASSES_UNQUOTED, errors="replace")
    return re.sub("%[0-9A-F]{2}", lambda match: match[0].lower(), quoted)


def _check_braces(path: Path, body: str) -> None:
    # After a stray or missing brace, the later keys would silently fold into one value.
    for match in re.finditer(r"^([^=\n]*)=[ \t]*\{([^}]*)(\}?)(.*)", body, re.MULTILINE):
        key, content, closing, trailing = match.groups()
        if not closing or re.search(r"\n[^=\n]*=[ \t]*\{", content):
            raise HsiLabError(f"{path} has no closing }} for '{key.strip()}'. Add it, or export it again.")
        if trailing.strip() and not trailing.endswith("}"):
            raise HsiLabError(f"{path} has text after the closing }} of '{key.strip()}'. Remove that text.")


def _check_layout(header: Fields) -> None:
    for name in ("samples", "lines", "bands", "header offset"):
        whole_number(header, name)
    if whole_number(header, "data type") not in _REAL_DATA_TYPES:
        raise header.invalid("data type", "a real-valued type (1–5 or 12–15)")
    if whole_number(header, "byte order") not in (0, 1):
        raise header.invalid("byte order", "0 or 1")
    if "interleave" not in header.values:
        raise HsiLabError(f"{header.path} has no 'interleave' line. Add it, or export the cube again.")
    if header.text("interleave") not in ("bsq", "bil", "bip"):
        raise header.invalid("interleave", "bsq, bil or bip")
    if header.text("file compression") not in ("", "0", "1"):
        raise header.invalid("file compression", "0, or 1 for gzip")
    for name in ("major frame offsets", "minor frame offsets"):
        if name in header.values and header.numbers(name).any():
            raise HsiLabError(f"{header.path} uses '{name}', which is not supported. Export it without.")
    if "spectral library" in header.text("file type"):
        raise HsiLabError(f"{header.path} is a spectral library, not an image. Give a cube instead.")
