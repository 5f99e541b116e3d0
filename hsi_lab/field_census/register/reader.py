"""Reading the register. A row that cannot be used is named, and never read as zero."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path

from acquisition.errors import HsiLabError
from hsi_lab.documents.cells import as_text
from hsi_lab.documents.grids import cell_text
from hsi_lab.documents.sheets import Sheet, read_sheet
from hsi_lab.field_census.records import Problem, Record
from hsi_lab.field_census.register.dates import DateOrder, orders_shown, readings
from hsi_lab.field_census.register.headings import COUNT_COLUMNS, STAGE_COLUMNS, column_of
from hsi_lab.workspace.fronds import Treatment, name_key

MAX_COUNT = 100_000

_BLANKS = {"", "-", "–", "—", "na", "n/a", "n.a.", "nan", "null", "none"}
_YES = {"yes", "y", "ya", "true", "1", "x", "✓", "benar", "control", "kawalan", "kontrol", "untreated"}
_NO = {"no", "n", "tidak", "tdk", "t", "bukan", "false", "0", "salah", "treated"}
_SUMMARY = re.compile(r"(grand |sub-? ?)?(totals?|jumlah|average|mean|purata|rata-rata)\b", re.IGNORECASE)
_ORDER_IN_HEADING = re.compile(r"\((?:(dd?|hh)\W(?:mm?|bb)|mm?\Wdd?)\W", re.IGNORECASE)
_WHOLE = re.compile(r"([0-9]{1,9})(?:[.,]00?)?")
_DEGREES = re.compile(r"([-+−]?[0-9]{1,3}(?:[.,][0-9]+)?)\s*°?\s*([NSEW]?)", re.IGNORECASE)


@dataclass
class Register:
    records: list[Record] = field(default_factory=list)
    """Their trays are not yet looked up. One with neither a shot nor a count is among them."""
    treatments: set[Treatment] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)


class _Unusable(Exception):
    """Its arguments are a problem's kind and detail."""


def read_register(path: Path, order: DateOrder | None = None) -> Register:
    sheet = read_sheet(
        path,
        _is_header,
        "block, date, and shot, larvae or S1 to S7. 'hsi-lab census --template FILE' writes one",
    )
    columns = _columns(sheet)
    # A merged cell names all its rows, but its count or its shot belongs to the first alone.
    texts = {
        name: [cell_text(row[at]) for row in sheet.rows]
        if name in (*COUNT_COLUMNS, "shot")
        else sheet.texts(at)
        for name, at in columns.items()
    }
    _fill_in_estates(texts)
    days = _days(sheet, columns, texts, order)
    register = Register()
    if unread := [heading for heading in sheet.headings if heading and column_of(heading) is None]:
        register.notes.append(Problem("", "columns", ", ".join(unread)))
    for number, cells, values in zip(
        sheet.row_numbers, sheet.rows, zip(*texts.values(), strict=True), strict=True
    ):
        row = {name: _verbatim(text) for name, text in zip(texts, values, strict=True) if text}
        if row.get("date") not in days and _SUMMARY.match(next(filter(None, map(cell_text, cells)))):
            continue
        if (
            (treated_on := _given(row, "treated_on"))
            and treated_on not in days
            and _yes_or_no(treated_on) is not False
        ):
            # Going on without it could pass dead cases off as an outbreak.
            raise HsiLabError(f"{path}, row {number}: treated_on is '{treated_on[:40]}'. Give the date.")
        try:
            _add_row(register, str(number), row, days)
        except _Unusable as unusable:
            register.problems.append(Problem(str(number), *unusable.args))
    return register


def _is_header(headings: list[str]) -> bool:
    names = set(map(column_of, headings))
    return {"block", "date"} <= names and not names.isdisjoint({"shot", "larvae", *STAGE_COLUMNS})


def _fill_in_estates(texts: dict[str, list[str]]) -> None:
    """Staff often give a block's estate on its first row alone. Where it has just one, the others get it."""
    for name in texts.keys() & {"estate", "division"}:
        given = defaultdict[str, dict[str, str]](dict)
        for block, text in zip(texts["block"], texts[name], strict=True):
            if text:
                given[name_key(block)].setdefault(name_key(text), text)
        only = {block: spelt.popitem()[1] for block, spelt in given.items() if len(spelt) == 1}
        texts[name] = [
            text or only.get(name_key(block), "")
            for block, text in zip(texts["block"], texts[name], strict=True)
        ]


def _columns(sheet: Sheet) -> dict[str, int]:
    columns: dict[str, int] = {}
    for at, heading in enumerate(sheet.headings):
        if (name := column_of(heading)) and name != "notes" and columns.setdefault(name, at) != at:
            raise HsiLabError(
                f"{sheet.path} has two columns for {name}: '{sheet.headings[columns[name]]}' and "
                f"'{heading}'. Rename one."
            )
    return columns


