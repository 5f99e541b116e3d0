"""The settings that a census is judged by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from acquisition.errors import UsageError
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import STAGES
from hsi_lab.workspace.fronds import DEFAULT_THRESHOLD

_TIMED_STAGES = STAGES[:-1]
_DAYS = re.compile(r"(?:(S[1-5])\s*[=:]\s*)?([0-9]{1,2})(?:\s*[-–]\s*([0-9]{1,2}))?")


@dataclass(frozen=True)
class Rules:
    threshold: float = DEFAULT_THRESHOLD
    """Live larvae per frond."""
    instar_days: Sequence[Sequence[int]] = ((10, 14),) * len(_TIMED_STAGES)
    """The shortest and longest stay in S1 to S5. Published totals imply these; no table of them is known."""
    last_treatable: str = "S3"
    interval_days: int = 14
    """Between one census and the next."""
    language: str = "en"

    def changed(
        self,
        threshold: float | None,
        instar_days: str | None,
        last_treatable: str | None,
        interval_days: int | None,
        language: str | None,
    ) -> Self:
        """With the options that were given, checked."""
        rules = replace(
            self,
            threshold=self.threshold if threshold is None else float(threshold),
            instar_days=self.instar_days if instar_days is None else self._durations(instar_days),
            last_treatable=(last_treatable or self.last_treatable).upper(),
            interval_days=self.interval_days if interval_days is None else interval_days,
            language=Phrases(language or self.language).language,
        )
        for is_right, given, remedy in (
            (
                0 < rules.threshold <= 1000,
                f"--threshold is {threshold}",
                "larvae per frond, over 0 and up to 1000",
            ),
            (
                rules.last_treatable in _TIMED_STAGES,
                f"--last-treatable is {last_treatable}",
                "one of S1 to S5",
            ),
            (0 < rules.interval_days <= 365, f"--interval-days is {interval_days}", "1 to 365"),
        ):
            if not is_right:
                raise UsageError(f"{given}. Give {remedy}.")
        return rules

    def _durations(self, given: str) -> list[Sequence[int]]:
        days = dict(zip(_TIMED_STAGES, self.instar_days, strict=True))
        # Those of single instars go last, and so win.
        for part in sorted(re.split("[,;]", given.upper()), key=lambda part: "S" in part):
            match = _DAYS.fullmatch(part.strip())
            if not match or not 0 < int(match[2]) <= int(match[3] or match[2]):
                raise UsageError(f"--instar-days is {given}. Give whole days, as in 10-14 or 10-14,S1=7-9.")
            stages = [match[1]] if match[1] else _TIMED_STAGES
            days |= dict.fromkeys(stages, (int(match[2]), int(match[3] or match[2])))
        return list(days.values())
