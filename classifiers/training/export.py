"""From torch to an ONNX file with half-precision weights, and the check that both answer alike."""

import copy
from contextlib import ExitStack

import numpy as np
import onnx
import torch
from timm.models.densenet import DenseNet

from acquisition.cube import Floats
from acquisition.errors import HsiLabError
from classifiers.confidence import tempered
from classifiers.runtime import (
    INNER_MAPS,
    INPUT,
    OUTPUTS,
    PROBABILITIES,
    open_session,
    run_in_batches,
)
from classifiers.training.loop import predict
from classifiers.training.network import CropNetwork
from classifiers.training.onnx_export import export_onnx

MAX_PROBABILITY_GAP = 0.03


class Deployed(torch.nn.Module):
    """A network with its temperature, and the training specimens' features of `FeatureDistance`."""

    def __init__(self, network: CropNetwork, temperature: float, known: Floats) -> None:
        super().__init__()
        self.network, self.temperature = network, temperature
        self.known = torch.nn.Buffer(torch.from_numpy(known.T.copy()))

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Give the graph's `OUTPUTS`, then its `INNER_MAPS`."""
        inner: list[torch.Tensor] = []
        with ExitStack() as hooks:
            for layer in self._shown_layers():
                hooks.enter_context(
                    layer.register_forward_hook(lambda _layer, _in, out: inner.append(out.clone()))
                )
            features = self.network.features(crops)
        logits = self.network.head(features) / self.temperature
        pooled = features.mean(dim=(2, 3))
        likeness = pooled / pooled.norm(dim=1, keepdim=True).clamp_min(1e-12) @ self.known
        return logits.softmax(1), features, 1 - likeness.amax(1), *inner

    @property
    def is_densenet(self) -> bool:
        """Whether the network is a single DenseNet."""
        members = self.network.members
        return len(members) == 1 and isinstance(members[0].backbone, DenseNet)

    def on_cpu(self) -> "Deployed":
        copied: Deployed = copy.deepcopy(self).to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        return copied.eval()

    def _shown_layers(self) -> list[torch.nn.Module]:
        layers = [each for each in self.network.members[0].modules() if isinstance(each, torch.nn.Conv2d)]
        # Not one that only weighs channels, whose map is a single cell.
        wide = [each for each in layers[1:] if each.kernel_size != (1, 1)] or layers
        return [layers[0], wide[len(wide) // 5]]


def to_onnx(deployed: Deployed, crops: Floats) -> bytes:
    """Export for any number of crops shaped like these. It is an error if it answers otherwise for them."""
    model = _traced(deployed.on_cpu(), crops)
    _halve_weights(model.graph)
    network: bytes = model.SerializeToString()
    [exported] = run_in_batches(open_session(network), crops, [PROBABILITIES])
    gap = np.abs(tempered(predict(deployed.network, crops), deployed.temperature) - exported).max()
    if not gap <= MAX_PROBABILITY_GAP:
        raise HsiLabError(
            f"The exported network's probabilities differ from torch's by up to {gap:.3f}, so it was not "
            "saved. Upgrade torch and onnxruntime, or train again with a lower --learning-rate."
        )
    return network


def _traced(on_cpu: Deployed, crops: Floats) -> onnx.ModelProto:
    examples, outputs = {INPUT: torch.ones(2, *crops.shape[1:])}, (*OUTPUTS, *INNER_MAPS)
    if not on_cpu.is_densenet:
        return export_onnx(on_cpu, examples, outputs, free_axes=(0,))
    model = export_onnx(on_cpu, examples, outputs)  # a fixed batch is traced in half the time
    _free_batch(model.graph)
    return model


def _free_batch(graph: onnx.GraphProto) -> None:
    """Let a DenseNet take any number of crops. It depends on that number only where it flattens them."""
    shapes = {node.input[1] for node in graph.node if node.op_type == "Reshape"}
    for stored in graph.initializer:
        if stored.name in shapes:
            shape = onnx.numpy_helper.to_array(stored).copy()
            shape[0] = -1
            stored.CopyFrom(onnx.numpy_helper.from_array(shape, stored.name))
    del graph.value_info[:]
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "count"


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
