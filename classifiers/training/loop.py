"""Train a network, and run it on crops."""

import copy
import io
import math
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from acquisition.cube import Floats
from acquisition.errors import HsiLabError, UsageError
from acquisition.files import flush_to_disk, replacing
from classifiers.card import Window
from classifiers.dataset import CropSet
from classifiers.decoys import make_decoys
from classifiers.history import Epoch, best_epoch, plateaus
from classifiers.recipe import Recipe
from classifiers.runtime import in_batches
from classifiers.training.augment import augment
from classifiers.training.frozen import LinearHead
from classifiers.training.network import CropNetwork, averaged, specimen_log_odds
from classifiers.wear import worn

_PIXELS_PER_PREDICTION = 50 * 224 * 224 // 4
_LOWEST_PLATEAU_RATE = 1e-5
_CHECKPOINT_EVERY_S = 60.0
_STEPS_IN_RUNNING_STATISTICS = 10  # torch's default momentum of 0.1


class DivergedError(HsiLabError):
    """The loss is no longer a number. In a comparison of settings, that is a result."""


@dataclass(frozen=True)
class Fit:
    """A trained network, on the device it was trained on."""

    network: CropNetwork
    history: list[Epoch]
    epochs: int
    """How long the returned weights were trained: with early stopping, fewer than `history` holds."""
    seconds: float


def choose_device(name: str | None) -> torch.device:
    """Choose CUDA where there is one, unless `name` says otherwise."""
    if name not in (None, "cpu", "cuda"):
        raise UsageError(f"--device is {name}. Give cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise HsiLabError("torch finds no CUDA GPU. Install a CUDA build of torch, or leave --device out.")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def fit(
    start: CropNetwork,
    data: CropSet,
    watched: CropSet | None,
    *,
    recipe: Recipe,
    window: Window,
    epochs: int,
    device: torch.device,
    on_step: Callable[[int, int], None],
    checkpoint: Path | None = None,
) -> Fit:
    """Train a copy of `start`. `watched` is scored after each epoch, and stops a recipe with patience.

    Training goes on from `checkpoint` if that file exists, and keeps it up to date.
    """
    if not recipe.fine_tune:
        started_s, network = time.monotonic(), copy.deepcopy(start)
        features = frozen_features(network, data.within(window).crops, device)
        LinearHead(features, data.labels, network.depth_channels).install(network)
        return Fit(network, [], 0, time.monotonic() - started_s)
    training = _Training(start, data, recipe, window, epochs, device)
    if checkpoint and checkpoint.exists():
        training.restore(checkpoint)
    network, history = training.network, training.history
    patience = recipe.patience if watched else None
    saved_s = time.monotonic()
    while len(history) < epochs and not (patience and len(history) - training.best_number >= patience):
        started_s = time.monotonic()
        loss, accuracy = training.run_epoch(on_step)
        with training.autocast():
            history.append(Epoch(len(history) + 1, loss, accuracy, *_score(network, watched, window)))
        if not math.isfinite(loss + (history[-1].validation_loss or 0)):
            raise DivergedError(f"Training diverged in epoch {len(history)}. Lower --learning-rate.")
        if patience and training.best_number == len(history):
            training.best_weights = copy.deepcopy(network.state_dict())
        training.seconds += time.monotonic() - started_s
        if checkpoint and time.monotonic() - saved_s >= _CHECKPOINT_EVERY_S:
            training.save(checkpoint)
            saved_s = time.monotonic()
    network.zero_grad()
    if patience:
        network.load_state_dict(training.best_weights)
    return Fit(network, history, training.best_number if patience else epochs, training.seconds)


def predict(network: CropNetwork, crops: Floats) -> Floats:
    """Return `(larvae, classes)` probabilities, in full precision."""
    return predict_with_features(network, crops)[0]


