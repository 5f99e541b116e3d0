"""`find_larvae`: look at a frame, outline what the network saw, and decide what counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from acquisition.planes import Planes
from classifiers.finder.network import Finder, load_finder
from classifiers.species import Species, default_species
from hsi_lab.finding.grouping import Candidate
from hsi_lab.finding.look import Look
from hsi_lab.finding.outlines import trace
from hsi_lab.finding.sizing import look_as_taught, look_at_any_size, look_by_scale, typical_size_px
from hsi_lab.finding.specimen import DOUBTFUL, Outline, Specimen, measure
from hsi_lab.finding.view import View

_SHORTEST_SHARE = 0.6  # of the species' least length; anything shorter is frass
_SMALLEST_SHARE_OF_TYPICAL = 0.2  # without a scale, by size
_SHORTEST_PX = 6
_CLOSE_CALL = 0.2  # either side of the finder's threshold
_LEAST_SURENESS = 0.5
_LEAST_CLUMP_MASS = 2.2
_MOST_BUSY_SHARE = 0.8
_MOST_BUSY_SHARE_IF_EMPTY = 0.3


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What lies on a tray.

    Attributes
    ----------
    specimens
        The larvae and clumps, in reading order.
    rejected
        Objects of larval size that were turned down. Their kind is ``"other"``.
    ground_level
        The usual brightness, in the planes' unit.
    is_unfamiliar
        Whether much of the scene is grass, litter or the like, or most of the larvae are close calls.
    """

    specimens: list[Specimen]
    rejected: list[Specimen]
    ground_level: float
    is_unfamiliar: bool


def find_larvae(
    planes: Planes,
    *,
    mm_per_px: float | None = None,
    region: Outline | None = None,
    ignore: Sequence[Outline] = (),
    species: Species | None = None,
    finder: Finder | None = None,
) -> Finding | None:
    """Find, outline and measure the larvae in a frame.

    Parameters
    ----------
    planes
        Finite `(bands, rows, columns)` values in any unit: a cube's bands, or a photo's blue, green and red.
    mm_per_px
        The scale. Without it, or for a species of unknown size, the larvae's size is found from the picture.
    region
        A polygon in the frame's pixels. Only what is centred in it counts.
    ignore
        Polygons, such as a scale target's squares, in which nothing counts.
    species
        Tells how long the larvae are; by default, *Metisa plana*.
    finder
        By default, the shipped one.

    Returns
    -------
    What was found, or None if no ground is in view on which larvae could be seen.
    """
    view, finder = View(planes, region, ignore), finder or load_finder()
    if view.white <= 0:
        return None
    length_range_mm = (species or default_species()).length_range_mm
    shortest_px, smallest_px = _SHORTEST_PX, 0.0
    if finder.card.size:
        look, shortest_px = look_as_taught(view, finder.card.size, mm_per_px, finder), 0
    elif mm_per_px and length_range_mm:
        look = look_by_scale(view, math.sqrt(math.prod(length_range_mm)) / mm_per_px, finder)
        shortest_px = _SHORTEST_SHARE * length_range_mm[0] / mm_per_px
    else:
        look = look_at_any_size(view, finder)
        smallest_px = _SMALLEST_SHARE_OF_TYPICAL * (typical_size_px(look) or 0)
    objects = [
        specimen
        for candidate in look.candidates
        if candidate.size_px >= smallest_px
        and (specimen := _judged(candidate, look, view, finder.card.threshold))
        and (specimen.length_px >= shortest_px or ("edge" in specimen.flags and specimen.count))
    ]
    objects.sort(key=lambda each: (round(each.y_px), each.x_px))
    specimens = [each for each in objects if each.count]
    if look.busy_share > (_MOST_BUSY_SHARE if specimens else _MOST_BUSY_SHARE_IF_EMPTY):
        return None
    doubts = sum(DOUBTFUL in each.flags for each in specimens)
    return Finding(
        specimens=specimens,
        rejected=[each for each in objects if not each.count],
        ground_level=view.ground_level,
        is_unfamiliar=look.busy_share > _MOST_BUSY_SHARE_IF_EMPTY or doubts > max(len(specimens) / 2, 2),
    )


def _judged(candidate: Candidate, look: Look, view: View, threshold: float) -> Specimen | None:
    """Outline a candidate, and make it a larva, a clump or another object."""
    if (traced := trace(candidate, look, view)) is None or (specimen := measure(traced[0])) is None:
        return None
    outline, is_touching = traced
    specimen = replace(specimen, chance=candidate.chance)
    is_larva = candidate.chance >= threshold
    is_clump = is_larva and candidate.mass >= _LEAST_CLUMP_MASS
    is_close_call = abs(candidate.chance - threshold) < _CLOSE_CALL
    states = {
        "edge": outline.min() == 0 or bool((outline.max(axis=0)[::-1] + 1 >= view.frame_shape).any()),
        "touching": is_touching and is_larva,
        "clump": is_clump,
        DOUBTFUL: is_close_call or (is_larva and not is_clump and candidate.sureness < _LEAST_SURENESS),
    }
    flags = tuple(flag for flag, applies in states.items() if applies)
    if is_clump:
        return replace(specimen, kind="clump", count=round(candidate.mass), flags=flags)
    return (
        replace(specimen, flags=flags) if is_larva else replace(specimen, kind="other", count=0, flags=flags)
    )
