"""Train on 20 simulated trays of 10 larvae, then score 100 unseen ones; on each of several rigs.

    python benchmarks/accuracy.py [RIG...]

Every figure rests on simulated larvae, and says nothing about real ones.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import HSI_LAB, heading, machine, row, run

import hsi_lab
from acquisition.simulator.rig import numbered_rig


def against_truth(shots):
    """Trays counted exactly, the mean length error, and accuracy with a missed larva counted as wrong."""
    exact, errors_mm, right = 0, [], []
    for shot in shots:
        truth = json.loads(shot.path.with_suffix(".truth.json").read_text())["larvae"]
        exact += shot.count == len(truth)
        for true in truth:
            found = min(
                shot.larvae, key=lambda larva: np.hypot(larva.x_px - true["x_px"], larva.y_px - true["y_px"])
            )
            is_there = np.hypot(found.x_px - true["x_px"], found.y_px - true["y_px"]) < found.width_px
            errors_mm.append(abs(found.length_mm - true["length_mm"]))
            right.append(is_there and found.stage == true["stage"])
    return exact, np.mean(errors_mm), np.mean(right)


def main(*rigs):
    machine()
    heading(
        "Rig",
        "mm per pixel",
        "Training",
        "Trained there",
        "`starter`",
        "Length rule",
        "Trays counted exactly",
        "Mean length error",
    )
    for rig in map(int, rigs or (0, 7, 43)):
        with tempfile.TemporaryDirectory() as scratch:
            known, unseen, model, workspace = (
                Path(scratch, name) for name in ("known", "unseen", "model", "workspace")
            )
            hsi_lab.simulate(known, rig=rig, seed=101)
            hsi_lab.simulate(unseen, trays=100, mixed=True, rig=rig, seed=102)
            seconds = run(*HSI_LAB, "train", known, "--out", model, "--device", "cpu").seconds
            results = [
                against_truth(hsi_lab.score(unseen, workspace=workspace, model=each).shots)
                for each in (model, "starter", "length")
            ]
        exact, error_mm, _ = results[0]
        accuracies = (f"{accuracy:.1%}" for _, _, accuracy in results)
        row(
            rig,
            numbered_rig(rig).mm_per_px,
            f"{seconds:.0f} s",
            *accuracies,
            f"{exact} of 100",
            f"{error_mm:.2f} mm",
        )
    print("\nTargets: under 180 s on 2 cores, at least 95% when trained there, 100 of 100, at most 0.25 mm.")


if __name__ == "__main__":
    main(*sys.argv[1:])
