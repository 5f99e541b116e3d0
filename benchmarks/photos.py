"""`train --whole` on a folder per class of photos, in five folds; then with each class left out.

    python -m benchmarks.photos FOLDER [folds] [strangers]

The docs' figures are for the 339 *Oxythyrea* photos of Valan et al. 2019, which are `datasets/D3/images`
in the GitHub repository valanm/off-the-shelf-insect-identification. Each training takes some minutes.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

import hsi_lab
from benchmarks.harness import heading, machine, row
from benchmarks.strangers import aucs, predictions_for


def linked(files, folder):
    for file in files:
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / file.parent.name / file.name).symlink_to(file.absolute())
    return folder


def deal(files):
    return StratifiedKFold(5, shuffle=True, random_state=2027).split(
        files, [file.parent.name for file in files]
    )


def folds(files, scratch):
    heading("Fold", "Photos", "Wrong class", "`unknown`", "Calibration error", "Training", "Processor time")
    wrong = unknown = 0
    for number, (known, unseen) in enumerate(deal(files), start=1):
        model, started_s = scratch / f"model{number}", (time.perf_counter(), time.process_time())
        hsi_lab.train(linked(files[known], scratch / f"known{number}"), out=model, whole=True)
        times_s = time.perf_counter() - started_s[0], time.process_time() - started_s[1]
        tested = hsi_lab.evaluate(model, linked(files[unseen], scratch / f"unseen{number}"))
        undecided = sum(case.prediction.stage == "unknown" for case in tested.mistakes)
        wrong, unknown = wrong + len(tested.mistakes) - undecided, unknown + undecided
        counts = len(unseen), len(tested.mistakes) - undecided, undecided
        row(number, *counts, f"{tested.calibration_error:.1%}", *(f"{each:.0f} s" for each in times_s))
    print(f"\nAccuracy {1 - (wrong + unknown) / len(files):.1%}, with `unknown` counted as wrong.")
    print("Targets: 97%, and under 10 minutes a training on 2 cores.")


def strangers(files, scratch):
    """Trained on four fifths of the other classes, without the refit."""
    heading("Left out", "Feature distance", "The bark-beetle paper's rule", "Lowest confidence")
    for name in sorted({file.parent.name for file in files}):
        is_stranger = np.array([file.parent.name == name for file in files])
        others = files[~is_stranger]
        known, unseen = next(deal(others))
        folder = scratch / name
        hsi_lab.train(linked(others[known], folder / "known"), out=folder / "model", whole=True, refit=False)
        model = hsi_lab.load_model(folder / "model")
        good, strange = (
            [one for file in part for _, one in predictions_for(model, file)]
            for part in (others[unseen], files[is_stranger])
        )
        row(name, *(f"{each:.3f}" for each in aucs(good, strange)))


def main(folder, *parts):
    machine()
    files = np.array(sorted(Path(folder).glob("*/*")))
    for part in (folds, strangers):
        if part.__name__ in parts or not parts:
            with tempfile.TemporaryDirectory() as scratch:
                part(files, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
