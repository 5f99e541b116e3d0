"""Phone photos of a tray, with larvae in random places."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image


def write_photo(path, larvae=6, *, seed=0, noise_seed=None, **options):
    """A 600×500 photo of dark cases 44 px long. `seed` places them; `options` go to Pillow."""
    rng = np.random.default_rng(seed)
    cover = np.zeros((500, 600), np.uint8)
    for place in rng.permutation(30)[:larvae]:
        centre = (75 + place % 6 * 90.0, 70 + place // 6 * 90.0)
        cv2.ellipse(cover, (centre, (44, 13), rng.uniform(0, 180)), 255, cv2.FILLED, cv2.LINE_AA)
    noise = np.random.default_rng(seed if noise_seed is None else noise_seed).normal(0, 1.5, cover.shape)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    grey = (205 - 0.62 * cover + noise).astype(np.uint8)
    Image.fromarray(grey).convert("RGB").save(path, **{"quality": 95} | options)
    return Path(path)


def resave(source, target, change=lambda picture: picture, **options):
    """Save a photo again, as a gallery or a messaging app does."""
    with Image.open(source) as picture:
        changed = change(picture.convert("RGB"))
    changed.save(target, **options)
    return Path(target)
