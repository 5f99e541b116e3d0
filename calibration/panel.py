"""The white panel's own reflectance: one figure, or the curve on its certificate."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acquisition.cube import Cube, Floats
from acquisition.errors import HsiLabError, UsageError, reading
from acquisition.numbers import parse_number
from acquisition.text import read_text

MAX_FILE_BYTES = 2_000_000
_NUMBER = re.compile(r"([0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]+)?)(?:%|nm|[u\u03bc]m)?", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:mean|average|total|serial|s/n)\b.*", re.IGNORECASE)
_REACH_NM = 25  # how far past its ends a curve is taken as flat


@dataclass(frozen=True)
class Panel:
    """Reflectance from 0 to 1 at rising wavelengths, or a single value for all."""

    reflectance: tuple[float, ...]
    wavelengths_nm: tuple[float, ...] = ()

    def reflectance_in(self, cube: Cube, indices: Sequence[int]) -> Floats:
        """Give one value for each of the cube's bands at `indices`; NaN beyond the curve."""
        if not self.wavelengths_nm:
            return np.full(len(indices), self.reflectance[0], np.float32)
        if not cube.wavelengths_nm.size:
            raise HsiLabError(
                f"{cube.path} has no wavelengths to look up in the panel's curve. Give --wavelengths."
            )
        wanted_nm = cube.wavelengths_nm[list(indices)]
        values = np.interp(wanted_nm, self.wavelengths_nm, self.reflectance).astype(np.float32)
        values[
            (wanted_nm < self.wavelengths_nm[0] - _REACH_NM)
            | (wanted_nm > self.wavelengths_nm[-1] + _REACH_NM)
        ] = np.nan
        return values


PERFECT_WHITE = Panel((1.0,))


def read_panel(given: str) -> Panel:
    """Read a figure such as ``0.95`` or ``95%``, or the file of a table of wavelength and reflectance."""
    if (value := _number(given)) is not None:
        if not 0 < value <= 105:
            raise UsageError(f"--panel is {given}. Give the panel's reflectance, such as 0.95, or a file.")
        return Panel((value / 100 if value > 1.05 or "%" in given else value,))
    path = Path(given)
    with reading(path, csv.Error):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HsiLabError(
                f"{path} is over 2 MB, too large for a panel's curve. Give its certificate's table."
            )
        rows = _rows(path, read_text(path).split("\n"))
    if len(rows) < 2:
        raise HsiLabError(
            f"{path} holds no table of numbers. Save wavelength and reflectance as two columns of text."
        )
    table = np.array(rows)
    if table[:, 1].min() > 105:  # no reflectance is that high, so the columns are swapped
        table = table[:, ::-1]
    table[table[:, 0] < 100, 0] *= 1000  # µm, or nm whose thousands separator passed for a decimal sign
    wavelengths, reflectance = table[table[:, 0].argsort()].T
    reflectance = reflectance / 100 if reflectance.max() > 1.05 else reflectance
    if not (
        reflectance.min() > 0.01
        and reflectance.max() <= 1.05
        and 100 < wavelengths.min() <= wavelengths.max() < 20_000
    ):
        raise HsiLabError(
            f"{path} is not a panel's curve. "
            "Give wavelengths in nm or µm, then reflectance as a share or in %."
        )
    return Panel(tuple(reflectance.tolist()), tuple(wavelengths.round(6).tolist()))


def _rows(path: Path, lines: list[str]) -> list[list[float]]:
    """Read the first two numbers of each row. Titles, headings and footnotes are passed over."""
    cells_by_line = {number: cells for number, line in enumerate(lines, start=1) if (cells := _cells(line))}
    values_by_line = [[_number(cell) for cell in cells[:2]] for cells in cells_by_line.values()]
    numbers_by_line = [[value for value in values if value is not None] for values in values_by_line]
    whole = [place for place, numbers in enumerate(numbers_by_line) if len(numbers) == 2]
    for place, (number, cells) in enumerate(cells_by_line.items()):
        line, found = lines[number - 1], len(numbers_by_line[place])
        if found == 2 and _separator(line) == "," and len(cells) > 2 and all(map(str.isdigit, cells)):
            raise HsiLabError(
                f"{path}, line {number}: commas are both decimals and separators. Use semicolons."
            )
        # Half a row in the table, or next to it, is one of its rows gone wrong.
        is_at_table = bool(whole) and whole[0] - 1 <= place <= whole[-1] + 1
        if found == 1 and is_at_table and not _SUMMARY.fullmatch(cells[0]):
            raise HsiLabError(
                f"{path}, line {number}: '{line[:40]}' is not two numbers. Correct or remove it."
            )
    return [numbers_by_line[place] for place in whole]


def _cells(line: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=_separator(line), skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _separator(line: str) -> str:
    """Choose a line's separator. A comma may be a decimal sign, so it comes last."""
    for mark in ";\t|":
        if mark in line:
            return mark
    return " " if re.search(r"\d +\d", line) else ","


def _number(text: str) -> float | None:
    match = _NUMBER.fullmatch("".join(unicodedata.normalize("NFKC", text).split()))
    return parse_number(match[1]) if match else None
