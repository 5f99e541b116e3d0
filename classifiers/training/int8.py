"""An int8 copy of a DenseNet, which is about 2.5 times as fast, if it answers as the original does."""

import logging
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from timm.models.densenet import DenseNet

from acquisition.cube import Floats
from classifiers.card import ModelCard
from classifiers.dataset import CropSet
from classifiers.model import Answers, decide_all
from classifiers.runtime import (
    DISTANCES,
    INPUT,
    PROBABILITIES,
    in_batches,
    load_runtime,
    open_session,
    run_in_batches,
)
from classifiers.training.export import Deployed, traced
from classifiers.wear import worn

_PIXELS_TO_CALIBRATE = 2_000_000
_PIXELS_AT_ONCE = 60_000
_HEADROOM = 1.15
_PIXELS_TO_CHECK = 4_000_000
_WORN_SHARE = 0.05
_MAX_LOST_ACCURACY = 0.01
_MAX_MEAN_GAP = 0.02


def to_int8(deployed: Deployed, crops: Floats) -> bytes | None:
    """The copy, with ranges taken from `crops`; None for other networks than a single DenseNet."""
    members = deployed.network.members
    if len(members) > 1 or not isinstance(members[0].backbone, DenseNet):
        return None
    batches = in_batches(crops[:: math.ceil(crops[:, 0].size / _PIXELS_TO_CALIBRATE)], _PIXELS_AT_ONCE)
    lean = deployed.on_cpu()
    lean.shows_inner_maps = False
    _even_out(lean, batches)
    model = traced(lean, crops)
    _norms_to_convolutions(model.graph)
    _chain_concatenations(model.graph)
    return _quantised(model, batches)


def answers_alike(card: ModelCard, exact: bytes, int8: bytes, data: CropSet) -> bool:
    """Whether the copy loses at most a point of accuracy, and its probabilities hardly move.

    The crops are mirrored and worn, since a network is too sure of those that it was trained on.
    """
    data = data.subset(np.arange(len(data)) % math.ceil(data.crops[:, 0].size / _PIXELS_TO_CHECK) == 0)
    crops = np.ascontiguousarray(data.crops[..., ::-1])
    if not card.whole:
        crops = worn(crops, _WORN_SHARE, np.random.default_rng(0))
    labels = np.array(data.classes)[data.labels]
    answers = [
        Answers(*run_in_batches(open_session(each), crops, [PROBABILITIES, DISTANCES]))
        for each in (exact, int8)
    ]
    before, after = (
        np.mean([one.stage for one in decide_all(card, each, data.lengths_mm.tolist())] == labels)
        for each in answers
    )
    gap = np.abs(answers[0].probabilities - answers[1].probabilities).max(axis=1).mean()
    return bool(before - after <= _MAX_LOST_ACCURACY + 1e-9 and gap <= _MAX_MEAN_GAP)


@torch.no_grad()
def _even_out(lean: Deployed, batches: list[Floats]) -> None:
    """Rescale every channel that a block concatenates to within ±1, with no change to the answers.

    One int8 scale then fits them all, and concatenating is copying. Each norm that reads one takes its
    scale back out.
    """
    parts = lean.network.members[0].backbone.features
    blocks = [part for name, part in parts.named_children() if name.startswith("denseblock")]
    transitions = [part for name, part in parts.named_children() if name.startswith("transition")]
    for transition in transitions:  # pooling first gives the same, with a quarter of the products
        transition.conv, transition.pool = transition.pool, transition.conv
    width = next(blocks[0].children()).norm1.num_features
    entry = torch.nn.Conv2d(width, width, 1, groups=width, bias=False)
    entry.weight.fill_(1)
    parts.pool0 = torch.nn.Sequential(parts.pool0, entry)

    peaks: dict[Any, torch.Tensor] = {}

    def note(block: Any, _inputs: Any, output: torch.Tensor) -> None:
        peaks[block] = output.abs().amax(dim=(0, 2, 3)).maximum(peaks.get(block, torch.tensor(1e-6)))

    hooks = [block.register_forward_hook(note) for block in blocks]
    for batch in batches:
        lean.network.features(torch.from_numpy(batch))
    for hook in hooks:
        hook.remove()

    entries = [entry, *(transition.pool for transition in transitions)]
    exits = [*(transition.norm for transition in transitions), parts.norm5]
    for block, first, last in zip(blocks, entries, exits, strict=True):
        writers = [first, *(layer.conv2 for layer in block.children())]
        scales = _HEADROOM * peaks[block]
        for writer, scale in zip(
            writers, torch.split(scales, [each.out_channels for each in writers]), strict=True
        ):
            writer.weight /= scale.view(-1, 1, 1, 1)
        for norm in (*(layer.norm1 for layer in block.children()), last):
            norm.running_mean /= scales[: norm.num_features]
            norm.weight *= scales[: norm.num_features]


def _norms_to_convolutions(graph: onnx.GraphProto) -> None:
    """The runtime has no int8 batch norm, but a convolution of each channel by itself is the same."""
    stored = {each.name: each for each in graph.initializer}
    for node in graph.node:
        if node.op_type == "BatchNormalization":
            gain, bias, mean, variance = (onnx.numpy_helper.to_array(stored[name]) for name in node.input[1:])
            gain = gain / np.sqrt(variance + onnx.helper.get_node_attr_value(node, "epsilon"))
            weights = {
                f"{node.name}.gain": gain.reshape(-1, 1, 1, 1),
                f"{node.name}.bias": bias - mean * gain,
            }
            graph.initializer.extend(
                onnx.numpy_helper.from_array(values, name) for name, values in weights.items()
            )
            inputs = [node.input[0], *weights]
            node.CopyFrom(onnx.helper.make_node("Conv", inputs, node.output, node.name, group=len(gain)))


def _chain_concatenations(graph: onnx.GraphProto) -> None:
    """Add each layer's channels to the last concatenation: two long copies beat twenty short ones."""
    made: dict[tuple[str, ...], str] = {}
    for node in graph.node:
        if node.op_type == "Concat":
            inputs = tuple(node.input)
            made[inputs] = node.output[0]
            if inputs[:-1] in made:
                node.input[:] = [made[inputs[:-1]], inputs[-1]]


def _quantised(model: onnx.ModelProto, batches: list[Floats]) -> bytes:
    onnxruntime = load_runtime()
    from onnxruntime import quantization

    class Batches(quantization.CalibrationDataReader):  # type: ignore[misc]
        remaining = ({INPUT: batch} for batch in batches)

        def get_next(self) -> dict[str, Floats] | None:
            return next(self.remaining, None)

    joins = [node for node in model.graph.node if node.op_type == "Concat"]
    within_one = [{"rmin": np.float32(-1), "rmax": np.float32(1)}]
    with tempfile.TemporaryDirectory() as scratch, _quiet():
        exact, rounded, optimised = (Path(scratch, f"{name}.onnx") for name in ("exact", "rounded", "lean"))
        onnx.save(model, exact)
        quantization.quantize_static(
            exact,
            rounded,
            Batches(),
            op_types_to_quantize=["Conv", "Relu", "Concat", "MaxPool", "AveragePool"],
            per_channel=True,
            reduce_range=True,  # full-range weights overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            extra_options={
                "TensorQuantOverrides": {
                    name: within_one for node in joins for name in (*node.input, *node.output)
                }
            },
        )
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(optimised)
        onnxruntime.InferenceSession(rounded, options, providers=["CPUExecutionProvider"])
        return optimised.read_bytes()


@contextmanager
def _quiet() -> Iterator[None]:
    """The quantiser gives its advice through the root logger."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
