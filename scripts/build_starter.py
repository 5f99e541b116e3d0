"""Rebuild the shipped `starter` model from simulated trays of 60 rigs.

    python scripts/build_starter.py [PRETRAINED_WEIGHTS]

It takes about 8 minutes on 2 cores. Commit the result rarely: each version adds 18 MB to the history.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

import hsi_lab
from classifiers.store import STARTER, STARTER_FOLDER, saving_model
from hsi_lab.cli.display import progress_display

RIGS = range(1000, 1060)  # none that the samples, tests or benchmarks use


def with_byte_kernels(network: bytes) -> bytes:
    """The float network at half its size, so that both networks fit in 20 MB. It still runs in float."""
    model = onnx.load_from_string(network)
    stored, nodes = {each.name: each for each in model.graph.initializer}, []
    for node in model.graph.node:
        nodes.append(node)
        if node.op_type == "Cast" and node.input[0] in stored and len(stored[node.input[0]].dims) == 4:
            kernels, name = (
                onnx.numpy_helper.to_array(stored[node.input[0]]).astype(np.float32),
                node.output[0],
            )
            steps = np.abs(kernels).max(axis=(1, 2, 3), keepdims=True).clip(1e-12) / 127
            stored[node.input[0]].CopyFrom(
                onnx.numpy_helper.from_array(np.rint(kernels / steps).astype(np.int8), node.input[0])
            )
            model.graph.initializer.append(onnx.numpy_helper.from_array(steps, f"{name}.steps"))
            node.output[0] = f"{name}.whole"
            nodes.append(onnx.helper.make_node("Mul", [node.output[0], f"{name}.steps"], [name]))
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model.SerializeToString()


def ship(folder: Path) -> None:
    model = hsi_lab.load_model(folder)
    exact, int8 = model.read_networks()
    with saving_model(STARTER_FOLDER, model.card, [with_byte_kernels(exact), int8]) as shipped:
        shipped.start(exact=True)


def main(weights: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch, progress_display() as progress:
        data, model = Path(scratch, "data"), Path(scratch, STARTER)
        for done, rig in enumerate(RIGS):
            progress("Simulating", done, len(RIGS))
            hsi_lab.simulate(Path(scratch, "rig"), trays=4, larvae=16, rig=rig, touching=0.25 * (rig % 2))
            for stage in Path(scratch, "rig").iterdir():
                shutil.move(stage, data / stage.name / str(rig))
        assessment = hsi_lab.train(data, out=model, weights=weights, epochs=8, progress=progress)
        ship(model)
    print(f"Wrote {STARTER_FOLDER}: {assessment.accuracy:.1%} on held-out simulated trays.")


if __name__ == "__main__":
    main(*sys.argv[1:])
