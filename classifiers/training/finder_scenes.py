"""What the shipped finder learns from: drawn scenes, and the simulator's trays."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor

from acquisition.scenes.labels import LabelledPicture
from acquisition.scenes.scene import SIDE_PX, draw_scene
from acquisition.scenes.trays import tray_scenes
from classifiers.training.finder_batches import make_batch

_BATCH_SIZE, _WINDOW_PX = 14, 128
_TRAY_SCENES_PER_BATCH = 3
_NEW_TRAYS_PER_BATCH = 0.02
_KEPT_SCENES = 4000
_FIRST_SCENES = 150


def drawn_batches(rng: np.random.Generator) -> Iterator[Sequence[Tensor]]:
    """Yield batches without end, from stores of scenes and simulated trays that are slowly renewed."""
    scenes = deque[LabelledPicture]((draw_scene(rng) for _ in range(_FIRST_SCENES)), _KEPT_SCENES)
    trays = deque[LabelledPicture](maxlen=_KEPT_SCENES)

    def some_of(store: deque[LabelledPicture], count: int) -> list[LabelledPicture]:
        # The newer are favoured, or the first few would be learnt by heart.
        return [store[index] for index in (len(store) * np.sqrt(rng.random(count))).astype(int)]

    while True:
        scenes.append(draw_scene(rng))
        while len(trays) < _FIRST_SCENES // 3 or rng.random() < _NEW_TRAYS_PER_BATCH:
            trays.extend(tray_scenes(SIDE_PX, rng))
        chosen = some_of(scenes, _BATCH_SIZE - _TRAY_SCENES_PER_BATCH) + some_of(
            trays, _TRAY_SCENES_PER_BATCH
        )
        yield make_batch(chosen, _WINDOW_PX, rng, brightened_share=0.6)
