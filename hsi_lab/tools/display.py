"""Whether the station's window can open here."""

import os
import subprocess
import sys
from importlib.util import find_spec

from acquisition.errors import HsiLabError

_TRY_QT = "from PyQt5.QtWidgets import QApplication; QApplication([])"
NO_QT = (
    "The station needs PyQt5, which has no wheel for this machine. Scoring works without it. For the "
    "station, install the system's own (on Debian and Ubuntu, 'sudo apt install python3-pyqt5'), and put "
    "hsi-lab in an environment made with 'python3 -m venv --system-site-packages'."
)


def has_qt() -> bool:
    """Tell whether PyQt5 is installed. It is left out where it has no wheel, as on ARM servers."""
    return find_spec("PyQt5") is not None


def has_display() -> bool:
    """Tell whether there is a desktop to open a window on."""
    return sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    )


def check_display() -> None:
    """Raise `HsiLabError` if no window can open. Qt would abort, so it is tried in another process."""
    if not has_qt():
        raise HsiLabError(NO_QT)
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
