"""Round an ONNX network to int8, with ONNX Runtime's own tools."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx

from acquisition.cube import Floats
from classifiers.runtime import load_runtime
from classifiers.training.onnx_export import quiet


def quantised(
    model: onnx.ModelProto, batches: Iterable[Floats], nodes: Sequence[str], **options: Any
) -> bytes:
    """Round some nodes' weights and values, the latter within the ranges that they have for these inputs.

    `options` are the quantiser's `extra_options`.
    """
    load_runtime()
    from onnxruntime import quantization

    class Batches(quantization.CalibrationDataReader):  # type: ignore[misc]
        remaining = ({model.graph.input[0].name: batch} for batch in batches)

        def get_next(self) -> Mapping[str, Floats] | None:
            return next(self.remaining, None)

    with tempfile.TemporaryDirectory() as scratch, quiet():
        exact, rounded = Path(scratch, "exact.onnx"), Path(scratch, "rounded.onnx")
        onnx.save(model, exact)
        quantization.quantize_static(
            exact,
            rounded,
            Batches(),
            nodes_to_quantize=nodes,
            per_channel=True,
            reduce_range=True,  # full-range weights overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            extra_options=options,
        )
        return rounded.read_bytes()


def optimised(network: bytes, level: str) -> bytes:
    """Let the runtime simplify a graph, at one of its levels of optimisation."""
    onnxruntime = load_runtime()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "optimised.onnx")
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        options.optimized_model_filepath = str(path)
        onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
        return path.read_bytes()
