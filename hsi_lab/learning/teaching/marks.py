"""A picture, and the marks that say where its specimens are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from acquisition.cube import Cube
from acquisition.errors import HsiLabError

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""

_MOST_OVERHANG_SHARE = 0.02  # of the picture's side; labelling tools let a mark slip a little past the edge


@dataclass(frozen=True)
class Mark:
    """One specimen, or the part of it that was labelled."""

    kind: Literal["outline", "box", "point"]
    points_px: np.ndarray
    """`(points, 2)` as (x, y): a polygon, two opposite corners, or one point."""

    @classmethod
    def of_box(cls, left: float, top: float, width: float, height: float) -> "Mark":
        """Make a box. One of a pixel or less is a point."""
        corners_px = np.array([(left, top), (left + width, top + height)], float)
        if max(width, height) <= 1:
            return cls("point", corners_px.mean(axis=0, keepdims=True))
        return cls("box", corners_px)

    @property
    def box_px(self) -> Box:
        """The smallest upright box around it."""
        (left, top), (right, bottom) = self.points_px.min(axis=0), self.points_px.max(axis=0)
        return left, top, right, bottom

    @property
    def centre_px(self) -> np.ndarray:
        """The middle of its box, as (x, y)."""
        return np.reshape(self.box_px, (2, 2)).mean(axis=0)  # type: ignore[no-any-return]


@dataclass(frozen=True, kw_only=True)
class MarkedPicture:
    """A photo or cube in which every specimen is marked.

    Attributes
    ----------
    open
        Gives the processed cube, upright.
    shape_px
        Its rows and columns.
    regions
        The boxes within which the marks are complete.
    unclear
        Boxes within those that teach nothing, such as a heap that nobody parted.
    """

    path: Path
    open: Callable[[], Cube]
    shape_px: tuple[int, int]
    marks: list[Mark]
    regions: list[Box]
    unclear: list[Box] = field(default_factory=list)
    mm_per_px: float | None = None

    def covers(self, points_px: np.ndarray) -> np.ndarray:
        """Tell for each (x, y) whether the marks are complete there."""
        return np.asarray(_in_any(points_px, self.regions) & ~_in_any(points_px, self.unclear))

    @property
    def covered_marks(self) -> list[Mark]:
        """The marks that are centred where the marks are complete."""
        centres_px = np.reshape([mark.centre_px for mark in self.marks], (-1, 2))
        return [
            mark for mark, is_covered in zip(self.marks, self.covers(centres_px), strict=True) if is_covered
        ]


def fully_marked(
    cube: Cube, reopen: Callable[[], Cube], marks: list[Mark], labels_path: Path, unclear: Sequence[Box] = ()
) -> MarkedPicture:
    """Pair a picture with a file's marks for all of it, and refuse marks that lie outside it."""
    rows, columns = cube.shape[:2]
    for mark in marks:
        shares = mark.centre_px / (columns, rows)
        if not (np.abs(shares - 0.5) <= 0.5 + _MOST_OVERHANG_SHARE).all():
            x_px, y_px = mark.centre_px
            raise HsiLabError(
                f"{labels_path} has a label at ({x_px:.0f}, {y_px:.0f}), outside {cube.path.name}, which is "
                f"{columns} wide and {rows} high. "
                "Give the picture that was labelled, or export the labels again."
            )
    return MarkedPicture(
        path=cube.path,
        open=reopen,
        shape_px=(rows, columns),
        marks=marks,
        regions=[(-columns, -rows, 2 * columns, 2 * rows)],
        unclear=list(unclear),
        mm_per_px=cube.mm_per_px,
    )


def _in_any(points_px: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    corners = np.reshape(boxes, (-1, 2, 2))
    inside = (points_px[:, None] >= corners[:, 0]) & (points_px[:, None] < corners[:, 1])
    return np.asarray(np.any(np.all(inside, axis=2), axis=1))
