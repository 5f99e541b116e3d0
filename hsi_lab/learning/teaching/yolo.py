"""Read a YOLO folder: a text file of boxes, outlines or points for each picture."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from acquisition.scan import find_shots
from hsi_lab.learning.teaching.marks import Mark, MarkedPicture, fully_marked

_MOST_SHARE = 1.5  # positions are shares of the picture's sides, and a little may overhang


def read_yolo(folder: Path, open_cube: Callable[[Path], Cube]) -> Iterator[tuple[MarkedPicture, bool]]:
    """Yield each picture below a folder, and whether it has a label file, if only an empty one."""
    pictures = [Path(shot.path) for shot in find_shots([folder])]
    label_files = defaultdict(list)
    for file in folder.absolute().rglob("*.txt"):
        label_files[file.stem].append(file)
    stems = {picture.stem for picture in pictures}
    for stem, (file, *_) in label_files.items():
        if (
            stem not in stems
            and "labels" in file.relative_to(folder.absolute()).parts[:-1]
            and stem != "classes"
        ):
            raise HsiLabError(f"{file} has no picture of its name in {folder}. Add it, or remove the labels.")
    has_keypoints = any(b"kpt_shape" in file.read_bytes() for file in folder.glob("*.yaml"))
    for picture in pictures:
        cube, labels = open_cube(picture), _label_file(picture, label_files[picture.stem])
        marks = _marks(labels, cube.shape[1::-1], has_keypoints) if labels else []
        yield fully_marked(cube, partial(open_cube, picture), marks, labels or folder), labels is not None


def _label_file(picture: Path, namesakes: list[Path]) -> Path | None:
    """Choose the file beside the picture or at its place under `labels`, or else its only namesake."""
    mirrored = Path(*("labels" if part == "images" else part for part in picture.parent.parts))
    placed = [file for file in namesakes if file.parent in (picture.parent, mirrored)] or namesakes
    if len(placed) > 1:
        raise HsiLabError(f"Both {placed[0]} and {placed[1]} could hold {picture.name}'s labels. Remove one.")
    return placed[0] if placed else None


def _marks(file: Path, size_px: tuple[int, ...], has_keypoints: bool) -> list[Mark]:
    with reading(file, UnicodeDecodeError):
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    marks = []
    for number, line in enumerate(lines, start=1):
        try:
            if words := line.split()[1:]:
                marks.append(_mark(np.array(words[:4] if has_keypoints else words, float), size_px))
        except ValueError as error:
            raise HsiLabError(
                f"{file}, line {number}, is not a YOLO label. Give a class, then a point, a box's centre and "
                "size, or a polygon's corners, all as shares of the picture's sides from 0 to 1."
            ) from error
    return marks


def _mark(shares: np.ndarray, size_px: tuple[int, ...]) -> Mark:
    if not (np.abs(shares) < _MOST_SHARE).all():
        raise ValueError(shares)
    pairs = len(shares) // 2  # an odd number at the end is a confidence
    points_px = shares[: 2 * pairs].reshape(pairs, -1) * size_px
    if pairs == 2:
        centre_px, sides_px = points_px
        return Mark.of_box(*(centre_px - sides_px / 2), *sides_px)
    return Mark("point" if pairs == 1 else "outline", points_px)
