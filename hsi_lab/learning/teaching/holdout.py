"""Set pictures aside, to judge a taught finder on what it has not seen."""

from dataclasses import replace

import numpy as np

from hsi_lab.learning.teaching.marks import MarkedPicture

_HELD_OUT_SHARE = 0.2
_LEAST_PICTURES = 5


def hold_out(
    pictures: list[MarkedPicture], rng: np.random.Generator
) -> tuple[list[MarkedPicture], list[MarkedPicture]]:
    """Part pictures into those to learn from, and about a fifth to validate on.

    The held-out pictures range from sparse to crowded. Of fewer than five, a strip of each is held out.
    """
    counts = np.array([len(picture.covered_marks) for picture in pictures])
    if np.count_nonzero(counts) >= _LEAST_PICTURES:
        step = round(1 / _HELD_OUT_SHARE)
        ranked = np.argsort(-counts, kind="stable")
        held = set(ranked[rng.integers(1, step - 1) :: step].tolist())
        return (
            [picture for index, picture in enumerate(pictures) if index not in held],
            [picture for index, picture in enumerate(pictures) if index in held],
        )
    halves = [_parted(picture) for picture in pictures]
    return [rest for rest, _ in halves], [strip for _, strip in halves]


def _parted(picture: MarkedPicture) -> tuple[MarkedPicture, MarkedPicture]:
    """Cut a picture where a fifth of its specimens lie to the right."""
    rows, columns = picture.shape_px
    places_px = [mark.centre_px[0] for mark in picture.covered_marks] or [0, columns]
    cut_px = float(np.quantile(places_px, 1 - _HELD_OUT_SHARE))
    return (
        replace(picture, unclear=[*picture.unclear, (cut_px, -rows, 2 * columns, 2 * rows)]),
        replace(picture, unclear=[*picture.unclear, (-columns, -rows, cut_px, 2 * rows)]),
    )
