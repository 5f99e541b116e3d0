"""Colours, and the small helpers that every view uses."""

from collections.abc import Callable
from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor, QImage, QPalette
from PyQt5.QtWidgets import QAbstractSpinBox, QApplication, QLabel, QPushButton, QWidget

from hsi_lab.station.scene import Picture

BACKGROUND, PANEL, LINE, TEXT, QUIET = "#16191e", "#22272e", "#3a424d", "#e6eaf0", "#9aa4b2"
ACCENT, GOOD, WARNING, BAD = "#2f81d6", "#4cc38a", "#f0b429", "#ff7a6b"

_CHIP = "font-weight: bold; border-radius: 3px;"
_STYLE = f"""
QDockWidget {{ color: {QUIET}; font-weight: bold; }}
QDockWidget::title {{ background: {BACKGROUND}; padding: 5px 8px; }}
QMainWindow::separator {{ background: {BACKGROUND}; width: 4px; height: 4px; }}
QPushButton {{ background: #323a45; border: 1px solid {LINE}; border-radius: 4px; padding: 6px 10px; }}
QPushButton:hover {{ border-color: {ACCENT}; }}
QPushButton:disabled {{ color: #6b7480; }}
QPushButton[role="main"] {{ background: {ACCENT}; color: white; font-weight: bold; padding: 11px; }}
QLineEdit, QListWidget {{ border: 1px solid {LINE}; border-radius: 3px; padding: 3px; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QProgressBar {{ background: {BACKGROUND}; border: none; border-radius: 3px; max-height: 10px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {QUIET}; border-radius: 2px; width: 11px; height: 11px; }}
QToolBar {{ border: none; spacing: 8px; padding: 3px 6px; }}
QLabel[role="quiet"] {{ color: {QUIET}; }}
QLabel[role="good"] {{ color: {GOOD}; }}
QLabel[role="warning"] {{ color: {WARNING}; }}
QLabel[role="bad"] {{ color: {BAD}; }}
QLabel[role="badge"] {{ background: {WARNING}; color: black; {_CHIP} }}
QLabel[role="live"] {{ background: #1f7a4d; color: white; {_CHIP} }}
QLabel[role="review"] {{ background: {ACCENT}; color: white; {_CHIP} }}
"""


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    palette = QPalette(QColor(PANEL))
    for role, colour in (
        *((role, TEXT) for role in (QPalette.WindowText, QPalette.Text, QPalette.ButtonText)),
        (QPalette.Base, BACKGROUND),
        (QPalette.Highlight, ACCENT),
    ):
        palette.setColor(role, QColor(colour))
        palette.setColor(QPalette.Disabled, role, QColor("#6b7480" if colour == TEXT else colour))
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)


class Text(QLabel):
    """A label whose text is never read as markup, and which costs nothing while it stays the same."""

    def __init__(self, text: str = "", role: str = "", *, wraps: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wraps)
        self.set(text, role)

    def set(self, text: str, role: str = "") -> None:
        if text != self.text():
            self.setText(text)
        if role != (self.property("role") or ""):
            self.setProperty("role", role)
            self.setMargin(4 if role in ("badge", "live", "review") else 0)
            self.style().unpolish(self)
            self.style().polish(self)


def button(text: str, pressed: Callable[[], Any], role: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.clicked.connect(lambda: give_keys_back(made))
    made.clicked.connect(lambda: pressed())
    keep_keys_away(made)
    return made


def keep_keys_away(widget: QWidget) -> None:
    """Space and the digits are the station's own keys, whatever was clicked last."""
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)


def give_keys_back(widget: QWidget) -> None:
    """Take the keyboard from whichever field has it, so that the next key is the station's own."""
    widget.window().setFocus()


def ends_with_enter(box: QAbstractSpinBox) -> None:
    box.setKeyboardTracking(False)
    box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    box.editingFinished.connect(lambda: give_keys_back(box) if box.hasFocus() else None)


def as_image(picture: Picture) -> QImage:
    layout = QImage.Format_Grayscale8 if picture.ndim == 2 else QImage.Format_RGB888
    return QImage(picture.tobytes(), picture.shape[1], picture.shape[0], picture.strides[0], layout).copy()
