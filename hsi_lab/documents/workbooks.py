"""Writing Excel workbooks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hsi_lab.documents.long_sheets import Rows

EXCEL_ROWS = 1_048_576


@contextmanager
def new_workbook(staged: Path) -> Iterator[Any]:
    """An XlsxWriter workbook that is written row by row, in a staging folder."""
    import xlsxwriter

    scratch = staged.with_name("scratch")
    scratch.mkdir()
    options = {"constant_memory": True, "use_zip64": True, "default_date_format": "yyyy-mm-dd"}
    try:
        with xlsxwriter.Workbook(staged, options | {"tmpdir": scratch}) as book:
            yield book
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error
    scratch.rmdir()


class Sheets:
    """A table that runs on into further sheets past Excel's last row.

    With `new_rows`, each sheet gets only its header, and its rows go to what that returns.
    """

    def __init__(
        self,
        book: Any,
        name: str,
        header: Sequence[str],
        widths: Sequence[int] = (50,),
        new_rows: "Callable[[int], Rows] | None" = None,
    ) -> None:
        self._book, self._name, self._header, self._widths = book, name, header, widths
        self._sheets, self._new_rows = 0, new_rows
        self._start()

    def append(self, values: Sequence[Any]) -> None:
        if self._row == EXCEL_ROWS:
            self._start()
        self._write(values)
        self._row += 1

    def _write_cells(self, values: Sequence[Any]) -> None:
        for column, value in enumerate(values):
            if isinstance(value, str):
                if value:
                    self._sheet.write_string(self._row, column, value)
            elif value is not None:
                self._sheet.write(self._row, column, value)

    def _start(self) -> None:
        self._sheets += 1
        self._sheet = self._book.add_worksheet(
            self._name if self._sheets == 1 else f"{self._name} {self._sheets}"
        )
        self._sheet.freeze_panes(1, 1)
        for column, (name, width) in enumerate(zip_longest(self._header, self._widths)):
            self._sheet.set_column(column, column, width or max(12, len(name) + 2))
        self._sheet.set_row(0, None, self._book.add_format({"bold": True}))
        self._row: int = 0
        self._write_cells(self._header)
        self._row += 1
        self._write = self._new_rows(len(self._header)).append if self._new_rows else self._write_cells
