"""A report's figures and tables as files of their own, for a paper or a spreadsheet."""

import base64
import csv
import math
from collections.abc import Iterable
from pathlib import Path

from hsi_lab.documents.cells import as_text


def write_svg(path: Path, data_url: str) -> None:
    """The figure that `svg_url` gave."""
    path.write_bytes(base64.b64decode(data_url.partition(",")[2]))


def write_csv(path: Path, rows: Iterable[Iterable[object]], *, digits: int) -> None:
    """Text stays text, and NaN is an empty cell."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.{digits}g}"
        return as_text(value) if isinstance(value, str) else value

    with path.open("w", encoding="utf-8", newline="", errors="backslashreplace") as file:
        csv.writer(file).writerows(map(cell, row) for row in rows)
