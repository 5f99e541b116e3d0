"""Assess each block's rounds, say what to do about it, and rank the blocks by urgency."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import compress, pairwise
from statistics import median
from typing import Literal, TypeAlias, get_args

from acquisition.scan import natural_order
from classifiers.species import Species
from hsi_lab.base.parallel import Progress
from hsi_lab.field_census.doubts import plots_of
from hsi_lab.field_census.forecast.outlook import Brood, Outlook, TreatmentWindow, outlooks
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.records import APART, Record, block_key, treatment_days
from hsi_lab.field_census.recounts import SAME_DAY
from hsi_lab.field_census.rounds import MIN_PALMS, ROUND_SPAN_DAYS, Round, palm_count, rounds_of
from hsi_lab.field_census.rules import stages_of
from hsi_lab.field_census.statistics.instars import (
    MIN_STAGED,
    Mix,
    confusion_of,
    mixes,
)
from hsi_lab.field_census.statistics.verdicts import Density, Judge

Trend: TypeAlias = Literal["", "rising", "falling", "steady"]
Action: TypeAlias = Literal[
    "treat", "late", "check", "hatch", "life", "doubtful", "sample", "treated", "none"
]
"""The most urgent comes first. ``check`` is for a verdict that is withheld until its records are mended."""

RECOUNT_AFTER_DAYS = 7
CONTROL_PLOT = "{} (control)"
_ROUNDS_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Efficacy:
    """How much a treatment cut the live larvae."""

    treated_on: date
    kind: Literal["corrected", "observed", "unchecked"]
    """Against untreated controls; without them; or not given, since dead cases may have been counted."""
    percent: float | None = None


@dataclass(slots=True)
class Assessed:
    """A block in one round."""

    round: Round
    density: Density
    mix: Mix | None
    next_census: date
    trend: Trend = ""
    """Since the round before."""
    efficacy: Efficacy | None = None
    outlook: Outlook = field(default_factory=Outlook)

    @property
    def window(self) -> TreatmentWindow | None:
        return self.outlook.window

    @property
    def status(self) -> str:
        """The verdict on the live larvae; or ``pupated``, where that alone would look safer than it is."""
        return (
            "pupated" if self.outlook.pupated_on and self.density.verdict != "above" else self.density.verdict
        )


@dataclass
class Block:
    """One species in one block, through its rounds.

    Attributes
    ----------
    estate, name
        As the register first spells them.
    species
        With the threshold and durations that it was judged by.
    treatments
        The days on which the block was treated.
    place
        Latitude and longitude, in degrees.
    issued
        The day of the report, against which its advice is dated.
    rounds
        Oldest first.
    """

    estate: str
    name: str
    species: Species = field(repr=False)
    treatments: list[date]
    place: tuple[float, float] | None
    issued: date
    rounds: list[Assessed] = field(default_factory=list, repr=False)

    @cached_property
    def latest(self) -> Assessed:
        """The round that decides. It is the newest, unless that is only a few palms after an "above"."""
        for index in reversed(range(len(self.rounds) - 1)):
            earlier, later = self.rounds[index], self.rounds[index + 1 :]
            if earlier.density.verdict == "above" and all(_is_aside(each, earlier) for each in later):
                is_treated = any(earlier.round.last <= day for day in self.treatments)
                return self.rounds[-1] if is_treated else earlier
        return self.rounds[-1]

    @property
    def threshold(self) -> float | None:
        return self.species.threshold

    @property
    def treated_since(self) -> date | None:
        """A treatment on or after the day of the latest count."""
        return max((day for day in self.treatments if day >= self.latest.round.last), default=None)

    @property
    def is_stale(self) -> bool:
        """Whether the next census was due before the day of issue."""
        return self.latest.next_census < self.issued

    @property
    def action(self) -> Action:
        density, window = self.latest.density, self.latest.window
        if self.treated_since:
            return "treated"
        if density.verdict == "above":
            return "late" if window and not window.latest else "treat"
        if density.doubted or density.obstacle == "threshold":
            return "check"
        if density.obstacle == "life":
            return "life"
        if density.obstacle == "doubtful":
            return "doubtful"
        if self.latest.outlook.pupated_on:
            return "hatch"
        return "sample" if density.obstacle else "none"

    @property
    def treat_by(self) -> date | None:
        """The first day on which most larvae may be too old. Without stages, that is the day of the count."""
        if self.action != "treat":
            return None
        return self.latest.window.earliest if self.latest.window else self.latest.round.first


def assess(inputs: Inputs, progress: Progress) -> list[Block]:
    """Return a `Block` for each block and species, the most urgent first."""
    days_of, rules = treatment_days(inputs.treatments), inputs.rules
    species_of = {species.name: species for species in rules.species}
    blocks = []
    rounds: dict[str, list[tuple[Block, Round]]] = defaultdict(list)
    for name, records in _plots(inputs.records, days_of):
        estate, species = records[0].estate, species_of[records[0].species]
        treatments = days_of(block_key(estate, name))
        block = Block(estate, name, species, treatments, _middle_of(records), inputs.issued)
        if own := rounds_of(records, treatments, len(stages_of(species)), rules.named_round_gap_days):
            blocks.append(block)
            rounds[species.name] += [(block, each) for each in own]
    for pairs in rounds.values():
        for start in range(0, len(pairs), _ROUNDS_AT_ONCE):
            progress("Assessing blocks", start, len(pairs))
            _assess_rounds(pairs[start : start + _ROUNDS_AT_ONCE], inputs)
    for block in blocks:
        _withhold_rival_rounds(block.rounds)
        for before, after in pairwise(block.rounds):
            after.trend = _trend(before.density, after.density)
        if block.treated_since:
            block.latest.next_census = block.treated_since + timedelta(RECOUNT_AFTER_DAYS)
    newest = min(max(block.latest.round.last for block in blocks), inputs.issued)
    _add_outlooks(blocks, inputs)
    return sorted(blocks, key=lambda block: _urgency(block, newest))


def _assess_rounds(pairs: Sequence[tuple[Block, Round]], inputs: Inputs) -> None:
    """Add to each block its round, assessed. All are of one species."""
    species, rules = pairs[0][0].species, inputs.rules
    rounds = [each for _, each in pairs]
    confusions = {
        key: confusion_of(model, species, simulated=inputs.simulated) for key, model in inputs.models.items()
    }
    densities = Judge(species.threshold, rules.tails, inputs.finders).densities(rounds)
    for (block, each), density, mix in zip(pairs, densities, mixes(rounds, confusions, species), strict=True):
        block.rounds.append(Assessed(each, density, mix, each.first + timedelta(rules.interval_days)))


def _withhold_rival_rounds(rounds: Sequence[Assessed]) -> None:
    """Two rounds of one day have no verdict unless they agree, since neither is the newer."""
    days = defaultdict(list)
    for each in rounds:
        records = [record for record in each.round.doubted if record.doubt and record.doubt.kind == SAME_DAY]
        for day in {record.day for record in records}:
            days[day].append((each, records))
    for rivals in days.values():
        if len({each.density.verdict for each, _ in rivals}) > 1:
            for each, records in rivals:
                each.density = replace(
                    each.density, verdict="undecided", obstacle=SAME_DAY, doubted=records, more_fronds=None
                )


def _add_outlooks(blocks: Sequence[Block], inputs: Inputs) -> None:
    estates = defaultdict(list)
    for block in blocks:
        estates[block_key(block.estate, block.species.name)].append(block)
    for own in estates.values():
        histories = [list(_broods(block)) for block in own]
        made = outlooks(histories, own[0].species, inputs.estate.weather, fits_pace=inputs.rules.fits_pace)
        for block, by_round in zip(own, made, strict=True):
            for assessed, outlook in zip(block.rounds, by_round, strict=True):
                assessed.outlook = outlook


def _broods(block: Block) -> Iterator[Brood]:
    last_counted = date.min
    for assessed in block.rounds:
        round_, density = assessed.round, assessed.density
        yield Brood(
            day=round_.first,
            shares=assessed.mix.best if assessed.mix and round_.staged >= MIN_STAGED else None,
            larvae=density.mean,
            most_larvae=density.high,
            pupae=round_.apart[APART.index("pupae")] / sum(palm.examined for palm in round_.palms),
            verdict=density.verdict,
            follows_treatment=any(last_counted <= day < round_.last for day in block.treatments),
        )
        last_counted = round_.last


def _plots(
    records: Sequence[Record], days_of: Callable[[tuple[str, str]], list[date]]
) -> list[tuple[str, list[Record]]]:
    """Return each block's name and records. An untreated plot in a treated block is a block of its own."""
    plots = []
    for (estate, block, _), own in plots_of(records).items():
        name = own[0].block
        if days_of((estate, block)) and any(record.control == "yes" for record in own):
            shared_days = {record.day for record in own if record.control != "yes"}
            is_control = [record.control == "yes" and record.day in shared_days for record in own]
            if any(is_control):
                plots.append((CONTROL_PLOT.format(name), list(compress(own, is_control))))
                own = [record for record, apart in zip(own, is_control, strict=True) if not apart]
        plots.append((name, own))
    return plots


