"""Small widgets that many panels use."""

from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, Literal

import pyqtgraph as pg
from PyQt5.QtCore import QDate, Qt
from PyQt5.QtGui import QImage
from PyQt5.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDateEdit,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from hsi_lab.station.language import tr
from hsi_lab.station.scene import Picture
from hsi_lab.station.views import theme
from hsi_lab.station.views.keyboard import give_keys_back, keep_keys_away

_CHIP_ROLES = ("badge", "live", "review")


class PlainLabel(QLabel):
    """A label whose text is never read as markup. Its `role` chooses a colour from the style sheet."""

    def __init__(self, text: str = "", role: str = "", *, wraps: bool = False, bold: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wraps)
        font = self.font()
        font.setBold(bold)
        self.setFont(font)
        self.set(text, role)

    def set(self, text: str, role: str = "") -> None:
        if text != self.text():
            self.setText(text)
        if role != (self.property("role") or ""):
            self.setProperty("role", role)
            self.setMargin(4 if role in _CHIP_ROLES else 0)
            self.style().unpolish(self)
            self.style().polish(self)


class Choice(QComboBox):
    """A drop-down list, given as labels by value. The value is the same in every language."""

    def __init__(self, labels: Mapping[Any, str], value: object = None) -> None:
        super().__init__()
        for each, label in labels.items():
            self.addItem(label, each)
        self.choose(value)

    @property
    def value(self) -> Any:
        return self.currentData()

    def choose(self, value: object) -> None:
        """Select a value, if it is in the list."""
        if (index := self.findData(value)) >= 0:
            self.setCurrentIndex(index)


class DayField(QDateEdit):
    """A date up to today, with a calendar."""

    def __init__(self) -> None:
        super().__init__(QDate.currentDate())
        self.setDisplayFormat("yyyy-MM-dd")
        self.setCalendarPopup(True)
        self.setMaximumDate(QDate.currentDate())

    @property
    def day(self) -> date:
        day: date = self.date().toPyDate()
        return day


class PathField(QWidget):
    """A path that can be typed or browsed for."""

    def __init__(self, kind: Literal["folder", "file", "new file"], path: Path | str = "") -> None:
        super().__init__()
        self.kind = kind
        self.line = QLineEdit(str(path))
        browse = QPushButton(tr("Browse…"))
        browse.setAutoDefault(False)
        browse.clicked.connect(self._browse)
        self.setLayout(row(self.line, browse))

    @property
    def path(self) -> Path | None:
        text = self.line.text().strip().strip('"')  # Windows copies a path in quotes
        return Path(text).expanduser().absolute() if text else None

    def _browse(self) -> None:
        start = str(self.path or Path.home())
        if self.kind == "folder":
            chosen = QFileDialog.getExistingDirectory(self, "", start)
        elif self.kind == "file":
            chosen = QFileDialog.getOpenFileName(self, "", start)[0]
        else:
            chosen = QFileDialog.getSaveFileName(self, "", start)[0]
        if chosen:
            self.line.setText(chosen)


def button(text: str, pressed: Callable[[], object], role: str = "") -> QPushButton:
    """Make a button that never keeps the keyboard."""
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: give_keys_back(made))
    made.clicked.connect(lambda: pressed())
    keep_keys_away(made)
    return made


def row(*parts: QWidget | QLayout | None) -> QBoxLayout:
    """Lay parts side by side, without margins. None is a stretch."""
    return _filled(QHBoxLayout(), parts, margin_px=0)


def column(*parts: QWidget | QLayout | None, margin_px: int = 6) -> QBoxLayout:
    """Lay parts one under another. None is a stretch."""
    return _filled(QVBoxLayout(), parts, margin_px)


def still_plot() -> Any:
    """Make a plot that the mouse does not move."""
    plot = pg.PlotWidget(background=theme.BACKGROUND, enableMenu=False)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    for side in ("left", "bottom"):
        plot.getAxis(side).enableAutoSIPrefix(False)
        plot.getAxis(side).setTextPen(theme.QUIET)
    keep_keys_away(plot)
    return plot


def as_image(picture: Picture) -> QImage:
    """Copy an 8-bit `(rows, columns)` grey or `(rows, columns, 3)` RGB array into a Qt image."""
    layout = QImage.Format_Grayscale8 if picture.ndim == 2 else QImage.Format_RGB888
    return QImage(picture.tobytes(), picture.shape[1], picture.shape[0], picture.strides[0], layout).copy()


def _filled(layout: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...], margin_px: int) -> QBoxLayout:
    layout.setContentsMargins(margin_px, margin_px, margin_px, margin_px)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
