"""Read zip archives that came from elsewhere."""

import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from acquisition.errors import HsiLabError

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError)
MAX_MEMBERS = 200_000


def members_of(archive: zipfile.ZipFile, path: Path, max_bytes: int) -> list[zipfile.ZipInfo]:
    """Return an archive's files, without the hidden ones that macOS adds.

    Raises
    ------
    HsiLabError
        If a name leads outside the archive's folder, or the files exceed `max_bytes` together.
    """
    members = []
    for member in archive.infolist():
        name = PureWindowsPath(member.filename)  # which takes both kinds of slash, and drives
        if name.anchor or ".." in name.parts:
            raise HsiLabError(
                f"{path} holds '{member.filename[:80]}', which would lie outside its folder. Export it again."
            )
        if not member.is_dir() and not name.name.startswith(".") and "__MACOSX" not in name.parts:
            members.append(member)
    if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > max_bytes:
        raise HsiLabError(
            f"{path} unpacks to over {max_bytes / 10**9:g} GB or {MAX_MEMBERS:,} files. Split it."
        )
    return members
