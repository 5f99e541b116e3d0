"""A table that can be sorted and filtered, and whose rows lead to the image."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QHeaderView, QLineEdit, QTableWidget, QTableWidgetItem, QWidget

from hsi_lab.station.language import tr
from hsi_lab.station.tables import ShownTable, TableRow, cell_text
from hsi_lab.station.views import keyboard, theme
from hsi_lab.station.views.widgets import PlainLabel, column, row

_WIDEST_COLUMN_PX = 220
_COLUMN_GAP_PX = 6
_RIGHT = int(Qt.AlignmentFlag.AlignRight) | int(Qt.AlignmentFlag.AlignVCenter)


class TablePanel(QWidget):
    """Shows a `ShownTable`. Only the rows in view get cells, so that its length costs nothing.

    A Qt model written in Python would be asked for each cell on each paint, and wait for the GIL each time.

    Parameters
    ----------
    open_row, is_on_screen
        Given a row's subject: show it in the image, and tell whether the image shows it.
    extras
        Widgets to put beside the filter.
    """

    def __init__(
        self,
        table: ShownTable[Any],
        open_row: Callable[[Any], None],
        is_on_screen: Callable[[Any], bool],
        extras: Sequence[QWidget] = (),
    ) -> None:
        super().__init__()
        self.table = table
        self.rows: Sequence[TableRow[Any]] = ()
        self._is_on_screen = is_on_screen
        self._filled: object = None
        self.filter = QLineEdit()
        self.filter.setPlaceholderText(tr("Filter, as in: palm 4"))
        self.filter.setClearButtonEnabled(True)
        self.filter.textChanged.connect(lambda words: self._ask(words=words))
        keyboard.takes_words(self.filter)
        self.count = PlainLabel(role="quiet")

        self.grid = grid = QTableWidget(0, len(table.headings))
        grid.setHorizontalHeaderLabels(map(tr, table.headings))
        grid.setEditTriggers(QTableWidget.NoEditTriggers)
        grid.setSelectionMode(QTableWidget.NoSelection)
        grid.setAlternatingRowColors(True)
        grid.setShowGrid(False)
        grid.setWordWrap(False)
        grid.setHorizontalScrollMode(QTableWidget.ScrollPerPixel)
        grid.verticalHeader().hide()
        grid.verticalHeader().setSectionResizeMode(QHeaderView.Fixed)
        grid.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        grid.horizontalHeader().setMaximumSectionSize(_WIDEST_COLUMN_PX)
        grid.horizontalHeader().setMinimumSectionSize(20)
        grid.horizontalHeader().setResizeContentsPrecision(0)
        grid.horizontalHeader().sectionClicked.connect(self.sort_by)
        grid.verticalScrollBar().valueChanged.connect(self._fill_rows_in_view)
        grid.cellClicked.connect(lambda: keyboard.give_keys_back(self))
        grid.cellClicked.connect(lambda index: open_row(self.rows[index].subject))
        keyboard.keep_keys_away(grid)
        self.setLayout(column(row(self.filter, *extras, self.count), grid))

    @property
    def is_in_view(self) -> bool:
        return not self.visibleRegion().isEmpty()

    def refresh(self) -> None:
        if not self.is_in_view:
            return
        is_new = self.table.shown is not self.rows
        if is_new:
            self.rows = self.table.shown
            self._filled = None
            self.grid.setRowCount(len(self.rows))
            self.count.set(tr("Rows: {count}", count=len(self.rows)), "quiet")
        self._fill_rows_in_view()
        if is_new:
            self.grid.resizeColumnsToContents()
            for place in range(self.grid.columnCount()):
                self.grid.setColumnWidth(place, self.grid.columnWidth(place) + _COLUMN_GAP_PX)

    def sort_by(self, index: int) -> None:
        """Sort by a column; the other way if it is sorted by that column already."""
        query = self.table.query
        descending = query.column == index and not query.descending
        header = self.grid.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(
            index, Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        )
        self._ask(column=index, descending=descending)

    def _ask(self, **changes: Any) -> None:
        self.table.query = replace(self.table.query, **changes)
        self.table.is_wanted = True
        self.grid.scrollToTop()

    def _fill_rows_in_view(self) -> None:
        grid = self.grid
        first = max(grid.rowAt(0), 0)
        room = grid.viewport().height() // grid.verticalHeader().defaultSectionSize() + 2
        in_view = range(first, min(first + room, len(self.rows)))
        marked = [index for index in in_view if self._is_on_screen(self.rows[index].subject)]
        if (in_view, marked) == self._filled:
            return
        self._filled = in_view, marked
        grid.clearContents()
        for index in in_view:
            for place, cell in enumerate(self.rows[index].cells):
                item = QTableWidgetItem(cell_text(cell))
                if not isinstance(cell, str):
                    item.setText(f"{item.text()} ")
                    item.setTextAlignment(_RIGHT)
                if index in marked:
                    item.setBackground(QColor(theme.ACCENT))
                grid.setItem(index, place, item)
