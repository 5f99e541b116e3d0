"""Which keys belong to a field, and which to the station."""

import time
from collections.abc import Callable

from PyQt5.QtCore import QEvent, QObject, Qt
from PyQt5.QtGui import QKeyEvent
from PyQt5.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QWidget


class _SpaceForTheStation(QObject):
    """Ends the typing in a field on Space, and passes the key on to the window."""

    def __init__(self, field: QWidget, is_text: Callable[[QKeyEvent], bool]) -> None:
        super().__init__(field)
        self._is_text = is_text
        field.installEventFilter(self)

    def eventFilter(self, field: QObject | None, event: QEvent | None) -> bool:
        if not isinstance(event, QKeyEvent) or not isinstance(field, QWidget):
            return False
        if event.type() != QEvent.Type.KeyPress or event.key() != Qt.Key.Key_Space or self._is_text(event):
            return False
        give_keys_back(field)
        QApplication.sendEvent(field.window(), event)
        return True


def pass_space_on(field: QWidget, unless: Callable[[QKeyEvent], bool] = lambda _: False) -> None:
    """Have Space capture while the cursor is in this field, `unless` it is part of the text."""
    _SpaceForTheStation(field, unless)


def words_before_cursor(field: QLineEdit) -> str:
    """Return the text that a space would follow; nothing if it would start the field or double a space."""
    end = field.selectionStart() if field.hasSelectedText() else field.cursorPosition()
    text = field.text()[:end]
    return "" if text.endswith(" ") else text


def takes_words(field: QLineEdit) -> None:
    """Set up a field in which Space parts words, and Enter ends the typing."""
    field.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    field.returnPressed.connect(lambda: give_keys_back(field))
    pass_space_on(field, lambda _: bool(words_before_cursor(field)))


def takes_a_number(box: QAbstractSpinBox) -> None:
    """Set up a box whose value changes only once Enter or Space ends the typing."""
    box.setKeyboardTracking(False)
    box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    box.editingFinished.connect(lambda: give_keys_back(box) if box.hasFocus() else None)
    pass_space_on(box)


def keep_keys_away(widget: QWidget) -> None:
    """Leave Space and the digits to the station, even after a click on this widget."""
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)


def give_keys_back(widget: QWidget) -> None:
    """Take the keyboard from whichever field has it, so that the next key is the station's own."""
    widget.window().setFocus()


def pressed_s(event: QKeyEvent) -> float:
    """Return when a key was pressed, which on a busy machine is well before it arrives."""
    return event.timestamp() / 1000 or time.monotonic()
