"""Augmentation of a whole batch at once, on the device that holds it."""

import math

import torch
from torch.nn import functional

from classifiers.card import Window
from classifiers.recipe import Augmentation

_PAPER = 0.97  # and above: what was cut away around a specimen


class _RandomDraws:
    """Draws on the CPU, so that a seed gives the same crops on every device."""

    def __init__(self, crops: torch.Tensor, probability: float, generator: torch.Generator) -> None:
        self.count, self.device = len(crops), crops.device
        self.probability, self.generator = probability, generator

    def uniform(self, *shape: int) -> torch.Tensor:
        """Draw `(crops, *shape)` numbers from -1 to 1."""
        return (2 * torch.rand(self.count, *shape, generator=self.generator) - 1).to(self.device)

    def up_to(self, limit: float, *shape: int) -> torch.Tensor:
        """Draw from -`limit` to `limit`, and 0 for the crops that this change passes over."""
        chosen = self.uniform(*[1] * len(shape)) < 2 * self.probability - 1
        return limit * self.uniform(*shape) * chosen


def augment(
    crops: torch.Tensor, window: Window, settings: Augmentation, generator: torch.Generator
) -> torch.Tensor:
    """Cut a window from each crop, and change it at random.

    Parameters
    ----------
    crops
        `(crops, bands, height, width)`, which may have a margin around `window`.

    Returns
    -------
    torch.Tensor
        Of the window's height and width.
    """
    draws = _RandomDraws(crops, settings.probability, generator)
    changed = _relit(_moved(crops, window, settings, draws), settings, draws)
    if settings.blur_px:
        changed = _blurred(changed, draws.up_to(settings.blur_px).abs(), math.ceil(2 * settings.blur_px))
    if settings.grain:
        changed = changed + draws.up_to(settings.grain, 1, 1, 1) * _grain(changed, draws) * (changed < _PAPER)
    if settings.noise:
        noise = (draws.uniform(*changed.shape[1:]) + 1) / 2
        changed = torch.where(_patches(window, settings.noise, draws), noise, changed)
    if settings.cutout:
        blank = changed.mean(dim=(2, 3), keepdim=True)
        changed = torch.where(_patches(window, settings.cutout, draws), blank, changed)
    return changed


def _moved(crops: torch.Tensor, window: Window, settings: Augmentation, draws: _RandomDraws) -> torch.Tensor:
    """Make all changes of geometry in one resampling."""
    x, y = _pixel_centres(window, crops.device)
    if settings.warp:
        depth = 1 + (draws.up_to(settings.warp, 1, 1) * x + draws.up_to(settings.warp, 1, 1) * y) / 2
        x, y = x / depth, y / depth
    kept = 1 - draws.up_to(settings.crop, 1, 1).abs()
    scale = kept / (1 + draws.up_to(settings.zoom, 1, 1))
    aspect = (1 + draws.up_to(settings.stretch, 1, 1)).sqrt()

    def along(places: torch.Tensor, flip: bool, shift: float, side_px: int) -> torch.Tensor:
        mirror = torch.where(draws.up_to(flip, 1, 1) < 0, -1.0, 1.0)
        offset = draws.up_to(2 * shift, 1, 1) + (1 - kept) * draws.uniform(1, 1)
        return (places * mirror * scale + offset) * (side_px / 2)

    x_px = along(x * aspect, settings.flip[0], settings.shift[0], window.width_px)
    y_px = along(y / aspect, settings.flip[1], settings.shift[1], window.height_px)
    x_px = x_px + draws.up_to(settings.shear, 1, 1) * y_px
    angle = draws.up_to(math.radians(settings.rotation_deg), 1, 1)
    if settings.rotation_step_deg:
        step = math.radians(settings.rotation_step_deg)
        angle = (angle / step).round() * step
    # The grid's units are half a side of the source, so a turn in pixels is rescaled per axis.
    columns = (angle.cos() * x_px - angle.sin() * y_px) / (crops.shape[3] / 2)
    rows = (angle.sin() * x_px + angle.cos() * y_px) / (crops.shape[2] / 2)
    grid = torch.stack([columns, rows], dim=3)
    return functional.grid_sample(crops, grid, padding_mode="border", align_corners=False)


def _relit(crops: torch.Tensor, settings: Augmentation, draws: _RandomDraws) -> torch.Tensor:
    if settings.tone:
        hues = draws.up_to(settings.tone / 1.5, crops.shape[1], 1, 1)
        crops = crops.clamp(min=0) ** (draws.up_to(settings.tone, 1, 1, 1) + hues).exp()
    if settings.colour:
        grey = crops.mean(dim=1, keepdim=True)
        crops = torch.lerp(grey, crops, 1 + draws.up_to(settings.colour, 1, 1, 1))
        crops = crops * (1 + draws.up_to(settings.colour / 4, crops.shape[1], 1, 1))
    mean = crops.mean(dim=(1, 2, 3), keepdim=True)
    stretched = torch.lerp(mean, crops, 1 + draws.up_to(settings.contrast, 1, 1, 1))
    return stretched * (1 + draws.up_to(settings.brightness, 1, 1, 1))


def _grain(crops: torch.Tensor, draws: _RandomDraws) -> torch.Tensor:
    """Draw noise of about unit spread, as coarse as a camera's pixels are in an enlarged crop."""
    bands, height_px, width_px = crops.shape[1:]
    coarse = draws.uniform(bands, 2 * height_px // 3, 2 * width_px // 3)
    return 2.5 * functional.interpolate(coarse, (height_px, width_px), mode="bilinear")


def _blurred(crops: torch.Tensor, sigmas_px: torch.Tensor, radius_px: int) -> torch.Tensor:
    offsets = torch.arange(-radius_px, radius_px + 1, device=crops.device)
    kernels = (-((offsets / sigmas_px[:, None].clamp(min=0.01)) ** 2) / 2).softmax(1)
    kernels = kernels.repeat_interleave(crops.shape[1], 0)[:, None, None]
    planes = functional.pad(crops, [radius_px] * 4, mode="replicate").flatten(0, 1)
    for kernel in (kernels, kernels.mT):
        planes = functional.conv2d(planes, kernel, groups=len(kernel))
    return planes.reshape(crops.shape)


def _patches(window: Window, share: float, draws: _RandomDraws) -> torch.Tensor:
    """Draw a mask of one rectangle per crop."""
    x, y = _pixel_centres(window, draws.device)
    half_side = draws.up_to(share, 1, 1).abs()
    inside = ((x - draws.uniform(1, 1)).abs() < half_side) & ((y - draws.uniform(1, 1)).abs() < half_side)
    return inside[:, None]


def _pixel_centres(window: Window, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a row of x and a column of y, with the window's edges at -1 and 1."""
    x, y = (
        (2 * torch.arange(side, device=device) + 1) / side - 1 for side in (window.width_px, window.height_px)
    )
    return x[None], y[:, None]
