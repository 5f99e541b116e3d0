"""Read a COCO file of outlines, boxes or keypoints, with the pictures that lie beside it."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from hsi_lab.learning.teaching.marks import Mark, MarkedPicture, fully_marked

_FLIPS_BY_ORIENTATION = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
"""For each EXIF orientation that swaps x and y: whether the new x, and the new y, then run backwards."""


def read_coco(path: Path, open_cube: Callable[[Path], Cube]) -> Iterator[MarkedPicture]:
    """Yield each picture that a COCO file lists. All its categories count as specimens."""
    marks: dict[object, list[Mark]] = defaultdict(list)
    crowds: dict[object, list[Mark]] = defaultdict(list)
    try:
        with reading(path, json.JSONDecodeError, UnicodeDecodeError):
            coco = json.loads(path.read_bytes())
        images = [
            (each["id"], str(each["file_name"]), (int(each.get("width", 0)), int(each.get("height", 0))))
            for each in coco["images"]
        ]
        for annotation in coco["annotations"]:
            (crowds if annotation.get("iscrowd") else marks)[annotation["image_id"]].append(_mark(annotation))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise HsiLabError(
            f"{path} is not a COCO file: it needs 'images', and 'annotations' with an 'image_id' and "
            "a 'segmentation', 'bbox' or 'keypoints'. Export the labels as COCO again."
        ) from error
    if strays := marks.keys() - {image_id for image_id, *_ in images}:
        raise HsiLabError(
            f"{path} has labels for image {strays.pop()}, which it does not list. Export it again."
        )
    by_name = defaultdict(list)
    for file in path.parent.rglob("*"):
        by_name[file.name.casefold()].append(file)
    for image_id, name, size_px in images:
        file = _picture_file(path, name, by_name)
        cube = open_cube(file)
        upright = _to_upright(cube, size_px, path)
        own, unclear = (
            [Mark(each.kind, upright(each.points_px)) for each in kind[image_id]] for kind in (marks, crowds)
        )
        yield fully_marked(cube, partial(open_cube, file), own, path, [each.box_px for each in unclear])


def _mark(annotation: dict[str, Any]) -> Mark:
    polygons = annotation.get("segmentation")
    if isinstance(polygons, list) and polygons and len(longest := max(polygons, key=len)) >= 6:
        return Mark("outline", np.array(longest, float).reshape(-1, 2))
    if any(annotation.get("bbox") or ()):
        return Mark.of_box(*map(float, annotation["bbox"]))
    keypoints = np.array(annotation["keypoints"], float).reshape(-1, 3)
    return Mark("point", keypoints[keypoints[:, 2].argmax(), None, :2])


def _picture_file(path: Path, name: str, by_name: dict[str, list[Path]]) -> Path:
    """Find a picture at the path that is given for it, or else by its name alone, anywhere below."""
    given = PureWindowsPath(name)  # takes either slash
    if (file := path.parent.joinpath(*given.parts)).is_file():
        return file
    files = by_name.get(given.name.casefold(), [])
    if len(files) != 1:
        raise HsiLabError(
            f"{path} lists {name}, but {len(files) or 'no'} pictures of that name lie in {path.parent}. "
            "Put the one that was labelled beside the file."
        )
    return files[0]


def _to_upright(cube: Cube, size_px: tuple[int, int], path: Path) -> Callable[[np.ndarray], np.ndarray]:
    """Give the function that moves labels onto the upright picture. Some tools ignore EXIF's rotation."""
    upright_px = cube.shape[1::-1]
    if size_px in (upright_px, (0, 0)):
        return lambda points_px: points_px
    if cube.is_photo and size_px[::-1] == upright_px:
        with reading(cube.path), Image.open(cube.path) as photo:
            flips = _FLIPS_BY_ORIENTATION.get(photo.getexif().get(ExifTags.Base.Orientation, 1))
        if flips:
            return lambda points_px: np.where(flips, upright_px - points_px[:, ::-1], points_px[:, ::-1])
    raise HsiLabError(
        f"{path} gives {cube.path.name} as {size_px[0]}×{size_px[1]} pixels, but it is "
        f"{upright_px[0]}×{upright_px[1]}. Give the picture that was labelled, or export the labels again."
    )
