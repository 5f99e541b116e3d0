"""The rows of long sheets. XlsxWriter makes the workbook, but would take a minute over a million rows."""

import html
import re
import shutil
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import IO, TypeAlias
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

from xlsxwriter.utility import xl_col_to_name

Value: TypeAlias = str | float | None

_ROW_NUMBER = "\0"  # stands in for it, so that one cell's XML serves every row
_MAX_TEXT_LENGTH = 32_767
# Excel spells these as _xHHHH_, so text that already looks like that is escaped too.
_UNSPELLABLE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Rows:
    """What goes below a sheet's header, as the very XML that XlsxWriter would write."""

    def __init__(self, scratch: IO[bytes], width: int) -> None:
        self.last = 1
        self.xml, self._columns = scratch, [xl_col_to_name(column) for column in range(width)]

    def append(self, values: Sequence[Value]) -> None:
        self.last += 1
        cells = "".join(map(_cell, self._columns, values)).replace(_ROW_NUMBER, str(self.last))
        self.xml.write(f'<row r="{self.last}">{cells}</row>'.encode())


def write_filled(headers_only: Path, rows_by_sheet: Sequence[Rows], path: Path) -> None:
    """Copy a workbook to `path`, with each sheet's rows below its header."""
    filling = {f"xl/worksheets/sheet{number}.xml": rows for number, rows in enumerate(rows_by_sheet, start=1)}
    with ZipFile(headers_only) as empty, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name in empty.namelist():
            if (rows := filling.get(name)) is None:
                book.writestr(name, empty.read(name))
                continue
            start, end_tag, end = empty.read(name).partition(b"</sheetData>")
            with book.open(name, "w", force_zip64=rows.xml.tell() > 0.9 * ZIP64_LIMIT) as sheet:
                sheet.write(re.sub(rb'(<dimension ref="A1:[A-Z]+)1', rb"\g<1>%d" % rows.last, start))
                rows.xml.seek(0)
                shutil.copyfileobj(rows.xml, sheet)
                sheet.write(end_tag + end)


@lru_cache(maxsize=2**16)
def _cell(column: str, value: Value) -> str:
    if value is None or value == "":
        return ""
    if not isinstance(value, str):
        return f'<c r="{column}{_ROW_NUMBER}"><v>{value:.16G}</v></c>'
    text = _UNSPELLABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value[:_MAX_TEXT_LENGTH])
    space = ' xml:space="preserve"' * (text != text.strip())
    return f'<c r="{column}{_ROW_NUMBER}" t="inlineStr"><is><t{space}>{html.escape(text, False)}</t></is></c>'
