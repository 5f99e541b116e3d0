"""Give each round of each block its windows, using only what was known on the day of the count."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, TypeAlias

from classifiers.species import Range, Species
from hsi_lab.field_census.forecast.development import DateRange, LifeCycle, ThermalClock
from hsi_lab.field_census.forecast.pace import BroodTrack, PaceFit, advance_between
from hsi_lab.field_census.forecast.weather import Weather
from hsi_lab.field_census.rules import stages_of, treatable_stages

Hindsight: TypeAlias = Literal["", "held", "sooner", "later"]
"""When the larvae outgrew treatment, against the forecast. Empty if later rounds cannot tell."""

_MAX_DAYS_BETWEEN_ROUNDS = 35
_UNTIMED_HATCH_DAYS = 45  # how long a pupated block is watched where its species has no figures
_FEW_PUPAE = 0.1  # of the threshold, or of the larvae
_MAX_GROWTH = 2.0


class Brood(NamedTuple):
    """What one round saw in a block. Densities are per frond.

    Attributes
    ----------
    shares
        Of the tallied stages; None where too few larvae were staged.
    most_larvae
        The upper end of the density's interval.
    follows_treatment
        Whether the block was treated since the round before.
    """

    day: date
    shares: Sequence[float] | None
    larvae: float
    most_larvae: float
    pupae: float
    verdict: str
    follows_treatment: bool


@dataclass(frozen=True, slots=True)
class TreatmentWindow:
    """Most larvae leave the treatable stages between these days; neither is given if they have already."""

    earliest: date | None = None
    latest: date | None = None


@dataclass(frozen=True, slots=True)
class Outlook:
    """The forecast from one round. What the stages or the species' figures cannot tell is None.

    Attributes
    ----------
    window
        When most of the larvae outgrow treatment.
    hatch
        When the next generation hatches.
    treat_hatch_by
        The first day on which some of that generation may be too old to treat.
    pupated_on
        The day of the round that showed the block to have pupated, until its hatch is over.
    is_presumed
        Whether that rests on old larvae that vanished untreated, and not on counted pupae.
    pace
        The estate's own rate, as multiples of the species' typical one, if the forecast used it.
    """

    window: TreatmentWindow | None = None
    hatch: DateRange | None = None
    treat_hatch_by: date | None = None
    pupated_on: date | None = None
    is_presumed: bool = False
    pace: Range | None = None
    hindsight: Hindsight = ""


def outlooks(
    histories: Sequence[Sequence[Brood]], species: Species, weather: Weather, *, fits_pace: bool = True
) -> list[list[Outlook]]:
    """Forecast from every round of the blocks of one estate and species.

    Parameters
    ----------
    histories
        Each block's rounds, oldest first.
    fits_pace
        Use the rate at which these blocks' larvae have advanced so far, once it is clear enough.
    """
    days = sorted({brood.day for history in histories for brood in history})
    forecaster = _Forecaster(species, ThermalClock(species, weather, days[0], days[-1]))
    paces = forecaster.paces(histories, days) if fits_pace else {}
    return [forecaster.block(history, paces) for history in histories]


class _Forecaster:
    def __init__(self, species: Species, clock: ThermalClock) -> None:
        self._clock = clock
        self._threshold = species.threshold
        self._treatable = min(len(treatable_stages(species)), len(stages_of(species)))
        self._cycles: dict[Range | None, LifeCycle] = {None: LifeCycle.of(species, len(stages_of(species)))}

    def paces(self, histories: Sequence[Sequence[Brood]], days: Sequence[date]) -> dict[date, Range | None]:
        """Return the pace as it was known on each day."""
        pairs: dict[date, list[tuple[BroodTrack, float, float]]] = {day: [] for day in days}
        for history in histories:
            track = BroodTrack()
            for before, after in pairwise(history):
                if (advance := self._advance(before, after)) is None:
                    track = BroodTrack()
                else:
                    pairs[after.day].append((track, advance, self._clock.between(before.day, after.day)))
        fit, paces = PaceFit(), {}
        for day in days:
            for pair in pairs[day]:
                fit.add(*pair)
            paces[day] = fit.interval
        return paces

    def block(self, history: Sequence[Brood], paces: dict[date, Range | None]) -> list[Outlook]:
        made: list[Outlook] = []
        for index, brood in enumerate(history):
            outlook = self._outlook(brood, paces.get(brood.day))
            if index and not outlook.pupated_on:
                outlook = self._after(history[index - 1], made[-1], brood, outlook)
            made.append(replace(outlook, hindsight=self._hindsight(outlook.window, history[index:])))
        return made

    def _outlook(self, brood: Brood, pace: Range | None) -> Outlook:
        if pace not in self._cycles and pace:
            self._cycles[pace] = self._cycles[None].at_pace(pace)
        cycle = self._cycles[pace]
        has_pupated = self._has_pupated(brood)
        until_hatch = self._until_hatch(brood, cycle, has_pupated=has_pupated)
        return Outlook(
            window=self._window(brood, cycle),
            hatch=self._clock.after(brood.day, until_hatch) if until_hatch else None,
            treat_hatch_by=self._too_old_by(brood.day, until_hatch[0], cycle) if until_hatch else None,
            pupated_on=brood.day if has_pupated else None,
            pace=pace,
        )

    def _too_old_by(self, day: date, until_hatch: float, cycle: LifeCycle) -> date | None:
        """Return the first day on which a larva that hatches so many usual days from `day` may be too old."""
        if not (cycle.stages and self._treatable):
            return None
        usual_days = until_hatch + sum(shortest for shortest, _ in cycle.stages[: self._treatable])
        dates = self._clock.after(day, (usual_days, usual_days))
        return dates.earliest if dates else None

    def _window(self, brood: Brood, cycle: LifeCycle) -> TreatmentWindow | None:
        """Over half have outgrown treatment once the middle larva has."""
        if brood.shares is None or not self._treatable:
            return None
        if self._is_past(brood):
            return TreatmentWindow()
        if not cycle.stages:
            return None
        dates = self._clock.after(
            brood.day, cycle.until_past(_middle_stage(brood.shares), self._treatable - 1)
        )
        return TreatmentWindow(*dates) if dates else None

    def _until_hatch(self, brood: Brood, cycle: LifeCycle, *, has_pupated: bool) -> Range | None:
        """The hatch begins with the pupae's eggs, if they are many, and ends with the middle larva's."""
        of_larvae = cycle.until_hatch(_middle_stage(brood.shares)) if brood.shares else None
        of_pupae = cycle.until_hatch(None) if brood.pupae else None
        if not (of_larvae and of_pupae):
            return of_larvae or of_pupae
        if brood.pupae >= brood.larvae:
            return of_pupae
        if self._is_past(brood):
            return of_pupae[0], of_larvae[1]
        return of_pupae if has_pupated else of_larvae  # young larvae beside pupae are another generation

    def _has_pupated(self, brood: Brood) -> bool:
        """Tell whether the pupae are most of the brood, or enough to account for a low count."""
        if not (brood.pupae and self._threshold):
            return False
        are_most = brood.pupae >= max(brood.larvae, _FEW_PUPAE * self._threshold)
        close_the_gap = brood.verdict == "below" and brood.pupae + brood.most_larvae >= self._threshold
        return are_most or close_the_gap or brood.pupae >= self._threshold

    def _after(self, before: Brood, earlier: Outlook, brood: Brood, outlook: Outlook) -> Outlook:
        """Keep an earlier hatch that is not over: eggs lie unseen inside the cases, and survive treatment."""
        if brood.verdict == "above":
            return outlook
        if earlier.pupated_on:
            pupated_on, is_presumed = earlier.pupated_on, earlier.is_presumed
        elif (
            (before.verdict, brood.verdict) == ("above", "below")
            and self._is_past(before)
            and not brood.follows_treatment
        ):
            pupated_on, is_presumed = brood.day, True
        else:
            return outlook
        end = earlier.hatch.latest if earlier.hatch else pupated_on + timedelta(_UNTIMED_HATCH_DAYS)
        if brood.day >= end:
            return outlook
        treat_by = earlier.treat_hatch_by
        if treat_by and brood.verdict == "below":  # so most of the hatch is still to come
            treat_by = max(treat_by, self._too_old_by(brood.day, 0, self._cycles[outlook.pace]) or treat_by)
        return replace(
            outlook,
            hatch=earlier.hatch,
            treat_hatch_by=treat_by,
            pupated_on=pupated_on,
            is_presumed=is_presumed,
        )

    def _hindsight(self, window: TreatmentWindow | None, onwards: Sequence[Brood]) -> Hindsight:
        """The larvae outgrew treatment between two rounds. The forecast held if it overlaps those days."""
        if not (window and window.earliest and window.latest):
            return ""
        for before, after in pairwise(onwards):
            if not self._is_same_brood(before, after):
                break
            if self._is_past(after):
                return "sooner" if after.day < window.earliest else "held"
            if after.day > window.latest:
                return "later"
        return ""

    def _is_same_brood(self, before: Brood, after: Brood) -> bool:
        if before.shares is None or after.shares is None or after.follows_treatment:
            return False
        is_soon = 0 < (after.day - before.day).days <= _MAX_DAYS_BETWEEN_ROUNDS
        return is_soon and _middle_stage(after.shares) >= _middle_stage(before.shares)

    def _advance(self, before: Brood, after: Brood) -> float | None:
        stage_days = self._cycles[None].typical_days
        # While some are still hatching, or once the oldest have pupated, a brood looks younger than it is.
        is_changing = after.larvae > _MAX_GROWTH * before.larvae or after.pupae > _FEW_PUPAE * after.larvae
        if is_changing or not (stage_days and self._is_same_brood(before, after)):
            return None
        return advance_between(before.shares or (), after.shares or (), stage_days)

    def _is_past(self, brood: Brood) -> bool:
        return bool(brood.shares and self._treatable and _middle_stage(brood.shares) >= self._treatable)


def _middle_stage(shares: Sequence[float]) -> int:
    return bisect_left(list(accumulate(shares)), 0.5 - 1e-9)
