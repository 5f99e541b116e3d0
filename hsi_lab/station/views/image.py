"""The frame with its outlines. View coordinates are the frame's pixels, with y down."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import pyqtgraph as pg
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPen

from classifiers.model import UNFAMILIAR
from hsi_lab.pipeline.overlay import larva_colour, place_label
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.station.scene import Scene
from hsi_lab.station.views import theme

_MAX_LABELS = 60


class FrameView(pg.GraphicsView):
    """The wheel zooms and a drag pans. `cursor_px` is the pixel under the mouse."""

    def __init__(self, on_click: Callable[[float, float, bool], None]) -> None:
        super().__init__(background=theme.BACKGROUND)
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0.005)
        self.setCentralItem(self.box)
        self.cursor_px: tuple[float, float] | None = None
        self._image = pg.ImageItem(axisOrder="row-major")
        self.box.addItem(self._image)
        self._scene, self._size_px = Scene(), (0, 0)
        self._selected: set[int] = set()
        self._points: Sequence[tuple[float, float]] = ()
        self._notice = ""
        self._on_click = on_click
        self.scene().sigMouseClicked.connect(self._clicked)
        self.scene().sigMouseMoved.connect(self._moved)
        self.setViewportUpdateMode(self.FullViewportUpdate)
        self.setRenderHint(QPainter.SmoothPixmapTransform)
        self.setMinimumSize(320, 260)

    def show_scene(
        self, scene: Scene, selected: set[int], points: Sequence[tuple[float, float]], notice: str
    ) -> None:
        if (scene is self._scene) and (selected, points, notice) == (
            self._selected,
            self._points,
            self._notice,
        ):
            return
        size_px = (
            scene.shot.size_px
            if scene.shot
            else scene.processor.cube.shape[:2]
            if scene.processor
            else self._size_px
        )
        if scene.picture is not self._scene.picture:
            self._image.setVisible(scene.picture is not None)
            if scene.picture is not None:
                # A pixel's centre is at its index, as in the outlines and the tables.
                self._image.setImage(
                    scene.picture, autoLevels=False, rect=QRectF(-0.5, -0.5, size_px[1], size_px[0])
                )
        self._scene, self._selected, self._points, self._notice = scene, selected, points, notice
        if size_px != self._size_px:
            self._size_px = size_px
            self.fit()
        self.viewport().update()

    def fit(self) -> None:
        self.box.setRange(QRectF(-0.5, -0.5, self._size_px[1], self._size_px[0]))

    def place_of(self, x_px: float, y_px: float) -> QPointF:
        """Where a pixel of the frame is in this widget."""
        place: QPointF = self.viewportTransform().map(self.box.mapViewToScene(QPointF(x_px, y_px)))
        return place

    def keyPressEvent(self, event: Any) -> None:
        event.ignore()

    def leaveEvent(self, event: Any) -> None:
        self.cursor_px = None
        super().leaveEvent(event)

    def drawForeground(self, painter: QPainter, _rect: QRectF) -> None:
        painter.setRenderHint(QPainter.Antialiasing)
        if (shot := self._scene.shot) is not None:
            self._draw_larvae(painter, shot)
            if shot.scale is not None:
                self._draw_scale_bar(painter, shot.scale.mm_per_px)
        painter.setPen(QPen(QColor(theme.BAD), 8, cap=Qt.PenCapStyle.RoundCap))
        for point in self._points:
            painter.drawPoint(self.box.mapViewToScene(QPointF(*point)))
        if self._notice:
            room = QRectF(self.viewport().rect()).adjusted(30, 20, -30, 0)
            flags = int(Qt.AlignmentFlag.AlignHCenter) | int(Qt.TextFlag.TextWordWrap)
            _plate(
                painter, painter.boundingRect(room, flags, self._notice).adjusted(-12, -8, 12, 8), "#8f2a1e"
            )
            painter.drawText(room, flags, self._notice)

    def _draw_larvae(self, painter: QPainter, shot: ScoredShot) -> None:
        to_scene = self.box.childGroup.sceneTransform()
        outlines = [
            to_scene.map(pg.functions.arrayToQPolygonF(*larva.outline.T.astype(float)))
            for larva in shot.larvae
        ]
        taken = [outline.boundingRect().getCoords() for outline in outlines]
        room = QRectF(self.viewport().rect())
        for larva, outline in zip(shot.larvae, outlines, strict=True):
            bounds, is_selected = outline.boundingRect(), larva.number in self._selected
            if not room.intersects(bounds):
                continue
            colour = larva_colour(larva, shot.model.classes)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawPolygon(outline)
            if is_selected:
                painter.setPen(QPen(QColor("black"), 1.5, Qt.PenStyle.DashLine))
                painter.drawRoundedRect(bounds.adjusted(-4, -4, 4, 4), 4, 4)
            if is_selected or len(shot.larvae) <= _MAX_LABELS:
                text, metrics = caption(larva), painter.fontMetrics()
                size_px = (metrics.horizontalAdvance(text) + 8, metrics.height())
                taken.append(place_label(bounds.getCoords(), size_px, taken, room.getCoords()))
                plate = QRectF(*taken[-1][:2], *size_px)
                _plate(painter, plate, colour)
                painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)

    def _draw_scale_bar(self, painter: QPainter, mm_per_px: float) -> None:
        screen_px_per_mm = self.box.childGroup.sceneTransform().m11() / mm_per_px
        if screen_px_per_mm > 0:
            decade_mm = 10 ** math.floor(math.log10(120 / screen_px_per_mm))
            length_mm = max(
                step * decade_mm for step in (1, 2, 5) if step * decade_mm * screen_px_per_mm <= 120.01
            )
            bar = QRectF(18, self.viewport().height() - 20, length_mm * screen_px_per_mm, 3)
            _plate(painter, bar.adjusted(-8, -22, 8, 8), theme.PANEL)
            painter.fillRect(bar, QColor("white"))
            painter.drawText(bar.adjusted(-8, -20, 8, -4), Qt.AlignmentFlag.AlignCenter, f"{length_mm:g} mm")

    def _frame_point(self, place: QPointF) -> tuple[float, float] | None:
        point, (rows, columns) = self.box.mapSceneToView(place), self._size_px
        return (
            (point.x(), point.y()) if 0 <= point.x() <= columns - 1 and 0 <= point.y() <= rows - 1 else None
        )

    def _clicked(self, event: Any) -> None:
        self.setFocus()
        if event.button() == Qt.MouseButton.LeftButton and (point := self._frame_point(event.scenePos())):
            self._on_click(*point, event.modifiers() != Qt.KeyboardModifier.NoModifier)

    def _moved(self, place: QPointF) -> None:
        self.cursor_px = self._frame_point(place)


def caption(larva: Larva) -> str:
    """The stage is always spelt out, so that colour is never the only sign of it."""
    if larva.is_set_aside:
        return larva.state.replace("_", " ")
    if larva.kind == "other":
        return "not a larva"
    if UNFAMILIAR in larva.flags and not larva.label:
        return UNFAMILIAR + " alive" * (larva.state == "alive")
    name = (
        f"clump ×{larva.count}"
        if larva.kind == "clump"
        else larva.stage or ("edge" if "edge" in larva.flags else "larva")
    )
    sureness = " ✓" if larva.label else "" if larva.confidence is None else f" {larva.confidence:.0%}"
    return name + sureness + " alive" * (larva.state == "alive")


def _plate(painter: QPainter, rect: QRectF, colour: str) -> None:
    """A background for white text."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(rect, 3, 3)
    painter.setPen(QColor("white"))
