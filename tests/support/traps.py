"""Labelled photos to teach a finder on."""

from pathlib import Path

import cv2
import numpy as np


def write_trap(folder, seed):
    """Six red larvae, which are labelled, among six blue ones of the same shape, which are not."""
    rng, photo, lines = np.random.default_rng(seed), np.full((240, 320, 3), 215, np.uint8), []
    for number, (row, column) in enumerate(rng.permutation(list(np.ndindex(3, 4)))):
        centre = (40 + 80 * column + rng.uniform(-12, 12), 40 + 80 * row + rng.uniform(-12, 12))
        shape = (centre, (36, 13), rng.uniform(0, 180))
        cv2.ellipse(photo, shape, (40, 50, 150) if number < 6 else (130, 70, 50), cv2.FILLED, cv2.LINE_AA)
        if number < 6:
            sides = np.ptp(cv2.ellipse2Poly((0, 0), (18, 6), round(shape[2]), 0, 360, 10), axis=0) + 2
            lines.append("0 {} {} {} {}".format(*(np.array([*centre, *sides]) / (320, 240, 320, 240))))
    Path(folder).mkdir(exist_ok=True)
    cv2.imwrite(f"{folder}/{seed}.png", photo)
    Path(f"{folder}/{seed}.txt").write_text("\n".join(lines))
