"""The window's commands, each of which a menu, a button and a key share."""

import time
from collections.abc import Callable

from PyQt5.QtGui import QKeyEvent, QKeySequence
from PyQt5.QtWidgets import QAction, QMenu, QWidget

from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.scanner import KeyBuffer
from hsi_lab.station.views.keyboard import give_keys_back, pressed_s


class Commands:
    """Makes the actions, and carries out what is typed outside the fields.

    A key that types a character is no Qt shortcut, since it may turn out to be part of a scanned code.
    """

    def __init__(self, window: QWidget, station: Station) -> None:
        self.by_key: dict[str, QAction] = {}
        self._window = window
        self._station = station
        self._typed = KeyBuffer()

    @property
    def is_reading_keys(self) -> bool:
        return self._typed.is_filling

    def add(
        self,
        menu: QMenu,
        text: str,
        key: str,
        do: Callable[[], object],
        *,
        short: str = "",
        at_once: bool = False,
    ) -> QAction:
        """Add a command to a menu.

        Parameters
        ----------
        key
            As Qt spells it; empty for none.
        short
            Its text on a button.
        at_once
            Whether it need not wait its turn behind a capture or a correction.
        """
        action = QAction(text.replace("&", "&&"), menu)
        action.setData((text, key_name(key)))
        action.setIconText(short or text)
        action.setToolTip(f"{text} ({key_name(key)})" if key else text)
        action.triggered.connect(lambda: give_keys_back(self._window))
        action.triggered.connect(lambda: do() if at_once else self._station.do(do))
        if len(key) == 1 or key == "Space":
            action.setText(f"{action.text()}\t{key_name(key)}")
        else:
            action.setShortcut(key)
        if key:
            self.by_key[key] = action
        menu.addAction(action)
        return action

    def take_key(self, event: QKeyEvent) -> None:
        if event.text() and not event.isAutoRepeat():  # a held key must not capture tray after tray
            self._typed.add(event.text(), pressed_s(event))

    def poll(self) -> None:
        for text, is_code in self._typed.take(time.monotonic()):
            if is_code:
                self._station.scan(text)
            elif (action := self.by_key.get("Space" if text == " " else text.upper())) is not None:
                action.trigger()


def key_name(key: str) -> str:
    """Write a shortcut as this system and language show it."""
    return tr("Space") if key == "Space" else QKeySequence(key).toString(QKeySequence.NativeText)
