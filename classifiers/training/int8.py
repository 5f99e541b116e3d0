"""An int8 copy of a DenseNet, which is about 2.5 times as fast, if it answers as the original does."""

import copy
import math
import tempfile
from pathlib import Path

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
    load_runtime,
    open_session,
    run_in_batches,
)
from classifiers.training.onnx_export import quiet
from classifiers.wear import worn

_PIXELS_TO_CALIBRATE = 2_000_000
_PIXELS_AT_ONCE = 60_000
_HEADROOM = 1.15
_PIXELS_TO_CHECK = 4_000_000
_WORN_SHARE = 0.05
_MAX_LOST_ACCURACY = 0.01
_MAX_MEAN_GAP = 0.02


def to_int8(exact: bytes, crops: Floats) -> bytes:
    """Quantise an exported DenseNet, with ranges taken from `(crops, bands, height, width)` crops."""
    batches = in_batches(crops[:: math.ceil(crops[:, 0].size / _PIXELS_TO_CALIBRATE)], _PIXELS_AT_ONCE)
    model = _without_inner_maps(exact)
    _pool_before_convolving(model.graph)
    _norms_to_convolutions(model.graph)
    _even_out(model, batches)
    _chain_concatenations(model.graph)
    return _quantised(model, batches)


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
    return onnx.load_from_string(_optimised(model.SerializeToString(), "ORT_ENABLE_BASIC"))


def _pool_before_convolving(graph: onnx.GraphProto) -> None:
    """Swap each transition's 1×1 convolution and its pooling: the same, with a quarter of the products."""
    makers = {node.output[0]: node for node in graph.node}
    for second in [node for node in graph.node if node.op_type == "AveragePool"]:
        first = makers[second.input[0]]
        if first.op_type != "Conv":
            continue
        pooling, convolution = copy.copy(second), copy.copy(first)
        pooling.input[0], pooling.output[0] = first.input[0], first.output[0]
        convolution.input[0], convolution.output[0] = second.input[0], second.output[0]
        first.CopyFrom(pooling)
        second.CopyFrom(convolution)


def _even_out(model: onnx.ModelProto, batches: list[Floats]) -> None:
    """Rescale every channel that a block concatenates to within ±1, with no change to the answers.

    One int8 scale then fits them all, and concatenating is copying. Each norm that reads one takes its
    scale back out.
    """
    graph = model.graph
    joins = {node.output[0]: node.input for node in graph.node if node.op_type == "Concat"}
    parts = sorted({name for inputs in joins.values() for name in inputs})
    scales = {name: _HEADROOM * peaks for name, peaks in _peaks(model, parts, batches).items()}
    makers = {node.output[0]: node for node in graph.node}
    stored = {each.name: each for each in graph.initializer}

    def multiply(node: onnx.NodeProto, position: int, factors: Floats) -> None:
        values = onnx.numpy_helper.to_array(stored[node.input[position]])
        node.input[position] = name = f"{node.output[0]}.evened{position}"  # equal weights may be shared
        graph.initializer.append(onnx.numpy_helper.from_array((values.T * factors).T, name))

    for name in parts:
        writer = makers[name]
        while writer.op_type != "Conv":  # the stem's ReLU and pooling pass a scale through
            writer = makers[writer.input[0]]
        for position in range(1, len(writer.input)):
            multiply(writer, position, 1 / scales[name])
    for node in graph.node:
        read = joins.get(node.input[0], node.input[:1])
        if node.op_type == "Conv" and read[0] in scales:
            multiply(node, 1, np.concatenate([scales[name] for name in read]))
    used = {name for node in graph.node for name in node.input}
    for unused in stored.keys() - used:
        graph.initializer.remove(stored[unused])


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
    load_runtime()
    from onnxruntime import quantization

    class Batches(quantization.CalibrationDataReader):  # type: ignore[misc]
        remaining = ({INPUT: batch} for batch in batches)

        def get_next(self) -> dict[str, Floats] | None:
            return next(self.remaining, None)

    joins = [node for node in model.graph.node if node.op_type in ("Concat", "MaxPool")]
    within_one = [{"rmin": np.float32(-1), "rmax": np.float32(1)}]
    with tempfile.TemporaryDirectory() as scratch, quiet():
        exact, rounded = Path(scratch, "exact.onnx"), Path(scratch, "rounded.onnx")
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
        return _optimised(rounded.read_bytes(), "ORT_ENABLE_ALL")


def _optimised(network: bytes, level: str) -> bytes:
    """Let the runtime simplify a graph, at one of its levels of optimisation."""
    onnxruntime = load_runtime()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "optimised.onnx")
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        options.optimized_model_filepath = str(path)
        onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
        return path.read_bytes()