@torch.inference_mode()
def predict_with_features(network: CropNetwork, crops: Floats) -> tuple[Floats, Floats]:
    """Return probabilities, and the `(larvae, channels)` means of the last feature map."""
    network.eval()
    device = next(network.parameters()).device
    at_once = max(1, _PIXELS_PER_PREDICTION // (crops.shape[2] * crops.shape[3]))
    probabilities, pooled = [], []
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        for batch in torch.split(torch.from_numpy(crops), at_once):
            logits, features = network(batch.to(device, memory_format=torch.channels_last))
            probabilities.append(logits.float().softmax(1))
            pooled.append(features.float().mean(dim=(2, 3)))
    return torch.cat(probabilities).cpu().numpy(), torch.cat(pooled).cpu().numpy()


def frozen_features(
    network: CropNetwork,
    crops: Floats,
    device: torch.device,
    on_step: Callable[[int, int], None] = lambda _done, _total: None,
) -> Floats:
    """Move a network to `device`, and return `(larvae, channels)` features in its fastest precision."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    half = half_precision(device)
    batches, features = in_batches(crops, _PIXELS_PER_PREDICTION), []
    with torch.autocast(device.type, half, enabled=half is not None):
        for batch in batches:
            features.append(predict_with_features(network, batch)[1])
            on_step(len(features), len(batches))
    return np.concatenate(features)


class _Training:
    """All that a training carries from one epoch to the next."""

    def __init__(
        self,
        start: CropNetwork,
        data: CropSet,
        recipe: Recipe,
        window: Window,
        epochs: int,
        device: torch.device,
    ) -> None:
        self.recipe, self.window, self.epochs, self.device = recipe, window, epochs, device
        self.network: CropNetwork = copy.deepcopy(start).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.crops, self.labels = torch.from_numpy(data.crops), torch.from_numpy(data.labels)
        counts = torch.bincount(self.labels, minlength=len(data.classes)).clamp(min=1)
        self.class_weights = (len(data) / (len(data.classes) * counts)).to(device)
        self.optimiser = _optimiser(self.network, recipe)
        half = half_precision(device)
        self.autocast = partial(torch.autocast, device.type, half, enabled=half is not None)
        self.scaler = torch.GradScaler(device.type, enabled=half == torch.float16)
        self.history: list[Epoch] = []
        self.best_weights: dict[str, Any] = {}
        self.seconds = 0.0

    @property
    def best_number(self) -> int:
        return best_epoch(self.history, self.recipe.stop_by).number if self.history else 0

    def run_epoch(self, on_step: Callable[[int, int], None]) -> list[float]:
        """Train for one epoch, and return its mean loss and accuracy."""
        recipe, epoch = self.recipe, len(self.history) + 1
        # Each epoch has its own seed, so that a resumed training draws what an unbroken one would.
        seed = int(np.random.SeedSequence([recipe.seed, epoch]).generate_state(1)[0])
        torch.manual_seed(seed)  # for dropout
        generator = torch.Generator().manual_seed(seed + 1)
        rng = np.random.default_rng(seed)
        for member in self.network.members:
            member.train_last(recipe.trained_layers(member.layer_count, epoch, self.epochs))
        batches = self._order(generator).tensor_split(recipe.steps_per_epoch(len(self.labels)))
        steps = self.epochs * len(batches)
        totals = torch.zeros(2, device=self.device)
        for step, batch in enumerate(batches, start=(epoch - 1) * len(batches)):
            self.optimiser.param_groups[0]["lr"] = self._rate(step, steps)
            if step < _STEPS_IN_RUNNING_STATISTICS:
                self._weigh_statistics(1 / (step + 1))
            inputs = augment(
                self._crops(batch, rng).to(self.device), self.window, recipe.augmentation, generator
            )
            totals += self._step(inputs, self.labels[batch].to(self.device))
            on_step(step + 1, steps)
        return (totals / len(batches)).tolist()

    def save(self, path: Path) -> None:
        state = {name: getattr(self, name).state_dict() for name in ("network", "optimiser", "scaler")}
        saved = io.BytesIO()  # torch would hide a full disk's error behind one of its own
        torch.save([state, self.best_weights, list(map(astuple, self.history)), self.seconds], saved)
        with replacing(path) as staged:
            staged.write_bytes(saved.getbuffer())
            flush_to_disk([staged])

    def restore(self, path: Path) -> None:
        state, self.best_weights, history, self.seconds = torch.load(
            path, map_location="cpu", weights_only=True
        )
        for name, values in state.items():
            getattr(self, name).load_state_dict(values)
        self.history = [Epoch(*values) for values in history]

    def _order(self, generator: torch.Generator) -> torch.Tensor:
        count = len(self.labels) * self.recipe.copies_per_epoch
        if self.recipe.balance == "sampling":
            chances = self.class_weights.cpu()[self.labels]
            return torch.multinomial(chances, count, replacement=True, generator=generator)
        return torch.randperm(count, generator=generator) % len(self.labels)

    def _crops(self, batch: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
        """Return the batch's crops, then its decoys."""
        if self.window.whole or not (self.recipe.wear or self.recipe.decoys):
            return self.crops[batch]
        crops = self.crops[batch].numpy()
        decoys = make_decoys(crops, round(self.recipe.decoys * len(crops)), rng)
        return torch.from_numpy(worn(np.concatenate([crops, decoys]), self.recipe.wear, rng))

    def _weigh_statistics(self, newest_share: float) -> None:
        """Set how fast batch norms forget. A short training must not end with the pretrained statistics."""
        for part in self.network.modules():
            if isinstance(part, torch.nn.BatchNorm2d):
                part.momentum = newest_share

    def _rate(self, step: int, steps: int) -> float:
        rate = self.recipe.learning_rate
        if length := self.recipe.plateau_epochs:
            rate = max(rate * 0.5 ** plateaus(self.history, length), min(rate, _LOWEST_PLATEAU_RATE))
        return rate * _one_cycle(step / steps, 1 / steps) if self.recipe.one_cycle else rate

    def _step(self, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        # A lab's trays say nothing about the field's mix, so by default every class counts alike.
        weights = self.class_weights if self.recipe.balance == "weights" else None
        loss_of = partial(functional.cross_entropy, label_smoothing=self.recipe.label_smoothing)
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            with self.autocast():
                features = self.network.features(inputs.contiguous(memory_format=torch.channels_last))
                logits = [each.float() for each in self.network.member_logits(features)]
            # Each member of an ensemble learns by itself, or the stronger would carry the weaker.
            losses = torch.stack([loss_of(each[: len(labels)], labels, weights) for each in logits])
            if len(inputs) > len(labels):
                losses = losses + torch.stack([_decoy_loss(each, len(labels)) for each in logits])
            self.optimiser.zero_grad()
            self.scaler.scale(losses.sum()).backward()  # type: ignore[no-untyped-call]
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return torch.stack(
            [losses.mean(), (averaged(logits)[: len(labels)].argmax(1) == labels).float().mean()]
        ).detach()


def _decoy_loss(logits: torch.Tensor, specimens: int) -> torch.Tensor:
    is_specimen = torch.arange(len(logits), device=logits.device) < specimens
    return functional.binary_cross_entropy_with_logits(specimen_log_odds(logits), is_specimen.float())


def _optimiser(network: CropNetwork, recipe: Recipe) -> torch.optim.Optimizer:
    kinds: dict[str, Callable[..., torch.optim.Optimizer]] = {
        "sgd": partial(torch.optim.SGD, fused=True),
        "sgdm": partial(torch.optim.SGD, momentum=recipe.momentum, fused=True),
        "adam": partial(torch.optim.Adam, fused=True),
        "adamw": partial(torch.optim.AdamW, fused=True),
        "rmsprop": partial(torch.optim.RMSprop, alpha=0.9, foreach=True),  # the papers' Keras and MATLAB
    }
    optimiser = kinds[recipe.optimiser](
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay
    )
    if recipe.optimiser == "sgdm":
        # The fused step would leave these uninitialised if loss scaling skips the first step,
        # and cannot start them for a layer that is unfrozen later.
        for parameter in network.parameters():
            optimiser.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimiser


def _one_cycle(progress: float, step: float) -> float:
    """Return the share of the peak rate: a linear rise over the first fifth, then a cosine down to 0."""
    if progress < 0.2:
        return min((progress + step) / 0.2, 1.0)
    return (1 + math.cos(math.pi * (progress - 0.2) / 0.8)) / 2


def half_precision(device: torch.device) -> torch.dtype | None:
    """Choose the type for mixed precision, or None on a processor that would only emulate it."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def _score(network: CropNetwork, data: CropSet | None, window: Window) -> tuple[float | None, float | None]:
    if data is None:
        return None, None
    probabilities = predict(network, data.centres(window.height_px, window.width_px))
    of_truth = probabilities[np.arange(len(data)), data.labels]
    return float(-np.log(of_truth.clip(1e-7)).mean()), float((probabilities.argmax(1) == data.labels).mean())
