"""What an exported network looks at in one crop, without torch."""

from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.cube import Floats
from acquisition.errors import HsiLabError
from classifiers.runtime import FEATURES, INNER_MAPS, INPUT, LOGITS, OFFSETS, Network

_STEP_SHARE_OF_PEAK = 0.01
_VALUES_AT_ONCE = 16_000_000


@dataclass(frozen=True)
class Activation:
    heat: Floats
    """Grad-CAM at the crop's size, from 0 to 1."""
    maps: tuple[Floats, ...]
    """`(channels, height, width)` of the first layer, one a fifth of the way in, and the last.

    The last are in order of their part in the class, and the others in order of contrast.
    """


def activation_of(network: Network, crop: Floats, label: int) -> Activation:
    """Grad-CAM (Selvaraju et al. 2017) for one class of a `(bands, height, width)` crop.

    A channel's weight is the class's slope as the whole channel rises, so it takes no backward pass. It is
    taken against the other classes' slopes, since what raises them all decides nothing.
    """
    session = network.start(exact=True)
    if not {LOGITS, *INNER_MAPS} <= {output.name for output in session.get_outputs()}:
        raise HsiLabError(f"The network in {network.folder} does not give its inner maps. Train it again.")
    logits, features, *inner = session.run([LOGITS, FEATURES, *INNER_MAPS], {INPUT: crop[None]})
    step = _STEP_SHARE_OF_PEAK * float(np.abs(features).max()) or 1.0
    offsets = step * np.eye(features.shape[1], dtype=np.float32)
    at_once = max(_VALUES_AT_ONCE // features.size, 1)
    raised = [
        session.run([LOGITS], {INPUT: crop[None], OFFSETS: offsets[start : start + at_once]})[0]
        for start in range(0, len(offsets), at_once)
    ]
    slopes = (np.concatenate(raised) - logits) / step
    parts = (slopes[:, label] - slopes.mean(axis=1))[:, None, None] * features[0]
    heat = cv2.resize(parts.sum(axis=0).clip(0), crop.shape[:0:-1], interpolation=cv2.INTER_CUBIC).clip(0)
    return Activation(
        heat / np.float32(heat.max() or 1),
        (
            *(each[0][np.argsort(-each[0].std(axis=(1, 2)))] for each in inner),
            features[0][np.argsort(-parts.sum(axis=(1, 2)))],
        ),
    )
