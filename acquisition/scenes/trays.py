"""Scenes cut from the simulator's trays, which show bagworms as the S185's pan camera does."""

import cv2
import numpy as np
from numpy.random import Generator

from acquisition.errors import UsageError
from acquisition.scenes.labels import Content, LabelledPicture
from acquisition.scenes.paint import log_uniform
from acquisition.simulator.camera import expose
from acquisition.simulator.cases import ALL_STAGES
from acquisition.simulator.rig import numbered_rig
from acquisition.simulator.tray import lay_tray

_FIRST_RIG = 1000  # tests and benchmarks use lower numbers
_WORKING_MM_PER_PX = (0.2, 0.32)


def tray_scenes(side_px: int, rng: Generator) -> list[LabelledPicture]:
    """Simulate a crowded tray on a random rig, and cut it into square scenes. A full tray gives none."""
    rig = numbered_rig(_FIRST_RIG + int(rng.integers(2**30)))
    stages = rng.choice(list(ALL_STAGES), int(2200 * rig.mm_per_px**2)).tolist()
    frass, touching = int(rng.integers(40, 350)), rng.uniform(0.2, 0.6)
    try:
        tray = lay_tray(stages, rig, rng, frass=frass, touching=touching, hard=rng.random() < 0.85)
    except UsageError:
        return []
    pan = expose(tray, rig, rng).pan
    objects = np.zeros(pan.shape, np.uint16)
    for number, larva in enumerate(tray.larvae, start=1):
        cv2.fillPoly(objects, [np.array(larva.outline_px, np.int32)], number)
    size_px = (round(len(pan) * rig.mm_per_px / log_uniform(rng, *_WORKING_MM_PER_PX)),) * 2
    picture = np.dstack([cv2.resize(pan, size_px, interpolation=cv2.INTER_AREA)] * 3).astype(np.uint8)
    small = np.asarray(cv2.resize(objects, size_px, interpolation=cv2.INTER_NEAREST_EXACT), np.uint16)
    contents = np.array([Content.GROUND, *[Content.SPECIMEN] * len(tray.larvae)], np.uint8)
    starts = np.linspace(0, len(small) - side_px, round(len(small) / side_px + 0.5)).astype(int).tolist()
    windows = [np.s_[top : top + side_px, left : left + side_px] for top in starts for left in starts]
    return [LabelledPicture(picture[window].copy(), small[window].copy(), contents) for window in windows]