def _middle_of(records: Sequence[Record]) -> tuple[float, float] | None:
    places = [record.place for record in records if record.place]
    return (median(each[0] for each in places), median(each[1] for each in places)) if places else None


def _is_aside(later: Assessed, earlier: Assessed) -> bool:
    """Tell whether a later round is only a stray row or a few extra palms, and no new census."""
    palms = len(later.round.palms) + palm_count(later.round.uncounted)
    is_half = 2 * palms <= len(earlier.round.palms) and later.round.first < earlier.next_census
    is_extra = is_half or (palms < len(earlier.round.palms) and _goes_on_from(later.round, earlier.round))
    return palms < MIN_PALMS or (is_extra and later.density.verdict != "above")


def _goes_on_from(later: Round, earlier: Round) -> bool:
    """Tell whether a round is of other palms than the one before, and within a week of it."""
    names = {palm.name for palm in earlier.palms}
    is_soon = (later.first - earlier.last).days <= ROUND_SPAN_DAYS
    return is_soon and all(palm.name not in names for palm in later.palms)


def _trend(before: Density, after: Density) -> Trend:
    """A change is clear if it exceeds the two intervals' facing arms, added in quadrature."""
    lower, higher = sorted((before, after), key=lambda density: density.mean)
    if higher.mean - lower.mean <= math.hypot(lower.high - lower.mean, higher.mean - higher.low):
        return "steady"
    return "rising" if higher is after else "falling"


def _urgency(block: Block, newest: date) -> tuple[object, ...]:
    """Among the blocks that are due already, the one furthest over its threshold comes first."""
    return (
        get_args(Action).index(block.action),
        max(block.treat_by or date.max, newest),
        -block.latest.density.mean / (block.threshold or 1),
        natural_order(block.estate),
        natural_order(block.name),
        block.species.name,
    )
