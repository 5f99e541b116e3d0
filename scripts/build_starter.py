"""Rebuild the shipped `starter` model from simulated trays of 60 rigs.

    python scripts/build_starter.py [PRETRAINED_WEIGHTS]

It takes about 6 minutes on 2 cores. Commit the result rarely: each version adds 23 MB to the history.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import hsi_lab
from classifiers.card import CARD_FILE
from classifiers.runtime import network_file
from classifiers.store import STARTER, STARTER_FOLDER
from hsi_lab.cli.display import progress_display

RIGS = range(1000, 1060)  # none that the samples, tests or benchmarks use


def main(weights: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch, progress_display() as progress:
        data, model = Path(scratch, "data"), Path(scratch, STARTER)
        for done, rig in enumerate(RIGS):
            progress("Simulating", done, len(RIGS))
            hsi_lab.simulate(Path(scratch, "rig"), trays=4, larvae=16, rig=rig, touching=0.25 * (rig % 2))
            for stage in Path(scratch, "rig").iterdir():
                shutil.move(stage, data / stage.name / str(rig))
        assessment = hsi_lab.train(data, out=model, weights=weights, epochs=8, progress=progress)
        shutil.rmtree(STARTER_FOLDER, ignore_errors=True)
        STARTER_FOLDER.mkdir()
        for name in (CARD_FILE, *map(network_file, assessment.model.network_digests)):
            shutil.copy(model / name, STARTER_FOLDER)
    print(f"Wrote {STARTER_FOLDER}: {assessment.accuracy:.1%} on held-out simulated trays.")


if __name__ == "__main__":
    main(*sys.argv[1:])
