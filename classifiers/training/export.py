"""From torch to an ONNX file with half-precision weights, and the check that both answer alike."""

import copy
from contextlib import ExitStack

import numpy as np
import onnx
import torch

from acquisition.cube import Floats
from acquisition.errors import HsiLabError
from classifiers.confidence import tempered
from classifiers.runtime import (
    DISTANCES,
    FEATURES,
    INNER_MAPS,
    INPUT,
    OUTPUTS,
    PROBABILITIES,
    open_session,
    run_in_batches,
)
from classifiers.training.densenet_graph import DenseNetGraph, is_plain_densenet
from classifiers.training.loop import predict
from classifiers.training.network import CropNetwork
from classifiers.training.onnx_export import export_onnx

MAX_PROBABILITY_GAP = 0.03
_PREPARED = "prepared"


class Deployed(torch.nn.Module):
    """A network with its temperature.

    Its distances are a `FeatureDistance` from the `known` features or, without those, its chances of a decoy.
    """

    def __init__(self, network: CropNetwork, temperature: float, known: Floats | None) -> None:
        super().__init__()
        self.network, self.temperature = network, temperature
        self.known = None if known is None else torch.nn.Buffer(torch.from_numpy(known.T.copy()))

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Give the graph's `OUTPUTS`, then its `INNER_MAPS`."""
        inner: list[torch.Tensor] = []
        with ExitStack() as hooks:
            for layer in self.shown_layers():
                hooks.enter_context(
                    layer.register_forward_hook(lambda _layer, _in, out: inner.append(out.clone()))
                )
            features = self.network.features(crops)
        probabilities, distances = self.answers(features)
        return probabilities, features, distances, *inner

    def answers(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Give the probabilities and the distances for the last feature maps."""
        probabilities = (self.network.head(features) / self.temperature).softmax(1)
        if self.known is None:
            return probabilities, self.network.decoy_chances(features)
        pooled = features.mean(dim=(2, 3))
        likeness = pooled / pooled.norm(dim=1, keepdim=True).clamp_min(1e-12) @ self.known
        return probabilities, 1 - likeness.amax(1)

    @property
    def is_densenet(self) -> bool:
        """Whether the network is a single DenseNet."""
        members = self.network.members
        return len(members) == 1 and is_plain_densenet(members[0].backbone)

    def on_cpu(self) -> "Deployed":
        copied: Deployed = copy.deepcopy(self).to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        return copied.eval()

    def shown_layers(self) -> list[torch.nn.Module]:
        """Choose the layers that give the `INNER_MAPS`."""
        layers = [each for each in self.network.members[0].modules() if isinstance(each, torch.nn.Conv2d)]
        # Not one that only weighs channels, whose map is a single cell.
        wide = [each for each in layers[1:] if each.kernel_size != (1, 1)] or layers
        return [layers[0], wide[len(wide) // 5]]


def to_onnx(deployed: Deployed, crops: Floats) -> bytes:
    """Export for any number of crops shaped like these. It is an error if it answers otherwise for them."""
    model = (_densenet if deployed.is_densenet else _traced)(deployed.on_cpu(), crops)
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
    return export_onnx(on_cpu, {INPUT: torch.ones(2, *crops.shape[1:])}, (*OUTPUTS, *INNER_MAPS), (0,))


class _Ends(torch.nn.Module):
    """What a single network does before its backbone, and after it."""

    def __init__(self, deployed: Deployed) -> None:
        super().__init__()
        self.deployed = deployed

    def forward(self, crops: torch.Tensor, features: torch.Tensor) -> tuple[torch.Tensor, ...]:
        network = self.deployed.network
        return network.members[0].normalised(network.prepared(crops)), *self.deployed.answers(features)


def _densenet(on_cpu: Deployed, crops: Floats) -> onnx.ModelProto:
    """Trace a DenseNet's two ends, and write its layers between them."""
    examples = {INPUT: torch.ones(2, *crops.shape[1:])}
    with torch.no_grad():
        examples[FEATURES] = on_cpu.network.features(examples[INPUT]).contiguous()
    model = export_onnx(_Ends(on_cpu).eval(), examples, (_PREPARED, PROBABILITIES, DISTANCES), (0,))
    graph, layers = model.graph, on_cpu.network.members[0].backbone.features
    written = DenseNetGraph({layers: FEATURES} | dict(zip(on_cpu.shown_layers(), INNER_MAPS, strict=True)))
    written.add(layers, _PREPARED)
    seam = 1 + next(place for place, node in enumerate(graph.node) if _PREPARED in node.output)
    nodes = [*graph.node[:seam], *written.nodes, *graph.node[seam:]]
    features, (_, probabilities, distances) = graph.input.pop(), graph.output
    inner = [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 4) for name in INNER_MAPS
    ]
    outputs, weights = [probabilities, features, distances, *inner], [*graph.initializer, *written.weights]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, outputs, weights))
    return model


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
