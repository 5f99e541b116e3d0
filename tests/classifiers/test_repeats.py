"""Shots of the same specimens are recognised, and others are not."""

import cv2
import numpy as np

from classifiers.dataset import CropSet
from classifiers.repeats import merged_groups, repeated_pictures, repeated_trays


def larva(number, rng):
    """The same number gives the same lumpy case, however it lies and whatever the noise."""
    crop, own = np.ones((32, 96), np.float32), np.random.default_rng(number)
    for x_px in range(28, 70, 6):
        cv2.circle(
            crop, (x_px, int(own.integers(11, 21))), int(own.integers(3, 9)), own.uniform(0.1, 0.3), -1
        )
    crop = np.flip(crop, np.flatnonzero(rng.random(2) < 0.5).tolist())
    return (crop ** rng.uniform(0.9, 1.1) + rng.normal(0, 0.01, (2, 32, 96))).astype(np.float32)


def groups_of(data, find):
    return merged_groups(data.shots, list(find(data)))


def test_trays_that_share_most_of_their_larvae_are_one_group():
    trays = {"a": [1, 2, 3, 4], "b": [5, 6, 7, 8], "c": [4, 3, 1, 9], "d": [5, 10, 11, 12], "e": [7, 6]}
    rng = np.random.default_rng(0)
    crops = np.array([larva(number, rng) for numbers in trays.values() for number in numbers])
    shots = np.array([name for name, numbers in trays.items() for _ in numbers])
    data = CropSet(("S2",), crops, np.zeros(len(shots), int), shots, np.full(len(shots), 8.0))
    assert dict(zip(shots, groups_of(data, repeated_trays), strict=True)) == dict(
        zip("abcde", "abadb", strict=True)
    )


def test_a_picture_that_is_shifted_mirrored_or_relit_joins_its_original():
    noise = np.random.default_rng(0).random((20, 110, 110), np.float32)
    scenes = [cv2.GaussianBlur(each, (0, 0), 9) for each in noise]
    pictures = [scene[:100, :100] for scene in scenes]
    pictures += [scenes[0][4:104, 5:105], pictures[1][:, ::-1], 0.6 * pictures[2] + 0.1]
    names = np.array([f"{number:02}" for number in range(23)])
    data = CropSet(("a",), np.array(pictures)[:, None], np.zeros(23, int), names, np.full(23, np.nan))
    assert groups_of(data, repeated_pictures).tolist() == [*names[:20], "00", "01", "02"]
