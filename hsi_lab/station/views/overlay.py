"""Drawing over the frame: outlines and their labels, regions, the scale bar and notices."""

import math
from collections.abc import Collection

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QLinearGradient, QPainter, QPen, QPolygonF, QTransform

from hsi_lab.pipeline.overlay import Box, larva_colour, place_label
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.station.language import decimal
from hsi_lab.station.scene import in_colour_map
from hsi_lab.station.views import theme
from hsi_lab.station.wording import caption, needs_review

_MAX_LABELS = 60
_LONGEST_BAR_PX = 120
_NOTICE_COLOUR = "#8f2a1e"


class Overlay:
    """Paints in a widget's pixels, so that lines and text keep their size at any zoom.

    Parameters
    ----------
    to_screen
        From the frame's pixels to the widget's.
    room
        The widget's rectangle.
    """

    def __init__(self, painter: QPainter, to_screen: QTransform, room: QRectF) -> None:
        self._painter = painter
        self._to_screen = to_screen
        self._room = room
        self._taken: list[Box] = []
        painter.setRenderHint(QPainter.Antialiasing)

    def draw_larvae(self, shot: ScoredShot, selected: Collection[int]) -> None:
        """Outline each object: dashed if it is in doubt, and dotted if it is not counted."""
        painter = self._painter
        outlines = [self._polygon(larva.outline) for larva in shot.larvae]
        taken = self._taken
        taken += [outline.boundingRect().getCoords() for outline in outlines]
        for larva, outline in zip(shot.larvae, outlines, strict=True):
            bounds = outline.boundingRect()
            if not self._room.intersects(bounds):
                continue
            colour = larva_colour(larva, shot.model.classes)
            pen = QPen(QColor(colour), 2)
            if needs_review(larva):
                pen.setStyle(Qt.PenStyle.DashLine)
            elif not larva.count:
                pen.setStyle(Qt.PenStyle.DotLine)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(pen)
            painter.drawPolygon(outline)
            if larva.number in selected:
                for shade, style in (("white", Qt.PenStyle.SolidLine), ("black", Qt.PenStyle.DashLine)):
                    painter.setPen(QPen(QColor(shade), 1.5, style))
                    painter.drawRoundedRect(bounds.adjusted(-4, -4, 4, 4), 4, 4)
            is_of_interest = bool(larva.count or larva.is_set_aside or needs_review(larva))
            if larva.number in selected or (is_of_interest and len(shot.larvae) <= _MAX_LABELS):
                text = caption(larva)
                size_px = (painter.fontMetrics().horizontalAdvance(text) + 8, painter.fontMetrics().height())
                taken.append(place_label(bounds.getCoords(), size_px, taken, self._room.getCoords()))
                self._label(QRectF(*taken[-1][:2], *size_px), text, colour)

    def draw_region(self, points_px: np.ndarray, colour: str, name: str = "") -> None:
        """Outline and tint `(points, 2)` x and y of the frame."""
        painter, outline = self._painter, self._polygon(points_px)
        tint = QColor(colour)
        tint.setAlpha(30)
        painter.setPen(QPen(QColor(colour), 2))
        painter.setBrush(tint)
        painter.drawPolygon(outline)
        if name:
            plate = QRectF(
                0, 0, painter.fontMetrics().horizontalAdvance(name) + 8, painter.fontMetrics().height()
            )
            plate.moveTopLeft(outline.boundingRect().topLeft())
            self._taken.append(plate.getCoords())
            self._label(plate, name, colour)

    def draw_points(self, points_px: np.ndarray) -> None:
        self._painter.setPen(QPen(QColor(theme.BAD), 8, cap=Qt.PenCapStyle.RoundCap))
        self._painter.drawPoints(self._polygon(points_px))

    def draw_scale_bar(self, mm_per_px: float) -> None:
        screen_px_per_mm = self._to_screen.m11() / mm_per_px
        if screen_px_per_mm <= 0:
            return
        longest_mm = _LONGEST_BAR_PX / screen_px_per_mm
        decade_mm = 10 ** math.floor(math.log10(longest_mm))
        length_mm = decade_mm * max(step for step in (1, 2, 5) if step == 1 or step * decade_mm <= longest_mm)
        bar = QRectF(18, self._room.height() - 20, length_mm * screen_px_per_mm, 3)
        self._plate(bar.adjusted(-8, -22, 8, 8), theme.PANEL)
        self._painter.fillRect(bar, QColor("white"))
        text = f"{decimal(length_mm, 'g')} mm"
        self._painter.drawText(bar.adjusted(-8, -20, 8, -4), Qt.AlignmentFlag.AlignCenter, text)

    def draw_colour_bar(self, low: float, high: float) -> None:
        bar = QRectF(self._room.width() - 178, self._room.height() - 22, 160, 7)
        self._plate(bar.adjusted(-8, -20, 8, 6), theme.PANEL)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        shares = np.linspace(0, 1, 6)
        for share, colour in zip(
            shares, in_colour_map((255 * shares[None]).astype(np.uint8))[0], strict=True
        ):
            gradient.setColorAt(share, QColor(*colour.tolist()))
        self._painter.fillRect(bar, gradient)
        for value, side in ((low, Qt.AlignmentFlag.AlignLeft), (high, Qt.AlignmentFlag.AlignRight)):
            self._painter.drawText(bar.adjusted(0, -18, 0, 0), side, decimal(value, ".3g"))

    def draw_notice(self, text: str) -> None:
        room = self._room.adjusted(30, 20, -30, 0)
        flags = int(Qt.AlignmentFlag.AlignHCenter) | int(Qt.TextFlag.TextWordWrap)
        self._plate(self._painter.boundingRect(room, flags, text).adjusted(-12, -8, 12, 8), _NOTICE_COLOUR)
        self._painter.drawText(room, flags, text)

    def _polygon(self, points_px: np.ndarray) -> QPolygonF:
        return self._to_screen.map(QPolygonF(pg.functions.arrayToQPolygonF(*points_px.T.astype(float))))

    def _label(self, plate: QRectF, text: str, colour: str) -> None:
        self._plate(plate, colour)
        self._painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)

    def _plate(self, rect: QRectF, colour: str) -> None:
        """Paint a background, and take up a white pen for the text on it."""
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(QColor(colour))
        self._painter.drawRoundedRect(rect, 3, 3)
        self._painter.setPen(QColor("white"))
