"""Labelled crops, and splits that keep each shot on one side."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from classifiers.card import Window
from classifiers.splits import hold_out_shots

_LEAST_LENGTH_SPREAD = 0.08  # one batch of larvae is more even than the next will be like it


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
    centres_px: NDArray[np.float64] | None = None
    """`(larvae, 2)`: the column and row of each in its file."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def source_files(self) -> NDArray[np.str_]:
        """Each larva's file, or its shot in a set that was not read from files."""
        return self.shots if self.files is None else self.files

    @property
    def are_measured(self) -> bool:
        """Whether the specimens have lengths, which whole pictures do not."""
        return not np.isnan(self.lengths_mm).any()

    def subset(self, keep: NDArray[np.bool_]) -> Self:
        return replace(
            self,
            crops=self.crops[keep],
            labels=self.labels[keep],
            shots=self.shots[keep],
            lengths_mm=self.lengths_mm[keep],
            files=None if self.files is None else self.files[keep],
            centres_px=None if self.centres_px is None else self.centres_px[keep],
        )

    def centres(self, height_px: int, width_px: int) -> Floats:
        """Return the crops without their margin."""
        top, left = (self.crops.shape[2] - height_px) // 2, (self.crops.shape[3] - width_px) // 2
        return np.ascontiguousarray(self.crops[:, :, top : top + height_px, left : left + width_px])

    def within(self, window: Window) -> Self:
        return replace(self, crops=self.centres(window.height_px, window.width_px))

    def shots_of(self, label: int) -> list[str]:
        return sorted(set(self.shots[self.labels == label].tolist()))

    def mean_lengths_mm(self) -> dict[str, float]:
        """Return each class's mean length, or nothing for whole pictures."""
        if not self.are_measured:
            return {}
        return {
            name: round(float(self.lengths_mm[self.labels == label].mean()), 3)
            for label, name in enumerate(self.classes)
        }

    def length_spread(self) -> float:
        """Return the standard deviation of log length within a class, or 0 for whole pictures."""
        if not self.are_measured:
            return 0.0
        means_mm = np.array(list(self.mean_lengths_mm().values()))
        deviations = np.log(self.lengths_mm / means_mm[self.labels])
        return round(max(float(deviations.std()), _LEAST_LENGTH_SPREAD), 3)

    def split(self, held_share: float, rng: np.random.Generator, *, leave: int = 1) -> tuple[Self, Self]:
        """Return the rest, and about `held_share` of each class's shots.

        A shot may hold several classes. It is held out only if each of them keeps `leave` shots.
        """
        is_held = hold_out_shots(self.labels, self.shots, held_share, rng, leave=leave)
        return self.subset(~is_held), self.subset(is_held)
