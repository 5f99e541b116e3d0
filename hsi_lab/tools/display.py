"""Whether the station's window can open here."""

import os
import subprocess
import sys

from acquisition.errors import HsiLabError

_TRY_QT = "from PyQt5.QtWidgets import QApplication; QApplication([])"


def has_display() -> bool:
    return sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    )


def check_display() -> None:
    """Qt aborts the whole process if it cannot open a display, so it is tried in another first."""
    if not has_display():
        raise HsiLabError(
            "The station needs a display, and this machine has none. Run it on a desktop; "
            "without one, 'hsi-lab score FOLDER --watch' scores shots as they arrive."
        )
    if subprocess.run([sys.executable, "-c", _TRY_QT], capture_output=True, check=False).returncode:
        raise HsiLabError(
            "Qt cannot open the display. On Linux, check the DISPLAY variable, and install Qt's system "
            "libraries: on Debian and Ubuntu, 'sudo apt install libqt5gui5 fonts-dejavu-core'. "
            "Elsewhere, install PyQt5 again."
        )
