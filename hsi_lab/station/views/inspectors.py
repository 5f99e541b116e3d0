"""Closer looks at a frame: the spectrum under the cursor, and the gallery of larvae."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QSize, Qt
from PyQt5.QtGui import QColor, QIcon, QPainter, QPixmap
from PyQt5.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QVBoxLayout, QWidget

from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.pipeline.overlay import larva_colour
from hsi_lab.pipeline.results import Larva
from hsi_lab.station.controller import Station
from hsi_lab.station.review import Review, least_sure_first
from hsi_lab.station.scene import THUMBNAIL_PX, Scene, thumbnail
from hsi_lab.station.views import theme
from hsi_lab.station.views.image import caption

_MAX_THUMBNAILS = 60


class SpectrumPanel(QWidget):
    """Dashed lines mark the model's bands."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self._shown: object = None
        self._marked_nm: tuple[float, ...] = ()
        self.title = theme.Text("Point at the image", "quiet")
        self.plot = pg.PlotWidget(background=theme.PANEL, enableMenu=False)
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.plot.setRange(xRange=(450, 950), yRange=(0, 1))
        self.plot.setMinimumSize(220, 76)
        theme.keep_keys_away(self.plot)
        self.curve = self.plot.plot(pen=pg.mkPen("#56b4e9", width=1.5), connect="finite")
        self.marks: list[Any] = []
        layout = QVBoxLayout(self)
        layout.addWidget(self.title)
        layout.addWidget(self.plot)
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Maximum)

    def sizeHint(self) -> QSize:
        return QSize(380, 175)

    def refresh(self) -> None:
        scene, spectrum = self._station.scene, self._station.spectrum
        bands_nm = scene.shot.model.bands_nm if scene.shot else self._marked_nm or PUBLISHED_BANDS_NM
        if bands_nm != self._marked_nm:
            for mark in self.marks:
                self.plot.removeItem(mark)
            pen = pg.mkPen(theme.WARNING, style=Qt.PenStyle.DashLine)
            self._marked_nm, self.marks = (
                bands_nm,
                [self.plot.addLine(x=band_nm, pen=pen) for band_nm in bands_nm],
            )
        if spectrum is None or spectrum is self._shown or scene.processor is None:
            return
        self._shown, (name, values), cube = spectrum, spectrum, scene.processor.cube
        if len(values) == len(cube.wavelengths_nm):
            self.title.set(f"{name}: {'reflectance' if cube.is_reflectance else 'counts'} by wavelength (nm)")
            self.curve.setData(cube.wavelengths_nm, values)
            top = max(float(np.nan_to_num(values).max()), 1.0 if cube.is_reflectance else 1e-6)
            self.plot.setRange(xRange=cube.wavelengths_nm[cube.good_bands][[0, -1]], yRange=(0, 1.05 * top))


class Gallery(QListWidget):
    """The least sure larvae come first. Clicking one selects it."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self._scene = Scene()
        self._larvae: list[Larva] = []
        self._selected: set[int] = set()
        self.setViewMode(QListWidget.IconMode)
        self.setMovement(QListWidget.Static)
        self.setResizeMode(QListWidget.Adjust)
        self.setSelectionMode(QListWidget.ExtendedSelection)
        self.setIconSize(QSize(*THUMBNAIL_PX))
        self.setGridSize(QSize(THUMBNAIL_PX[0] + 22, THUMBNAIL_PX[1] + 2 * self.fontMetrics().height() + 12))
        self.setMinimumHeight(self.gridSize().height() + 10)
        self.setMinimumWidth(2 * self.gridSize().width() + 30)
        theme.keep_keys_away(self)
        self.clicked.connect(lambda: theme.give_keys_back(self))
        self.clicked.connect(
            lambda: review.select([self._larvae[index.row()] for index in self.selectedIndexes()])
        )

    def refresh(self, *, pictures_too: bool) -> None:
        scene = self._review.station.scene
        if pictures_too and scene is not self._scene:
            self._fill(scene)
        selected = {larva.number for larva in self._review.selected}
        if not self.underMouse() or not self._review.station.is_live:
            for row, larva in enumerate(self._larvae):
                if (item := self.item(row)) is not None and item.isSelected() != (larva.number in selected):
                    item.setSelected(larva.number in selected)
                    if larva.number in selected - self._selected:
                        self.scrollToItem(item)
        self._selected = selected

    def _fill(self, scene: Scene) -> None:
        self._scene, self._larvae = scene, least_sure_first(scene.shot)[:_MAX_THUMBNAILS]
        while self.count() > len(self._larvae):
            self.takeItem(self.count() - 1)
        longest_px = max((larva.length_px or 30 for larva in self._larvae), default=1)
        if scene.shot and scene.shot.model.whole:
            longest_px = 2 * min(scene.shot.size_px)
        for row, larva in enumerate(self._larvae):
            item = self.item(row) or QListWidgetItem(self)
            item.setText(caption(larva) + (f"\n{larva.length_mm:.1f} mm" if larva.length_mm else "\n"))
            item.setIcon(_icon(scene, larva, longest_px))


def _icon(scene: Scene, larva: Larva, longest_px: float) -> QIcon:
    if scene.picture is None or scene.shot is None:
        return QIcon()
    pixmap = QPixmap.fromImage(theme.as_image(thumbnail(scene, larva, longest_px)))
    with QPainter(pixmap) as painter:
        painter.fillRect(
            0, pixmap.height() - 4, pixmap.width(), 4, QColor(larva_colour(larva, scene.shot.model.classes))
        )
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Selected)
    return icon