def _days(
    sheet: Sheet, columns: dict[str, int], texts: dict[str, list[str]], order: DateOrder | None
) -> dict[str, date]:
    """Each spelling that is a date. The order comes from the option, the dates or the heading."""
    spellings = dict.fromkeys([*texts["date"], *texts.get("treated_on", ())])
    shown = orders_shown(spellings)
    if order is None and len(shown) > 1:
        raise HsiLabError(
            f"{sheet.path} has dates both day first ({shown['day-first']}) and month first "
            f"({shown['month-first']}). Write them all one way, best year first."
        )
    if hint := _ORDER_IN_HEADING.search(sheet.headings[columns["date"]]):
        shown.setdefault("day-first" if hint[1] else "month-first", "")
    order, days = order or next(iter(shown), None), {}
    for text in spellings:
        found = readings(text)
        if order is None and len(set(found.values())) > 1:
            index = (texts["date"] if text in texts["date"] else texts["treated_on"]).index(text)
            raise HsiLabError(
                f"{sheet.where(index)}: the date {text} could be day-first or month-first. "
                "Give --dates day-first or --dates month-first, or write the year first."
            )
        if day := found.get(order or "day-first"):
            days[text] = day
    return days


def _add_row(register: Register, where: str, row: dict[str, str], days: dict[str, date]) -> None:
    if not (block := row.get("block")):
        raise _Unusable("no_block")
    estate = " / ".join(row[name] for name in ("estate", "division") if name in row)
    if treated_on := days.get(row.get("treated_on", "")):
        register.treatments.add(Treatment(estate, block, treated_on))
        if not row.keys() & {"palm", "frond", "shot", *COUNT_COLUMNS}:
            return
    if (day := days.get(row.get("date", ""))) is None:
        raise _Unusable("date", row.get("date", ""))
    counts: tuple[int | None, list[int] | None, int | None, int | None] = (None, None, None, None)
    shot, control = _given(row, "shot"), _given(row, "control")
    try:
        counts = _counts(row)
    except _Unusable as unusable:
        register.problems.append(Problem(where, *unusable.args))
        shot = ""
    else:
        if counts[0] is None and not shot:
            register.problems.append(Problem(where, "nothing"))
    place = _place(row["latitude"], row["longitude"]) if "latitude" in row and "longitude" in row else None
    if place is None and (_given(row, "latitude") or _given(row, "longitude")):
        register.notes.append(Problem(where, "place"))
    register.records.append(
        Record(
            *(where, estate, block, day, _given(row, "palm"), _given(row, "frond"), None, *counts),
            round=_given(row, "round"),
            life_checked=_yes_or_no(row.get("life_checked", "")) is True,
            control={True: "yes", False: "", None: control}[_yes_or_no(control)],
            place=place,
            simulated=_yes_or_no(row.get("simulated", "")),
            shot=shot,
        )
    )


def _counts(row: dict[str, str]) -> tuple[int | None, list[int] | None, int | None, int | None]:
    """Live larvae, those of them by stage, dead larvae and pupae."""
    larvae, *instars, dead, pupae = (_count(row[name]) if name in row else None for name in COUNT_COLUMNS)
    if instars.count(None) == len(instars):
        return larvae, None, dead, pupae
    *stages, seventh = (count or 0 for count in instars)
    stages[-1] += seventh
    if larvae is not None and sum(stages) > larvae:
        raise _Unusable("stages", f"{sum(stages)} > {larvae}")
    return sum(stages) if larvae is None else larvae, stages, dead, pupae


@lru_cache(maxsize=4096)
def _count(text: str) -> int | None:
    if text.casefold() in _BLANKS:
        return None
    if not (match := _WHOLE.fullmatch(text)) or int(match[1]) > MAX_COUNT:
        raise _Unusable("count", text[:40])
    return int(match[1])


@lru_cache(maxsize=4096)
def _place(*texts: str) -> tuple[float, float] | None:
    latitude, longitude = (
        float(match[1].replace(",", ".").replace("−", "-")) * (-1 if match[2].upper() in ("S", "W") else 1)
        if (match := _DEGREES.fullmatch(text))
        else 999
        for text in texts
    )
    # A GPS with no fix gives 0, 0.
    return (
        (latitude, longitude)
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
        else None
    )


def _given(row: dict[str, str], name: str) -> str:
    text = row.get(name, "")
    return "" if text.casefold() in _BLANKS else text


def _yes_or_no(text: str) -> bool | None:
    return True if text.casefold() in _YES else False if text.casefold() in _NO else None


def _verbatim(text: str) -> str:
    """Without the apostrophe that our own exports put before what looks like a formula."""
    return text[1:] if text[0] == "'" and as_text(text[1:]) == text else text
