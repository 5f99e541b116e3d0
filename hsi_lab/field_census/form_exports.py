"""Unpack the zipped exports of ODK Central and KoboToolbox, with their photos."""

import re
import shutil
import zipfile
import zlib
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from acquisition.errors import HsiLabError, reading, writing
from acquisition.formats import PHOTO_SUFFIXES
from hsi_lab.base.archives import ZIP_ERRORS, members_of
from hsi_lab.documents.sheets import SUFFIXES

IMPORTS_FOLDER = "imports"
MAX_UNPACKED_BYTES = 20 * 10**9

_MAX_TABLE_BYTES = 500 * 10**6
_MAX_COMPRESSION = 200  # of a large photo; one that shrinks more is made to fill the disk
_UNSAFE_IN_A_NAME = re.compile(r'[<>:"|?*\x00-\x1f]')


class FormExport(NamedTuple):
    """The files of an archive, where they now lie."""

    tables: list[Path]
    photos: list[Path]


def is_form_export(path: Path) -> bool:
    """Tell a zipped export from the archive of an issued census."""
    if path.suffix.lower() != ".zip":
        return False
    with reading(path, *ZIP_ERRORS), zipfile.ZipFile(path) as archive:
        return "inputs.json" not in archive.namelist()


def unpack_export(path: Path, workspace_folder: Path) -> FormExport:
    """Put an archive's tables and photos side by side in the workspace, since rows name photos by name alone.

    A later export of the same name goes to the same folder, so only its new photos need scoring.
    """
    folder = workspace_folder / IMPORTS_FOLDER / (path.stem.strip(". ") or "export")
    export = FormExport([], [])
    with reading(path, *ZIP_ERRORS), zipfile.ZipFile(path) as archive:
        members = {
            PureWindowsPath(_UNSAFE_IN_A_NAME.sub("_", member.filename)): member
            for member in members_of(archive, path, MAX_UNPACKED_BYTES)
        }
        namesakes = Counter(name.name.casefold() for name in members)
        for name, member in members.items():
            is_table = name.suffix.lower() in SUFFIXES and not name.stem.endswith("audit")
            if not is_table and name.suffix.lower() not in PHOTO_SUFFIXES:
                continue
            most_bytes = _MAX_TABLE_BYTES if is_table else max(_MAX_COMPRESSION * member.compress_size, 10**8)
            if member.file_size > most_bytes:
                raise HsiLabError(
                    f"{path} holds '{name.name[:80]}', which is far too large. Export it again."
                )
            target = folder.joinpath(*(name.parts if namesakes[name.name.casefold()] > 1 else [name.name]))
            _copy(archive, member, target)
            (export.tables if is_table else export.photos).append(target)
    if not any(export):
        raise HsiLabError(f"{path} holds no table and no photo. Give a form's export, or an issued census.")
    return export


def _copy(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> None:
    with writing(target):
        if target.is_file() and zlib.crc32(target.read_bytes()) == member.CRC:
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
