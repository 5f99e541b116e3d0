"""One backbone or several, fitted with new heads and the model's number of bands."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from acquisition.errors import UsageError
from classifiers.recipe import Recipe
from classifiers.training.backbones import depth_channels, load_backbone

NORMALISATION = {"mean": 0.75, "spread": 0.3}
"""Paper is 1 in a crop and a case about 0.15, so this gives inputs of about ImageNet's range."""
_LAYERS = (nn.Conv2d, nn.Linear)


class Member(nn.Module):
    """A backbone, the normalisation that it expects, and its head."""

    def __init__(self, name: str, recipe: Recipe, band_count: int, class_count: int) -> None:
        super().__init__()
        self.backbone: Any = load_backbone(name, recipe, band_count)
        mean, spread = _statistics(self.backbone, recipe, band_count)
        self.mean, self.spread = nn.Buffer(mean.view(-1, 1, 1)), nn.Buffer(spread.view(-1, 1, 1))
        example = torch.zeros(1, band_count, *recipe.window_px[::-1])
        self.channels, pooled_size = self._sizes(name, example)
        with torch.no_grad():
            self.depth_channels = depth_channels(self.backbone, example)
        layers: list[nn.Module] = [nn.Dropout(recipe.dropout)]
        for before, after in pairwise((pooled_size, *recipe.hidden_units, class_count)):
            layers += [nn.Linear(before, after), nn.ReLU()]
        self.classifier = nn.Sequential(*layers[:-1])

    @property
    def layer_count(self) -> int:
        return sum(isinstance(part, _LAYERS) for part in self.backbone.modules())

    def normalised(self, crops: torch.Tensor) -> torch.Tensor:
        return (crops - self.mean) / self.spread

    def features(self, crops: torch.Tensor) -> Any:
        return self.backbone.forward_features(self.normalised(crops))

    def head(self, features: torch.Tensor) -> Any:
        return self.classifier(self.backbone.forward_head(features, pre_logits=True))

    def train_last(self, count: int) -> None:
        """Train the head and the last `count` layers. The rest keep their statistics too."""
        self.train()
        parts = list(self.backbone.modules())
        starts = [index for index, part in enumerate(parts) if isinstance(part, _LAYERS)]
        first_trained = [0, *starts[1:], len(parts)][len(starts) - count]
        for index, part in enumerate(parts):
            part.training = index >= first_trained
            for parameter in part.parameters(recurse=False):
                parameter.requires_grad_(part.training)

    @torch.no_grad()
    def _sizes(self, name: str, example: torch.Tensor) -> tuple[int, int]:
        try:
            features = self.eval().features(example)
        except (RuntimeError, AssertionError) as error:
            raise UsageError(
                f"{name} cannot take pictures of {example.shape[3]}x{example.shape[2]} pixels. "
                "Give it a larger window, with sides that are multiples of 32."
            ) from error
        if features.ndim != 4 or getattr(self.backbone, "output_fmt", "") == "NHWC":
            raise UsageError(f"{name} ends in tokens, not in a feature map. Choose a convolutional network.")
        return features.shape[1], self.backbone.forward_head(features, pre_logits=True).shape[1]


class CropNetwork(nn.Module):
    """A network from crops to logits and the last feature map.

    Several members average their probabilities, or add their logits if one head was fitted to them all.
    """

    def __init__(self, members: Sequence[Member], enhance: bool, *, adds_logits: bool = False) -> None:
        super().__init__()
        self.members: Any = nn.ModuleList(members)
        self.enhance = enhance
        self.adds_logits = adds_logits

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.features(crops)
        return self.head(features), features

    @property
    def depth_channels(self) -> list[int]:
        """How many channels of the features come from each depth of each member, in order."""
        return [count for member in self.members for count in member.depth_channels]

    def prepared(self, crops: torch.Tensor) -> torch.Tensor:
        """Return the crops as all members take them."""
        return _enhanced(crops) if self.enhance else crops

    def features(self, crops: torch.Tensor) -> torch.Tensor:
        """Return `(crops, channels, height, width)` maps. Members' are stacked at the largest's size."""
        crops = self.prepared(crops)
        maps: list[torch.Tensor] = [member.features(crops) for member in self.members]
        if len(maps) == 1:
            return maps[0]
        size = max((int(each.shape[2]), int(each.shape[3])) for each in maps)
        return torch.cat([functional.interpolate(each, size) for each in maps], dim=1)

    def head(self, features: torch.Tensor) -> torch.Tensor:
        """Return the `(crops, classes)` logits for a feature map."""
        logits = self.member_logits(features)
        return torch.stack(logits).sum(dim=0) if self.adds_logits else averaged(logits)

    def decoy_chances(self, features: torch.Tensor) -> torch.Tensor:
        """Return each crop's chance of being no specimen. That takes a training with decoys."""
        return torch.stack(
            [(-specimen_log_odds(each)).sigmoid() for each in self.member_logits(features)]
        ).mean(0)

    def member_logits(self, features: torch.Tensor) -> list[torch.Tensor]:
        if len(self.members) == 1:
            return [self.members[0].head(features)]
        maps = torch.split(features, [member.channels for member in self.members], dim=1)
        return [member.head(each) for member, each in zip(self.members, maps, strict=True)]


def specimen_log_odds(logits: torch.Tensor) -> torch.Tensor:
    """Treat decoys as one more class whose logit is always 0, so that they need no output."""
    return logits.logsumexp(1)


def averaged(logits: Sequence[torch.Tensor]) -> torch.Tensor:
    """Return logits whose softmax is the mean of the softmaxes of `logits`."""
    if len(logits) == 1:
        return logits[0]
    return torch.stack([each.log_softmax(1) for each in logits]).logsumexp(0) - math.log(len(logits))


def pretrained_network(recipe: Recipe, band_count: int, class_count: int) -> CropNetwork:
    """Build the network that a recipe starts from."""
    torch.manual_seed(recipe.seed)
    members = [Member(name, recipe, band_count, class_count) for name in recipe.members]
    return CropNetwork(members, recipe.enhance, adds_logits=not recipe.fine_tune)


def _statistics(backbone: Any, recipe: Recipe, band_count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the mean and spread to take out of the input: for whole pictures, the pretraining's."""
    if recipe.enhance:
        return torch.zeros(1), torch.ones(1)
    if not recipe.whole:
        return torch.tensor(NORMALISATION["mean"]), torch.tensor(NORMALISATION["spread"])
    mean, spread = (
        torch.tensor(backbone.pretrained_cfg[key], dtype=torch.float32) for key in ("mean", "std")
    )
    return (mean, spread) if band_count == len(mean) else (mean.mean(), spread.mean())


def _enhanced(crops: torch.Tensor) -> torch.Tensor:
    """Smooth noise with a 3×3 binomial filter, and give each picture a mean of 0 and a spread of 1."""
    smooth = functional.pad(crops, [1, 1, 1, 1], mode="replicate")
    for _ in range(2):
        smooth = functional.avg_pool2d(smooth, 2, stride=1)
    centred = smooth - smooth.mean(dim=(1, 2, 3), keepdim=True)
    return centred / ((centred * centred).mean(dim=(1, 2, 3), keepdim=True) + 1e-4).sqrt()
