"""Labelled trays and photos, and a quick training on them."""

from pathlib import Path

import cv2
import numpy as np

import hsi_lab
from tests.support.makers import write_tray


def trays(folder, per_class=3, seed=0, classes=("S2", "S5"), **fields):
    for label, name in enumerate(classes):
        for number in range(per_class):
            lengths_mm = (4.6 + 6.7 * label) * np.random.default_rng([seed, number]).uniform(0.93, 1.07, 4)
            write_tray(Path(folder, name, f"{number}.hdr"), lengths_mm, seed=[seed, label, number], **fields)
    return Path(folder)


COLOURS = {"Red": (40, 40, 200), "blue": (200, 60, 40)}  # blue, green, red


def write_specimen(path, colour, seed, radius=14):
    rng = np.random.default_rng(seed)
    picture = np.full((60, 90, 3), 235, np.uint8)
    cv2.circle(picture, (int(rng.integers(30, 60)), 30), radius, colour, cv2.FILLED)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), (picture + rng.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8))
    return Path(path)


def train_small(data, out, **options):
    quick = {"architecture": "small.random", "window": (32, 32), "epochs": 30, "learning_rate": 0.003}
    return hsi_lab.train(data, out=out, **quick | options)
