"""Check occlusion maps: does hiding what they mark lower the probability more than hiding other parts?"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import hsi_lab
from benchmarks.harness import heading, machine, row
from classifiers.activation import hide, occlusion_map
from hsi_lab.base.parallel import no_progress
from hsi_lab.learning.dataset import read_for_model
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings

SHARE_HIDDEN = 0.25  # of a specimen's pixels
MAX_SPECIMENS = 80


def hidden_copies(crop, heat):
    """Return the crop with the hottest, and with the coolest, part of its specimen hidden."""
    contrast = np.abs(crop - hide(crop, True)).max(axis=0)
    is_specimen = contrast > contrast.max() / 3
    cool, hot = np.quantile(heat[is_specimen], [SHARE_HIDDEN, 1 - SHARE_HIDDEN])
    return np.stack([hide(crop, is_specimen & (heat >= hot)), hide(crop, is_specimen & (heat <= cool))])


def check_maps(model, folder):
    card = model.card
    source = LabelledSource(folder, Settings(), whole=card.whole)
    crops = read_for_model(source, card, card.classes, no_progress).larvae.within(card.window).crops
    crops = np.random.default_rng(0).permutation(crops)[:MAX_SPECIMENS]
    labels = model.answers(crops, []).probabilities.argmax(axis=1)
    probabilities, seconds = [], []
    for crop, label in zip(crops, labels, strict=True):
        started = time.process_time()
        occlusion = occlusion_map(model, crop, label)
        seconds.append(time.process_time() - started)
        quarters = model.answers(hidden_copies(crop, occlusion.heat), []).probabilities[:, label]
        probabilities.append([occlusion.probability, occlusion.probability_when_hidden, *quarters])
    probabilities = np.array(probabilities)
    heading("Mean probability", "Specimens", "Intact", "Marked hidden", "Hottest quarter", "Coolest quarter")
    groups = {name: probabilities[labels == label] for label, name in enumerate(card.classes)}
    for name, rows in (groups | {"All": probabilities}).items():
        if len(rows):
            row(name, len(rows), *(f"{mean:.0%}" for mean in rows.mean(axis=0)))
    lowered = np.mean(probabilities[:, 1] < probabilities[:, 0] - 0.1)
    print(f"\nHiding what is marked costs over 10 points for {lowered:.0%} of the specimens.")
    print(f"A map takes {np.median(seconds):.2f} s of CPU time.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--data", type=Path, help="a folder per class; by default new simulated trays")
    arguments = parser.parse_args()
    machine()
    with tempfile.TemporaryDirectory() as temporary:
        if arguments.data is None:
            hsi_lab.simulate(temporary, trays=8, seed=906)
        check_maps(hsi_lab.load_model(arguments.model), arguments.data or Path(temporary))


if __name__ == "__main__":
    main()
