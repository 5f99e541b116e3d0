"""An int8 copy of a DenseNet, which is about 2.5 times as fast, if it answers as the original does."""

import copy
import math

import numpy as np
import onnx

from acquisition.cube import Floats
from classifiers.card import ModelCard
from classifiers.dataset import CropSet
from classifiers.model import ModelOutput, decide_all
from classifiers.runtime import (
    DISTANCES,
    INNER_MAPS,
    INPUT,
    PROBABILITIES,
    in_batches,
    open_session,
    run_in_batches,
)
from classifiers.training.quantising import optimised, quantised
from classifiers.wear import worn

_PIXELS_TO_CALIBRATE = 2_000_000
_PIXELS_AT_ONCE = 60_000
_HEADROOM = 1.15
_LEAST_SHARE_OF_PEAK = 0.01  # a channel that was all but silent may not stay so
_PIXELS_TO_CHECK = 4_000_000
_WORN_SHARE = 0.05
_MAX_LOST_ACCURACY = 0.01
_MAX_MEAN_GAP = 0.02


def to_int8(exact: bytes, crops: Floats) -> bytes:
    """Quantise an exported DenseNet, with ranges taken from `(crops, bands, height, width)` crops."""
    batches = in_batches(crops[:: math.ceil(crops[:, 0].size / _PIXELS_TO_CALIBRATE)], _PIXELS_AT_ONCE)
    model = _without_inner_maps(exact)
    _norms_to_convolutions(model.graph)
    ranges = _even_out(model, batches)
    limits = {
        name: [{"rmin": np.float32(least), "rmax": np.float32(most)}]
        for name, (least, most) in ranges.items()
    }
    nodes = [node.name for node in model.graph.node if node.op_type in ("Conv", "Relu", "Concat", "MaxPool")]
    # Only the input's range is left to measure.
    extremes = crops[[crops.min(axis=(1, 2, 3)).argmin(), crops.max(axis=(1, 2, 3)).argmax()]]
    return optimised(quantised(model, [extremes], nodes, TensorQuantOverrides=limits), "ORT_ENABLE_ALL")


def answers_alike(card: ModelCard, exact: bytes, int8: bytes, data: CropSet) -> bool:
    """Tell whether the copy loses at most a point of accuracy, and its probabilities hardly move.

    The crops are mirrored and worn, since a network is too sure of those that it was trained on.
    """
    data = data.subset(np.arange(len(data)) % math.ceil(data.crops[:, 0].size / _PIXELS_TO_CHECK) == 0)
    crops = np.ascontiguousarray(data.crops[..., ::-1])
    if not card.whole:
        crops = worn(crops, _WORN_SHARE, np.random.default_rng(0))
    labels = np.array(data.classes)[data.labels]
    answers = [
        ModelOutput(*run_in_batches(open_session(each), crops, [PROBABILITIES, DISTANCES]))
        for each in (exact, int8)
    ]
    before, after = (
        np.mean([one.stage for one in decide_all(card, each, data.lengths_mm.tolist(), data.shots)] == labels)
        for each in answers
    )
    gap = np.abs(answers[0].probabilities - answers[1].probabilities).max(axis=1).mean()
    return bool(before - after <= _MAX_LOST_ACCURACY + 1e-9 and gap <= _MAX_MEAN_GAP)


def _without_inner_maps(exact: bytes) -> onnx.ModelProto:
    """Drop the outputs that only explanations need, widen the weights, and fuse what those outputs split."""
    model = onnx.load_from_string(exact)
    for output in [each for each in model.graph.output if each.name in INNER_MAPS]:
        model.graph.output.remove(output)
    return onnx.load_from_string(optimised(model.SerializeToString(), "ORT_ENABLE_BASIC"))


def _even_out(model: onnx.ModelProto, batches: list[Floats]) -> dict[str, tuple[int, int]]:
    """Rescale every channel to within ±1, with no change to the answers, and return each value's range.

    One int8 scale then fits them all, and concatenating is copying. The convolution that reads a channel
    takes its scale back out.
    """
    graph = model.graph
    makers = {node.output[0]: node for node in graph.node}
    stored = {each.name: each for each in graph.initializer}
    weights = {name: onnx.numpy_helper.to_array(each) for name, each in stored.items()}
    joins: dict[str, list[str]] = {}
    for node in graph.node:
        if node.op_type == "Concat":
            joins[node.output[0]] = [part for name in node.input for part in joins.get(name, [name])]
    readers = {node.input[0]: node for node in graph.node if node.op_type == "Conv"}
    joined = sorted({name for parts in joins.values() for name in parts})
    positive = [name for name in list(readers)[1:] if name not in joins and name not in joined]
    scales = {
        name: _HEADROOM * peaks.clip(_LEAST_SHARE_OF_PEAK * peaks.max() * (name in positive))
        for name, peaks in _peaks(model, joined + positive, batches).items()
    }

    def multiply(node: onnx.NodeProto, position: int, factors: Floats, axis: int = 0) -> None:
        values = np.swapaxes(weights[node.input[position]], axis, -1) * factors
        node.input[position] = name = f"{node.output[0]}.evened{position}"  # equal weights may be shared
        weights[name] = np.swapaxes(values, axis, -1)

    for name, scale in scales.items():
        writer = makers[name]
        while writer.op_type != "Conv":  # ReLU and the stem's pooling pass a scale through
            writer = makers[writer.input[0]]
        for position in range(1, len(writer.input)):
            multiply(writer, position, 1 / scale)
    for source, node in readers.items():
        if (parts := joins.get(source, [source]))[0] in scales:
            is_by_channel = weights[node.input[1]].shape[1] == 1
            multiply(node, 1, np.concatenate([scales[name] for name in parts]), 0 if is_by_channel else 1)
    used = sorted({name for node in graph.node for name in node.input} & weights.keys())
    del graph.initializer[:]
    graph.initializer.extend(onnx.numpy_helper.from_array(weights[name], name) for name in used)
    pooled = [node.input[0] for node in graph.node if node.op_type == "MaxPool"]
    return dict.fromkeys([*joins, *joined, *pooled], (-1, 1)) | dict.fromkeys(positive, (0, 1))


def _peaks(model: onnx.ModelProto, names: list[str], batches: list[Floats]) -> dict[str, Floats]:
    """Find the largest magnitude in each channel of some of a graph's values."""
    probed = copy.copy(model)
    probed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    session = open_session(probed.SerializeToString())
    peaks = dict.fromkeys(names, np.full(1, 1e-6, np.float32))
    for batch in batches:
        for name, values in zip(names, session.run(names, {INPUT: batch}), strict=True):
            peaks[name] = np.maximum(peaks[name], np.abs(values).max(axis=0).max(axis=(1, 2)))
    return peaks


def _norms_to_convolutions(graph: onnx.GraphProto) -> None:
    """Turn batch norms, which have no int8 form, into convolutions of each channel by itself."""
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
