"""The finder's network: a small U-Net in which each cell points to the centre of its object."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from classifiers.finder.maps import (
    CHANNELS,
    CONTENT_CHANNELS,
    OFFSET_CHANNELS,
    SIZE_CHANNEL,
    SURENESS_CHANNEL,
)

OFFSET_UNIT_PX = 8.0
SIZE_UNIT_PX = 12.0
_DEEPEST_WIDTH = 96
_BLACK = 0.04  # keeps the logarithm from magnifying the noise in dark places


class FinderNetwork(nn.Module):
    """Maps `(pictures, 3, rows, columns)`, with white near 1, to raw maps of half the side.

    Its convolutions are plain 3×3 ones, which a processor trains several times as fast as depthwise ones.
    """

    def __init__(self) -> None:
        super().__init__()
        self.to_half = _convolution(3, 16, stride=2, side=4)
        self.to_quarter = nn.Sequential(_convolution(16, 32, stride=2), _Residual(32))
        self.to_eighth = nn.Sequential(_convolution(32, 64, stride=2), _Residual(64))
        self.to_sixteenth = nn.Sequential(_convolution(64, 96, stride=2), _Residual(96), _Residual(96))
        self.from_sixteenth = _Merge(96, 64, _Residual(64))
        self.from_eighth = _Merge(64, 32, _convolution(32, 32))
        self.from_quarter = _Merge(32, 16, _convolution(16, 16))
        self.coarse_head = nn.Conv2d(32, CHANNELS, 1)
        self.fine_head = nn.Conv2d(16, CHANNELS, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        half = self.to_half(_logarithm(pictures))
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        eighth = self.from_sixteenth(self.to_sixteenth(eighth), eighth)
        quarter = self.from_eighth(eighth, quarter)
        half = self.from_quarter(quarter, half)
        coarse = functional.interpolate(self.coarse_head(quarter), scale_factor=2, mode="nearest")
        return torch.add(self.fine_head(half), coarse)


class DeployedFinder(nn.Module):
    """The network as it is exported, with its maps as probabilities and pixels."""

    def __init__(self, network: FinderNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> Tensor:
        raw = self.network(pictures)
        # ONNX Runtime's softmax is slow along any axis but the last.
        odds = raw[:, CONTENT_CHANNELS].clamp(-30, 30).exp()
        parts = (
            odds / odds.sum(dim=1, keepdim=True),
            raw[:, OFFSET_CHANNELS] * OFFSET_UNIT_PX,
            raw[:, SIZE_CHANNEL : SIZE_CHANNEL + 1].clamp(-3, 3).exp() * SIZE_UNIT_PX,
            raw[:, SURENESS_CHANNEL:].sigmoid(),  # and the verdict
        )
        return torch.cat(parts, dim=1)


class JudgeNetwork(nn.Module):
    """Maps close-ups to the log odds of a specimen in the middle. It starts as a finder's first half."""

    def __init__(self, finder: FinderNetwork) -> None:
        super().__init__()
        self.layers = copy.deepcopy(
            nn.Sequential(finder.to_half, finder.to_quarter, finder.to_eighth, finder.to_sixteenth)
        )
        self.head = nn.Linear(2 * _DEEPEST_WIDTH, 1)
        for values in self.head.parameters():
            nn.init.zeros_(values)

    def forward(self, close_ups: Tensor) -> Tensor:
        cells = self.layers(_logarithm(close_ups))
        middle = cells[:, :, 1:-1, 1:-1]  # a neighbour in view must not pass for the find
        log_odds: Tensor = self.head(torch.cat([cells.mean(dim=(2, 3)), middle.mean(dim=(2, 3))], dim=1))
        return log_odds[:, 0]


def _logarithm(pictures: Tensor) -> Tensor:
    """On this scale, a shadow shifts the values and leaves every contrast as it was."""
    return torch.log(pictures + _BLACK) + 0.5


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(_convolution(width, width), *_convolution(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.change(features))


class _Merge(nn.Module):
    """Adds coarse features to the finer ones of twice their side, and mixes the sum."""

    def __init__(self, coarse_width: int, fine_width: int, mix: nn.Module) -> None:
        super().__init__()
        self.narrow = _convolution(coarse_width, fine_width, side=1)[:2]
        self.mix = mix

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        mixed: Tensor = self.mix(fine + functional.interpolate(self.narrow(coarse), scale_factor=2))
        return mixed


def _convolution(inputs: int, outputs: int, *, stride: int = 1, side: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, padding=(side - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
