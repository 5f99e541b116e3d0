"""A desktop launcher that opens the station's start page with this installation's Python."""

import shlex
import sys
from pathlib import Path

from acquisition.errors import writing

_ARGUMENTS = "-m hsi_lab station --start-page"


def write_launcher(desktop: Path, *, python: str = sys.executable, platform: str = sys.platform) -> Path:
    """Write the launcher into a folder, and return its path. Only Linux's has been tried."""
    if platform == "win32":
        windowless = (
            python.removesuffix("python.exe") + "pythonw.exe" if python.endswith("python.exe") else python
        )
        name = "hsi-lab station.cmd"
        lines = ["@chcp 65001 >nul", f'@start "" "{windowless.replace("%", "%%")}" {_ARGUMENTS}']
    elif platform == "darwin":
        name = "hsi-lab station.command"
        lines = ["#!/bin/sh", f"exec {shlex.quote(python)} {_ARGUMENTS}"]
    else:
        name = "hsi-lab-station.desktop"
        lines = [
            "[Desktop Entry]",
            "Type=Application",
            "Name=hsi-lab station",
            f"Exec={_desktop_quoted(python)} {_ARGUMENTS}",
            "Icon=camera-photo",
            "Terminal=false",
            "Categories=Science;",
        ]
    path = desktop / name
    with writing(path):
        desktop.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([*lines, ""]), encoding="utf-8")
        path.chmod(0o755)
    return path


def _desktop_quoted(argument: str) -> str:
    """Quote by the Desktop Entry Specification, which escapes once for the argument and once for the file."""
    escaped = "".join(f"\\{character}" if character in '"`$\\' else character for character in argument)
    return '"' + escaped.replace("\\", "\\\\").replace("%", "%%") + '"'
