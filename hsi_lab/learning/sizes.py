"""Read larvae's sizes, with any stages, from a table or a workspace."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import HsiLabError
from classifiers.model import UNKNOWN
from hsi_lab.documents.sheets import Sheet, heading_key, read_sheet
from hsi_lab.workspace.workspace import Workspace

_SIZE_HEADINGS = (
    *("length_mm", "length", "case_length_mm", "case_length", "size_mm", "size", "panjang", "panjang_mm"),
    *("head_width_mm", "head_width", "width_mm", "width"),
)
_STAGE_HEADINGS = ("label", "stage", "instar", "class", "peringkat", "stadia")
_GROUP_HEADINGS = ("shot", "tray", "group", "larva_id", "larva", "individual", "specimen")
_BLANKS = ("na", "n/a", "nan", "-", "?")
_MAX_SIZE_MM = 1000


@dataclass(frozen=True)
class MeasuredLarvae:
    """One entry for each measurement."""

    sizes_mm: NDArray[np.float64]
    labels: NDArray[np.str_]
    """Empty where no stage is given."""
    groups: NDArray[np.str_]
    """What a split must not part: a tray, or a larva that was measured several times."""
    larvae: NDArray[np.str_]
    measure: str
    """The heading of the sizes."""
    grouped_by: str = ""
    simulated: bool = False


def from_workspace(workspace: Workspace) -> MeasuredLarvae:
    """Whole, single larvae with a scale, and people's labels. Real shots displace simulated ones."""
    by_simulated: dict[bool, list[tuple[float, str, str]]] = {}
    for shot in workspace.shots:
        by_simulated.setdefault(shot.simulated, []).extend(
            (each.length_mm, each.label.replace(UNKNOWN, ""), shot.tray)
            for each in shot.larvae
            if each.length_mm and each.kind == "larva" and "edge" not in each.flags and not each.is_set_aside
        )
    simulated = all(by_simulated)
    if not (rows := by_simulated.get(simulated)):
        raise HsiLabError(
            f"{workspace.folder} has no larva measured in millimetres. Score some trays with a scale first."
        )
    sizes_mm, labels, trays = map(np.array, zip(*rows, strict=True))
    each_its_own = np.arange(len(rows)).astype(str)
    return MeasuredLarvae(sizes_mm, labels, trays, each_its_own, "length_mm", "tray", simulated)


def from_table(path: Path, size: str | None, stage: str | None, group: str | None) -> MeasuredLarvae:
    """Read a row for each measurement. The arguments name the columns, where the headings do not tell."""

    def is_header(cells: Sequence[str]) -> bool:
        wanted = [size] if size else (*_SIZE_HEADINGS, *_STAGE_HEADINGS)
        return not set(map(heading_key, wanted)).isdisjoint(map(heading_key, cells))

    sheet = read_sheet(path, is_header, f"'{size}'" if size else "length_mm, or the column that --size names")
    size_column = _column(sheet, size, _SIZE_HEADINGS)
    if size_column is None:
        size_column = _only_column_of_fractions(sheet)
    group_column = _column(sheet, group, _GROUP_HEADINGS)
    sizes_mm = sheet.numbers([size_column], blanks=_BLANKS)[:, 0]
    for index, size_mm in enumerate(sizes_mm):
        if not (math.isnan(size_mm) or 0 < size_mm < _MAX_SIZE_MM):
            raise HsiLabError(
                f"{sheet.where(index)}: a size of {size_mm:g} mm cannot be right. Correct or delete it."
            )
    labels = sheet.texts(_column(sheet, stage, _STAGE_HEADINGS))
    labels = ["" if label.casefold() in (UNKNOWN, *_BLANKS) else label for label in labels]
    rows = np.array([f"row {number}" for number in sheet.row_numbers])
    groups = np.array([text or row for text, row in zip(sheet.texts(group_column), rows, strict=True)])
    grouped_by = "" if group_column is None else sheet.headings[group_column]
    larvae = rows if heading_key(grouped_by) in ("shot", "tray") else groups
    kept = ~np.isnan(sizes_mm) & np.isin(sheet.texts(sheet.column("kind")), ("", "larva"))
    return MeasuredLarvae(
        sizes_mm[kept],
        np.array(labels)[kept],
        groups[kept],
        larvae[kept],
        sheet.headings[size_column],
        grouped_by,
    )


def _column(sheet: Sheet, named: str | None, usual: Sequence[str]) -> int | None:
    """Find the named column, else the first of the usual ones that has anything in it."""
    if named is None:
        columns = (column for column in map(sheet.column, usual) if column is not None)
        return next((column for column in columns if any(sheet.texts(column))), None)
    if (column := sheet.column(named)) is None:
        raise HsiLabError(f"{sheet.path} has no column '{named}'. Give one of {', '.join(sheet.headings)}.")
    return column


def _only_column_of_fractions(sheet: Sheet) -> int:
    """Find the sizes under any heading, as the only column with fractions."""
    found = []
    for column, heading in enumerate(sheet.headings):
        with suppress(HsiLabError):
            is_in_pixels = re.search(r"px|pixel", heading, re.IGNORECASE)
            if np.nansum(sheet.numbers([column], blanks=_BLANKS) % 1) and not is_in_pixels:
                found.append(column)
    if len(found) != 1:
        raise HsiLabError(
            f"{sheet.path} has no column length_mm. Name the sizes, in millimetres, with --size."
        )
    return found[0]
