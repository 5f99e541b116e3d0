"""Help: every key, read from the menus."""

import math
from collections.abc import Iterator

from PyQt5.QtWidgets import QGridLayout, QWidget

from hsi_lab.station.language import tr
from hsi_lab.station.views.dialogs import Dialog
from hsi_lab.station.views.widgets import PlainLabel, button, row

_COLUMNS = 3


class KeyList(Dialog):
    def __init__(self, parent: QWidget, menu_bar: QWidget) -> None:
        super().__init__(parent, tr("Keys"))
        self.keys = list(_keys_in(menu_bar))
        rows = math.ceil(len(self.keys) / _COLUMNS)
        grid = QGridLayout()
        grid.setHorizontalSpacing(12)
        grid.setVerticalSpacing(4)
        for index, (key, meaning) in enumerate(self.keys):
            across, down = divmod(index, rows)
            grid.addWidget(PlainLabel(key, "warning"), down, 2 * across)
            grid.addWidget(PlainLabel(meaning), down, 2 * across + 1)
        mouse = PlainLabel(
            tr("The wheel zooms, a drag pans, and Shift-click selects several larvae."), "quiet"
        )
        self.lay_out(grid, row(mouse, None, button(tr("Close"), self.reject)))


def _keys_in(menu: QWidget, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield each key and its meaning. In a submenu, the meaning starts with the submenu's title."""
    for action in menu.actions():
        if (submenu := action.menu()) is not None:
            yield from _keys_in(submenu, f"{action.text()} " if depth else "", depth + 1)
        elif action.data():
            text, key = action.data()
            if key:
                yield key, prefix + text
