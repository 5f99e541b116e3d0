"""Export any torch network to ONNX, with the exporter that is built on `torch.export`."""

import gc
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import onnx
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

_OPSET = 18


def export_onnx(
    network: torch.nn.Module,
    examples: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    free_axes: Sequence[int] = (),
) -> onnx.ModelProto:
    """Trace a network on the CPU, and simplify its graph.

    Parameters
    ----------
    network
        In evaluation mode.
    examples
        An example of each input, by its name in the graph and in the order of the arguments.
    outputs
        The names of the outputs.
    free_axes
        The axes of the inputs that may have any length. Their examples must be longer than 1.

    Returns
    -------
    onnx.ModelProto
        With its weights inside, and with nothing of the machine that made it.
    """
    free = dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC)
    # The fused attention kernel lays its result out otherwise than its export does, which breaks MaxViT.
    with quiet(), _no_collection(), sdpa_kernel(SDPBackend.MATH):
        program = torch.onnx.export(
            network,
            tuple(examples.values()),
            input_names=list(examples),
            output_names=list(outputs),
            dynamic_shapes=[free for _ in examples] if free else None,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # These hold stack traces, with the paths of the machine that trained it.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer, *graph.value_info):
        del part.metadata_props[:]
    return model


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the advice that the exporter and the quantiser give as warnings and in the log."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


@contextmanager
def _no_collection() -> Iterator[None]:
    """Pause the garbage collector, which would take an eighth of the time of tracing."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
