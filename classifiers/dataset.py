"""Labelled crops, and splits that keep each shot on one side."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from classifiers.card import Window
from classifiers.splits import hold_out_shots


@dataclass(frozen=True)
class CropSet:
    """One entry per larva in each array. Crops may be larger than a model's window, for augmentation."""

    classes: tuple[str, ...]
    crops: Floats
    labels: NDArray[np.int64]
    shots: NDArray[np.str_]
    lengths_mm: NDArray[np.float64]
    """NaN for whole pictures."""
    files: NDArray[np.str_] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def subset(self, keep: NDArray[np.bool_]) -> Self:
        return replace(
            self,
            crops=self.crops[keep],
            labels=self.labels[keep],
            shots=self.shots[keep],
            lengths_mm=self.lengths_mm[keep],
            files=None if self.files is None else self.files[keep],
        )

    def centres(self, height_px: int, width_px: int) -> Floats:
        """The crops without their margin."""
        top, left = (self.crops.shape[2] - height_px) // 2, (self.crops.shape[3] - width_px) // 2
        return np.ascontiguousarray(self.crops[:, :, top : top + height_px, left : left + width_px])

    def within(self, window: Window) -> Self:
        return replace(self, crops=self.centres(window.height_px, window.width_px))

    def shots_of(self, label: int) -> list[str]:
        return sorted(set(self.shots[self.labels == label].tolist()))

    def mean_lengths_mm(self) -> dict[str, float]:
        """Empty for whole pictures."""
        if np.isnan(self.lengths_mm).any():
            return {}
        return {
            name: round(float(self.lengths_mm[self.labels == label].mean()), 3)
            for label, name in enumerate(self.classes)
        }

    def split(self, held_share: float, rng: np.random.Generator, *, leave: int = 1) -> tuple[Self, Self]:
        """The rest, and about `held_share` of each class's shots.

        A shot may hold several classes. It is held out only if each of them keeps `leave` shots.
        """
        is_held = hold_out_shots(self.labels, self.shots, held_share, rng, leave=leave)
        return self.subset(~is_held), self.subset(is_held)
