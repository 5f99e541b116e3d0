"""Write a DenseNet's layers as ONNX nodes. Tracing its hundreds of layers would take as long as training."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from timm.layers.norm_act import BatchNormAct2d
from timm.models.densenet import DenseBlock, DenseNet, DenseTransition
from torch import nn


def is_plain_densenet(backbone: nn.Module) -> bool:
    """Tell whether `DenseNetGraph` knows all its layers. One with blurred pooling has others."""
    return isinstance(backbone, DenseNet) and isinstance(backbone.features.pool0, nn.MaxPool2d)


class DenseNetGraph:
    """The nodes and weights of a DenseNet's layers, in the form that runs fastest.

    Parameters
    ----------
    output_names
        Gives some layers' outputs their names in the graph.
    """

    def __init__(self, output_names: Mapping[nn.Module, str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self._output_names = output_names

    def add(self, layer: Any, source: str) -> str:
        """Append a layer that reads the value named `source`, and return the name of its output."""
        match layer:
            case nn.Conv2d():
                geometry = {"strides": layer.stride, "pads": [*layer.padding, *layer.padding]}
                output = self._node("Conv", [source], [layer.weight], **geometry)
            case BatchNormAct2d():
                values = [layer.weight, layer.bias, layer.running_mean, layer.running_var]
                normalised = self._node("BatchNormalization", [source], values, epsilon=layer.eps)
                output = self._node("Relu", [normalised])
            case nn.MaxPool2d():
                output = self._node("MaxPool", [source], kernel_shape=(3, 3), strides=(2, 2), pads=[1] * 4)
            case DenseTransition():
                # Pooling before the 1×1 convolution gives the same, with a quarter of the products.
                # As a convolution of each channel by itself, it is ten times as fast in int8.
                norm, convolution, _ = layer
                channels = len(norm.state_dict()["weight"])
                means = torch.full((channels, 1, 2, 2), 0.25)
                pooled = self._node("Conv", [self.add(norm, source)], [means], group=channels, strides=(2, 2))
                output = self.add(convolution, pooled)
            case DenseBlock():
                output = source
                for each in layer.values():  # two long copies beat twenty short ones
                    output = self._node("Concat", [output, self.add(each, output)], axis=1)
            case _:
                output = source
                for each in layer.children():
                    output = self.add(each, output)
        if layer in self._output_names:
            output = self.nodes[-1].output[0] = self._output_names[layer]
        return output

    def _node(self, kind: str, sources: list[str], weights: Any = (), **attributes: Any) -> str:
        name = f"dense{len(self.nodes)}"
        stored = [
            onnx.numpy_helper.from_array(np.asarray(values.detach()), f"{name}.{position}")
            for position, values in enumerate(weights)
        ]
        self.weights += stored
        inputs = [*sources, *(each.name for each in stored)]
        self.nodes.append(onnx.helper.make_node(kind, inputs, [name], name, **attributes))
        return name
