"""Exposure, focus and the state of the calibration; and the controls for how the frame is drawn."""

from collections.abc import Callable

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QProgressBar,
    QSizePolicy,
    QSlider,
    QSpinBox,
    QToolBar,
    QWidget,
)

from hsi_lab.station.calibration_steps import reference_status, scale_status
from hsi_lab.station.controller import Station
from hsi_lab.station.scene import Look
from hsi_lab.station.views import theme

VIEWS = {
    "506 nm": Look(band_nm=506),
    "538 nm": Look(band_nm=538),
    "Any band": Look(),
    "Colour": Look(kind="colour"),
    "506 / 538 ratio": Look(kind="ratio"),
}
_PEAK_KEPT = 0.998  # per refresh: the best focus seen fades, since trays differ


class CameraPanel(QWidget):
    def __init__(self, station: Station, calibrate: Callable[[], None]) -> None:
        super().__init__()
        self._station, self._best_sharpness = station, 1e-6
        limits_ms = station.camera.exposure_range_ms
        self.exposure, self.automatic = QDoubleSpinBox(), QCheckBox("Auto")
        self.exposure.setSuffix(" ms")
        self.exposure.setDecimals(1)
        self.exposure.setRange(*(limits_ms or (0, 10_000)))
        self.exposure.setSpecialValueText("" if limits_ms else "unknown")
        self.exposure.setValue(station.feed.exposure_ms or 0 if limits_ms else 0)
        theme.ends_with_enter(self.exposure)
        self.exposure.valueChanged.connect(self._set_exposure)
        self.automatic.toggled.connect(self._set_exposure)
        theme.keep_keys_away(self.automatic)
        self.focus = QProgressBar()
        self.focus.setTextVisible(False)
        self.focus.setToolTip("Turn the lens until this is longest.")
        self.references, self.scale = theme.Text(), theme.Text()

        exposure_row = QHBoxLayout()
        exposure_row.addWidget(self.exposure, 1)
        exposure_row.addWidget(self.automatic)
        form = QFormLayout(self)
        form.addRow("Exposure", exposure_row)
        form.addRow("Focus", self.focus)
        for widget in (self.references, self.scale, theme.button("Calibrate… (F5)", calibrate)):
            form.addRow(widget)
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Fixed)

    def refresh(self) -> None:
        station = self._station
        scene, job, is_settable = (
            station.scene,
            station.feed.job,
            station.camera.exposure_range_ms is not None,
        )
        self.automatic.setEnabled(is_settable)
        self.exposure.setEnabled(is_settable and not self.automatic.isChecked())
        self._best_sharpness = max(_PEAK_KEPT * self._best_sharpness, scene.sharpness)
        self.focus.setValue(round(90 * scene.sharpness / self._best_sharpness))
        if scene.processor is None or job is None:
            return
        if not self.exposure.isEnabled() and (exposure_ms := scene.processor.stored.capture.exposure_ms):
            self.exposure.setValue(exposure_ms)
        statuses = {self.references: reference_status(scene.processor.stored, job.reader.calibrations)}
        if scene.shot is not None:
            statuses[self.scale] = scale_status(scene.shot)
        for label, status in statuses.items():
            label.set(status.text, "warning" if status.needs_attention else "quiet")

    def _set_exposure(self) -> None:
        self._station.feed.exposure_ms = None if self.automatic.isChecked() else self.exposure.value()


class LookBar(QToolBar):
    def __init__(self, station: Station) -> None:
        super().__init__("Image")
        self._station = station
        self.view, self.band, self.saturation = QComboBox(), QSpinBox(), QCheckBox("Saturation")
        self.black, self.white = QSlider(Qt.Orientation.Horizontal), QSlider(Qt.Orientation.Horizontal)
        self.view.addItems(VIEWS)
        self.view.setCurrentText("538 nm")
        self.band.setRange(350, 2500)
        self.band.setSingleStep(4)
        self.band.setValue(750)
        self.band.setSuffix(" nm")
        theme.ends_with_enter(self.band)
        self.saturation.setChecked(True)
        self.saturation.setToolTip("Show saturated pixels in red.")
        for slider, limits, value in ((self.black, (0, 90), 0), (self.white, (10, 150), 100)):
            slider.setRange(*limits)
            slider.setValue(value)
            slider.setMaximumWidth(110)
        for widget in (
            self.view,
            self.band,
            theme.Text("Black", "quiet"),
            self.black,
            theme.Text("White", "quiet"),
            self.white,
            self.saturation,
        ):
            self.addWidget(widget)
            if widget is not self.band:
                theme.keep_keys_away(widget)
        changes = (self.band.valueChanged, self.black.valueChanged, self.white.valueChanged)
        for signal in (*changes, self.view.currentIndexChanged, self.saturation.toggled):
            signal.connect(self._changed)
        self._changed()

    def refresh(self) -> None:
        processor = self._station.scene.processor
        self.view.setEnabled(
            processor is None or not processor.stored.is_photo
        )  # a photo has only its colours

    def _changed(self) -> None:
        look, is_free = VIEWS[self.view.currentText()], self.view.currentText() == "Any band"
        self.band.setEnabled(is_free)
        self._station.set_look(
            Look(
                kind=look.kind,
                band_nm=self.band.value() if is_free else look.band_nm,
                black=self.black.value() / 100,
                white=max(self.white.value(), self.black.value() + 5) / 100,
                show_saturation=self.saturation.isChecked(),
            )
        )
