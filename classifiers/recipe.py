"""Training settings, and the two presets."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from acquisition.errors import UsageError
from classifiers.card import Window

_SMALLEST_SIDE_PX = 32  # DenseNet halves its input five times
_LARGEST_SIDE_PX = 512


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Random changes that keep a larva's size, since size is the strongest cue to its stage."""

    brightness: float
    contrast: float
    rotation_deg: float
    """Up to this much either way, or with `rotation_step_deg` any multiple of that step."""
    rotation_step_deg: float | None = None
    shift: tuple[float, float]
    """Up to these shares of the window's width and height."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that decides how a network is trained."""

    preset: str
    architecture: str = "densenet121.tv_in1k"
    weights: Path | None = None
    """A file of pretrained weights, instead of the model hub."""
    window_px: tuple[int, int]
    """Width and height."""
    window_mm: float = 16.0
    """The window's width. It grows if the training larvae would not fit."""
    aligned: bool
    augmentation: Augmentation
    copies_per_epoch: int
    epochs: int | None
    """None leaves it to `epochs_for`."""
    batch_size: int
    learning_rate: float
    one_cycle: bool
    momentum: float = 0.9
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    patience: int | None = None
    """Stop after this many epochs without a better validation accuracy."""
    held_out_share: float
    refit: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if not all(_SMALLEST_SIDE_PX <= side <= _LARGEST_SIDE_PX for side in self.window_px):
            raise UsageError(
                f"Each side of --window must be {_SMALLEST_SIDE_PX} to {_LARGEST_SIDE_PX} pixels."
            )
        if (self.epochs is not None and self.epochs < 1) or self.batch_size < 2:
            raise UsageError("--epochs must be at least 1, and --batch-size at least 2.")
        if not 0 < self.learning_rate < math.inf or self.seed < 0:
            raise UsageError("--learning-rate must be above 0, and --seed at least 0.")

    @property
    def shots_needed_per_class(self) -> int:
        """One to train on, one to hold out and, with early stopping, one to stop by."""
        return 2 if self.patience is None else 3

    def epochs_for(self, larvae: int) -> int:
        """By default about 6,000 crops in all, and at least 8 passes: a small set needs more of them."""
        return self.epochs or min(max(round(6000 / larvae), 8), 60)

    def window(self, longest_mm: float) -> Window:
        width_px, height_px = self.window_px
        mm_per_px = max(self.window_mm, 1.1 * longest_mm) / width_px
        return Window(
            width_px=width_px, height_px=height_px, mm_per_px=round(mm_per_px, 6), aligned=self.aligned
        )

    def with_margin(self, window: Window) -> Window:
        """`window`, enlarged so that no augmentation moves its corners off the crop."""
        turn_rad = math.radians(min(self.augmentation.rotation_deg, 45))
        shift_x, shift_y = self.augmentation.shift
        extra_width_px = window.height_px * math.sin(turn_rad) / 2 + shift_x * window.width_px
        extra_height_px = window.width_px * math.sin(turn_rad) / 2 + shift_y * window.height_px
        return replace(
            window,
            width_px=window.width_px + 2 * math.ceil(extra_width_px),
            height_px=window.height_px + 2 * math.ceil(extra_height_px),
        )


PRESETS = {
    "fast": Recipe(
        preset="fast",
        window_px=(96, 32),
        aligned=True,
        augmentation=Augmentation(brightness=0.2, contrast=0.2, rotation_deg=8, shift=(0.04, 0.06)),
        copies_per_epoch=1,
        epochs=None,
        batch_size=25,
        learning_rate=0.01,
        one_cycle=True,
        weight_decay=5e-4,
        label_smoothing=0.02,
        held_out_share=0.25,
    ),
    # Mohd Johari et al. 2023, sections 2.3 and 2.6.
    "paper": Recipe(
        preset="paper",
        window_px=(224, 224),
        aligned=False,
        augmentation=Augmentation(
            brightness=0.5, contrast=0.5, rotation_deg=180, rotation_step_deg=45, shift=(0.0, 0.1)
        ),
        copies_per_epoch=45,
        epochs=100,
        batch_size=50,
        learning_rate=0.001,
        one_cycle=False,
        patience=5,
        held_out_share=0.3,
    ),
}
