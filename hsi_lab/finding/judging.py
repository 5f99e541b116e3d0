"""Decide which of the outlined objects count, and which are close calls."""

from dataclasses import replace
from statistics import median

from hsi_lab.finding.outlines import Traced
from hsi_lab.finding.specimen import DOUBTFUL, Specimen

_CLOSE_CALL = 0.2  # either side of the finder's threshold
_LEAST_SURENESS = 0.5
_LEAST_CLUMP_MASS = 2.2
_FEWEST_ON_A_TRAY = 4
_MOST_GROUND_RATIO = 3.0  # more than the deepest shadow makes
_DARK_LEVEL = 0.03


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
    levels = [each.ground_level + _DARK_LEVEL for each in objects if each.candidate.chance > 0.5]
    if len(levels) < _FEWEST_ON_A_TRAY:
        return objects
    usual = median(levels)
    return [
        each
        if 1 / _MOST_GROUND_RATIO < (each.ground_level + _DARK_LEVEL) / usual < _MOST_GROUND_RATIO
        else replace(each, candidate=replace(each.candidate, chance=each.candidate.chance / 2))
        for each in objects
    ]
