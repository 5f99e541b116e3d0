"""Place a round's sampled palms, and mark its hot spots."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from hsi_lab.estate.blocks import Position
from hsi_lab.field_census.rounds import Round
from hsi_lab.workspace.names import name_key

HOT_SPOT_RATIO = 1.5
"""A hot spot is a palm over the threshold, with this many times the mean of its block's other palms."""


class MappedPalm(NamedTuple):
    """A sampled palm that has a position."""

    name: str
    position: Position
    larvae_per_frond: float
    is_hot_spot: bool
    is_estimated: bool
    """Whether its position is that of the plan, since its records have none."""


def mapped_palms(
    round_: Round, threshold: float | None, planned: Callable[[str], Position | None]
) -> list[MappedPalm]:
    """Return the palms that have a position of their own, or one that `planned` gives for their name."""
    # A register may repeat the block's position in each row.
    is_of_block = len(round_.palms) > 1 and len({record.place for record in round_.records}) == 1
    if is_of_block and not any(planned(each.name) for each in round_.palms):
        return []
    fronds = defaultdict(list)
    for index, (record, live) in enumerate(round_.frond_counts):
        fronds[name_key(record.palm) or index].append((record, live))
    densities = [
        sum(live for _, live in own) / sum(record.fronds * record.share for record, _ in own)
        for own in fronds.values()
    ]
    total, palms = sum(densities), []
    for own, density in zip(fronds.values(), densities, strict=True):
        name = own[0][0].palm
        measured = None if is_of_block else next((record.place for record, _ in own if record.place), None)
        if position := measured or planned(name):
            others = (total - density) / max(len(densities) - 1, 1)
            is_hot = threshold is not None and density > threshold and density >= HOT_SPOT_RATIO * others
            palms.append(MappedPalm(name, position, round(density, 1), is_hot, measured is None))
    return palms
