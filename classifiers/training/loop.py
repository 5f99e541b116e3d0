"""The one training loop: SGD with momentum."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from acquisition.cube import Floats
from acquisition.errors import HsiLabError, UsageError
from classifiers.card import Window
from classifiers.dataset import CropSet
from classifiers.history import Epoch
from classifiers.recipe import Recipe
from classifiers.training.augment import augment
from classifiers.training.network import CropNetwork

_PIXELS_PER_PREDICTION = 50 * 224 * 224 // 4


@dataclass(frozen=True)
class Fit:
    """A trained network, on the device it was trained on."""

    network: CropNetwork
    history: list[Epoch]
    epochs: int
    """How long the returned weights were trained: with early stopping, fewer than `history` holds."""


def choose_device(name: str | None) -> torch.device:
    """CUDA where there is one, unless `name` says otherwise."""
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
) -> Fit:
    """Train a copy of `start`. `watched` is scored after each epoch, and stops a recipe with patience."""
    network = copy.deepcopy(start).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    crops, labels = torch.from_numpy(data.crops).to(device), torch.from_numpy(data.labels).to(device)
    # A rare class counts as much as a common one: a lab's trays say nothing about the field's mix.
    class_weights = len(data) / (len(data.classes) * torch.bincount(labels).float())
    generator = torch.Generator().manual_seed(recipe.seed)
    steps_per_epoch = math.ceil(len(data) * recipe.copies_per_epoch / recipe.batch_size)
    steps = epochs * steps_per_epoch
    optimiser = torch.optim.SGD(
        network.parameters(),
        recipe.learning_rate,
        recipe.momentum,
        weight_decay=recipe.weight_decay,
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: _one_cycle(step / steps, 1 / steps) if recipe.one_cycle else 1.0
    )

    def batches() -> Iterator[torch.Tensor]:
        order = torch.randperm(len(data) * recipe.copies_per_epoch, generator=generator) % len(data)
        yield from order.to(device).tensor_split(steps_per_epoch)

    history: list[Epoch] = []
    best = Fit(network, history, 0)
    for epoch in range(1, epochs + 1):
        network.train()
        totals = torch.zeros(2, device=device)
        for step, batch in enumerate(batches(), start=(epoch - 1) * steps_per_epoch + 1):
            inputs = augment(crops[batch], window, recipe.augmentation, generator)
            with torch.backends.cudnn.flags(enabled=True, deterministic=True):
                with torch.autocast(device.type, torch.bfloat16, enabled=_has_fast_bfloat16(device)):
                    logits, _ = network(inputs.contiguous(memory_format=torch.channels_last))
                loss = functional.cross_entropy(
                    logits.float(), labels[batch], class_weights, label_smoothing=recipe.label_smoothing
                )
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            totals += torch.stack([loss.detach(), (logits.argmax(1) == labels[batch]).float().mean()])
            on_step(step, steps)
        loss_mean, accuracy = (totals / steps_per_epoch).tolist()
        if not math.isfinite(loss_mean):
            raise HsiLabError(f"Training diverged in epoch {epoch}. Lower --learning-rate.")
        history.append(Epoch(epoch, loss_mean, accuracy, *_score(network, watched, window)))
        if recipe.patience is None or watched is None:
            best = Fit(network, history, epoch)
        elif not best.epochs or history[-1].beats(history[best.epochs - 1]):
            best = Fit(copy.deepcopy(network), history, epoch)
        elif epoch - best.epochs >= recipe.patience:
            break
    return best


@torch.inference_mode()
def predict(network: CropNetwork, crops: Floats) -> Floats:
    """`(larvae, classes)` probabilities, in full precision."""
    network.eval()
    device = next(network.parameters()).device
    at_once = max(1, _PIXELS_PER_PREDICTION // (crops.shape[2] * crops.shape[3]))
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        logits = [network(batch.to(device))[0] for batch in torch.split(torch.from_numpy(crops), at_once)]
    return torch.cat(logits).softmax(1).cpu().numpy()


def _one_cycle(progress: float, step: float) -> float:
    """A linear warm-up over the first fifth, then a cosine down to 0."""
    if progress < 0.2:
        return min((progress + step) / 0.2, 1.0)
    return (1 + math.cos(math.pi * (progress - 0.2) / 0.8)) / 2


def _has_fast_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def _score(network: CropNetwork, data: CropSet | None, window: Window) -> tuple[float | None, float | None]:
    if data is None:
        return None, None
    probabilities = predict(network, data.centres(window.height_px, window.width_px))
    of_truth = probabilities[np.arange(len(data)), data.labels]
    return float(-np.log(of_truth.clip(1e-7)).mean()), float((probabilities.argmax(1) == data.labels).mean())
