"""Rebuild the shipped `starter` model from simulated trays of 160 rigs.

    python scripts/build_starter.py [PRETRAINED_WEIGHTS]

It takes about 2 minutes. Commit the result rarely: each version adds 15 MB to the history.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

import hsi_lab
from acquisition.simulator.camera import expose
from acquisition.simulator.cases import STAGES
from acquisition.simulator.rig import numbered_rig
from acquisition.simulator.tray import lay_tray
from classifiers.species import default_species
from classifiers.store import STARTER, STARTER_FOLDER, saving_model
from hsi_lab.base.parallel import Progress
from hsi_lab.cli.display import progress_display
from hsi_lab.tools.simulate import write_shot

RIGS = range(1000, 1160)  # none that the samples, tests or benchmarks use
_LARVAE_PER_TRAY = 12
_WINDOW_PX = (48, 32)  # the simulator's cases show no more in a larger one
_SHARE_UNUSUAL = 0.55
# Lower than training sets it, so that any other drawing goes by length. The simulator's trays stay under it.
_NEW_TRAY = 0.015


def with_byte_kernels(network: bytes) -> bytes:
    """Halve the float network's file, so that both networks fit in 20 MB. It still runs in float."""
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
    card = replace(model.card, rejection=replace(model.card.rejection, new_tray=_NEW_TRAY))
    with saving_model(STARTER_FOLDER, card, [with_byte_kernels(exact), int8]) as shipped:
        shipped.start(exact=True)


def write_trays(folder: Path, progress: Progress) -> None:
    """Write each tray from a rig of its own. Many have slenderer cases, or smaller pieces, than usual."""
    stages = list(STAGES)
    for done, number in enumerate(RIGS):
        progress("Simulating", done, len(RIGS))
        rng, stage = np.random.default_rng(number), stages[number % len(stages)]
        rig = numbered_rig(number)
        if rng.random() < _SHARE_UNUSUAL:
            rig = replace(rig, case_width=rng.uniform(0.55, 1.1), piece_size=rng.uniform(0.35, 1.0))
        tray = lay_tray([stage] * _LARVAE_PER_TRAY, rig, rng, touching=rng.choice((0, 0, 0.25)))
        write_shot(folder / stage / f"{number}.cue", tray, rig, expose(tray, rig, rng))


def main(weights: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch, progress_display() as progress:
        data, model = Path(scratch, "data"), Path(scratch, STARTER)
        write_trays(data, progress)
        assessment = hsi_lab.train(
            data,
            out=model,
            species=default_species(),
            weights=weights,
            window=_WINDOW_PX,
            epochs=5,
            progress=progress,
        )
        ship(model)
    print(f"Wrote {STARTER_FOLDER}: {assessment.accuracy:.1%} on held-out simulated trays.")


if __name__ == "__main__":
    main(*sys.argv[1:])
