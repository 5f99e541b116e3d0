"""Outlining whatever is darker than the paper: roughly in a reduced view, then exactly around each."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from acquisition.cube import Floats
from hsi_lab.finding.focus import DEEPEST_SHADOW, Traced, is_too_dark_for_shadow, judge, without_shadows
from hsi_lab.finding.ground import Ground
from hsi_lab.finding.mark import Mark, Patch, make_mark
from hsi_lab.finding.shapes import Corner, Mask, disc, fill, grown, part_of, quantile, shapes_of
from hsi_lab.finding.view import View

_OVERVIEW_SIDE_PX = 400
_DARKER_THAN_PAPER = 0.84
_SPRAWL_SHARE_OF_VIEW = 0.15
_SHADOW_STEP = 0.88
_MOSTLY_SHADOW_SHARE = 0.4
_MIN_CONTRAST = 0.17
_EDGE_LEVEL = 0.48
"""How far an outline lies from the body's shade towards the paper's."""
_MAX_SHARE_ON_BORDER = 0.15
_PAPER_RING = np.ones((9, 9), np.uint8)


def find_marks(view: View, ground: Ground, shortest_px: float) -> list[Mark]:
    """Every dark object on the tray that spans about `shortest_px` or more."""
    step = max(min(round(view.side_px / _OVERVIEW_SIDE_PX), int(shortest_px / 3)), 1)
    tracer = _Tracer(view, ground, shortest_px, step)
    dark = (tracer.overview < _DARKER_THAN_PAPER).view(np.uint8)
    marks = without_shadows(list(tracer.search(dark, (0, 0), _DARKER_THAN_PAPER)), view, ground)
    return [mark for mark in marks if ground.share_near_border(view, mark.outline, 4) < _MAX_SHARE_ON_BORDER]


class _Tracer:
    """A pixel of the overview is `step` pixels of the view."""

    def __init__(self, view: View, ground: Ground, shortest_px: float, step: int) -> None:
        self.view, self.ground, self.shortest_px, self.step = view, ground, shortest_px, step
        self.overview = ground.overview(view, step)

    def search(self, dark: Mask, corner: Corner, limit: float) -> Iterator[Traced]:
        """The marks in a part of the overview, where `dark` is what lies below `limit`."""
        for shape in shapes_of(dark, corner, self.shortest_px / self.step):
            rough, (left, top) = fill(shape, margin_px=0)
            rows, columns = rough.shape
            inner = []
            if math.hypot(rows, columns) * self.step > _SPRAWL_SHARE_OF_VIEW * self.view.side_px:
                shade = self.overview[top : top + rows, left : left + columns]
                # A sprawling grey shape is a shadow or a crease, unless nothing darker lies in it.
                if quantile(shade[rough > 0], 0.85) > DEEPEST_SHADOW:
                    deeper = _SHADOW_STEP * limit
                    inner = list(self.search(rough & (shade < deeper), (left, top), deeper))
            if not any(one.is_solid for one in inner):
                whole = list(self._trace(*self._close_up(rough, (left, top), self.step), first=True))
                if not inner or any(one.is_solid for one in whole):
                    yield from whole
                    continue
            yield from inner

    def _trace(self, shade: Floats, rough: Mask, corner: Corner, *, first: bool) -> Iterator[Traced]:
        """Outline at half an object's contrast with the paper just around it, which leaves out its shadow."""
        near = grown(rough, disc(self.step))
        around = shade[grown(near, _PAPER_RING) > near]
        paper = min(quantile(around, 0.6), 1) if around.size else 1
        values = np.sort(shade[rough > 0])
        body = float(values[values.searchsorted((values[0] + 2 * values[-1]) / 3) // 2])
        if paper <= 0 or body >= paper * (1 - _MIN_CONTRAST):
            return
        dark = (shade < body + _EDGE_LEVEL * (paper - body)).view(np.uint8)
        mask = dark & near
        shapes = shapes_of(mask, corner, self.shortest_px)
        if first and cv2.countNonZero(mask) < _MOSTLY_SHADOW_SHARE * values.size:
            # A shadow's depth varies, so each thing in it is judged against its own surroundings.
            for shape in shapes:
                yield from self._trace(*self._close_up(*fill(shape, margin_px=0), 1), first=False)
            return
        patch, beyond = Patch(1 - shade / paper, corner), dark - mask
        for shape in shapes:
            mark = make_mark(shape, patch)
            if mark and (is_too_dark_for_shadow(mark) or not _runs_on(mark, beyond)):
                yield judge(mark, 1 - body / paper, self.view)

    def _close_up(self, rough: Mask, corner: Corner, zoom: int) -> tuple[Floats, Mask, Corner]:
        """The shade around a rough mask, and that mask, both in the view's own pixels."""
        (x, y), (height, width) = corner, rough.shape
        pad = self.step + len(_PAPER_RING) // 2
        left, top = max(x * zoom - pad, 0), max(y * zoom - pad, 0)
        window = slice(top, (y + height) * zoom + pad), slice(left, (x + width) * zoom + pad)
        shade = self.ground.shade(self.view, window)
        placed = np.zeros(shade.shape, np.uint8)
        enlarged = cv2.resize(rough, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
        placed[y * zoom - top :, x * zoom - left :][: height * zoom, : width * zoom] = enlarged
        return shade, placed, (left, top)


def _runs_on(mark: Mark, dark_beyond: Mask) -> bool:
    """Whether it is only the darkest stretch of a fold or a rim, which goes on at much the same width."""
    mask, corner = fill(mark.shape, margin_px=2)
    touched = grown(mask, disc(2)) & part_of(dark_beyond, mark.patch.corner, mask.shape, corner)
    return cv2.countNonZero(touched) > 1.5 * mark.thickness_px
