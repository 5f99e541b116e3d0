"""The shot's objects side by side, least sure first."""

import time

from PyQt5.QtCore import QSize
from PyQt5.QtGui import QColor, QIcon, QPainter, QPixmap
from PyQt5.QtWidgets import QListWidget, QListWidgetItem

from hsi_lab.pipeline.overlay import larva_colour
from hsi_lab.pipeline.results import Larva
from hsi_lab.station.language import decimal
from hsi_lab.station.scene import THUMBNAIL_PX, Scene, thumbnail
from hsi_lab.station.screen import Screen
from hsi_lab.station.selection import Selection, least_sure_first
from hsi_lab.station.views import keyboard
from hsi_lab.station.views.widgets import as_image
from hsi_lab.station.wording import caption

_MAX_THUMBNAILS = 60
_LIVE_EVERY_S = 1.0


class Gallery(QListWidget):
    """The least sure larvae come first. Clicking one selects it."""

    def __init__(self, screen: Screen, selection: Selection) -> None:
        super().__init__()
        self._screen = screen
        self._selection = selection
        self._filled_s = 0.0
        self._scene = Scene()
        self._larvae: list[Larva] = []
        self._selected: set[int] = set()
        self.setViewMode(QListWidget.IconMode)
        self.setMovement(QListWidget.Static)
        self.setResizeMode(QListWidget.Adjust)
        self.setSelectionMode(QListWidget.ExtendedSelection)
        self.setIconSize(QSize(*THUMBNAIL_PX))
        self.setGridSize(QSize(THUMBNAIL_PX[0] + 16, THUMBNAIL_PX[1] + 2 * self.fontMetrics().height() + 12))
        self.setMinimumHeight(self.gridSize().height() + 10)
        self.setMinimumWidth(2 * self.gridSize().width() + 30)
        keyboard.keep_keys_away(self)
        self.clicked.connect(lambda: keyboard.give_keys_back(self))
        self.clicked.connect(
            lambda: selection.select([self._larvae[index.row()] for index in self.selectedIndexes()])
        )

    def refresh(self) -> None:
        if self.visibleRegion().isEmpty():
            return
        scene = self._screen.scene
        # A live gallery that reshuffled with every frame could not be clicked.
        is_due = time.monotonic() - self._filled_s > _LIVE_EVERY_S and not self.underMouse()
        if scene is not self._scene and (is_due or not self._screen.is_live):
            self._fill(scene)
        selected = {larva.number for larva in self._selection.larvae}
        if not self.underMouse() or not self._screen.is_live:
            for row, larva in enumerate(self._larvae):
                if (item := self.item(row)) is not None and item.isSelected() != (larva.number in selected):
                    item.setSelected(larva.number in selected)
                    if larva.number in selected - self._selected:
                        self.scrollToItem(item)
        self._selected = selected

    def _fill(self, scene: Scene) -> None:
        self._scene = scene
        self._larvae = least_sure_first(scene.shot)[:_MAX_THUMBNAILS]
        if scene.shot is not None:
            self._filled_s = time.monotonic()
        while self.count() > len(self._larvae):
            self.takeItem(self.count() - 1)
        longest_px = max((larva.length_px or 30 for larva in self._larvae), default=1)
        if scene.shot and scene.shot.model.whole:
            longest_px = 2 * min(scene.shot.size_px)
        for row, larva in enumerate(self._larvae):
            item = self.item(row) or QListWidgetItem(self)
            length = f"{decimal(larva.length_mm)} mm" if larva.length_mm else ""
            item.setText(f"{caption(larva)}\n{length}")
            item.setIcon(_icon(scene, larva, longest_px))


def _icon(scene: Scene, larva: Larva, longest_px: float) -> QIcon:
    if scene.picture is None or scene.shot is None:
        return QIcon()
    pixmap = QPixmap.fromImage(as_image(thumbnail(scene, larva, longest_px)))
    with QPainter(pixmap) as painter:
        painter.fillRect(
            0, pixmap.height() - 4, pixmap.width(), 4, QColor(larva_colour(larva, scene.shot.model.classes))
        )
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Selected)
    return icon
