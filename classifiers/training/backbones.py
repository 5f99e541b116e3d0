"""The networks that turn pictures into feature maps: timm's, GoogLeNet, and a small one of our own."""

import difflib
import logging
from collections import OrderedDict
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
from timm.models.vision_transformer import VisionTransformer
from torch import nn
from torch.nn import functional

from acquisition.errors import HsiLabError, UsageError, reading
from classifiers.recipe import RANDOM, Recipe

_SMALL_CHANNELS = (16, 32, 64, 128)
_GOOGLENET_WEIGHTS = torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1


class NoWeightsError(HsiLabError):
    """A download failed. An experiment has further remedies."""

    def __init__(self, architecture: str, cause: str) -> None:
        super().__init__(architecture, cause)  # as they are given, so that it survives a cluster's pickling
        self.architecture, self.cause = architecture, cause

    def __str__(self) -> str:
        ending = ".pth" if self.architecture == "googlenet" else ".safetensors"
        return (
            f"The pretrained weights of {self.architecture} could not be downloaded ({self.cause}). "
            f"On another computer, fetch {_source(self.architecture)}, save it as "
            f"{self.architecture}{ending} in a folder, and name that folder with --weights."
        )


class _Plain(nn.Module):
    """A stack of layers, with the part of timm's interface that is used."""

    def __init__(self, layers: nn.Module, statistics: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.layers = layers
        self.pretrained_cfg = statistics or {"mean": (0.5,) * 3, "std": (0.5,) * 3}

    def forward_features(self, pictures: torch.Tensor) -> Any:
        return self.layers(pictures)

    def forward_head(self, features: torch.Tensor, pre_logits: bool) -> torch.Tensor:
        return features.mean(dim=(2, 3))


class _SeveralDepths(nn.Module):
    """A timm network's last feature map, with the means of earlier ones as further channels.

    Middle layers keep the fine texture that tells look-alike insects apart (Valan et al. 2019).
    """

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.pretrained_cfg = network.pretrained_cfg
        if isinstance(network, VisionTransformer):  # its pictures are resized to whole patches
            network.patch_embed.strict_img_size = False

    def depths(self, pictures: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """Return the last feature map, and the means of the earlier ones."""
        is_transformer = isinstance(self.network, VisionTransformer)
        return self._of_transformer(pictures) if is_transformer else self._of_convolutions(pictures)

    def forward_features(self, pictures: torch.Tensor) -> torch.Tensor:
        last, means = self.depths(pictures)
        spread_out = [each[:, :, None, None].expand(-1, -1, *last.shape[2:]).to(last.dtype) for each in means]
        return torch.cat([last, *spread_out], dim=1)

    def forward_head(self, features: torch.Tensor, pre_logits: bool) -> torch.Tensor:
        return features.mean(dim=(2, 3))

    def _of_convolutions(self, pictures: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        means: list[torch.Tensor] = []
        with ExitStack() as hooks:
            for stage in self.network.feature_info[-3:-1]:
                layer = self.network.get_submodule(stage["module"])
                hooks.enter_context(
                    layer.register_forward_hook(lambda _layer, _in, out: means.append(out.mean(dim=(2, 3))))
                )
            return self.network.forward_features(pictures), means

    def _of_transformer(self, pictures: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
        patches = self.network.patch_embed
        size_px = [count * side for count, side in zip(patches.grid_size, patches.patch_size, strict=True)]
        depth = len(self.network.blocks)
        (middle, middle_tokens), (last, last_tokens) = self.network.forward_intermediates(
            functional.interpolate(pictures, size_px, mode="bilinear"),
            [3 * depth // 4 - 1, depth - 1],
            return_prefix_tokens=True,
            norm=True,
            intermediates_only=True,
        )
        return last, [middle.mean(dim=(2, 3)), middle_tokens[:, 0], last_tokens[:, 0]]


def check_architecture(name: str) -> None:
    """Raise `UsageError` for a mistyped architecture or name of weights, without loading any."""
    family, _, tag = name.partition(".")
    if family in ("small", "googlenet"):
        known = [family, f"{family}.{RANDOM}"]
    elif timm.is_model(family):
        known = [family, f"{family}.{RANDOM}", *timm.list_pretrained(f"{family}.*")]
    else:
        near = difflib.get_close_matches(family.lower(), [*timm.list_models(), "googlenet", "small"], 3)
        hint = f"Did you mean {' or '.join(near)}?" if near else "Give a name from timm.list_models()."
        raise UsageError(f"There is no architecture {family}. {hint}")
    if name not in known:
        raise UsageError(f"{family} has no weights called {tag}. Give {' or '.join(known[1:])}.")


def depth_channels(backbone: Any, example: torch.Tensor) -> list[int]:
    """Count the channels of a backbone's features that come from each of its depths, in order."""
    if not isinstance(backbone, _SeveralDepths):
        return [backbone.forward_features(example).shape[1]]
    last, means = backbone.depths(example)
    return [each.shape[1] for each in (last, *means)]


def load_backbone(name: str, recipe: Recipe, band_count: int) -> Any:
    """Build a backbone with its pretrained weights. Weights that cannot be had are an error."""
    check_architecture(name)
    family, _, tag = name.partition(".")
    if family == "small":
        return _small(band_count)
    build = _googlenet if family == "googlenet" else _from_timm
    if tag == RANDOM:
        return build(family, recipe, band_count, pretrained=False, file=None)
    if file := recipe.weights_file(name):
        with reading(file):
            file.open("rb").close()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return build(name, recipe, band_count, pretrained=True, file=file)
    except Exception as error:  # the hub, torch and safetensors share no base class
        cause = str(error).strip().partition("\n")[0][:160]
        if file is None:
            raise NoWeightsError(name, cause) from error
        if "Error(s) in loading state_dict" in cause:
            cause = "its layers are those of another network"
        raise HsiLabError(f"{file} does not hold {name} weights ({cause}). Use {_source(name)}.") from error


def _source(name: str) -> Any:
    return (
        _GOOGLENET_WEIGHTS.url
        if name == "googlenet"
        else f"model.safetensors from huggingface.co/timm/{name}"
    )


def _from_timm(name: str, recipe: Recipe, band_count: int, *, pretrained: bool, file: Path | None) -> Any:
    # Attention is built for one size of picture.
    fixed = timm.get_pretrained_cfg_value(name, "fixed_input_size")
    size: dict[str, Any] = {"img_size": recipe.window_px[::-1]} if fixed else {}
    overlay: dict[str, Any] = {"num_classes": 0}
    if file:
        # timm loads strictly only if the head is kept, so the network first gets the file's own.
        state = timm.models.load_state_dict(str(file))
        head = state.get(f"{timm.get_pretrained_cfg_value(name, 'classifier')}.weight", ())
        overlay = {"state_dict": state, "num_classes": len(head)}
    backbone: Any = timm.create_model(
        name,
        pretrained=pretrained,
        pretrained_cfg_overlay=overlay if file else None,
        in_chans=band_count,
        num_classes=overlay["num_classes"],
        **size,
    )
    backbone.reset_classifier(0)
    # The papers drop VGG's dense layers, which hold nine tenths of its weights.
    if name.startswith("vgg"):
        return _Plain(backbone.features, backbone.pretrained_cfg)
    return backbone if recipe.fine_tune else _SeveralDepths(backbone)


def _googlenet(_name: str, _recipe: Recipe, band_count: int, *, pretrained: bool, file: Path | None) -> Any:
    network = torchvision.models.GoogLeNet(init_weights=not pretrained)
    if pretrained:
        state = (
            timm.models.load_state_dict(str(file))
            if file
            else _GOOGLENET_WEIGHTS.get_state_dict(progress=False)
        )
        # The classifiers are dropped, so a file may lack them, or have them for other classes.
        heads = {key: value for key, value in network.state_dict().items() if key.startswith(("aux", "fc"))}
        network.load_state_dict(state | heads)
    first = network.conv1.conv
    first.weight = nn.Parameter(timm.models.adapt_input_conv(band_count, first.weight.detach()))
    layers = list(network.named_children())
    return _Plain(nn.Sequential(OrderedDict(layers[: [name for name, _ in layers].index("aux1")])))


def _small(band_count: int) -> Any:
    """Build four blocks of two convolutions, to be trained from scratch."""
    layers: list[nn.Module] = []
    for before, after in pairwise((band_count, *_SMALL_CHANNELS)):
        for convolution in (nn.Conv2d(before, after, 3, 2, 1), nn.Conv2d(after, after, 3, 1, 1)):
            layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
    return _Plain(nn.Sequential(*layers))
