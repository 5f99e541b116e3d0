"""ENVI headers: spectral parses them, and this layer refuses what it would misread."""

import re
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from spectral.io import envi

from acquisition.errors import HsiLabError, reading
from acquisition.formats.fields import Fields, field_name

MAX_HEADER_BYTES = 1_000_000
_REAL_DATA_TYPES = (1, 2, 3, 4, 5, 12, 13, 14, 15)
_PASSES_UNQUOTED = "".join(chr(code) for code in range(32, 127) if chr(code) != "%") + "\n\t"
_KEY = re.compile(r"^[^=\n]*(?==)", re.MULTILINE)
_LIST = re.compile(r"\{[^{}]*\}")


def read_header(path: Path) -> Fields:
    """The header's fields under lower-case names, with its layout checked and its defaults filled in."""
    with reading(path):
        if path.stat().st_size > MAX_HEADER_BYTES:
            raise HsiLabError(f"{path} is over 1 MB, too large for an ENVI header. Check that it is one.")
        text = path.read_text(encoding="utf-8-sig", errors="replace").lstrip()
        if text[:4].upper() != "ENVI":
            raise HsiLabError(
                f"{path} is not an ENVI header: its first word is not ENVI. "
                "Export it again; if you edited it, save it as UTF-8 text."
            )
        parsed = _parse(path, text)
    header = Fields(path, {"header offset": "0", "byte order": "0"} | parsed)
    _check_layout(header)
    return header


def whole_number(header: Fields, name: str) -> int:
    """A required field that counts something."""
    if name not in header.values:
        raise HsiLabError(f"{header.path} has no '{name}' line. Add it, or export the cube again.")
    if not re.fullmatch(r"[0-9]{1,18}", header.text(name)):
        raise header.invalid(name, "a whole number")
    return int(header.text(name))


def _parse(path: Path, text: str) -> dict[str, Any]:
    lines = [line for line in map(str.strip, text.split("\n")[1:]) if line and not line.startswith(";")]
    body = "\n".join(lines)
    _check_braces(path, body)
    # spectral takes only a path, decodes by locale and warns about capitals in keys,
    # so it gets a quoted ASCII copy. Lists are joined first so that no line of one passes for a key.
    body = _LIST.sub(lambda match: match[0].replace("\n", "\0"), body)
    body = _KEY.sub(lambda match: field_name(match[0]), body)
    kept = [line for line in body.split("\n") if line.partition("=")[0].islower()]
    quoted = quote("\n".join(["ENVI", *kept]), safe=_PASSES_UNQUOTED)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.hdr")
        copy.write_text(re.sub("%[0-9A-F]{2}", lambda match: match[0].lower(), quoted), encoding="ascii")
        try:
            parsed = envi.read_envi_header(copy)
        except envi.EnviException as error:
            raise HsiLabError(f"{path} has a list that is not closed by }}. Correct it.") from error
    return {
        unquote(key): [item for item in map(_unquote, value) if item]
        if isinstance(value, list)
        else _unquote(value)
        for key, value in parsed.items()
    }


def _unquote(value: str) -> str:
    return unquote(value).replace("\0", "\n").strip()


def _check_braces(path: Path, body: str) -> None:
    # After a stray or missing brace, spectral silently folds the later keys into one value.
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
    for name in ("file compression", "major frame offsets", "minor frame offsets"):
        if name in header.values and header.numbers(name).any():
            raise HsiLabError(f"{header.path} uses '{name}', which is not supported. Export it without.")
    if "spectral library" in header.text("file type"):
        raise HsiLabError(f"{header.path} is a spectral library, not an image. Give a cube instead.")
