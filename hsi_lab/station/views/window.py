"""The main window: it lays the panels out, and refreshes them from the controller on a timer."""

import html
import time
from collections import deque
from pathlib import Path

from PyQt5.QtCore import QByteArray, QSize, Qt, QTimer
from PyQt5.QtGui import QCloseEvent, QKeyEvent
from PyQt5.QtWidgets import (
    QDockWidget,
    QFileDialog,
    QHBoxLayout,
    QMainWindow,
    QMenuBar,
    QSizePolicy,
    QStatusBar,
    QVBoxLayout,
    QWidget,
)

from hsi_lab.base.wording import stages_listed
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.station.controller import Station
from hsi_lab.station.entry import KeyBuffer, named, scanned
from hsi_lab.station.review import Review, inner_point, least_sure_first
from hsi_lab.station.scene import Scene
from hsi_lab.station.tasks import start_training, switch_model
from hsi_lab.station.views import preferences, theme
from hsi_lab.station.views.camera_panel import CameraPanel, LookBar
from hsi_lab.station.views.dialogs import CalibrationDialog, TrainingDialog
from hsi_lab.station.views.explanation_panel import ExplanationPanel
from hsi_lab.station.views.image import FrameView, caption
from hsi_lab.station.views.inspectors import Gallery, SpectrumPanel
from hsi_lab.station.views.menus import build_menus
from hsi_lab.station.views.sample_panel import SamplePanel, TallyPanel

_FRAME_ALLOWANCE = QSize(10, 40)
_TICK_MS = 8
_PANELS_EVERY_S = 0.1
_LIVE_GALLERY_EVERY_S = 1.0


