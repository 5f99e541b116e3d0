"""Why the selected larva, or an opened photo, got its class."""

from PyQt5.QtCore import QRectF, QSize, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent, QPixmap
from PyQt5.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from hsi_lab.explanations.colours import Colour
from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.views.widgets import PlainLabel, as_image
from hsi_lab.station.wording import remarks, what_it_is

_PICTURE_PX = QSize(190, 76)
_CLASSES_SHOWN = 3
_LIGHT = 140


class ExplanationPanel(QWidget):
    """The occlusion map beside the likeliest classes, over the specimen's dominant colours."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self._shown: object = ()
        self.picture = QLabel()
        self.classes = PlainLabel(wraps=True)
        self.colours = _ColourBar()
        self.classes.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        row = QHBoxLayout()
        row.addWidget(self.picture)
        row.addWidget(self.classes, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(row, 1)
        layout.addWidget(self.colours)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setFixedHeight(_PICTURE_PX.height() + self.colours.height() + layout.spacing() + 8)

    def refresh(self) -> None:
        if self.visibleRegion().isEmpty():
            return
        selection = self._station.review.selection
        answer = self._station.explainer.answer_for(self._station.screen.scene, selection)
        if answer is None and selection.larvae:
            answer = tr("Working it out…")
        if answer is self._shown:
            return
        self._shown = answer
        self.picture.clear()
        self.colours.show_colours([] if answer is None or isinstance(answer, str) else answer.colours)
        if answer is None or isinstance(answer, str):
            self.classes.set(answer or tr("Select a larva to see why it got its stage."), "quiet")
            return
        lines = [f"{probability:.0%}  {name}" for name, probability in answer.top_classes[:_CLASSES_SHOWN]]
        lines = lines or [what_it_is(answer.larva)]
        self.classes.set("\n".join([*lines, remarks(answer.larva)]).strip())
        if answer.grad_cam is not None:
            self.picture.setPixmap(
                QPixmap.fromImage(as_image(answer.grad_cam)).scaled(
                    _PICTURE_PX,
                    Qt.AspectRatioMode.KeepAspectRatio,
                    Qt.TransformationMode.SmoothTransformation,
                )
            )


class _ColourBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shown: list[Colour] = []
        self.setFixedHeight(self.fontMetrics().height() + 4)

    def show_colours(self, colours: list[Colour]) -> None:
        self.shown = colours
        self.setToolTip("\n".join(f"{colour.code}  {colour.share:.0%}" for colour in colours))
        self.update()

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        left = 0.0
        with QPainter(self) as painter:
            for code, share in self.shown:
                part = QRectF(left, 0, share * self.width(), self.height())
                text = f"{share:.0%}"
                painter.fillRect(part, QColor(code))
                painter.setPen(QColor("black" if QColor(code).lightness() > _LIGHT else "white"))
                if self.fontMetrics().horizontalAdvance(text) < part.width():
                    painter.drawText(part, Qt.AlignmentFlag.AlignCenter, text)
                left = part.right()
