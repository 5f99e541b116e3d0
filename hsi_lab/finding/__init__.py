"""Finding and measuring the larvae in a frame. Arrays in, specimens out; no files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from acquisition.cube import Floats
from hsi_lab.finding.bench import without_bench
from hsi_lab.finding.cards import without_cards
from hsi_lab.finding.clumps import count_in
from hsi_lab.finding.ground import Ground, coarse, find_ground
from hsi_lab.finding.joining import join_parts
from hsi_lab.finding.lettering import without_lettering
from hsi_lab.finding.mark import Mark
from hsi_lab.finding.shapes import quantile
from hsi_lab.finding.sieve import Typical, is_specimen, shortest_larva_px, typical_of
from hsi_lab.finding.specimen import Outline, Specimen, measure
from hsi_lab.finding.splitting import Splitter
from hsi_lab.finding.tracing import find_marks
from hsi_lab.finding.view import View, open_view

_MAX_ROUGHNESS = 0.06
_MAX_ROUGHNESS_IF_DARK = 0.012
_MAX_NOISE = 0.2
_MAX_NOISE_IF_EMPTY = 0.1
_DISH_SHARE_OF_VIEW = 0.02
_PALER_THAN_GROUND = 1.35


@dataclass(frozen=True)
class Finding:
    """What lies on a tray, in reading order."""

    ground: Ground
    specimens: list[Specimen]


def find_larvae(
    planes: Floats,
    *,
    mm_per_px: float | None = None,
    region: Outline | None = None,
    ignore: Sequence[Outline] = (),
) -> Finding | None:
    """Find the larvae in finite `(bands, rows, columns)` planes of any unit; None if no tray is in view.

    Parameters
    ----------
    region
        A polygon in the frame's pixels. Only what is centred in it counts, and the tray is sought there.
    ignore
        Polygons, such as a scale target, that are taken for bare paper.
    """
    if (view := open_view(planes, mm_per_px, region, ignore)) is None:
        return None
    cells = coarse(view.planes)
    found = _dark_on_pale(view, cells, _MAX_ROUGHNESS)
    if found and not found.specimens and not _is_surely_bare(view, found.ground):
        found = None
    if (pale := _pale_on_dark(view, cells, found)) is None:
        return found
    # The ground between two pale things passes for a dark thing, but it is no darker than the rest.
    centres = [planes[:, int(one.y_px), int(one.x_px)].max() for one in (found.specimens if found else ())]
    really_dark = sum(level < pale.ground.paper_level / _PALER_THAN_GROUND for level in centres)
    return pale if len(pale.specimens) > really_dark else found


def _is_surely_bare(view: View, ground: Ground) -> bool:
    """Specimens show that a ground is a tray. Without them, only its evenness can."""
    return ground.is_even and view.noise <= _MAX_NOISE_IF_EMPTY


def _pale_on_dark(view: View, cells: Floats, found: Finding | None) -> Finding | None:
    """The search again on the negative, but only if something in view is clearly paler than the ground."""
    grey = cells.max(axis=0)
    usual, brightest = quantile(grey[found.ground.tray > 0] if found else grey, 0.35), float(grey.max())
    if brightest <= max(_PALER_THAN_GROUND * usual, 0):
        return None
    if found and found.ground.palest_spot() < _PALER_THAN_GROUND:
        return None
    negative = view.negative(brightest)
    pale = _dark_on_pale(negative, coarse(negative.planes), _MAX_ROUGHNESS_IF_DARK)
    if pale is None or (found and pale.ground.tray[found.ground.tray > 0].mean() < 0.5):
        return None  # the bench around a tray is not a dark ground
    if any(_is_dish(specimen, view) for specimen in pale.specimens):
        return None  # nor is a dish that is too small in the frame a pale specimen
    return replace(pale, ground=replace(pale.ground, paper_level=usual))


def _is_dish(specimen: Specimen, view: View) -> bool:
    large = specimen.area_px > _DISH_SHARE_OF_VIEW * (view.side_px * view.zoom) ** 2
    return large and specimen.kind == "larva" and specimen.length_px < 2 * specimen.width_px


def _dark_on_pale(view: View, cells: Floats, max_roughness: float) -> Finding | None:
    ground = find_ground(view, cells)
    if ground is None or ground.roughness > max_roughness or view.noise > _MAX_NOISE:
        return None
    marks = find_marks(view, ground, shortest_larva_px(view))
    if typical := typical_of(marks, view):
        kept = without_bench(marks, view, ground, typical)
        kept = without_lettering(without_cards(kept, view, typical), view, typical)
        marks, typical = kept, typical if len(kept) == len(marks) else typical_of(kept, view)
    if typical is None:
        return Finding(ground, [])
    specimens = [
        specimen
        for mark in join_parts(Splitter(view, typical).split_all(marks), view, typical)
        if is_specimen(mark, view, typical)
        and view.wants(mark.specimen.x_px, mark.specimen.y_px)
        and (specimen := _in_frame(mark, view, typical))
    ]
    return Finding(ground, sorted(specimens, key=lambda larva: (round(larva.y_px), larva.x_px)))


def _in_frame(mark: Mark, view: View, typical: Typical) -> Specimen | None:
    count = count_in(mark, view, typical)
    states = {"edge": view.is_at_edge(mark.outline), "touching": mark.touching, "clump": count > 1}
    flags = tuple(flag for flag, applies in states.items() if applies)
    specimen = measure(view.in_frame(mark.outline))
    if specimen and flags:
        return replace(specimen, kind="clump" if count > 1 else "larva", count=count, flags=flags)
    return specimen