class StationWindow(QMainWindow):
    """Closing it closes the station."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self.station, self.review = station, Review(station)
        self.dialogs: dict[str, CalibrationDialog | TrainingDialog] = {}
        self._keys, self._scene = KeyBuffer(), Scene()
        self._frame_times_s: deque[float] = deque(maxlen=30)
        self._panels_s = self._gallery_s = 0.0
        self._probed: object = None
        self.setWindowTitle(f"hsi-lab station: {station.folder.name}")
        self.menu_bar, status_bar = QMenuBar(), QStatusBar()
        self.setMenuBar(self.menu_bar)
        self.setStatusBar(status_bar)

        self.frame_view = FrameView(lambda x_px, y_px, extend: self.review.click(x_px, y_px, extend=extend))
        self.look_bar = LookBar(station)
        self.mode, self.title, self.model, self.badge = (theme.Text() for _ in range(4))
        self.message, self.rates = theme.Text(wraps=True), theme.Text()
        self.setCentralWidget(self._centre())
        status_bar.addWidget(theme.Text(f"Camera: {station.camera.name}   |", "quiet"))
        status_bar.addWidget(self.model)
        status_bar.addPermanentWidget(self.rates)

        self.sample_panel, self.tally_panel = (
            SamplePanel(station),
            TallyPanel(station),
        )
        self.camera_panel, self.spectrum_panel = CameraPanel(station, self.calibrate), SpectrumPanel(station)
        self.gallery, self.explanation_panel = Gallery(self.review), ExplanationPanel(self.review)
        left, right = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
        self.docks = [
            self._dock("Sample", self.sample_panel, left),
            self._dock("Block tally", self.tally_panel, left),
            self._dock("Camera", self.camera_panel, right),
            self._dock("Spectrum", self.spectrum_panel, right),
            self._dock("Why this class", self.explanation_panel, right),
            self._dock("Larvae, least sure first", self.gallery, right),
        ]
        self._typed_actions = build_menus(self)
        self.resize(QSize(1600, 950).boundedTo(self.screen().availableSize() - _FRAME_ALLOWANCE))
        self._first_layout: QByteArray = self.saveState()
        preferences.restore(self)
        self.frame_view.setFocus()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.tick)
        self._timer.start(_TICK_MS)

    def tick(self) -> None:
        station, now_s = self.station, time.monotonic()
        code, keys = self._keys.take(now_s)
        if code:
            station.set_sample(scanned(station.sample, code))
        for key in keys.casefold():
            if key in self._typed_actions:
                self._typed_actions[key].trigger()
        station.poll()
        scene = station.scene
        is_new, self._scene = scene is not self._scene, scene
        if is_new and station.is_live:
            self._frame_times_s.append(now_s)
        is_calibrating = station.captures.divert is not None
        notice = station.feed.fault or ("" if is_calibrating else scene.problem)
        self.frame_view.show_scene(
            scene, {larva.number for larva in self.review.selected}, self.review.split_points, notice
        )
        if now_s - self._panels_s > _PANELS_EVERY_S or (is_new and not station.is_live):
            self._panels_s = now_s
            self._refresh_panels(now_s)

    def calibrate(self) -> None:
        if "calibration" not in self.dialogs:
            self._open("calibration", CalibrationDialog(self, self.station))

    def train(self, **options: object) -> None:
        if "training" not in self.dialogs:
            self._open(
                "training", TrainingDialog(self, self.station, start_training(self.station, **options))
            )

    def choose_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a shot", str(self.station.folder))[0]:
            self.station.open_file(Path(path))

    def choose_model(self) -> None:
        if path := QFileDialog.getExistingDirectory(
            self, "A model's folder", str(self.station.folder / "models")
        ):
            switch_model(self.station, Path(path))

    def cancel(self) -> None:
        self.review.use("select")
        self.review.select([])
        self.station.captures.cancel_retake()
        self.frame_view.setFocus()

    def reset_layout(self) -> None:
        self.restoreState(self._first_layout)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        # A held key must not capture tray after tray.
        if event is not None and event.text() and not event.isAutoRepeat():
            self._keys.add(event.text(), time.monotonic())

    def focusNextPrevChild(self, forwards: bool) -> bool:
        # Some scanners end a code with Tab.
        return not self._keys.is_filling and bool(super().focusNextPrevChild(forwards))

    def closeEvent(self, _event: QCloseEvent | None) -> None:
        if self._timer.isActive():
            self._timer.stop()
            for dialog in list(self.dialogs.values()):
                dialog.reject()
            self.station.close()
            preferences.save(self)

    def _centre(self) -> QWidget:
        self.title.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        self.message.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
        self.message.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.message.setAlignment(Qt.AlignmentFlag.AlignTop)
        heading = QHBoxLayout()
        heading.addWidget(self.mode)
        heading.addWidget(self.title, 1)
        heading.addWidget(self.badge)
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(6, 6, 6, 0)
        layout.setSpacing(3)
        layout.addLayout(heading)
        layout.addWidget(self.look_bar)
        layout.addWidget(self.frame_view, 1)
        layout.addWidget(self.message)
        return centre

    def _dock(self, title: str, panel: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(panel)
        self.addDockWidget(area, dock)
        return dock

    def _open(self, name: str, dialog: CalibrationDialog | TrainingDialog) -> None:
        self.dialogs[name] = dialog
        dialog.finished.connect(lambda: self.dialogs.pop(name).deleteLater())
        dialog.show()

    def _refresh_panels(self, now_s: float) -> None:
        station = self.station
        for panel in (
            self.sample_panel,
            self.tally_panel,
            self.camera_panel,
            self.spectrum_panel,
            self.explanation_panel,
            self.look_bar,
        ):
            panel.refresh()
        for dialog in list(self.dialogs.values()):
            dialog.refresh()
        # A live gallery that reshuffled with every frame could not be clicked.
        is_due = not station.is_live or (
            now_s - self._gallery_s > _LIVE_GALLERY_EVERY_S and not self.gallery.underMouse()
        )
        self._gallery_s = now_s if is_due and station.scene.shot else self._gallery_s
        self.gallery.refresh(pictures_too=is_due)
        self._refresh_heading()
        self._probe()
        times_s = [time_s for time_s in self._frame_times_s if now_s - time_s < 2]
        rate = (len(times_s) - 1) / (times_s[-1] - times_s[0]) if len(times_s) > 1 else 0
        self.rates.set(
            f"{rate:.0f} frames/s   {station.feed.skipped} skipped   {station.feed.lost} lost"
            * station.is_live,
            "quiet",
        )

    def _refresh_heading(self) -> None:
        station, shot = self.station, self.station.scene.shot
        self.mode.set(
            *(
                ("LIVE", "live")
                if station.is_live
                else ("REVIEW" if shot or station.scene.problem else "WAITING", "review")
            )
        )
        card, simulated = station.model_in_view()
        self.model.set(
            f"Model: {card.name}" + " (trained on simulated larvae)" * card.simulated,
            "warning" if card.simulated else "quiet",
        )
        what = [
            name
            for name, applies in (
                ("CAMERA" if station.is_live else "SHOT", simulated),
                ("MODEL", card.simulated),
            )
            if applies
        ]
        self.badge.set(f"SIMULATED {' AND '.join(what)}" if what else "", "badge" if what else "")
        self.title.set(
            summary(shot, stored=not station.is_live)
            if shot
            else ""
            if station.camera.streams
            else "Waiting for a shot"
        )
        text, level = station.message.text, station.message.level
        if station.captures.is_watching_for_movement:
            text += " Watching for movement…"
        self.message.set(*((text, level) if text else (shot.message if shot else "", "warning")))
        for label in (self.title, self.message):  # a small screen cuts them short
            label.setToolTip(f"<p>{html.escape(label.text())}</p>" if label.text() else "")

    def _probe(self) -> None:
        """The spectrum under the cursor; else the selected or least sure larva's; else the centre's."""
        review, scene = self.review, self.station.scene
        if scene.processor is None:
            return
        larvae, (rows, columns, _) = (
            review.selected or least_sure_first(scene.shot),
            scene.processor.cube.shape,
        )
        place = self.frame_view.cursor_px or (inner_point(larvae[0]) if larvae else (columns / 2, rows / 2))
        if (place, scene.processor) != self._probed and self.station.probe(*place, review.larva_at(*place)):
            self._probed = place, scene.processor


def summary(shot: ScoredShot, *, stored: bool) -> str:
    stages = stages_listed(shot.stage_counts.items())
    name = f"{named(shot.sample) if shot.sample.block else shot.path.name}: " * stored
    name = "NOT COUNTED: " * (not shot.counted) + name
    if shot.model.whole and shot.larvae:
        return name + caption(shot.larvae[0])
    return f"{name}{shot.count} larva{'e' * (shot.count != 1)}" + f" ({stages})" * bool(stages)
