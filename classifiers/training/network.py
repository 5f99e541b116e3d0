"""A pretrained timm network, fitted with a new head and the model's number of bands."""

import logging
from typing import Any

import timm
import torch

from acquisition.errors import HsiLabError, reading
from classifiers.recipe import Recipe

NORMALISATION = {"mean": 0.75, "spread": 0.3}
"""Paper is 1 in a crop and a case about 0.15, so this gives inputs of about ImageNet's range."""


class CropNetwork(torch.nn.Module):
    """Crops relative to the paper in; logits and the last feature map out."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.backbone.forward_features((crops - NORMALISATION["mean"]) / NORMALISATION["spread"])
        return self.backbone.forward_head(features), features


def pretrained_network(recipe: Recipe, band_count: int, class_count: int) -> CropNetwork:
    """Never a random start: weights that cannot be had are an error."""
    source = None
    if recipe.weights is not None:
        with reading(recipe.weights), recipe.weights.open("rb"):
            source = {"file": str(recipe.weights)}
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    torch.manual_seed(recipe.seed)
    try:
        backbone = timm.create_model(
            recipe.architecture,
            pretrained=True,
            pretrained_cfg_overlay=source,
            in_chans=band_count,
            num_classes=class_count,
        )
    except Exception as error:  # the hub, torch and safetensors share no base class
        cause = str(error).strip().partition("\n")[0][:160]
        remedy = f"model.safetensors from huggingface.co/timm/{recipe.architecture}"
        if recipe.weights is None:
            raise HsiLabError(
                f"The pretrained weights could not be downloaded ({cause}). "
                f"On another computer, fetch {remedy}, then name that file with --weights."
            ) from error
        raise HsiLabError(
            f"{recipe.weights} does not hold {recipe.architecture} weights ({cause}). Use {remedy}."
        ) from error
    return CropNetwork(backbone)
