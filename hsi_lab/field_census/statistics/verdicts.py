"""Above, below or undecided: the one rule that the report and the station share."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hsi_lab.base.parallel import Progress
from hsi_lab.field_census.rounds import MIN_PALMS, Round
from hsi_lab.field_census.statistics.density import TAIL, Evidence

Verdict: TypeAlias = Literal["above", "below", "undecided"]
Obstacle: TypeAlias = Literal["", "few", "close", "doubtful", "life"]
"""Why it is undecided: too few palms, too close to the threshold, doubtful objects, or life not checked."""

_ROUNDS_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Density:
    """Live larvae per frond in a round, with the 95% interval."""

    mean: float
    low: float
    high: float
    verdict: Verdict
    obstacle: Obstacle
    more_fronds: int | None
    """On further palms, to settle it if they count like these. None where no more fronds would."""


def evidence_of(rounds: Sequence[Round], counts: str = "live") -> Evidence:
    """From one of the counts of `Palm`."""
    return Evidence.of(
        [[getattr(palm, counts) for palm in each.palms] for each in rounds],
        [[palm.fronds for palm in each.palms] for each in rounds],
    )


def judge(
    rounds: Sequence[Round], evidence: Evidence, threshold: float, tail: float = TAIL
) -> list[tuple[Verdict, Obstacle]]:
    """A verdict is firm only if it would stand whatever the doubtful objects turn out to be."""
    sides = evidence.side(threshold, tail)
    has_few = np.array([len(each.palms) < MIN_PALMS for each in rounds])
    obstacles = np.where(has_few, "few", np.where(sides == 0, "close", "")).astype(object)

    def block(is_open: NDArray[np.bool_], counts: str, obstacle: Obstacle) -> None:
        if len(chosen := np.flatnonzero(is_open & (obstacles == ""))):
            at_worst = evidence_of([rounds[index] for index in chosen.tolist()], counts).side(threshold, tail)
            obstacles[chosen[at_worst != sides[chosen]]] = obstacle

    has_doubts = np.array([each.doubtful > 0 for each in rounds])
    block((sides > 0) & np.array([each.unchecked > 0 for each in rounds]), "proven", "life")
    block((sides > 0) & has_doubts, "fewest", "doubtful")
    block((sides < 0) & has_doubts, "most", "doubtful")
    return [
        ("undecided" if obstacle else "above" if side > 0 else "below", obstacle)
        for side, obstacle in zip(sides, obstacles, strict=True)
    ]


def densities(rounds: Sequence[Round], threshold: float, progress: Progress) -> Iterator[Density]:
    for start in range(0, len(rounds), _ROUNDS_AT_ONCE):
        progress("Assessing blocks", start, len(rounds))
        yield from _densities(rounds[start : start + _ROUNDS_AT_ONCE], threshold)


def _densities(rounds: Sequence[Round], threshold: float) -> list[Density]:
    evidence = evidence_of(rounds)
    verdicts = judge(rounds, evidence, threshold)
    needs_more = np.array([obstacle == "close" for _, obstacle in verdicts])
    growths = np.full(len(rounds), np.inf)
    growths[needs_more] = evidence[needs_more].growth_to_settle(threshold)
    figures = np.column_stack([evidence.mean, *evidence.limits(), growths]).tolist()
    return [
        Density(mean, low, high, *verdict, _more_fronds(each, growth))
        for each, verdict, (mean, low, high, growth) in zip(rounds, verdicts, figures, strict=True)
    ]


def _more_fronds(round_: Round, growth: float) -> int | None:
    """A few palms say too little to plan by, so they are first made up to the minimum."""
    palms = len(round_.palms)
    if palms >= MIN_PALMS and math.isinf(growth):
        return None
    # Not fewer: looking again after every palm or two would sooner or later give a false verdict.
    more_palms = MIN_PALMS - palms if palms < MIN_PALMS else max(math.ceil(palms * (growth - 1)), MIN_PALMS)
    return math.ceil(more_palms * len(round_.frond_counts) / palms)
