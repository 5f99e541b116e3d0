"""The window's colours and style sheet."""

from PyQt5.QtGui import QColor, QPalette
from PyQt5.QtWidgets import QApplication

BACKGROUND = "#16191e"
PANEL = "#22272e"
LINE = "#3a424d"
TEXT = "#e6eaf0"
QUIET = "#9aa4b2"
DISABLED = "#6b7480"
ACCENT = "#2f81d6"
GOOD = "#4cc38a"
WARNING = "#f0b429"
BAD = "#ff7a6b"

_CHIP = "font-weight: bold; border-radius: 3px;"
_STYLE = f"""
QDockWidget {{ color: {QUIET}; font-weight: bold; }}
QDockWidget::title {{ background: {BACKGROUND}; padding: 3px 8px; }}
QMainWindow::separator {{ background: {BACKGROUND}; width: 4px; height: 4px; }}
QPushButton {{ background: #323a45; border: 1px solid {LINE}; border-radius: 4px; padding: 5px 9px; }}
QPushButton:hover {{ border-color: {ACCENT}; }}
QPushButton:disabled {{ color: {DISABLED}; }}
QPushButton[role="main"] {{ background: {ACCENT}; color: white; font-weight: bold; padding: 9px; }}
QLineEdit, QListWidget {{ border: 1px solid {LINE}; border-radius: 3px; padding: 3px; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QProgressBar {{ background: {BACKGROUND}; border: none; border-radius: 3px; max-height: 10px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {QUIET}; border-radius: 2px; width: 11px; height: 11px; }}
QToolBar {{ border: none; border-bottom: 1px solid {BACKGROUND}; spacing: 3px; padding: 2px 4px; }}
QToolButton {{ background: #2b323c; border: 1px solid {LINE}; border-radius: 3px; padding: 2px; }}
QToolButton:hover {{ border-color: {ACCENT}; }}
QTabBar::tab {{ background: {BACKGROUND}; color: {QUIET}; padding: 5px 10px; }}
QTabBar::tab:selected {{ background: {PANEL}; color: {TEXT}; border-top: 2px solid {ACCENT}; }}
QLabel[role="quiet"] {{ color: {QUIET}; }}
QLabel[role="good"] {{ color: {GOOD}; }}
QLabel[role="warning"] {{ color: {WARNING}; }}
QLabel[role="bad"] {{ color: {BAD}; }}
QLabel[role="badge"] {{ background: {WARNING}; color: black; {_CHIP} }}
QLabel[role="live"] {{ background: #1f7a4d; color: white; {_CHIP} }}
QLabel[role="review"] {{ background: {ACCENT}; color: white; {_CHIP} }}
"""


def apply_theme(application: QApplication) -> None:
    """Give every window the station's style and colours."""
    application.setStyle("Fusion")
    palette = QPalette(QColor(PANEL))
    for role in (QPalette.WindowText, QPalette.Text, QPalette.ButtonText):
        palette.setColor(role, QColor(TEXT))
        palette.setColor(QPalette.Disabled, role, QColor(DISABLED))
    palette.setColor(QPalette.Base, QColor(BACKGROUND))
    palette.setColor(QPalette.AlternateBase, QColor(PANEL))
    palette.setColor(QPalette.PlaceholderText, QColor(QUIET))
    palette.setColor(QPalette.Highlight, QColor(ACCENT))
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)
