"""`station`."""

import os
import subprocess
import sys
from contextlib import closing
from typing import Annotated, Any

from typer import Option

from acquisition.errors import HsiLabError
from hsi_lab.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder, reads_shots

_TRY_QT = "from PyQt5.QtWidgets import QApplication; QApplication([])"


@reads_shots
def station(
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    camera: Annotated[
        str, Option(metavar="NAME", help="simulator, replay:DIR, folder:DIR or cuvis.")
    ] = "simulator",
    model: Annotated[str | None, Option(metavar="M", help="As for score.")] = None,
    **options: Any,
) -> None:
    """Open the live window: capture, see, correct, next tray."""
    from acquisition.cameras import camera_named
    from classifiers.runtime import load_runtime
    from hsi_lab.settings import Settings
    from hsi_lab.station.controller import Station

    settings, device = Settings.of(**options), camera_named(camera)
    _check_display()
    load_runtime()  # on Windows its libraries do not load after Qt's
    from hsi_lab.station.views.application import run_window, start_qt

    application = start_qt()
    with closing(Station(device, workspace, model, settings)) as opened:
        run_window(application, opened)


def _check_display() -> None:
    """Qt aborts the whole process if it cannot open a display, so it is tried in another first."""
    if sys.platform != "linux":
        return
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise HsiLabError(
            "The station needs a display, and this machine has none. Run it on a desktop; "
            "without one, 'hsi-lab score FOLDER --watch' scores shots as they arrive."
        )
    if subprocess.run([sys.executable, "-c", _TRY_QT], capture_output=True, check=False).returncode:
        raise HsiLabError(
            "Qt cannot open the display. Check the DISPLAY variable, "
            "and install Qt's system libraries with 'python3 scripts/bootstrap.py station'."
        )
