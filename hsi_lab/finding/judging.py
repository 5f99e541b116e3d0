"""Decide which of the outlined objects count, and which are close calls."""

from dataclasses import replace
from statistics import median

import numpy as np

from hsi_lab.finding.outlines import Traced
from hsi_lab.finding.specimen import DOUBTFUL, Specimen
from hsi_lab.finding.view import DARK_LEVEL

_CLOSE_CALL = 0.2  # either side of the finder's threshold
_LEAST_SURENESS = 0.5
_LEAST_CLUMP_MASS = 2.2
_FEWEST_ON_A_TRAY = 4
_MOST_GROUND_RATIO = 3.0  # more than the deepest shadow makes
_SURE_CHANCE = 0.7
_FEWEST_TO_COMPARE, _MOST_TO_COMPARE = 2, 500
_LIKE_SIZE_SHARE = 0.7
_LIKE_TONE = 0.12  # as the logarithm of a ratio
_LIKENESS_ODDS = 5.5  # too little to count what was not even worth a closer look
_MOST_CHANCE_BY_LIKENESS = 0.8
_SPECK_PX, _GIANT_PX = 5.5, 70  # in the network's picture
_FAINT_SHARE = 0.5  # of the sure specimens' contrast; in real photos, four in five such close calls are false
_SPECK_ODDS, _FAINT_ODDS, _GIANT_ODDS = 0.4, 0.4, 0.01


def judged(traced: Traced, threshold: float) -> Specimen:
    """Make an object a larva, a clump or another thing, and give it its flags."""
    candidate = traced.candidate
    is_larva = candidate.chance >= threshold
    heaped = traced.heaped or round(candidate.mass)
    is_clump = is_larva and (traced.heaped > 0 or candidate.mass >= _LEAST_CLUMP_MASS)
    is_close_call = abs(candidate.chance - threshold) < _CLOSE_CALL
    states = {
        "edge": traced.is_cut,
        "touching": traced.is_touching and is_larva and not is_clump,
        "clump": is_clump,
        DOUBTFUL: is_close_call or (is_larva and not is_clump and candidate.sureness < _LEAST_SURENESS),
    }
    flags = tuple(flag for flag, applies in states.items() if applies)
    if is_clump:
        return replace(traced.shape, kind="clump", count=heaped, chance=candidate.chance, flags=flags)
    kind = "larva" if is_larva else "other"
    return replace(traced.shape, kind=kind, count=int(is_larva), chance=candidate.chance, flags=flags)  # type: ignore[arg-type]


def with_the_bench_in_doubt(objects: list[Traced]) -> list[Traced]:
    """Halve the chance of whatever lies on a ground far darker or paler than that of most specimens."""
    levels = [each.ground_level + DARK_LEVEL for each in objects if each.candidate.chance > 0.5]
    if len(levels) < _FEWEST_ON_A_TRAY:
        return objects
    usual = median(levels)
    return [
        each
        if each.is_touching  # amid others, hardly any ground shows
        or 1 / _MOST_GROUND_RATIO < (each.ground_level + DARK_LEVEL) / usual < _MOST_GROUND_RATIO
        else each.with_chance(each.candidate.chance / 2)
        for each in objects
    ]


def with_neighbours_weighed(objects: list[Traced]) -> list[Traced]:
    """Favour what has the tone and size of the sure specimens, and doubt specks, giants and faint things.

    The network sees one small patch at a time, and so cannot tell what is usual on this tray.
    """
    sure = [each for each in objects if each.candidate.chance > _SURE_CHANCE]
    can_compare = len(sure) >= _FEWEST_TO_COMPARE and len(sure) < len(objects) <= _MOST_TO_COMPARE
    tone = np.median([each.tone for each in sure], axis=0) if can_compare else None
    smallest_px = _LIKE_SIZE_SHARE * min((each.candidate.size_px for each in sure), default=0)
    weighed = []
    for each in objects:
        chance, size_px = each.candidate.chance, each.candidate.size_px
        if size_px < _SPECK_PX:
            favour = _SPECK_ODDS
        elif size_px > _GIANT_PX:
            favour = _GIANT_ODDS
        elif tone is not None and size_px > smallest_px and _contrast(each.tone / tone) < _LIKE_TONE:
            favour = _LIKENESS_ODDS
        elif (
            tone is not None
            and chance <= _SURE_CHANCE
            and _contrast(each.tone) < _FAINT_SHARE * _contrast(tone)
        ):
            favour = _FAINT_ODDS
        else:
            weighed.append(each)
            continue
        revised = favour * chance / (favour * chance + 1 - chance)
        weighed.append(each.with_chance(min(revised, max(chance, _MOST_CHANCE_BY_LIKENESS))))
    return weighed


def _contrast(ratios: np.ndarray) -> float:
    return float(np.abs(np.log(ratios)).max())
