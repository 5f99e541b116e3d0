"""Measure `train --whole` on real photos, and the tray window on real beetles.

    python -m benchmarks.photos [hymenoptera] [oxythyrea] [wheat-rgb] [windows]

Each set is a folder per class in the public data. The default is cross-validated in five folds, with repeated
photos kept together, beside a logistic regression on plain DenseNet121's features at 224 pixels.
"""

import math
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import heading, machine, row
from benchmarks.real_data import real_data
from classifiers.presets import PRESETS
from classifiers.splits import grouped_folds, numbered
from classifiers.training.loop import frozen_features
from classifiers.training.network import pretrained_network
from classifiers.training.procedure import frozen_validation
from hsi_lab.base.parallel import no_progress
from hsi_lab.learning.dataset import read_training_set, usual_window_px
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.learning.window_choice import with_best_window
from hsi_lab.pipeline.options import Settings

SETS = ("hymenoptera", "oxythyrea", "wheat-rgb")
MM_PER_PX, BEETLE_PX, CELL_PX = 0.07, (150, 100), 220


def baseline_errors(data, recipe):
    plain = replace(PRESETS["whole"], window_px=(224, 224))
    network = pretrained_network(plain, 3, len(data.classes))
    crops = torch.nn.functional.interpolate(
        torch.from_numpy(data.crops), 224, mode="bilinear", antialias=True
    )
    features = frozen_features(network, crops.numpy(), torch.device("cpu"))
    folds = grouped_folds(data.labels, numbered(data.shots), 5, np.random.default_rng(recipe.seed))
    regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return np.sum(cross_val_predict(regression, features, data.labels, cv=folds) != data.labels)


def compare(name):
    source, recipe = LabelledSource(real_data(name), Settings(), whole=True), PRESETS["frozen"]
    recipe = replace(recipe, window_px=usual_window_px(source, math.prod(recipe.window_px)))
    labelled, _ = read_training_set(source, recipe)
    data, started_s = labelled.larvae, time.process_time()
    errors = np.sum(~frozen_validation(data, recipe, "cpu"))
    seconds = time.process_time() - started_s
    results = (f"{1 - each / len(data):.1%} ({each})" for each in (errors, baseline_errors(data, recipe)))
    row(name, len(data), labelled.repeated_shots, *results, f"{seconds:.0f} s")


def paste_beetles(folder):
    """Lay the photos' oval middles nine to a white tray, 10.5 mm long."""
    oval = np.zeros(BEETLE_PX[::-1], np.uint8)
    cv2.ellipse(oval, (np.divide(BEETLE_PX, 2), BEETLE_PX, 0), 1, cv2.FILLED)
    for species in real_data("oxythyrea").iterdir():
        files = sorted(species.iterdir())
        (folder / species.name).mkdir()
        for start in range(0, len(files), 9):
            tray = np.full((3 * CELL_PX + 100, 3 * CELL_PX + 100, 3), 215, np.uint8)
            corners = product(range(100, 3 * CELL_PX, CELL_PX), repeat=2)
            for file, (top, left) in zip(files[start : start + 9], corners, strict=False):
                beetle = cv2.resize(cv2.imread(str(file)), BEETLE_PX, interpolation=cv2.INTER_AREA)
                tray[top : top + BEETLE_PX[1], left : left + BEETLE_PX[0]][oval > 0] = beetle[oval > 0]
            cv2.imwrite(str(folder / species.name / f"{start}.png"), tray)


def windows():
    with tempfile.TemporaryDirectory() as scratch:
        paste_beetles(Path(scratch))
        source, recipe = LabelledSource(Path(scratch), Settings.of(mm_per_px=MM_PER_PX)), PRESETS["fast"]
        heading("Window", "Beetles", "Accuracy of frozen features")
        for size_px in ((48, 32), (96, 48), (192, 96)):
            labelled, window = read_training_set(source, replace(recipe, window_px=size_px))
            is_right = frozen_validation(
                labelled.larvae.within(window), replace(recipe, window_px=size_px), "cpu"
            )
            row("{}×{}".format(*size_px), len(is_right), f"{is_right.mean():.1%}")
        chosen = with_best_window(source, recipe, *read_training_set(source, recipe), "cpu", no_progress)[0]
        print("\n`train` chooses {}×{}.".format(*chosen.window_px))


def main(*parts):
    machine()
    heading("Set", "Photos", "Repeats", "Default (errors)", "Baseline (errors)", "Processor time")
    for name in SETS:
        if name in parts or not parts:
            compare(name)
    if "windows" in parts or not parts:
        windows()


if __name__ == "__main__":
    main(*sys.argv[1:])
