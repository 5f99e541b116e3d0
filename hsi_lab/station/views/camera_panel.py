"""The exposure, the focus and the state of the calibration."""

from collections.abc import Callable

from PyQt5.QtWidgets import QCheckBox, QDoubleSpinBox, QProgressBar, QSizePolicy, QWidget

from hsi_lab.station.calibration_steps import reference_status, scale_status
from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.views import keyboard
from hsi_lab.station.views.widgets import PlainLabel, button, column, row

_PEAK_KEPT = 0.998  # per refresh: the best focus seen fades, since trays differ


class CameraPanel(QWidget):
    def __init__(self, station: Station, calibrate: Callable[[], None]) -> None:
        super().__init__()
        self._station = station
        self._best_sharpness = 1e-6
        self.exposure = QDoubleSpinBox()
        self.exposure.setSuffix(" ms")
        self.exposure.setDecimals(1)
        if (limits_ms := station.camera.exposure_range_ms) is None:
            self.exposure.setRange(0, 10_000)
            self.exposure.setSpecialValueText("–")
        else:
            self.exposure.setRange(*limits_ms)
            self.exposure.setValue(station.feed.exposure_ms or 0)
        self.exposure.valueChanged.connect(self._set_exposure)
        keyboard.takes_a_number(self.exposure)
        self.automatic = QCheckBox(tr("Auto"))
        self.automatic.toggled.connect(self._set_exposure)
        keyboard.keep_keys_away(self.automatic)
        self.focus = QProgressBar()
        self.focus.setTextVisible(False)
        self.focus.setToolTip(tr("Turn the lens until this is longest."))
        self.references = PlainLabel()
        self.scale = PlainLabel()
        for label in (self.references, self.scale):
            label.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)

        settings = row(
            PlainLabel(tr("Exposure")), self.exposure, self.automatic, PlainLabel(tr("Focus")), self.focus
        )
        settings.insertSpacing(3, 12)
        statuses = row(column(self.references, self.scale, margin_px=0), button(tr("Calibrate…"), calibrate))
        statuses.setStretch(0, 1)
        self.setLayout(column(settings, statuses))
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Fixed)

    def refresh(self) -> None:
        camera, scene = self._station.camera, self._station.screen.scene
        self.automatic.setEnabled(camera.has_auto_exposure or self.automatic.isChecked())
        self.exposure.setEnabled(camera.exposure_range_ms is not None and not self.automatic.isChecked())
        self._best_sharpness = max(_PEAK_KEPT * self._best_sharpness, scene.sharpness)
        self.focus.setValue(round(90 * scene.sharpness / self._best_sharpness))
        if scene.processor is None:
            return
        stored = scene.processor.stored
        if not self.exposure.isEnabled() and stored.capture.exposure_ms:
            self.exposure.setValue(stored.capture.exposure_ms)
        statuses = {self.references: reference_status(stored, self._station.recorder.job.reader.calibrations)}
        if scene.shot is not None:
            statuses[self.scale] = scale_status(scene.shot)
        for label, status in statuses.items():
            label.set(status.text, "warning" if status.needs_attention else "quiet")

    def _set_exposure(self) -> None:
        self._station.feed.exposure_ms = None if self.automatic.isChecked() else self.exposure.value()
