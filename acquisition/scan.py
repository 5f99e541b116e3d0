"""Turning the files and folders that a user names into a list of shots, each once."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from acquisition.files import absolute
from acquisition.formats import FORMATS, PICTURE_SUFFIXES, cubert, envi

OUTPUT_MARKERS = frozenset({"workspace.sqlite", "model.json", "metrics.json"})
"""A folder that holds one of these is hsi-lab's own output, and its pictures are not shots."""

# "white_reference_crop", "DARKREF_7" and "white2" are references; "white_tray" and "darkroom" are not.
_REFERENCE_NAME = re.compile(r"(white|dark)([-_ ]?ref(erence)?(?![a-z]).*|[-_ ]?[0-9]*)", re.IGNORECASE)
_PAN_ENDING = re.compile(r"_pan$")


def find_shots(paths: Iterable[Path], *, exclude: Collection[Path] = ()) -> list[Path]:
    """One absolute path per shot, with folders searched to any depth in natural order.

    References, pan images, previews and sidecars are left out. A file that is named outright is kept
    even if it is missing or of no known format, so that opening it explains what is wrong.
    """
    files: list[Path] = []
    for path in map(absolute, paths):
        files.extend(_walk(path) if os.path.isdir(path) else [path])  # noqa: PTH112 (never raises)
    shots = dict.fromkeys(map(_header_or_self, files))
    cubes = {_base(shot) for shot in shots if shot.suffix.casefold() not in PICTURE_SUFFIXES}
    excluded = {_header_or_self(absolute(path)) for path in exclude}
    return [shot for shot in shots if shot not in excluded and not _accompanies(shot, cubes)]


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts tray2 before tray10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _walk(root: Path) -> Iterator[Path]:
    unreadable: list[OSError] = []
    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=unreadable.append, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or (OUTPUT_MARKERS.intersection(names) and Path(folder) != root):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted((name for name in subfolders if name[0] != "."), key=natural_order)
        if OUTPUT_MARKERS.intersection(names) and "pictures" in subfolders:
            subfolders.remove("pictures")
        for name in sorted(names, key=natural_order):
            file = Path(folder, name)
            if name[0] != "." and file.suffix.casefold() in FORMATS and not _is_reference(file):
                yield file
    yield from (Path(error.filename) for error in unreadable)


def _is_reference(file: Path) -> bool:
    return _REFERENCE_NAME.fullmatch(_base(file)[1]) is not None


def _header_or_self(file: Path) -> Path:
    """An ENVI cube goes by its header's path, unless that header could describe several data files."""
    if FORMATS.get(file.suffix.casefold(), "envi") != "envi" or file.suffix.casefold() == envi.HEADER_SUFFIX:
        return file
    try:
        headers = envi.headers_of(file)
        return headers[0] if headers and envi.data_files_of(headers[0]) == [file] else file
    except OSError:
        return file


def _base(file: Path) -> tuple[Path, str]:
    """The folder and name that the files of one shot share."""
    stem = Path(file.stem)
    name = stem.stem if stem.suffix.casefold() in envi.DATA_SUFFIXES else file.stem
    return file.parent, _PAN_ENDING.sub("", name.casefold())


def _accompanies(file: Path, cubes: Collection[tuple[Path, str]]) -> bool:
    folder, name = _base(file)
    if file.suffix.casefold() in PICTURE_SUFFIXES:
        return (folder, name) in cubes
    if name.endswith(cubert.HIGH_RESOLUTION_ENDING):
        return (folder, name.removesuffix(cubert.HIGH_RESOLUTION_ENDING)) in cubes
    return False
