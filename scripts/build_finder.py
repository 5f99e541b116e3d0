"""Train the shipped finder from nothing, on drawn scenes and simulated trays.

    python scripts/build_finder.py [--steps N] [--seed N] [--out DIR]

It needs the `train` extra and no download, and takes about an hour on one core with bfloat16.
"""

import argparse
from pathlib import Path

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

_LEARNING_RATE = 0.012
_STEPS_PER_LINE = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=28_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    network, losses = FinderNetwork(), []

    def report(step: int, loss: float) -> None:
        losses.append(loss)
        if step % _STEPS_PER_LINE == 0:
            print(f"step {step}: loss {np.mean(losses[-_STEPS_PER_LINE:]):.3f}", flush=True)

    batches = drawn_batches(np.random.default_rng(arguments.seed))
    fit_finder(
        network, batches, finder_loss, steps=arguments.steps, learning_rate=_LEARNING_RATE, after_step=report
    )
    network.half().float()  # half precision is plenty to teach from, and halves the stored weights
    weights = {
        name: each.half() if each.is_floating_point() else each for name, each in network.state_dict().items()
    }
    arguments.out.mkdir(parents=True, exist_ok=True)
    save_file(weights, arguments.out / WEIGHTS_FILE)
    exported = export_finder(network, drawn_batches(np.random.default_rng(arguments.seed)))
    training = {"steps": arguments.steps, "seed": arguments.seed}
    card = FinderCard(name="general", digest=digest_of(exported), training=training)
    Finder(card, exported).save(arguments.out, overwrite=True)


if __name__ == "__main__":
    main()
