"""`find_larvae`: look at a frame, outline what the network saw, and decide what counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acquisition.planes import Planes
from classifiers.finder.network import Finder, load_finder
from classifiers.species import Species, default_species
from hsi_lab.finding.ground import is_plain
from hsi_lab.finding.judging import judged, with_neighbours_weighed, with_the_bench_in_doubt
from hsi_lab.finding.look import Look, with_a_closer_look
from hsi_lab.finding.mending import (
    with_contacts_mutual,
    with_halves_joined,
    with_heaps_estimated,
    with_pairs_parted,
)
from hsi_lab.finding.outlines import Traced, trace
from hsi_lab.finding.second_opinion import with_a_second_opinion
from hsi_lab.finding.sizing import (
    look_as_taught,
    look_at_any_size,
    look_by_scale,
    without_frass,
    without_specks,
)
from hsi_lab.finding.specimen import DOUBTFUL, Outline, Specimen
from hsi_lab.finding.view import View, holds

_MOST_BUSY_SHARE = 0.3
_CLEAR_CHANCE = 0.95
_MANY = 15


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
    printed: Outline | None = None,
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
    printed
        A polygon around small print, where a blurred word looks like a larva. Only clear ones count there.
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
    lengths_px = np.divide(length_range_mm, mm_per_px).tolist() if length_range_mm and mm_per_px else None
    if finder.card.size:  # it has learnt what counts, at what size and on which grounds
        look = look_as_taught(view, finder.card.size, mm_per_px, finder)
        objects = with_a_second_opinion(_outlined(look, view), view, look.zoom, finder)
    elif lengths_px:
        look = with_a_closer_look(look_by_scale(view, math.sqrt(math.prod(lengths_px)), finder), view, finder)
        objects = _mended(without_frass(_outlined(look, view), lengths_px[0]), region, lengths_px[1])
    else:
        look = with_a_closer_look(look_at_any_size(view, finder), view, finder)
        objects = _mended(without_specks(_outlined(look, view), look, view), region, None)
    seen = [judged(each, finder.card.threshold) for each in objects]
    if printed is not None:
        seen = [
            each for each in seen if each.chance > _CLEAR_CHANCE or not holds(printed, each.x_px, each.y_px)
        ]
    seen.sort(key=lambda each: (round(each.y_px), each.x_px))
    specimens = [each for each in seen if each.count]
    is_busy = look.busy_share > _MOST_BUSY_SHARE
    # A region is the printed page, or a person's word that the tray is there.
    if not (finder.card.size or _are_convincing(specimens)) and (
        is_busy or (region is None and not is_plain(view))
    ):
        return None
    doubts = sum(DOUBTFUL in each.flags for each in specimens)
    return Finding(
        specimens=specimens,
        rejected=[each for each in seen if not each.count],
        ground_level=view.ground_level,
        is_unfamiliar=is_busy or doubts > max(len(specimens) / 2, 2),
    )


def _outlined(look: Look, view: View) -> list[Traced]:
    return [traced for candidate in look.candidates if (traced := trace(candidate, look, view))]


def _mended(objects: list[Traced], region: Outline | None, longest_px: float | None) -> list[Traced]:
    objects = with_contacts_mutual(with_neighbours_weighed(objects))
    objects = with_heaps_estimated(with_pairs_parted(with_halves_joined(objects)), longest_px)
    return with_the_bench_in_doubt(objects) if region is None else objects


def _are_convincing(specimens: list[Specimen]) -> bool:
    """Tell whether the specimens themselves prove that this is a tray, whatever its ground looks like."""
    clear = sum(each.chance > _CLEAR_CHANCE and DOUBTFUL not in each.flags for each in specimens)
    return clear > len(specimens) / 2 or clear >= _MANY
