"""Writing Excel workbooks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

EXCEL_ROWS = 1_048_576


@contextmanager
def new_workbook(staged: Path) -> Iterator[Any]:
    """Yield an XlsxWriter workbook that is written row by row, in a staging folder."""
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
    """A table that runs on into further sheets past Excel's last row. Text is always written as text."""

    def __init__(self, book: Any, name: str, header: Sequence[str], widths: Sequence[int] = (50,)) -> None:
        self._book = book
        self._name, self._header, self._widths = name, header, widths
        self._sheets = 0
        self._start()

    def append(self, values: Sequence[Any]) -> None:
        if self._row == EXCEL_ROWS:
            self._start()
        sheet, row = self._sheet, self._row
        for column, value in enumerate(values):
            if type(value) in (float, int):  # `write` takes twice as long to find that out
                sheet.write_number(row, column, value)
            elif isinstance(value, str):
                if value:
                    sheet.write_string(row, column, value)
            elif value is not None:
                sheet.write(row, column, value)
        self._row += 1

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
        self.append(self._header)
