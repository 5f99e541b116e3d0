"""Sample details as they are typed, scanned and advanced."""

import re
from dataclasses import replace
from typing import Literal, TypeAlias

from hsi_lab.pipeline.results import Sample

Advance: TypeAlias = Literal["palm", "frond", "nothing"]

SCANNER_GAP_S = 0.04
"""A scanner types faster than this, and no person does."""

_SHORTEST_CODE = 3
_SEPARATOR = re.compile(r"[/|;\t]")
_FIELDS_BY_COUNT = {
    2: ("block", "palm"),
    3: ("block", "palm", "frond"),
    4: ("estate", "block", "palm", "frond"),
}


def advanced(sample: Sample, field: Advance) -> Sample:
    """The next palm or frond. Its last number goes up by one, and keeps its prefix and zeros.

    >>> advanced(Sample(palm="R3-009"), "palm").palm
    'R3-010'
    """
    if field == "nothing":
        return sample
    number = re.search(r"([0-9]{1,99})[^0-9]*$", text := getattr(sample, field))
    if number is None:
        return replace(sample, **{field: ""})  # there is no next one, so it must be typed
    following = str(int(number[1]) + 1).zfill(len(number[1]))
    return replace(sample, **{field: text[: number.start(1)] + following + text[number.end(1) :]})


def scanned(sample: Sample, code: str, field: str = "palm") -> Sample:
    """Apply a code such as ``estate/block/palm/frond`` or ``block/palm``. A single part fills `field`."""
    parts = [part.strip() for part in _SEPARATOR.split(code.strip())]
    names = _FIELDS_BY_COUNT.get(len(parts))
    return replace(sample, **(dict(zip(names, parts, strict=True)) if names else {field: code.strip()}))


def named(sample: Sample) -> str:
    parts = [
        f"{name} {getattr(sample, name)}" for name in ("block", "palm", "frond") if getattr(sample, name)
    ]
    return ", ".join(parts) or "the shot"


class KeyBuffer:
    """Tells a scanner's typing from single keys, whose digits would otherwise relabel larvae."""

    def __init__(self) -> None:
        self._typed, self._last_s = "", 0.0

    @property
    def is_filling(self) -> bool:
        return bool(self._typed)

    def add(self, text: str, now_s: float) -> None:
        self._typed, self._last_s = self._typed + text, now_s

    def take(self, now_s: float) -> tuple[str, str]:
        """Once typing has paused: a scanned code, and keys that a person pressed. One is always empty."""
        if now_s - self._last_s < SCANNER_GAP_S:
            return "", ""
        typed, self._typed = self._typed, ""
        code = typed.strip()
        is_code = len(code) >= _SHORTEST_CODE or (bool(code) and typed[-1] in "\r\n\t")
        return (code, "") if is_code else ("", typed)
