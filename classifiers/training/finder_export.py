"""A trained finder network as ONNX."""

import torch

from classifiers.finder.maps import INPUT, OUTPUT
from classifiers.training.finder_network import DeployedFinder, FinderNetwork
from classifiers.training.onnx_export import export_onnx


def export_finder(network: FinderNetwork) -> bytes:
    """Export a network for one picture at a time, of any size that it takes."""
    example = {INPUT: torch.ones(1, 3, 64, 96)}
    exported: bytes = export_onnx(
        DeployedFinder(network).eval(), example, [OUTPUT], (2, 3)
    ).SerializeToString()
    return exported
