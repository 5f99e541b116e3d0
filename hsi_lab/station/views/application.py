"""Starting Qt, and going between the start page and the station's window until both are closed."""

import signal
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from types import TracebackType

from PyQt5.QtCore import QSettings, QStandardPaths, Qt
from PyQt5.QtWidgets import QApplication, QWidget

from acquisition.errors import HsiLabError
from hsi_lab.base.defaults import WORKSPACE_FOLDER
from hsi_lab.base.error_log import log_error
from hsi_lab.station.controller import Station
from hsi_lab.station.language import LANGUAGES, use_language
from hsi_lab.station.messages import error_text
from hsi_lab.station.opening import Bench
from hsi_lab.station.views.start_page import StartPage
from hsi_lab.station.views.theme import apply_theme
from hsi_lab.station.views.window import StationWindow

_THREAD_SWITCH_S = 0.001  # at Python's 5 ms, one busy thread makes each paint wait many times over


def start_qt() -> QApplication:
    """Create the Qt application, with the station's theme and high-DPI scaling."""
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_UseHighDpiPixmaps)
    QApplication.setHighDpiScaleFactorRoundingPolicy(Qt.HighDpiScaleFactorRoundingPolicy.PassThrough)
    application = QApplication(["hsi-lab"])
    apply_theme(application)
    sys.setswitchinterval(_THREAD_SWITCH_S)
    return application


class Desk:
    """Shows the start page or the station's window, one at a time, and remembers the user's last choices.

    Attributes
    ----------
    shown
        Whichever of the two is open.
    """

    def __init__(self, language: str | None = None) -> None:
        self.shown: QWidget | None = None
        self._remembered = QSettings(QSettings.IniFormat, QSettings.UserScope, "hsi-lab", "station")
        last_language = str(self._remembered.value("language"))
        use_language(language or (last_language if last_language in LANGUAGES else "en"))

    def last_bench(self) -> Bench:
        """Return the start page's last choices; at first, the simulator and a folder among the documents."""
        documents = Path(QStandardPaths.writableLocation(QStandardPaths.DocumentsLocation))
        return Bench(
            workspace=Path(str(self._remembered.value("workspace", documents / WORKSPACE_FOLDER))),
            camera=str(self._remembered.value("camera", "simulator")),
        )

    def show_start_page(self, bench: Bench) -> StartPage:
        page = StartPage(bench)
        page.opened.connect(self._started)
        page.language_wanted.connect(lambda code: self._start_again_in(code, page.bench))
        self._replace_with(page)
        return page

    def show_station(self, bench: Bench, station: Station) -> None:
        try:
            window = StationWindow(station)
        except BaseException:
            station.close()
            raise
        bench = replace(bench, workspace=station.folder, species=None)
        window.start_page_wanted.connect(lambda: self.show_start_page(bench))
        window.restore_wanted.connect(lambda: self.show_start_page(bench).restore_backup())
        window.language_wanted.connect(lambda code: self._start_again_in(code, bench).start.click())
        self._replace_with(window)

    def run(self, application: QApplication) -> None:
        """Run until the last window is closed, or the process is told to stop."""
        # Python runs these handlers on the next tick of the window's timer.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: application.quit())
        sys.excepthook = self._show_error  # left to itself, PyQt would abort the process
        try:
            application.exec()
        finally:
            if self.shown is not None:
                self.shown.close()

    def _started(self, bench: Bench, station: Station) -> None:
        self._remembered.setValue("workspace", str(station.folder))
        self._remembered.setValue("camera", bench.camera)
        self.show_station(bench, station)

    def _start_again_in(self, language: str, bench: Bench) -> StartPage:
        use_language(language)
        self._remembered.setValue("language", language)
        return self.show_start_page(bench)

    def _replace_with(self, widget: QWidget) -> None:
        earlier, self.shown = self.shown, widget
        widget.show()  # first, since closing the last window would end the program
        if earlier is not None:
            earlier.close()
            earlier.deleteLater()

    def _show_error(
        self, _kind: type[BaseException], error: BaseException, _where: TracebackType | None
    ) -> None:
        if not isinstance(error, HsiLabError):
            log_error(None, "".join(traceback.format_exception(error)))
        if isinstance(self.shown, StationWindow):
            self.shown.station.message.refuse(error_text(error))
        elif isinstance(self.shown, StartPage):
            self.shown.problem.set(error_text(error), "bad")
