"""The log that keeps the tracebacks of unexpected errors, for a bug report."""

import os
import platform
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from hsi_lab.base.version import __version__

LOG_FILE = "errors.log"
UNEXPECTED = "This is a fault in hsi-lab, not in your files."
_MAX_LOG_BYTES = 10**6

_folder_in_use: Path | None = None


def use_folder(folder: Path | None) -> None:
    """Note the workspace that this process last opened, for an error that no caller catches."""
    global _folder_in_use
    _folder_in_use = folder


def log_error(folder: Path | None, traceback_text: str) -> Path | None:
    """Add a traceback to a workspace's log. A full log becomes `errors.log.1`.

    Parameters
    ----------
    folder
        The workspace; by default the one last opened. Failing that, a new temporary folder is used.

    Returns
    -------
    Path or None
        The log; None if it could be written nowhere.
    """
    when = datetime.now().astimezone().isoformat(timespec="seconds")
    entry = f"{when}  hsi-lab {__version__}, Python {platform.python_version()}\n{traceback_text}\n"
    if workspace := folder or _folder_in_use:
        with suppress(OSError):
            return _append(workspace / LOG_FILE, entry)
    with suppress(OSError):
        return _append(Path(tempfile.mkdtemp(prefix="hsi-lab-"), LOG_FILE), entry)
    return None


def report_request(log: Path | None) -> str:
    """Return what to tell a user about an unexpected error."""
    return f"{UNEXPECTED} Please report it, with {log}." if log else f"{UNEXPECTED} Please report it."


def _append(path: Path, entry: str) -> Path:
    if os.path.exists(path) and path.stat().st_size > _MAX_LOG_BYTES:
        path.replace(f"{path}.1")
    with path.open("a", encoding="utf-8", errors="backslashreplace") as log:
        log.write(entry)
    return path
