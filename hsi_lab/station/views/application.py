"""Starting Qt, and running the window until it is closed or the process is told to stop."""

import signal
import sys

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QApplication

from hsi_lab.station.controller import Station
from hsi_lab.station.threads import explain
from hsi_lab.station.views.theme import apply_theme
from hsi_lab.station.views.window import StationWindow


def start_qt() -> QApplication:
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_UseHighDpiPixmaps)
    QApplication.setHighDpiScaleFactorRoundingPolicy(Qt.HighDpiScaleFactorRoundingPolicy.PassThrough)
    application = QApplication(["hsi-lab"])
    apply_theme(application)
    return application


def run_window(application: QApplication, station: Station) -> None:
    window = StationWindow(station)
    # Python runs these handlers on the window's next tick.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: application.quit())
    # Left to itself, PyQt aborts the process on an error in the window.
    sys.excepthook = lambda _kind, error, _traceback: station.say(explain(error), "bad")
    window.show()
    application.exec()
    window.close()
