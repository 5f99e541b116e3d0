"""The frame with its outlines. View coordinates are the frame's pixels, with y down."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QPoint, QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QPainter

from hsi_lab.documents import palette
from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.review import DRAWING_TOOLS
from hsi_lab.station.scene import Scene
from hsi_lab.station.selection import Point, box_between, enclosed
from hsi_lab.station.views import theme
from hsi_lab.station.views.overlay import Overlay
from hsi_lab.station.views.spectrum_panel import curve_colours


class _DrawingBox(pg.ViewBox):
    """Pans on a drag, unless `draw` takes it."""

    def __init__(self, draw: Callable[[Any], bool]) -> None:
        super().__init__(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0.005)
        self._draw = draw

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if self._draw(event):
            event.accept()
        else:
            super().mouseDragEvent(event, axis)


class FrameView(pg.GraphicsView):
    """The wheel zooms and a drag pans, or draws with a drawing tool.

    Attributes
    ----------
    shown
        The scene last painted, or about to be.
    cursor_px
        The pixel under the mouse.
    """

    menu_wanted = pyqtSignal(QPoint)

    def __init__(self, station: Station) -> None:
        super().__init__(background=theme.BACKGROUND)
        self.shown = Scene()
        self.cursor_px: Point | None = None
        self._station = station
        self._size_px = (0, 0)
        self._marks: object = None
        self._trail: list[Point] = []
        self.box = _DrawingBox(self._dragged)
        self.setCentralItem(self.box)
        self._image = pg.ImageItem(axisOrder="row-major")
        self.box.addItem(self._image)
        self.scene().sigMouseClicked.connect(self._clicked)
        self.scene().sigMouseMoved.connect(self._moved)
        self.setViewportUpdateMode(self.FullViewportUpdate)
        self.setRenderHint(QPainter.SmoothPixmapTransform)
        self.setMinimumSize(320, 260)

    def refresh(self) -> None:
        station = self._station
        scene, review = station.screen.scene, station.review
        marks = (
            review.selection.places,
            review.split_points,
            review.tool,
            station.spectra.kept,
            self._notice(),
        )
        if scene is self.shown and marks == self._marks:
            return
        size_px = _size_of(scene) or self._size_px
        if scene.picture is not self.shown.picture:
            self._image.setVisible(scene.picture is not None)
            if scene.picture is not None:
                # A pixel's centre is at its index, as in the outlines and the tables.
                rect = QRectF(-0.5, -0.5, size_px[1], size_px[0])
                self._image.setImage(scene.picture, autoLevels=False, rect=rect)
        self.shown, self._marks = scene, marks
        self.setCursor(Qt.CursorShape.ArrowCursor if review.tool == "select" else Qt.CursorShape.CrossCursor)
        if size_px != self._size_px:
            self._size_px = size_px
            self.fit()
        self.viewport().update()

    def fit(self) -> None:
        self.box.setRange(QRectF(-0.5, -0.5, self._size_px[1], self._size_px[0]))

    def place_of(self, x_px: float, y_px: float) -> QPointF:
        """Return where a pixel of the frame is in this widget."""
        place: QPointF = self.viewportTransform().map(self.box.mapViewToScene(QPointF(x_px, y_px)))
        return place

    def keyPressEvent(self, event: Any) -> None:
        event.ignore()

    def leaveEvent(self, event: Any) -> None:
        self.cursor_px = None
        super().leaveEvent(event)

    def drawForeground(self, painter: QPainter, _rect: QRectF) -> None:
        station, shot = self._station, self.shown.shot
        overlay = Overlay(painter, self.box.childGroup.sceneTransform(), QRectF(self.viewport().rect()))
        stored = station.screen.stored_shot
        for curve, colour in curve_colours(station).items():
            if curve.region is not None and curve.fingerprint == (stored.fingerprint if stored else ""):
                overlay.draw_region(curve.region, colour, curve.name)
        if shot is not None:
            for left, top, right, bottom in shot.checked_regions:
                corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
                overlay.draw_region(corners - 0.5, palette.GREEN, tr("checked"))
            overlay.draw_larvae(shot, {larva.number for larva in station.review.selection.larvae})
            if shot.scale is not None:
                overlay.draw_scale_bar(shot.scale.mm_per_px)
        if self._trail:
            overlay.draw_region(np.array(self._drawn_outline()), theme.ACCENT)
        if station.review.split_points:
            overlay.draw_points(np.array(station.review.split_points))
        if self.shown.value_range is not None:
            overlay.draw_colour_bar(*self.shown.value_range)
        if notice := self._notice():
            overlay.draw_notice(notice)

    def _notice(self) -> str:
        station, scene = self._station, self._station.screen.scene
        if station.calibration is not None:  # a dark frame is then as it should be
            return station.feed.fault
        return station.feed.fault or scene.problem or scene.look_problem

    def _frame_point(self, place: QPointF) -> Point | None:
        point = self.box.mapSceneToView(place)
        rows, columns = self._size_px
        is_inside = 0 <= point.x() <= columns - 1 and 0 <= point.y() <= rows - 1
        return (point.x(), point.y()) if is_inside else None

    def _clicked(self, event: Any) -> None:
        self.setFocus()
        review = self._station.review
        if (point := self._frame_point(event.scenePos())) is None:
            return
        if event.button() == Qt.MouseButton.LeftButton:
            extend = event.modifiers() != Qt.KeyboardModifier.NoModifier
            self._station.do(lambda: review.click(*point, extend=extend))
        elif event.button() == Qt.MouseButton.RightButton:
            larva = review.selection.larva_at(*point)
            if larva is not None and larva not in review.selection.larvae:
                review.selection.select([larva])
            self.menu_wanted.emit(self.viewport().mapToGlobal(self.place_of(*point).toPoint()))

    def _dragged(self, event: Any) -> bool:
        if self._station.review.tool not in DRAWING_TOOLS or event.button() != Qt.MouseButton.LeftButton:
            return False
        if event.isStart():
            self._trail = [self._nearest_frame_point(event.buttonDownScenePos())]
        self._trail.append(self._nearest_frame_point(event.scenePos()))
        if event.isFinish():
            outline, self._trail = self._drawn_outline(), []
            self._station.do(lambda: self._station.finish_drawing(outline))
        self.viewport().update()
        return True

    def _drawn_outline(self) -> list[Point]:
        is_a_box = self._station.review.tool == "check"
        return box_between(self._trail[0], self._trail[-1]) if is_a_box else enclosed(self._trail)

    def _nearest_frame_point(self, place: QPointF) -> Point:
        point = self.box.mapSceneToView(place)
        rows, columns = self._size_px
        return min(max(point.x(), 0), columns - 1), min(max(point.y(), 0), rows - 1)

    def _moved(self, place: QPointF) -> None:
        self.cursor_px = self._frame_point(place)


def _size_of(scene: Scene) -> tuple[int, int] | None:
    if scene.shot is not None:
        return scene.shot.size_px
    return None if scene.processor is None else scene.processor.cube.shape[:2]
