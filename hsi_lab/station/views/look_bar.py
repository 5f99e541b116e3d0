"""The bar above the image, which chooses how the frame is drawn."""

from dataclasses import replace

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QLineEdit,
    QMenu,
    QSlider,
    QSpinBox,
    QToolButton,
    QWidget,
    QWidgetAction,
)

from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr, translatable
from hsi_lab.station.scene import ImageLook
from hsi_lab.station.views import keyboard
from hsi_lab.station.views.widgets import Choice, PlainLabel, row

_ANY_BAND = translatable("Any band")
_ANY_RATIO = translatable("Any ratio")
_VIEWS = {
    _ANY_BAND: ImageLook(),
    translatable("Colour"): ImageLook(kind="colour"),
    _ANY_RATIO: ImageLook(kind="ratio"),
    translatable("Index"): ImageLook(kind="index"),
    translatable("Principal components"): ImageLook(kind="components"),
    translatable("Spectral angle"): ImageLook(kind="angle"),
}
_MOST_COMPONENTS = 9


class LookBar(QWidget):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        bands_nm = [round(band_nm) for band_nm in station.species.bands_nm or PUBLISHED_BANDS_NM]
        first_nm, last_nm = bands_nm[0], bands_nm[-1]
        self._views = {f"{band_nm} nm": ImageLook(band_nm=band_nm) for band_nm in bands_nm}
        labels = {name: name for name in self._views}
        ratio = f"{first_nm} / {last_nm} ratio"
        self._views |= {ratio: ImageLook(kind="ratio", ratio_nm=(first_nm, last_nm))} | _VIEWS
        labels |= {ratio: f"{first_nm} / {last_nm}"} | {name: tr(name) for name in _VIEWS}
        self.view = Choice(labels, f"{last_nm} nm")
        self.band = self._band_box(750)
        self.divisor = self._band_box(670)
        self._over = PlainLabel("/")
        self.formula = QLineEdit(ImageLook().formula)
        self.formula.setToolTip(tr("R800 is the band nearest 800 nm."))
        self.formula.editingFinished.connect(self._changed)
        keyboard.takes_words(self.formula)
        numbered = {number: str(number) for number in range(1, _MOST_COMPONENTS + 1)}
        self.component = Choice({0: tr("1 to 3 as colours")} | numbered)
        self.reference = PlainLabel(role="quiet")
        self.black = self._slider(0, 90, value=0)
        self.white = self._slider(10, 150, value=100)
        self.saturation = QCheckBox(tr("Show saturated pixels in red"))
        self.saturation.setChecked(True)
        self.saturation.toggled.connect(self._changed)
        for choice in (self.view, self.component):
            choice.currentIndexChanged.connect(self._changed)
            keyboard.keep_keys_away(choice)
        settings = (self.band, self._over, self.divisor, self.formula, self.component, self.reference)
        layout = row(self.view, *settings, None, self._levels_button())
        layout.setStretchFactor(self.formula, 1)
        self.setLayout(layout)
        self._changed()

    def refresh(self) -> None:
        look, reference = self._station.screen.look, self._station.spectra.reference
        if look.kind == "angle" and look.reference is not reference:
            self._changed()

    def _changed(self) -> None:
        name = self.view.value
        look = self._views[name]
        reference = self._station.spectra.reference
        is_shown = {
            self.band: name in (_ANY_BAND, _ANY_RATIO),
            self._over: name == _ANY_RATIO,
            self.divisor: name == _ANY_RATIO,
            self.formula: look.kind == "index",
            self.component: look.kind == "components",
            self.reference: look.kind == "angle",
        }
        for widget in sorted(is_shown, key=is_shown.__getitem__):  # hide first, or the bar would widen
            widget.setVisible(is_shown[widget])
        self.reference.set(tr("degrees from {name}", name=reference.name[:20]) if reference else "", "quiet")
        if name in (_ANY_BAND, _ANY_RATIO):
            look = replace(
                look, band_nm=self.band.value(), ratio_nm=(self.band.value(), self.divisor.value())
            )
        self._station.screen.set_look(
            replace(
                look,
                formula=self.formula.text(),
                component=self.component.value,
                reference=reference,
                black=self.black.value() / 100,
                white=max(self.white.value(), self.black.value() + 5) / 100,
                show_saturation=self.saturation.isChecked(),
            )
        )

    def _band_box(self, band_nm: int) -> QSpinBox:
        box = QSpinBox()
        box.setRange(200, 9999)
        box.setSingleStep(4)
        box.setValue(band_nm)
        box.setSuffix(" nm")
        box.valueChanged.connect(self._changed)
        keyboard.takes_a_number(box)
        return box

    def _slider(self, least: int, most: int, *, value: int) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setRange(least, most)
        slider.setValue(value)
        slider.valueChanged.connect(self._changed)
        return slider

    def _levels_button(self) -> QToolButton:
        levels = QWidget()
        form = QFormLayout(levels)
        form.addRow(tr("Black"), self.black)
        form.addRow(tr("White"), self.white)
        form.addRow(self.saturation)
        menu = QMenu(self)
        holder = QWidgetAction(menu)
        holder.setDefaultWidget(levels)
        menu.addAction(holder)
        opener = QToolButton()
        opener.setText(tr("Levels"))
        opener.setMenu(menu)
        opener.setPopupMode(QToolButton.InstantPopup)
        keyboard.keep_keys_away(opener)
        return opener
