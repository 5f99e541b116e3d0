"""The main window: it lays the panels out, and refreshes them from the station on a timer."""

import time

from PyQt5.QtCore import QSize, Qt, QTimer, pyqtSignal
from PyQt5.QtGui import QCloseEvent, QKeyEvent
from PyQt5.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.views.camera_panel import CameraPanel
from hsi_lab.station.views.centre import Centre
from hsi_lab.station.views.explanation_panel import ExplanationPanel
from hsi_lab.station.views.gallery import Gallery
from hsi_lab.station.views.jobs import Jobs
from hsi_lab.station.views.key_list import KeyList
from hsi_lab.station.views.keyboard import keep_keys_away
from hsi_lab.station.views.menus import Menus, WindowCommands
from hsi_lab.station.views.preferences import Preferences
from hsi_lab.station.views.sample_panel import SamplePanel
from hsi_lab.station.views.shift_tables import ShiftTables
from hsi_lab.station.views.spectrum_panel import SpectrumPanel
from hsi_lab.station.views.status_bar import StatusBar
from hsi_lab.station.views.tally_panel import TallyPanel
from hsi_lab.station.views.widgets import column

_FIRST_SIZE = QSize(1600, 950)
_FRAME_ALLOWANCE = QSize(10, 40)
_SIDE_WIDTHS_PX = [300, 500]
_TICK_MS = 8
_PANELS_EVERY_S = 0.1


class StationWindow(QMainWindow):
    """Closing it closes the station. Its signals ask for what needs the station closed first."""

    start_page_wanted = pyqtSignal()
    restore_wanted = pyqtSignal()
    language_wanted = pyqtSignal(str)

    def __init__(self, station: Station) -> None:
        super().__init__()
        self.station = station
        self._panels_s = 0.0
        self._kept_spectra = station.spectra.kept
        self.setWindowTitle(tr("hsi-lab station: {workspace}", workspace=station.folder.name))
        self.jobs = Jobs(self, station)
        self.dialogs = self.jobs.dialogs
        self.centre = Centre(station)
        self.frame_view = self.centre.frame_view
        self.setCentralWidget(self.centre)
        self.status = StatusBar(station)
        self.setStatusBar(self.status)
        own = WindowCommands(
            fit_image=self.frame_view.fit,
            reset_layout=self.reset_layout,
            show_keys=self.show_keys,
            go_to_start_page=self.start_page_wanted.emit,
            restore_backup=self.restore_wanted.emit,
            change_language=self.language_wanted.emit,
        )
        self.menus = Menus(self, station, self.jobs, own)
        self.menus.bar.setCornerWidget(self.status.badge)
        self.frame_view.menu_wanted.connect(self.menus.right_click.popup)

        self.sample_panel = SamplePanel(station)
        self.tally_panel = TallyPanel(station, self._show_palm)
        self.camera_panel = CameraPanel(station, self.menus.commands.by_key["F5"].trigger)
        self.gallery = Gallery(station.screen, station.review.selection)
        self.explanation_panel = ExplanationPanel(station)
        self.spectrum_panel = SpectrumPanel(station, self.menus.spectrum_actions)
        self.tables = ShiftTables(station)
        self.tabs = self._tabs()
        self._dock_panels()
        self.resize(_FIRST_SIZE.boundedTo(self.screen().availableSize() - _FRAME_ALLOWANCE))
        self._first_layout = self.saveState()
        self._preferences = Preferences(station.folder, self, self._remembered_controls())
        self._preferences.restore()
        self.frame_view.setFocus()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.tick)
        self._timer.start(_TICK_MS)

    def tick(self) -> None:
        station = self.station
        self.menus.commands.poll()
        station.poll()
        is_new = station.screen.scene is not self.frame_view.shown
        if is_new and station.screen.is_live:
            self.status.count_frame()
        self.frame_view.refresh()
        if time.monotonic() - self._panels_s > _PANELS_EVERY_S or (is_new and not station.screen.is_live):
            self.refresh_panels()

    def refresh_panels(self) -> None:
        self._panels_s = time.monotonic()
        kept = self.station.spectra.kept
        if set(kept) - set(self._kept_spectra):
            self.tabs.setCurrentWidget(self.spectrum_panel)
        self._kept_spectra = kept
        self.spectrum_panel.refresh(self.frame_view.cursor_px)
        for part in (
            self.centre,
            self.status,
            self.menus,
            self.sample_panel,
            self.tally_panel,
            self.camera_panel,
            self.gallery,
            self.explanation_panel,
            self.tables,
            self.dialogs,
        ):
            part.refresh()

    def reset_layout(self) -> None:
        self.restoreState(self._first_layout)

    def show_keys(self) -> None:
        if not self.dialogs.bring_up("keys"):
            self.dialogs.open("keys", KeyList(self, self.menus.bar))

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event is not None:
            self.menus.commands.take_key(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        # Some scanners end a code with Tab.
        return not self.menus.commands.is_reading_keys and bool(super().focusNextPrevChild(forwards))

    def closeEvent(self, _event: QCloseEvent | None) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self.dialogs.close()
            self.station.close()
            self._preferences.save()

    def _tabs(self) -> QTabWidget:
        larvae = QWidget()
        larvae.setLayout(column(self.gallery, self.explanation_panel))
        tabs = QTabWidget()
        tabs.setDocumentMode(True)
        tabs.addTab(larvae, tr("Gallery"))
        tabs.addTab(self.spectrum_panel, tr("Spectra"))
        tabs.addTab(self.tables.fronds, tr("Fronds"))
        tabs.addTab(self.tables.larvae, tr("Larvae"))
        tabs.addTab(self.tables.queue, tr("To review"))
        tabs.currentChanged.connect(self.refresh_panels)
        keep_keys_away(tabs)
        return tabs

    def _dock_panels(self) -> None:
        left, right = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
        docks = []
        for name, title, panel, side in (
            ("sample", tr("Sample"), self.sample_panel, left),
            ("tally", tr("Tally"), self.tally_panel, left),
            ("camera", tr("Camera"), self.camera_panel, right),
            ("shift", tr("Shots and larvae"), self.tabs, right),
        ):
            dock = QDockWidget(title, self)
            dock.setObjectName(name)
            # Not floatable, since a floating panel would keep the keys from the window.
            dock.setFeatures(QDockWidget.DockWidgetMovable | QDockWidget.DockWidgetClosable)
            dock.setWidget(panel)
            self.addDockWidget(side, dock)
            self.menus.view.addAction(dock.toggleViewAction())
            docks.append(dock)
        self.resizeDocks([docks[0], docks[-1]], _SIDE_WIDTHS_PX, Qt.Orientation.Horizontal)

    def _remembered_controls(self) -> dict[str, QWidget]:
        look = self.centre.look_bar
        controls: dict[str, QWidget] = {
            "then": self.sample_panel.advance,
            "band_nm": look.band,
            "divisor_nm": look.divisor,
            "formula": look.formula,
            "view": look.view,
            "black": look.black,
            "white": look.white,
            "saturation": look.saturation,
        }
        if self.station.camera.exposure_range_ms is not None:
            controls |= {
                "exposure_ms": self.camera_panel.exposure,
                "auto_exposure": self.camera_panel.automatic,
            }
        return controls

    def _show_palm(self, index: int) -> None:
        if (record := self.station.shift.record_of_palm(index)) is not None:
            self.tables.open_record(record)
            self.tabs.setCurrentWidget(self.tables.fronds)
