"""Make a frond's live larvae, stages, dead and pupae from the count cells of its row."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from classifiers.species import Species
from hsi_lab.field_census.records import ANY_COUNT, Doubt
from hsi_lab.field_census.register.columns import Column
from hsi_lab.field_census.register.headings import LIVE_FIELDS
from hsi_lab.field_census.register.values import DASH, UNREADABLE, count_in, decimal_in
from hsi_lab.field_census.rules import stage_place, stages_of

_PLACEHOLDERS = (999, 9999, 99999)  # which many keep for "not counted"
_AS_DASH = Doubt("dashes", "", (None,))


class Counts(NamedTuple):
    """What the count cells of one row give."""

    larvae: int | None = None
    """Live ones. None where the row gives no count that can be used."""
    stages: list[int] | None = None
    dead: int | None = None
    pupae: int | None = None
    doubt: Doubt | None = None


class CountReader:
    """Reads the count columns of one palm, date or species."""

    def __init__(self, columns: Sequence[Column], species: Species | None) -> None:
        meanings = [column.meaning for column in columns if column.meaning]
        self._stage_count = len(stages_of(species)) if species else 0
        fields = {each.field for each in meanings if each.stage and each.field in LIVE_FIELDS}
        # Beside stages that are headed as live, plain stages include the dead.
        self._stages = [
            (at, _place_of(each.stage, species))
            for at, each in enumerate(meanings)
            if each.stage and each.field in ({"live"} & fields or LIVE_FIELDS)
        ]
        unstaged = {each.field: at for at, each in enumerate(meanings) if not each.stage}
        self._field = next(
            (name for name in ("live", "larvae", "per_frond", "total") if name in unstaged), ""
        )
        if "live" in fields and self._field == "larvae":
            self._field = "total"
            unstaged["total"] = unstaged["larvae"]
        self._whole = unstaged.get(self._field)
        self._live = [at for at, _ in self._stages] + ([] if self._whole is None else [self._whole])
        self._dead, self._pupae = (
            [unstaged[name]]
            if name in unstaged
            else [at for at, each in enumerate(meanings) if each.field == name]
            for name in ("dead", "pupae")
        )
        self._rival_sums = (
            [] if self._whole is not None else _rival_sums({at: meanings[at].stage for at, _ in self._stages})
        )

    def read(self, texts: Sequence[str], fronds: int) -> Counts:
        """Read one row's cells, which are the counts of so many fronds."""
        numbers = list(map(count_in, texts))
        if self._field == "per_frond" and self._whole is not None:
            rate = decimal_in(texts[self._whole])
            numbers[self._whole] = numbers[self._whole] if rate is None else round(rate * fronds)
        dead, pupae = _sum(numbers, self._dead), _sum(numbers, self._pupae)
        live = [numbers[at] for at in self._live]
        if UNREADABLE in live:
            text = texts[self._live[live.index(UNREADABLE)]]
            return Counts(doubt=Doubt("count", text[:40], ANY_COUNT))
        if live.count(None) + live.count(DASH) == len(live):
            return Counts(0, None, dead, pupae, _AS_DASH) if DASH in live else Counts(None, None, dead, pupae)

        stages = [0] * self._stage_count
        staged = 0
        for at, place in self._stages:
            if (count := numbers[at]) and count > 0:
                staged += count
                if place is not None:
                    stages[place] += count
        whole = None if self._whole is None else numbers[self._whole]
        larvae: int | None = staged
        doubt = None
        if whole is not None and whole != DASH:
            larvae, doubt = self._reconciled(whole, staged, dead or 0, pupae or 0)
        elif self._rival_sums and staged:
            doubt = Doubt("totals", str(staged), [_sum(numbers, each) or 0 for each in self._rival_sums])
        if larvae is None:
            return Counts(doubt=doubt)
        if larvae in _PLACEHOLDERS:
            doubt = Doubt("placeholder", str(larvae), (None,))
        return Counts(larvae, stages if any(stages) else None, dead, pupae, doubt)

    def _reconciled(self, whole: int, staged: int, dead: int, pupae: int) -> tuple[int | None, Doubt | None]:
        """Return the live larvae of a row that gives a number for all stages together."""
        if staged > whole:
            return None, Doubt("stages", f"{staged} > {whole}", (whole, staged))
        if self._field != "total" or whole == staged:
            return whole, None
        if self._stages and whole in (staged + dead, staged + pupae, staged + dead + pupae):
            return staged, None
        least = max(whole - dead - pupae, staged)
        if least == whole or dead > whole:
            return whole, None
        return whole, Doubt("totals", str(whole), (least,))


def _rival_sums(stages: Mapping[int, str]) -> list[list[int]]:
    """Where columns may count a larva twice, as L1-L3 and L3 do, return sets of them that do not."""
    sized = [at for at, stage in stages.items() if stage in ("small", "medium", "large")]
    spans = {}
    for at, stage in stages.items():
        if ends := [int(end) for end in re.findall(r"(?<=L)\d+", stage)]:
            spans[at] = set(range(ends[0], ends[-1] + 1))
    if sized and spans:
        return [sized, list(spans)]
    covering = [at for at in spans if any(spans[other] < spans[at] for other in spans)]
    return [[at for at in stages if at not in covering]] if covering else []


def _sum(numbers: Sequence[int | None], places: Sequence[int]) -> int | None:
    if not places:
        return None
    counts = [count for at in places if (count := numbers[at]) is not None and count >= 0]
    return sum(counts) if counts else None


def _place_of(stage: str, species: Species | None) -> int | None:
    """A group such as L1-L3 is taken as its oldest stage, which gives the earliest date to treat by."""
    if species is None:
        return None
    place = stage_place(species, stage)
    return stage_place(species, stage.rpartition("-")[2]) if place is None else place
