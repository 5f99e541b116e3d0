"""Work out how much a treatment cut the live larvae: by Henderson and Tilton where there are controls."""

from collections.abc import Sequence
from datetime import date
from functools import cache

from hsi_lab.field_census.blocks import CONTROL_PLOT, Assessed, Block, Efficacy
from hsi_lab.field_census.records import block_key
from hsi_lab.workspace.names import name_key

_BEFORE_DAYS = 31
_AFTER_DAYS = 45
_SAME_TIME_DAYS = 7


def add_efficacies(blocks: Sequence[Block]) -> None:
    """Give an efficacy to each round that follows a treatment which was counted before."""
    for name in {block.species.name for block in blocks}:
        _add_for_one_species([block for block in blocks if block.species.name == name])


def _add_for_one_species(blocks: Sequence[Block]) -> None:
    named = {block_key(block.estate, block.name): block for block in blocks}
    controls = [
        key for key, block in named.items() if any(each.round.control == "yes" for each in block.rounds)
    ]

    @cache
    def drift(own: tuple[str, str] | None, estate: str, *days: date) -> float:
        """Return the change in a block's own control, or else in all those of its estate."""
        keys = [own] if own else [key for key in controls if key[0] == name_key(estate)]
        return _drift([named[key] for key in keys], days, is_named=own is not None)

    for block in blocks:
        for after in block.rounds:
            if not (treated_on := after.round.treated_on) or not (
                before := _before(block, after, treated_on)
            ):
                continue
            if before.density.doubted or after.density.doubted:
                continue
            if before.round.unchecked or after.round.unchecked:
                after.efficacy = Efficacy(treated_on, "unchecked")
                continue
            names = after.round.control, before.round.control, CONTROL_PLOT.format(block.name)
            own = next((key for name in names if (key := block_key(block.estate, name)) in named), None)
            factor = drift(own, block.estate, before.round.first, after.round.first)
            percent = 100 * (1 - after.density.mean / before.density.mean / (factor or 1))
            after.efficacy = Efficacy(treated_on, "corrected" if factor else "observed", percent)


def _before(block: Block, after: Assessed, treated_on: date) -> Assessed | None:
    """Return the last round before the treatment, if it had larvae and both rounds are near enough."""
    earlier = [each for each in block.rounds if 0 <= (treated_on - each.round.last).days <= _BEFORE_DAYS]
    is_soon_after = 0 < (after.round.first - treated_on).days <= _AFTER_DAYS
    return earlier[-1] if is_soon_after and earlier and earlier[-1].density.mean else None


def _drift(controls: Sequence[Block], days: Sequence[date], *, is_named: bool) -> float:
    """Return the factor by which untreated larvae changed between two days; 0 where that is unknown."""
    then = now = 0.0
    for control in controls:
        first, second = (min(control.rounds, key=lambda each: abs(each.round.first - day)) for day in days)
        is_comparable = first is not second and all(
            abs(each.round.first - day).days <= _SAME_TIME_DAYS and not each.round.treated_on
            for each, day in zip((first, second), days, strict=True)
        )
        if is_comparable and (is_named or "yes" in (first.round.control, second.round.control)):
            then, now = then + first.density.mean, now + second.density.mean
    return now / then if then else 0
