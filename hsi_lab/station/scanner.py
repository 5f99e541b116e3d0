"""Telling a barcode scanner's typing from a person's keys."""

from typing import NamedTuple

_SCANNER_GAP_S = 0.04  # a scanner types faster than this, and no person does
_LONGEST_STALL_S = 0.5  # of a wireless scanner, or a busy machine, in the middle of a code
_SHORTEST_CODE = 3
CODE_ENDINGS = "\r\n\t"


class Typed(NamedTuple):
    """A scanned code, or one key that a person pressed."""

    text: str
    is_code: bool


def continues(run: str, gap_s: float) -> bool:
    """Tell whether a key after this gap belongs to a run of keys. One that is plainly a code may stall."""
    return 0 <= gap_s < (_LONGEST_STALL_S if len(run) >= _SHORTEST_CODE else _SCANNER_GAP_S)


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
        if not continues(self._run, pressed_s - self._pressed_s):
            self._end_run()
        self._run += text
        self._pressed_s = pressed_s
        self._quiet_since_s = None
        self._was_quiet = False
        if text in CODE_ENDINGS:
            self._end_run()

    def take(self, now_s: float) -> list[Typed]:
        """Return what has been typed to its end. Call it between rounds of the window's events."""
        if self._quiet_since_s is None:
            self._quiet_since_s = now_s
        if self._was_quiet:  # and another round of events has brought no key that was held up
            self._end_run()
        self._was_quiet = not continues(self._run, now_s - self._quiet_since_s)
        finished, self._finished = self._finished, []
        return finished

    def _end_run(self) -> None:
        run, self._run = self._run, ""
        code = run.strip()
        if len(code) >= _SHORTEST_CODE or (code and run[-1] in CODE_ENDINGS):
            self._finished.append(Typed(code, is_code=True))
        else:
            self._finished += [Typed(key, is_code=False) for key in run]
