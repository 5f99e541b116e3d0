"""How much a treatment cut the live larvae: by Henderson and Tilton where there are untreated controls."""

from collections import defaultdict
from collections.abc import Sequence

from hsi_lab.survey.blocks import CONTROL_PLOT, Assessed, Block, Efficacy

_BEFORE_DAYS = 31
_AFTER_DAYS = 45
_SAME_TIME_DAYS = 7


def add_efficacies(blocks: Sequence[Block]) -> None:
    """Give one to each round that follows a treatment which was counted before."""
    named = {(block.estate.casefold(), block.name.casefold()): block for block in blocks}
    controls = defaultdict(list)
    for block in blocks:
        if any(each.round.control == "yes" for each in block.rounds):
            controls[block.estate.casefold()].append(block)
    for block in blocks:
        estate = block.estate.casefold()
        for after in block.rounds:
            treated_on = after.round.treated_on
            if not treated_on or not 0 < (after.round.first - treated_on).days <= _AFTER_DAYS:
                continue
            earlier = [
                each for each in block.rounds if 0 <= (treated_on - each.round.last).days <= _BEFORE_DAYS
            ]
            if not earlier or not (before := earlier[-1]).density.mean:
                continue
            if before.round.unchecked or after.round.unchecked:
                after.efficacy = Efficacy(treated_on, "unchecked")
                continue
            own = named.get((estate, (after.round.control or before.round.control).casefold()))
            own = own or named.get((estate, CONTROL_PLOT.format(block.name).casefold()))
            drift = _drift([own] if own else controls[estate], before, after, is_named=own is not None)
            percent = 100 * (1 - after.density.mean / before.density.mean / (drift or 1))
            after.efficacy = Efficacy(treated_on, "corrected" if drift else "observed", percent)


def _drift(controls: Sequence[Block], before: Assessed, after: Assessed, *, is_named: bool) -> float:
    """The factor by which untreated larvae changed over the same time; 0 where that is unknown."""
    then = now = 0.0
    for control in controls:
        first, second = (
            min(control.rounds, key=lambda each: abs(each.round.first - wanted.round.first))
            for wanted in (before, after)
        )
        is_comparable = first is not second and all(
            abs(each.round.first - wanted.round.first).days <= _SAME_TIME_DAYS and not each.round.treated_on
            for each, wanted in ((first, before), (second, after))
        )
        if is_comparable and (is_named or "yes" in (first.round.control, second.round.control)):
            then, now = then + first.density.mean, now + second.density.mean
    return now / then if then else 0
