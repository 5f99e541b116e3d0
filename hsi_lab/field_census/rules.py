"""The settings that a census is judged by: its species, their thresholds and stages, and its language."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, Self

from acquisition.errors import UsageError
from classifiers.species import Species, default_species, shipped_species
from hsi_lab.field_census.phrases.catalogue import Phrases

FIRST_SAMPLE_PALMS = 50
"""A top-up always takes a round past this many palms, so the size of a round tells which look it is."""
MAX_THRESHOLD = 1000

_DAYS = re.compile(r"(?:(.+?)\s*[=:]\s*)?([0-9]{1,3})(?:\s*[-–]\s*([0-9]{1,3}))?")


class Tails(NamedTuple):
    """The chance of error allowed on each side. The two looks together stay under 3.5%."""

    first: float = 0.0225
    topped_up: float = 0.007

    def for_palms(self, palms: int) -> float:
        return self.first if palms <= FIRST_SAMPLE_PALMS else self.topped_up


@dataclass(frozen=True)
class Rules:
    """The settings of one census. They are kept in its archive, so that it can be issued again."""

    species: tuple[Species, ...] = field(default_factory=lambda: (default_species(),))
    """The census's own, and then any others that were counted, all with the user's figures applied."""
    interval_days: int = 14
    """Between one census and the next."""
    language: str = "en"
    tails: Tails = field(default_factory=Tails)
    named_round_gap_days: int | None = 10
    """A round's name that comes again after a longer pause starts another round. None if it never does."""
    fits_pace: bool = True
    """Whether forecasts use the estate's own rate of development. Durations that a user gives win over it."""

    @property
    def threshold(self) -> float | None:
        """Live larvae per frond, of the census's own species."""
        return self.species[0].threshold

    def species_named(self, name: str) -> Species:
        """Return one of the census's species, else a shipped one, else one of which nothing is known."""
        known = (each for each in (*self.species, *shipped_species()) if each.is_named(name))
        return next(known, None) or Species(name=name)

    def changed(
        self,
        threshold: float | Mapping[str, float] | None = None,
        instar_days: str | None = None,
        last_treatable: str | None = None,
        interval_days: int | None = None,
        language: str | None = None,
    ) -> Self:
        """Return these rules with the options of `census` that were given. Raises `UsageError`."""
        own = self.species[0]
        if instar_days is not None:
            own = _with_durations(own, instar_days)
        if last_treatable is not None:
            own = _with_last_treatable(own, last_treatable)
        species = {each.name: each for each in (own, *self.species[1:])}
        for name, larvae in (threshold if isinstance(threshold, Mapping) else {"": threshold}).items():
            if larvae is not None:
                named = self.species_named(str(name) or own.name)
                species[named.name] = _with_threshold(species.get(named.name, named), larvae)
        if interval_days is not None and not (isinstance(interval_days, int) and 0 < interval_days <= 365):
            raise UsageError(f"--interval-days is {interval_days}. Give 1 to 365.")
        return replace(
            self,
            species=tuple(species.values()),
            fits_pace=self.fits_pace and instar_days is None,
            interval_days=interval_days or self.interval_days,
            language=Phrases(language or self.language).language,
        )


@lru_cache(maxsize=64)
def stages_of(species: Species) -> tuple[str, ...]:
    """Return the stages that a census tallies. One with an alias such as ``S6+`` stands for the rest too."""
    for index, stage in enumerate(species.stages):
        if f"{stage.name}+" in stage.aliases:
            return (*species.stage_names[:index], f"{stage.name}+")
    return species.stage_names


def stage_place(species: Species, text: str) -> int | None:
    """Return the place in `stages_of` of the stage that `text` names; None if it names none."""
    index = species.stage_index(text)
    return None if index is None else min(index, len(stages_of(species)) - 1)


def treatable_stages(species: Species) -> tuple[str, ...]:
    """Return the stages up to the oldest that a treatment works on."""
    count = max((number for number, stage in enumerate(species.stages, 1) if stage.treatable), default=0)
    return species.stage_names[:count]


def _with_threshold(species: Species, larvae: float) -> Species:
    if not (isinstance(larvae, int | float) and 0 < larvae <= MAX_THRESHOLD):
        shown = f"{larvae:g}" if isinstance(larvae, float) else larvae
        raise UsageError(
            f"--threshold is {shown}. Give larvae per {species.sampling_unit}, "
            f"over 0 and up to {MAX_THRESHOLD}."
        )
    return replace(species, threshold=float(larvae), estimates=_without(species.estimates, "threshold"))


def _with_last_treatable(species: Species, name: str) -> Species:
    last = species.stage_index(name)
    if last is None:
        names = ", ".join(species.stage_names) or "its file lists none"
        raise UsageError(f"--last-treatable is {name}. Give a stage of {species.name}: {names}.")
    stages = tuple(replace(stage, treatable=index <= last) for index, stage in enumerate(species.stages))
    return replace(species, stages=stages, estimates=_without(species.estimates, "treatable"))


def _with_durations(species: Species, given: str) -> Species:
    stages, estimates = list(species.stages), species.estimates
    # Those of single instars go last, and so win.
    for part in sorted(re.split("[,;]", given), key=lambda part: "=" in part or ":" in part):
        match = _DAYS.fullmatch(part.strip())
        is_ordered = match and 0 < int(match[2]) <= int(match[3] or match[2])
        if not (match and is_ordered) or (match[1] and species.stage_index(match[1]) is None):
            raise UsageError(f"--instar-days is {given}. Give whole days, as in 10-14 or 10-14,S1=7-9.")
        for index, stage in enumerate(stages):
            if not match[1] or species.stage_index(match[1]) == index:
                stages[index] = replace(
                    stage, days=(float(match[2]), float(match[3] or match[2])), degree_days=None
                )
        if not match[1]:
            estimates = _without(estimates, "days")
    return replace(species, stages=tuple(stages), estimates=estimates)


def _without(estimates: Sequence[str], key: str) -> tuple[str, ...]:
    return tuple(each for each in estimates if each != key)
