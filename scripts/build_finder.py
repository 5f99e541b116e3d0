"""Train the shipped finder from nothing, on drawn scenes and simulated trays.

    python scripts/build_finder.py [--seed N] [--out DIR]

It needs the `train` extra and no download, and takes about 75 minutes on one core with bfloat16.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file

from classifiers.finder.card import FinderCard
from classifiers.finder.network import SHIPPED_FOLDER, WEIGHTS_FILE, Finder
from classifiers.runtime import digest_of
from classifiers.training.finder_export import export_finder
from classifiers.training.finder_loop import fit_finder
from classifiers.training.finder_loss import finder_loss
from classifiers.training.finder_network import FinderNetwork
from classifiers.training.finder_scenes import drawn_batches

_STEPS_PER_LINE = 500


class Phase(NamedTuple):
    """A stretch of training."""

    steps: int
    learning_rate: float
    tray_scenes_per_batch: int


# The second has more of the simulator's trays, whose spiky cases are the hardest to part.
PHASES = (Phase(28_000, 0.012, 3), Phase(6000, 0.004, 7))


def train(network: FinderNetwork, phase: Phase, seed: int) -> bytes:
    """Train a network in place, and return it as ONNX."""
    losses = []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if step % _STEPS_PER_LINE == 0:
            print(f"step {step} of {phase.steps}: loss {np.mean(losses[-_STEPS_PER_LINE:]):.3f}", flush=True)

    batches = drawn_batches(np.random.default_rng(seed), phase.tray_scenes_per_batch)
    fit_finder(
        network, batches, finder_loss, steps=phase.steps, learning_rate=phase.learning_rate, after_step=report
    )
    network.half().float()  # half precision is plenty to teach from, and halves the stored weights
    return export_finder(network, batches)


def save(network: FinderNetwork, exported: bytes, seed: int, folder: Path) -> None:
    """Write the finder, and the weights that teaching starts from."""
    weights = {
        name: each.half() if each.is_floating_point() else each for name, each in network.state_dict().items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / WEIGHTS_FILE)
    training = {"steps": sum(phase.steps for phase in PHASES), "seed": seed}
    card = FinderCard(name="general", digest=digest_of(exported), training=training)
    Finder(card, exported).save(folder, overwrite=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    network = FinderNetwork()
    for number, phase in enumerate(PHASES):
        exported = train(network, phase, arguments.seed + number)
    save(network, exported, arguments.seed, arguments.out)


if __name__ == "__main__":
    main()
