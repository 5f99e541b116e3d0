"""From torch to an ONNX file with half-precision weights, and the check that both answer alike."""

import copy
import io
import warnings
from contextlib import ExitStack

import numpy as np
import onnx
import torch
from torch.nn import functional

from acquisition.cube import Floats
from acquisition.errors import HsiLabError
from classifiers.confidence import tempered
from classifiers.runtime import (
    INNER_MAPS,
    INPUT,
    OFFSETS,
    OUTPUTS,
    PROBABILITIES,
    open_session,
    run_in_batches,
)
from classifiers.training.loop import predict
from classifiers.training.network import CropNetwork

MAX_PROBABILITY_GAP = 0.03


class Deployed(torch.nn.Module):
    """A network with its temperature, and the training specimens' features of `FeatureDistance`."""

    def __init__(self, network: CropNetwork, temperature: float, known: Floats) -> None:
        super().__init__()
        self.network, self.temperature = network, temperature
        self.shows_inner_maps = True
        self.known = torch.nn.Buffer(torch.from_numpy(known.T.copy()))

    def forward(self, crops: torch.Tensor, offsets: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """`offsets` are added to the feature map's channels, which gives Grad-CAM's slopes without torch."""
        inner: list[torch.Tensor] = []
        with ExitStack() as hooks:
            for layer in self._shown_layers() if self.shows_inner_maps else ():
                hooks.enter_context(
                    layer.register_forward_hook(lambda _layer, _in, out: inner.append(out.clone()))
                )
            features = self.network.features(crops)
        logits = self.network.head(features + offsets[:, :, None, None]) / self.temperature
        likeness = functional.normalize(features.mean(dim=(2, 3))) @ self.known
        return logits.softmax(1), features, 1 - likeness.amax(1), logits, *inner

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
    model = traced(deployed.on_cpu(), crops)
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


def traced(on_cpu: Deployed, crops: Floats) -> onnx.ModelProto:
    exported, no_offsets = io.BytesIO(), np.zeros((1, len(on_cpu.known)), np.float32)
    outputs = [*OUTPUTS, *(INNER_MAPS if on_cpu.shows_inner_maps else ())]
    with warnings.catch_warnings():
        # The TorchScript exporter is deprecated, but its successor takes 9 s where it takes under 1.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            on_cpu,
            (torch.from_numpy(crops[:2]), torch.from_numpy(no_offsets)),
            exported,  # type: ignore[arg-type]
            input_names=[INPUT, OFFSETS],
            output_names=outputs,
            dynamic_axes={name: {0: f"{name}_count"} for name in (INPUT, OFFSETS, *outputs)},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(exported.getvalue())
    model.graph.initializer.append(onnx.numpy_helper.from_array(no_offsets, OFFSETS))  # makes it optional
    return model


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store kernels as float16, which halves the file. The runtime widens them once, as it loads."""
    casts = []
    for weights in graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1 and weights.name != OFFSETS:
            name, stored_name = weights.name, f"{weights.name}.half"
            halved = onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(halved, stored_name))
            casts.append(onnx.helper.make_node("Cast", [stored_name], [name], to=onnx.TensorProto.FLOAT))
    nodes = [*casts, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)
