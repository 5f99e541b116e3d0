"""Size-preserving augmentation of a whole batch at once, on the device that holds it."""

import math

import torch
from torch.nn import functional

from classifiers.card import Window
from classifiers.recipe import Augmentation


def augment(
    crops: torch.Tensor, window: Window, settings: Augmentation, generator: torch.Generator
) -> torch.Tensor:
    """Cut `window` from crops with a margin: turned, shifted, flipped and relit, but never zoomed."""
    count, bands, height_px, width_px = crops.shape
    # Drawn on the CPU, so that a seed gives the same crops on every device.
    turn, shift_x, shift_y, flip_x, flip_y, brightness, contrast = (
        2 * torch.rand(7, count, generator=generator) - 1
    )
    angle = turn * math.radians(settings.rotation_deg)
    if settings.rotation_step_deg:
        step = math.radians(settings.rotation_step_deg)
        angle = (angle / step).round() * step
    half_width = window.width_px / 2 * torch.where(flip_x < 0, -1.0, 1.0)
    half_height = window.height_px / 2 * torch.where(flip_y < 0, -1.0, 1.0)
    across = torch.stack([angle.cos() * half_width, angle.sin() * half_width], dim=1)
    down = torch.stack([-angle.sin() * half_height, angle.cos() * half_height], dim=1)
    shift = 2 * (settings.shift[0] * shift_x[:, None] * across + settings.shift[1] * shift_y[:, None] * down)
    # The grid's units are half a side of the source, so a turn in pixels is rescaled per axis.
    transform = torch.stack([across, down, shift], dim=2) / torch.tensor([[width_px / 2], [height_px / 2]])
    size = [count, bands, window.height_px, window.width_px]
    grid = functional.affine_grid(transform.to(crops.device), size, align_corners=False)
    moved = functional.grid_sample(crops, grid, padding_mode="border", align_corners=False)

    factors = torch.stack([1 + settings.brightness * brightness, 1 + settings.contrast * contrast])
    gain, stretch = factors.to(crops.device)[:, :, None, None, None]
    mean = moved.mean(dim=(1, 2, 3), keepdim=True)
    relit: torch.Tensor = ((moved - mean) * stretch + mean) * gain
    return relit
