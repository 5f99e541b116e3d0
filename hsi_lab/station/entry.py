"""Sample details as they are typed, scanned and advanced."""

import re
from dataclasses import replace
from datetime import date
from typing import Literal, TypeAlias

from hsi_lab.pipeline.codes import details_in
from hsi_lab.pipeline.results import Sample

Advance: TypeAlias = Literal["palm", "frond", "nothing"]

FIRST_SAMPLE = Sample(block="1", palm="1", frond="17")

_LAST_NUMBER = re.compile(r"([0-9]{1,99})[^0-9]*$")


class Entry:
    """The details that the next record gets.

    Attributes
    ----------
    sample
        All of them but the date.
    day
        When the bags were collected; None for today, whichever day that is by then.
    advance
        Which detail goes up by one after each record.
    """

    def __init__(self, sample: Sample = FIRST_SAMPLE) -> None:
        self.sample = sample
        self.day: date | None = None
        self.advance: Advance = "palm"
        self._typed_fields: set[str] = set()
        self._left_at = {_row_of(sample): sample.palm}
        self._last_row = {(sample.estate, sample.block): sample.row}

    @property
    def dated(self) -> Sample:
        return replace(self.sample, date=(self.day or date.today()).isoformat())

    @property
    def is_complete(self) -> bool:
        return bool(self.sample.block and self.sample.palm)

    def type_in(self, field: str, text: str) -> None:
        """Change one field. Another block or row starts at its first palm, or where it was left."""
        sample = replace(self.sample, **{field: text.strip()})
        self._typed_fields.add(field)
        if field == "block" and "row" not in self._typed_fields:
            first_row = _first(sample.row) if sample.row else ""
            sample = replace(sample, row=self._last_row.get((sample.estate, sample.block), first_row))
        if field in ("block", "row") and "palm" not in self._typed_fields:
            sample = replace(sample, palm=self._left_at.get(_row_of(sample), _first(sample.palm)))
        self.sample = sample

    def scan(self, code: str, field: str = "palm") -> None:
        """Take the details from a scanned code. One of a single part is typed into `field`."""
        if details_in(code):
            self.sample = scanned(self.sample, code, field)
        else:
            self.type_in(field, code)

    def move_on_from(self, recorded: Sample) -> None:
        """Advance past a frond just recorded, unless the next one's details have been entered already."""
        following = advanced(replace(recorded, date=""), self.advance)
        self._left_at[_row_of(following)] = following.palm
        self._last_row[following.estate, following.block] = following.row
        if replace(recorded, date="") == self.sample:
            self.sample = following
            self._typed_fields.clear()

    def move_back_to(self, withdrawn: Sample) -> None:
        """Undo `move_on_from`."""
        self._left_at[_row_of(withdrawn)] = withdrawn.palm
        if advanced(replace(withdrawn, date=""), self.advance) == self.sample:
            self.sample = replace(withdrawn, date="")


def advanced(sample: Sample, field: Advance) -> Sample:
    """Return the next palm or frond. Its last number goes up by one, and keeps its prefix and zeros.

    >>> advanced(Sample(palm="R3-009"), "palm").palm
    'R3-010'
    """
    if field == "nothing":
        return sample
    text = getattr(sample, field)
    number = _LAST_NUMBER.search(text)
    if number is None:
        return replace(sample, **{field: ""})  # there is no next one, so it must be typed
    following = str(int(number[1]) + 1).zfill(len(number[1]))
    return replace(sample, **{field: text[: number.start(1)] + following + text[number.end(1) :]})


def scanned(sample: Sample, code: str, field: str = "palm") -> Sample:
    """Apply a code such as ``estate/block/palm/frond`` or ``block/palm``. A single part fills `field`."""
    details = details_in(code)
    # A code's palm names its row too.
    return replace(sample, row="", **details) if details else replace(sample, **{field: code.strip()})


def is_within_a_name(field: str, typed: str) -> bool:
    """Tell whether a space after this text belongs to a name, rather than asking for a capture.

    >>> [is_within_a_name("block", typed) for typed in ("Blok", "PM 2015", "7", "B7")]
    [True, True, False, False]
    """
    if field == "block":
        return bool(typed) and (" " in typed or not typed[-1].isdecimal())
    return bool(typed) and field in ("estate", "operator")


def _row_of(sample: Sample) -> tuple[str, str, str]:
    return sample.estate, sample.block, sample.row


def _first(name: str) -> str:
    """Return the first of a series of numbers, with the same leading zeros."""
    return "1".zfill(len(name)) if name.isdecimal() and name.startswith("0") else "1"
