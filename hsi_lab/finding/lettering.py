"""Recognising the print on labels and rulers: close-set runs of strokes that have the same weight."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from hsi_lab.finding.mark import Mark
from hsi_lab.finding.neighbours import close_pairs, groups_of, hull_of, outside_px
from hsi_lab.finding.shapes import rectangle_around
from hsi_lab.finding.sieve import Typical
from hsi_lab.finding.view import View

_FRASS_STROKE_LENGTH = 1.8
_GLYPH_STROKE_LENGTH = 3.3
_LETTER_SOLIDITY = 0.76
_WEIGHT_RANGE = 1.9
_LONE_WEIGHT_RANGE = 1.3
_THIN_SHARE_OF_TYPICAL = 0.6
_THIN_MM = 1.15
_LOOP_WEIGHT = 1.55
_LOOP_SOLIDITY = 0.85
_LONE_LETTER_ASPECT = 2.2
_LONE_STROKE_LENGTH = 5.5
_LOOP_ASPECT = 1.5
_LOOP_STROKE_LENGTH = 2.8
_INK_SHARE_OF_TYPICAL = 0.6
_BOLD_WEIGHT_SPREAD = 0.25
_FEWEST_GLYPHS = 3
_FEWEST_BOLD_TICKS = 10
_TICK_PARALLELISM = 0.9

# Shares of a thin stroke. Without a scale, an S2 beside S5s is itself thin.
_FINE = 0.9
_FINE_WITHOUT_SCALE = 0.62

# In heights of a letter.
_THIN_LETTER_GAP = 0.7
_BOLD_LETTER_GAP = 0.4
_STRAY_GAP = 1.0
_WORD_GAP = 3.0
_BOLD_LINE_WANDER = 0.35


def without_lettering(marks: Sequence[Mark], view: View, typical: Typical) -> list[Mark]:
    """Bold strokes need more proof than thin ones, since touching larvae are crooked too."""
    kept = list(marks)
    strokes = [mark for mark in marks if mark.stroke_length > _FRASS_STROKE_LENGTH]
    if sum(map(_is_long, strokes)) < 2:
        return kept
    thin_px = _THIN_SHARE_OF_TYPICAL * typical.thickness_px
    if view.mm_per_px is not None:
        thin_px = _THIN_MM / view.mm_per_px
    gaps = [_THIN_LETTER_GAP if mark.thickness_px < thin_px else _BOLD_LETTER_GAP for mark in strokes]
    reaches_px = [gap / 2 * _height_px(mark) for gap, mark in zip(gaps, strokes, strict=True)]
    alike = [
        (one, other)
        for one, other in close_pairs(strokes, reaches_px)
        if 1 / _WEIGHT_RANGE < strokes[one].thickness_px / strokes[other].thickness_px < _WEIGHT_RANGE
    ]
    for group in groups_of(alike):
        run = [strokes[index] for index in group]
        thin = median(mark.thickness_px for mark in run) < thin_px
        if len(run) >= _FEWEST_GLYPHS and (_is_text(run, thin) or _is_graduation(run, thin)):
            kept = _without_run(kept, run)
    strays = _stray_print(strokes, thin_px * (_FINE if view.mm_per_px else _FINE_WITHOUT_SCALE), typical)
    return [mark for mark in kept if mark not in strays]


def _stray_print(strokes: Sequence[Mark], fine_px: float, typical: Typical) -> set[Mark]:
    """Crooked strokes, the straight ones that keep them company, and rows of bars such as III."""
    dark = [mark for mark in strokes if mark.contrast > _INK_SHARE_OF_TYPICAL * typical.contrast]
    inked = [mark for mark in dark if mark.thickness_px < (_LOOP_WEIGHT if _is_loop(mark) else 1) * fine_px]
    letters = {
        mark for mark in inked if _is_loop(mark) or (_is_long(mark) and mark.solidity < _LETTER_SOLIDITY)
    }
    # A slim larva with leaf pieces is crooked too, but long, and not much of a line.
    strays = {
        mark
        for mark in letters
        if mark.aspect < _LONE_LETTER_ASPECT or mark.stroke_length > _LONE_STROKE_LENGTH
    }
    for group in groups_of(close_pairs(inked, [_STRAY_GAP / 2 * _height_px(mark) for mark in inked])):
        run = [inked[index] for index in group]
        if len(run) >= _FEWEST_GLYPHS or not letters.isdisjoint(run):
            strays.update(run)
    return strays


def _is_text(run: Sequence[Mark], thin: bool) -> bool:
    letters = sum(mark.solidity < _LETTER_SOLIDITY for mark in run)
    if thin:
        return letters >= max(2, len(run) / 4)
    weights_px = np.array([mark.thickness_px for mark in run])
    centres_px = np.array([(mark.specimen.x_px, mark.specimen.y_px) for mark in run], np.float32)
    return bool(
        len(run) > _FEWEST_GLYPHS
        and letters >= len(run) / 2
        and weights_px.std() < _BOLD_WEIGHT_SPREAD * weights_px.mean()
        and rectangle_around(centres_px)[0] < _BOLD_LINE_WANDER * median(map(_height_px, run))
    )


def _is_graduation(run: Sequence[Mark], thin: bool) -> bool:
    parallel = abs(np.exp([2j * mark.specimen.angle_rad for mark in run]).mean()) > _TICK_PARALLELISM
    return bool(parallel) and sum(map(_is_long, run)) >= (_FEWEST_GLYPHS if thin else _FEWEST_BOLD_TICKS)


def _without_run(marks: Sequence[Mark], run: Sequence[Mark]) -> list[Mark]:
    """Also drops the dots and stops in a run, and the lone letters and numbers beside it."""
    hull, members = hull_of(run), set(run)
    height_px, weight_px = median(map(_height_px, run)), median(mark.thickness_px for mark in run)

    def belongs(mark: Mark) -> bool:
        heights_away, weight = outside_px(hull, mark) / height_px, mark.thickness_px / weight_px
        if heights_away < _THIN_LETTER_GAP:
            return weight < _WEIGHT_RANGE
        return (
            heights_away < _WORD_GAP
            and weight < _WEIGHT_RANGE
            and (mark.solidity < _LETTER_SOLIDITY or (_is_long(mark) and weight < _LONE_WEIGHT_RANGE))
        )

    return [mark for mark in marks if mark not in members and not belongs(mark)]


def _is_loop(mark: Mark) -> bool:
    """As 0, 4 and B are."""
    return (
        len(mark.shape) > 1
        and mark.aspect < _LOOP_ASPECT
        and mark.stroke_length > _LOOP_STROKE_LENGTH
        and mark.solidity < _LOOP_SOLIDITY
    )


def _is_long(mark: Mark) -> bool:
    return mark.stroke_length > _GLYPH_STROKE_LENGTH


def _height_px(glyph: Mark) -> float:
    """Capped, since letters can run together."""
    return min(glyph.length_px, 7 * glyph.thickness_px)
