"""Each block's rounds, assessed; what to do about it; and the blocks in order of urgency."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import compress, pairwise
from statistics import median
from typing import Literal, TypeAlias, get_args

from acquisition.scan import natural_order
from hsi_lab.base.parallel import Progress
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.records import Record, block_key, treatment_days
from hsi_lab.field_census.rounds import Round, rounds_of
from hsi_lab.field_census.statistics.instars import MIN_STAGED, Mix, Window, confusion_of, mixes, window_of
from hsi_lab.field_census.statistics.verdicts import Density, densities

Trend: TypeAlias = Literal["", "rising", "falling", "steady"]
Action: TypeAlias = Literal["treat", "late", "life", "doubtful", "sample", "treated", "none"]
"""The most urgent comes first."""

RECOUNT_AFTER_DAYS = 7
CONTROL_PLOT = "{} (control)"


@dataclass(frozen=True, slots=True)
class Efficacy:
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
    window: Window | None
    next_census: date
    trend: Trend = ""
    """Since the round before."""
    efficacy: Efficacy | None = None


@dataclass
class Block:
    estate: str
    name: str
    treatments: list[date]
    place: tuple[float, float] | None
    """Latitude and longitude."""
    rounds: list[Assessed] = field(default_factory=list)

    @property
    def latest(self) -> Assessed:
        return self.rounds[-1]

    @property
    def treated_since(self) -> date | None:
        """A treatment on or after the day of the latest count."""
        return max((day for day in self.treatments if day >= self.latest.round.last), default=None)

    @property
    def action(self) -> Action:
        density, window = self.latest.density, self.latest.window
        if self.treated_since:
            return "treated"
        if density.verdict == "above":
            return "late" if window and not window.latest else "treat"
        if density.obstacle in ("life", "doubtful"):
            return density.obstacle
        return "sample" if density.obstacle else "none"

    @property
    def treat_by(self) -> date | None:
        """The first day on which most larvae may be too old. Without stages, that is the day of the count."""
        window = self.latest.window
        return None if self.action != "treat" else window.earliest if window else self.latest.round.first


def assess(inputs: Inputs, progress: Progress) -> list[Block]:
    """The most urgent block comes first."""
    days_of = treatment_days(inputs.treatments)
    blocks, owners, rounds = [], [], []
    for key, (name, records) in _plots(inputs.records, days_of).items():
        places = [record.place for record in records if record.place]
        place = (median(each[0] for each in places), median(each[1] for each in places)) if places else None
        blocks.append(block := Block(records[0].estate, name, days_of(key), place))
        for each in rounds_of(records, block.treatments):
            owners.append(block)
            rounds.append(each)
    rules = inputs.rules
    confusions = {
        key: confusion_of(model, simulated=inputs.simulated) for key, model in inputs.models.items()
    }
    for block, each, density, mix in zip(
        owners, rounds, densities(rounds, rules.threshold, progress), mixes(rounds, confusions), strict=True
    ):
        window = window_of(mix, each.first, rules) if mix and each.staged >= MIN_STAGED else None
        block.rounds.append(Assessed(each, density, mix, window, each.first + timedelta(rules.interval_days)))
    for block in blocks:
        for before, after in pairwise(block.rounds):
            after.trend = _trend(before.density, after.density)
        if block.treated_since:
            block.latest.next_census = block.treated_since + timedelta(RECOUNT_AFTER_DAYS)
    newest = max(each.last for each in rounds)
    return sorted(blocks, key=lambda block: _urgency(block, newest))


def _plots(
    records: Sequence[Record], days_of: Callable[[tuple[str, str]], list[date]]
) -> dict[tuple[str, str], tuple[str, list[Record]]]:
    """Each block's name and records. An untreated plot inside a treated block is a block of its own."""
    by_block = defaultdict(list)
    for record in records:
        by_block[block_key(record.estate, record.block)].append(record)
    plots = {}
    for key, own in by_block.items():
        estate, name = own[0].estate, own[0].block
        shared_days = {record.day for record in own if record.control != "yes"}
        is_control = [record.control == "yes" and record.day in shared_days for record in own]
        if days_of(key) and any(is_control):
            plot = CONTROL_PLOT.format(name)
            plots[block_key(estate, plot)] = plot, list(compress(own, is_control))
            own = [record for record, apart in zip(own, is_control, strict=True) if not apart]
        plots[key] = name, own
    return plots


def _trend(before: Density, after: Density) -> Trend:
    """A change is clear if it exceeds the two intervals' facing arms, added in quadrature."""
    lower, higher = sorted((before, after), key=lambda density: density.mean)
    if higher.mean - lower.mean <= math.hypot(lower.high - lower.mean, higher.mean - higher.low):
        return "steady"
    return "rising" if higher is after else "falling"


def _urgency(block: Block, newest: date) -> tuple[object, ...]:
    """Among the blocks that are due already, the densest comes first."""
    return (
        get_args(Action).index(block.action),
        max(block.treat_by or date.max, newest),
        -block.latest.density.mean,
        natural_order(block.estate),
        natural_order(block.name),
    )
