"""Train on 20 simulated trays of 10 larvae, then score 100 clean and 30 littered ones; on several rigs.

    python -m benchmarks.accuracy [RIG...]

Every figure rests on simulated larvae, and says nothing about real ones.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import hsi_lab
from acquisition.simulator.rig import numbered_rig
from benchmarks.harness import HSI_LAB, heading, machine, row, run
from benchmarks.strangers import aucs, predictions_for
from classifiers.confidence import calibration_error
from hsi_lab.workspace.edits import contains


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


def lying_on(model, paths, kind):
    """Predictions for what was found on the trays' true larvae or intruders, and the truth of each."""
    return [
        (prediction, true["stage"])
        for path in paths
        for truth in [json.loads(path.with_suffix(".truth.json").read_text())[kind]]
        for larva, prediction in predictions_for(model, path)
        for true in truth
        if contains(larva, true["x_px"], true["y_px"])
    ]


def rejection(model, clean, littered):
    model = hsi_lab.load_model(model)
    good, stages = zip(*lying_on(model, clean, "larvae"), strict=True)
    strange = tuple(prediction for prediction, _ in lying_on(model, littered, "intruders"))
    likeliest = np.array([max(one.probabilities, key=one.probabilities.get) for one in good])
    error = calibration_error(np.array([one.confidence for one in good]), likeliest == stages)
    away = (np.mean([one.flag in ("unfamiliar", "foreign") for one in part]) for part in (good, strange))
    return *(f"{each:.3f}" for each in aucs(good, strange)), *(f"{each:.1%}" for each in (*away, error))


def main(*rigs):
    machine()
    rejections = []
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
            clean = hsi_lab.simulate(unseen, trays=100, mixed=True, rig=rig, seed=102)
            littered = hsi_lab.simulate(
                Path(scratch, "littered"), trays=30, larvae=4, intruders=8, rig=rig, seed=103
            )
            seconds = run(*HSI_LAB, "train", known, "--out", model, "--device", "cpu").seconds
            results = [
                against_truth(hsi_lab.score(unseen, workspace=workspace, model=each).shots)
                for each in (model, "starter", "length")
            ]
            rejections += [
                (rig, name, *rejection(each, clean, littered))
                for name, each in (("Trained there", model), ("`starter`", "starter"))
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
    scores = ("AUC: feature distance", "The paper's rule", "Lowest confidence")
    heading("Rig", "Model", *scores, "Larvae turned away", "Intruders turned away", "Calibration error")
    for cells in rejections:
        row(*cells)
    print("\nTargets: AUC 0.99, at most 1% of larvae turned away, calibration error at most 3%.")


if __name__ == "__main__":
    main(*sys.argv[1:])
