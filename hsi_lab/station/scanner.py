"""Telling a barcode scanner's typing from a person's keys."""

from typing import NamedTuple

SCANNER_GAP_S = 0.04
"""A scanner types faster than this, and no person does."""

_SHORTEST_CODE = 3
CODE_ENDINGS = "\r\n\t"


class Typed(NamedTuple):
    """A scanned code, or one key that a person pressed."""

    text: str
    is_code: bool


class KeyBuffer:
    """Holds keys back until it is clear who typed them, since a code's digits would relabel larvae.

    Gaps are judged by when keys were pressed, not by when they arrive: a busy machine delivers a person's
    keys in a bunch, and a scanner's in parts.
    """

    def __init__(self) -> None:
        self._run = ""
        self._pressed_s = 0.0
        self._quiet_since_s: float | None = None
        self._was_quiet = False
        self._finished: list[Typed] = []

    @property
    def is_filling(self) -> bool:
        return bool(self._run or self._finished)

    def add(self, text: str, pressed_s: float) -> None:
        if not 0 <= pressed_s - self._pressed_s < SCANNER_GAP_S:
            self._end_run()
        self._run += text
        self._pressed_s = pressed_s
        self._quiet_since_s = None
        self._was_quiet = False

    def take(self, now_s: float) -> list[Typed]:
        """Return what has been typed to its end. Call it between rounds of the window's events."""
        if self._quiet_since_s is None:
            self._quiet_since_s = now_s
        if self._was_quiet:  # and another round of events has brought no key that was held up
            self._end_run()
        self._was_quiet = now_s - self._quiet_since_s >= SCANNER_GAP_S
        finished, self._finished = self._finished, []
        return finished

    def _end_run(self) -> None:
        run, self._run = self._run, ""
        code = run.strip()
        if len(code) >= _SHORTEST_CODE or (code and run[-1] in CODE_ENDINGS):
            self._finished.append(Typed(code, is_code=True))
        else:
            self._finished += [Typed(key, is_code=False) for key in run]
