"""Recognise a photo that has been rotated, resized or recompressed, by its thumbnail and its larvae."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.planes import Planes
from hsi_lab.pipeline.results import Sample, ScoredShot
from hsi_lab.workspace.database import Database

_SIDE_PX = 64
_LEAST_SAMPLED_SIDE_PX = 640
_WHITE = 2**16 - 1
_PATTERN_FREQUENCIES = slice(4, 12)  # lower ones are the lighting, which all of a rig's photos share
_CANDIDATES = 3
_MAX_ASPECT_ERROR = 0.02
_MAX_DIFFERENCE = 0.03  # of white, anywhere in the blurred thumbnails
_MAX_SHIFT = 0.015  # of the longer side
_LEAST_SHARE_IN_PLACE = 0.6
_SAME_BYTES_WITHIN = 0.03
_FLAT_WITHIN = 0.005
_LEAST_GRAIN_CORRELATION = 0.3


@dataclass(frozen=True)
class Thumbnail:
    """A photo as 64×64 pixels from 0 to 1, with its `(rows, columns)` and the size of its file."""

    pixels: Floats
    size_px: tuple[int, int]
    file_bytes: int

    @classmethod
    def of(cls, plane: Planes, file_bytes: int) -> Self:
        """Shrink a photo's `(rows, columns)` plane, in which white is 1."""
        step = max(min(plane.shape) // _LEAST_SAMPLED_SIDE_PX, 1)
        sampled = np.ascontiguousarray(plane[step // 2 :: step, step // 2 :: step])
        pixels = cv2.resize(sampled, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA).clip(0, 1)
        return cls(pixels.astype(np.float32), (plane.shape[0], plane.shape[1]), file_bytes)

    @property
    def quality(self) -> tuple[int, int]:
        """Sorts an original after its forwarded copies."""
        return self.size_px[0] * self.size_px[1], self.file_bytes

    @property
    def pattern(self) -> Floats:
        """A few numbers to search by, which no quarter turn or mirroring changes."""
        amplitudes = np.abs(cv2.dct(self.pixels))[_PATTERN_FREQUENCIES, _PATTERN_FREQUENCIES]
        return np.asarray((amplitudes + amplitudes.T)[np.triu_indices(len(amplitudes))], "<f4")


class Original(NamedTuple):
    """A stored shot that a photo shows again."""

    shot_id: int
    transform: NDArray[np.float64]
    """The 2×3 matrix that takes `(x, y)` in the stored shot to the same place in the photo."""
    is_better: bool
    """Whether the stored shot has at least the photo's quality."""


class Thumbnails:
    """The thumbnails of a workspace's photos."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_id = 0
        self._shot_ids: list[int] = []
        self._patterns = bytearray()

    def record(self, shot_id: int, thumbnail: Thumbnail) -> None:
        """Keep a shot's thumbnail, in place of any that it had."""
        self._database.execute("DELETE FROM thumbnails WHERE shot_id = ?", shot_id)
        row = {
            "shot_id": shot_id,
            "file_bytes": thumbnail.file_bytes,
            "pattern": thumbnail.pattern.tobytes(),
            "pixels": np.rint(thumbnail.pixels * _WHITE).astype("<u2").tobytes(),
        }
        self._database.insert("thumbnails", row)

    def original_of(self, photo: ScoredShot, thumbnail: Thumbnail) -> Original | None:
        """Find the stored shot that a photo is a copy of.

        Only its larvae's places can prove that, so an empty tray has none, nor has a picture of one specimen.
        """
        centres_px = np.array([(larva.x_px, larva.y_px) for larva in photo.larvae if larva.count])
        if not len(centres_px) or photo.model.whole:
            return None
        with self._database.decoding():
            for shot_id in self._nearest(thumbnail.pattern):
                stored = self._load(shot_id)
                if stored is None or self._has_other_details(shot_id, photo.read_sample):
                    continue
                for transform in _transforms(stored, thumbnail):
                    if _lie_alike(self._centres(shot_id), transform, centres_px, thumbnail.size_px):
                        return Original(shot_id, transform, stored.quality >= thumbnail.quality)
        return None

    def _has_other_details(self, shot_id: int, read: Sample) -> bool:
        stored = json.loads(self._database.value("SELECT read_details FROM shots WHERE id = ?", shot_id))
        return any(value and stored.get(name, value) != value for name, value in asdict(read).items())

    def _nearest(self, pattern: Floats) -> list[int]:
        query = "SELECT id, shot_id, pattern FROM thumbnails WHERE id > ? ORDER BY id"
        for thumbnail_id, shot_id, stored in self._database.execute(query, self._last_id):
            self._last_id = thumbnail_id
            self._shot_ids.append(shot_id)
            self._patterns += stored
        if not self._shot_ids:
            return []
        differences = np.frombuffer(self._patterns, "<f4").reshape(len(self._shot_ids), -1) - pattern
        distances = np.einsum("ij,ij->i", differences, differences)
        nearest = np.argpartition(distances, min(_CANDIDATES, len(distances)) - 1)[:_CANDIDATES]
        return [self._shot_ids[index] for index in sorted(nearest, key=distances.__getitem__)]

    def _load(self, shot_id: int) -> Thumbnail | None:
        query = (
            "SELECT pixels, rows, columns, file_bytes FROM thumbnails JOIN shots ON shots.id = shot_id "
            "WHERE shot_id = ?"
        )
        for stored, rows, columns, file_bytes in self._database.execute(query, shot_id):
            pixels = np.frombuffer(stored, "<u2").reshape(_SIDE_PX, _SIDE_PX) / _WHITE
            return Thumbnail(pixels.astype(np.float32), (rows, columns), file_bytes)
        return None

    def _centres(self, shot_id: int) -> NDArray[np.float64]:
        query = (
            "SELECT x_px, y_px FROM larvae "
            "WHERE count AND result_id = (SELECT max(id) FROM results WHERE shot_id = ?)"
        )
        return np.array(self._database.execute(query, shot_id))


def _transforms(stored: Thumbnail, photo: Thumbnail) -> Iterator[NDArray[np.float64]]:
    """Yield each turn or mirroring, with its zoom, under which the two thumbnails agree."""
    if _is_another_exposure(stored, photo):
        return
    blurred, wanted = (
        cv2.GaussianBlur(each.pixels - each.pixels.mean(), (0, 0), 1) for each in (stored, photo)
    )
    old_size, new_size = np.array(stored.size_px[::-1]), np.array(photo.size_px[::-1])
    for axes, swapped in ((np.eye(2), blurred), (np.eye(2)[::-1], blurred.T)):
        zoom = new_size / (axes @ old_size)
        if abs(zoom[0] / zoom[1] - 1) > _MAX_ASPECT_ERROR:
            continue
        for x_step, y_step in ((1, 1), (-1, 1), (1, -1), (-1, -1)):
            if np.abs(swapped[::y_step, ::x_step] - wanted).max() <= _MAX_DIFFERENCE:
                linear = np.diag(zoom * (x_step, y_step)) @ axes
                yield np.column_stack([linear, (new_size - 1) / 2 - linear @ (old_size - 1) / 2])


def _is_another_exposure(stored: Thumbnail, photo: Thumbnail) -> bool:
    """Tell whether a fixed camera took both: the files are alike in size, but their noise is unrelated."""
    if stored.size_px != photo.size_px or abs(stored.file_bytes - photo.file_bytes) > (
        _SAME_BYTES_WITHIN * photo.file_bytes
    ):
        return False
    if np.abs(stored.pixels - photo.pixels).max() > 10 * _MAX_DIFFERENCE:  # one may be the other upside down
        return False
    one, other = (each.pixels - cv2.blur(each.pixels, (3, 3)) for each in (stored, photo))
    flat = cv2.dilate(np.maximum(np.abs(one), np.abs(other)), np.ones((5, 5), np.uint8)) < _FLAT_WITHIN
    one, other = one[flat], other[flat]
    return bool(one @ other < _LEAST_GRAIN_CORRELATION * np.linalg.norm(one) * np.linalg.norm(other))


def _lie_alike(
    stored_px: NDArray[np.float64],
    transform: NDArray[np.float64],
    centres_px: NDArray[np.float64],
    size_px: tuple[int, int],
) -> bool:
    """Tell whether most larvae lie in the same places, since a thumbnail is too coarse to show small ones."""
    if not len(stored_px):
        return False
    moved_px = stored_px @ transform[:, :2].T + transform[:, 2]
    distances_px = np.linalg.norm(moved_px[:, None] - centres_px, axis=2)
    in_place = distances_px <= _MAX_SHIFT * max(size_px)
    # A smaller copy may hide some larvae, so the photo with fewer decides.
    return bool(max(in_place.any(axis=0).mean(), in_place.any(axis=1).mean()) >= _LEAST_SHARE_IN_PLACE)
