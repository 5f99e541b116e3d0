"""A finder's trained networks as ONNX."""

from collections.abc import Iterator, Sequence
from itertools import islice

import onnx
import torch
from torch import Tensor

from classifiers.finder.maps import CHANNELS, CLOSE_UP_PX, INPUT, LOG_ODDS, OUTPUT
from classifiers.training.finder_network import DeployedFinder, FinderNetwork, JudgeNetwork
from classifiers.training.onnx_export import export_onnx
from classifiers.training.quantising import optimised, quantised

_BATCHES_TO_CALIBRATE = 12
_COLOURS = 3


def export_finder(network: FinderNetwork, batches: Iterator[Sequence[Tensor]]) -> bytes:
    """Export a network as int8, for one picture at a time. Some training batches give its values' ranges."""
    exact = export_onnx(DeployedFinder(network).eval(), {INPUT: torch.ones(1, 3, 64, 96)}, [OUTPUT], (2, 3))
    pictures = (
        picture[None].contiguous().numpy()
        for batch in islice(batches, _BATCHES_TO_CALIBRATE)
        for picture in batch[0]
    )
    # A higher level of optimisation would tie the file to this processor.
    return optimised(quantised(exact, pictures, _inner_nodes(exact.graph)), "ORT_ENABLE_EXTENDED")


def export_judge(network: JudgeNetwork) -> bytes:
    """Export a judge, for any number of close-ups."""
    example = {INPUT: torch.ones(2, 3, CLOSE_UP_PX, CLOSE_UP_PX)}
    exported: bytes = export_onnx(network.eval(), example, [LOG_ODDS], (0,)).SerializeToString()
    return exported


def _inner_nodes(graph: onnx.GraphProto) -> list[str]:
    """Name the nodes between the first layer and the heads.

    The first is no faster in int8, and faint contrasts would suffer. The heads' channels differ too much to
    share a scale.
    """
    kernel_shapes = {each.name: each.dims for each in graph.initializer}
    names, outputs = [], set[str]()
    for node in graph.node:
        if node.op_type == "Conv":
            out_channels, in_channels, *_ = kernel_shapes[node.input[1]]
            is_inner = in_channels > _COLOURS and out_channels != CHANNELS
        else:
            is_inner = node.input[0] in outputs
        if is_inner:
            names.append(node.name)
            outputs.update(node.output)
    return names
