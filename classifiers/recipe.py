"""The settings of a training."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from acquisition.errors import UsageError
from classifiers.card import PUBLISHED_BANDS_NM, Window
from classifiers.dataset import CropSet
from classifiers.splits import hold_out_shots

RANDOM = "random"
"""In place of the name of pretrained weights, as in ``vgg16.random``, it asks for none."""

_SMALLEST_SIDE_PX = 32  # DenseNet halves its input five times
_LARGEST_SIDE_PX = 512
_ROOM_ALONG, _ROOM_ACROSS = 1.1, 1.15  # a crop's sides, over those of a larva that fills it
_WEIGHTS_SUFFIXES = (".safetensors", ".pth")
_SHARES = (
    "brightness",
    "contrast",
    "colour",
    "tone",
    "grain",
    "zoom",
    "crop",
    "stretch",
    "shear",
    "warp",
    "noise",
    "cutout",
)


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Random changes, each of up to the given amount. The default changes nothing.

    `zoom`, `crop`, `stretch`, `shear` and `warp` change a specimen's size, the strongest cue to a stage.
    """

    brightness: float = 0.0
    contrast: float = 0.0
    colour: float = 0.0
    """Changes saturation by this share, and each band's gain by a quarter of it."""
    tone: float = 0.0
    """Makes the specimen paler or darker and changes its hue, while paper stays 1: the log of a gamma."""
    grain: float = 0.0
    """The standard deviation of noise on the specimen."""
    rotation_deg: float = 0.0
    """Either way, or with `rotation_step_deg` any multiple of that step."""
    rotation_step_deg: float | None = None
    shift: tuple[float, float] = (0.0, 0.0)
    """Shares of the window's width and height."""
    flip: tuple[bool, bool] = (False, False)
    """Left to right, and top to bottom."""
    zoom: float = 0.0
    """In or out, about the centre."""
    crop: float = 0.0
    """The share of each side that is cut away, anywhere in the picture."""
    stretch: float = 0.0
    shear: float = 0.0
    warp: float = 0.0
    """A tilt in perspective."""
    blur_px: float = 0.0
    noise: float = 0.0
    """The side of a patch of noise, as a share of the window's."""
    cutout: float = 0.0
    """The side of a blank patch, likewise."""
    probability: float = 1.0
    """That a picture gets any one of these."""

    def __post_init__(self) -> None:
        _require_shares({name: getattr(self, name) for name in _SHARES})
        if not all(0 <= share <= 1 for share in (*self.shift, self.probability)):
            raise UsageError("shift and probability must be from 0 to 1.")
        if not (0 <= self.rotation_deg <= 180 and 0 <= self.blur_px <= 8):
            raise UsageError("rotation_deg must be from 0 to 180, and blur_px from 0 to 8.")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that decides how a network is trained."""

    preset: str
    architecture: str = "densenet121.tv_in1k"
    """A timm name, ``googlenet`` or ``small``. Several joined by ``+`` average their probabilities."""
    weights: Path | None = None
    """Pretrained weights instead of the model hub's: a file, or a folder of files named by architecture."""
    whole: bool = False
    """Whether each picture is one specimen, taken entire."""
    fine_tune: bool = True
    """Without it, the network stays as it is, and one linear head takes all members' features."""
    bands_nm: tuple[float, ...] = PUBLISHED_BANDS_NM
    window_px: tuple[int, int]
    """Width and height."""
    window_mm: float = 16.0
    """The window's width. It grows if the training larvae would not fit."""
    aligned: bool
    enlargement: float = 0.0
    """From 0 to below 1: how far a small larva is enlarged towards filling its crop."""
    enhance: bool = False
    """Whether the network first smooths noise and evens out brightness and contrast."""
    augmentation: Augmentation
    wear: float = 0.0
    """The share of a tray's crops that get each blemish: a pale band, frass, a bite."""
    decoys: float = 0.0
    """So many things that are not specimens are drawn for each crop of a tray, so that it learns to tell."""
    copies_per_epoch: int
    balance: Literal["weights", "sampling", "none"] = "weights"
    """How a rare class comes to count as much as a common one."""
    epochs: int | None
    """None leaves it to `epochs_for`."""
    crops_in_all: int = 6000
    batch_size: int
    optimiser: Literal["sgd", "sgdm", "adam", "adamw", "rmsprop"] = "sgdm"
    learning_rate: float
    one_cycle: bool
    momentum: float = 0.9
    """Of ``sgdm``."""
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    dropout: float = 0.0
    hidden_units: tuple[int, ...] = ()
    """Dense layers before the one that gives the classes."""
    frozen_share: float = 0.0
    """This share of the backbone's layers, from its input on, is never trained."""
    warm_up_epochs: int = 0
    """So many of the epochs, at the start, train the head alone."""
    unfreeze: tuple[int, ...] = ()
    """How many of the backbone's last layers are trained, in each of as many equal phases."""
    patience: int | None = None
    """Stop after this many epochs without a better validation figure."""
    stop_by: Literal["accuracy", "loss"] = "accuracy"
    plateau_epochs: int | None = None
    """Halve the rate after this many epochs without a better validation accuracy."""
    held_out_share: float
    refit: bool = True
    refit_share: float = 0.5
    """Of the epochs and the learning rate, for training on with all shots."""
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
        shares = ("momentum", "weight_decay", "label_smoothing", "dropout", "frozen_share", "held_out_share")
        _require_shares({name: getattr(self, name) for name in (*shares, "wear", "decoys", "enlargement")})
        counts = (self.copies_per_epoch, self.patience, self.plateau_epochs, *self.hidden_units)
        if any(count is not None and count < 1 for count in counts):
            raise UsageError("copies_per_epoch, patience, plateau_epochs and hidden_units must be 1 or more.")
        if min((self.warm_up_epochs, *self.unfreeze)) < 0:
            raise UsageError("warm_up_epochs and unfreeze must be 0 or more.")
        if self.hidden_units and not self.fine_tune:
            raise UsageError("hidden_units needs fine_tune.")
        if self.plateau_epochs and not self.patience:
            raise UsageError("plateau_epochs needs patience, which sets shots aside to watch.")

    @property
    def members(self) -> tuple[str, ...]:
        """The architectures of an ensemble, or the only one."""
        return tuple(name.strip() for name in self.architecture.split("+"))

    def weights_file(self, member: str) -> Path | None:
        """Find a member's file of weights. None leaves it to the model hub."""
        if self.weights is None or not self.weights.is_dir():
            return self.weights
        return next(
            filter(Path.is_file, (self.weights / f"{member}{end}" for end in _WEIGHTS_SUFFIXES)), None
        )

    @property
    def shots_needed_per_class(self) -> int:
        """One to train on, one to hold out and, with early stopping, one to stop by."""
        return 2 if self.patience is None else 3

    def held_out(self, data: CropSet) -> NDArray[np.bool_]:
        """Tell which specimens are in the shots that training sets aside to measure its accuracy."""
        rng, leave = np.random.default_rng(self.seed), self.shots_needed_per_class - 1
        return hold_out_shots(data.labels, data.shots, self.held_out_share, rng, leave=leave)

    def epochs_for(self, larvae: int) -> int:
        """Count the epochs: by default enough for about `crops_in_all` crops, and from 8 to 60."""
        return self.epochs or min(max(round(self.crops_in_all / larvae), 8), 60)

    def steps_per_epoch(self, larvae: int) -> int:
        """Count an epoch's batches. None is of one crop, which has no statistics to normalise by."""
        crops = larvae * self.copies_per_epoch
        return max(min(math.ceil(crops / self.batch_size), crops // 2), 1)

    def trained_layers(self, layers: int, epoch: int, epochs: int) -> int:
        """Count how many of a backbone's `layers`, from its last, learn in an epoch (the first is 1)."""
        if epoch <= self.warm_up_epochs:
            return 0
        phases = self.unfreeze or (layers,)
        phase = math.ceil(len(phases) * (epoch - self.warm_up_epochs) / (epochs - self.warm_up_epochs))
        return min(phases[phase - 1], layers - round(self.frozen_share * layers))

    def window(self, longest_mm: float) -> Window:
        """Return the crop's window, wide enough for a specimen of this length."""
        width_px, height_px = self.window_px
        if self.whole:
            return Window(width_px=width_px, height_px=height_px, mm_per_px=None, aligned=False)
        mm_per_px = round(max(self.window_mm, _ROOM_ALONG * longest_mm) / width_px, 6)
        return Window(
            width_px=width_px,
            height_px=height_px,
            mm_per_px=mm_per_px,
            aligned=self.aligned,
            enlargement=self.enlargement,
            full_size_mm=(
                round(mm_per_px * width_px / _ROOM_ALONG, 3),
                round(mm_per_px * height_px / _ROOM_ACROSS, 3),
            ),
        )

    def with_margin(self, window: Window) -> Window:
        """Enlarge `window`, so that no augmentation moves its corners off the crop."""
        if self.whole:
            return window
        turn_rad = math.radians(min(self.augmentation.rotation_deg, 45))
        shift_x, shift_y = self.augmentation.shift
        extra_width_px = window.height_px * math.sin(turn_rad) / 2 + shift_x * window.width_px
        extra_height_px = window.width_px * math.sin(turn_rad) / 2 + shift_y * window.height_px
        return replace(
            window,
            width_px=window.width_px + 2 * math.ceil(extra_width_px),
            height_px=window.height_px + 2 * math.ceil(extra_height_px),
        )


def _require_shares(values: dict[str, float]) -> None:
    for name, value in values.items():
        if not 0 <= value < 1:
            raise UsageError(f"{name} is {value}. It must be at least 0 and below 1.")
