"""From torch to an ONNX file with half-precision weights, and the check that both answer alike."""

import copy
import io
import warnings

import numpy as np
import onnx
import torch

from acquisition.cube import Floats
from acquisition.errors import HsiLabError
from classifiers.runtime import INPUT, OUTPUTS, Network
from classifiers.training.loop import predict
from classifiers.training.network import CropNetwork

MAX_PROBABILITY_GAP = 0.03


class _WithSoftmax(torch.nn.Module):
    def __init__(self, network: CropNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits, features = self.network(crops)
        return logits.softmax(1), features


def to_onnx(network: CropNetwork, example: Floats) -> bytes:
    """Export for any number of crops shaped like those in `example`."""
    exported = io.BytesIO()
    on_cpu = copy.deepcopy(network).to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    with warnings.catch_warnings():
        # The TorchScript exporter is deprecated, but its successor takes 9 s where it takes under 1.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _WithSoftmax(on_cpu).eval(),
            (torch.from_numpy(example[:2]),),
            exported,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=list(OUTPUTS),
            dynamic_axes={name: {0: "larvae"} for name in (INPUT, *OUTPUTS)},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(exported.getvalue())
    _halve_weights(model.graph)
    serialised: bytes = model.SerializeToString()
    return serialised


def check_export(network: CropNetwork, exported: Network, crops: Floats) -> float:
    """The largest difference between the two's probabilities; an error if it could matter."""
    gap = float(np.abs(predict(network, crops) - exported.probabilities(crops, [])).max())
    if not gap <= MAX_PROBABILITY_GAP:
        raise HsiLabError(
            f"The exported network's probabilities differ from torch's by up to {gap:.3f}, so it was not "
            "saved. Upgrade torch and onnxruntime, or train again with a lower --learning-rate."
        )
    return gap


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store kernels as float16, which halves the file. The runtime widens them once, as it loads."""
    casts = []
    for weights in graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
            name, stored_name = weights.name, f"{weights.name}.half"
            halved = onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(halved, stored_name))
            casts.append(onnx.helper.make_node("Cast", [stored_name], [name], to=onnx.TensorProto.FLOAT))
    nodes = [*casts, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)
