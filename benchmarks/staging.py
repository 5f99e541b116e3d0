"""Measure `starter`, and models trained on 20 trays, on trays that they have not seen.

    python -m benchmarks.staging [starter] [trained]

The trays come from the simulator, from the second drawing and, if `metisa` is among the public data, from
pictures of real cases. Each part takes a few minutes.
"""

import json
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import hsi_lab
from acquisition.simulator.camera import expose
from acquisition.simulator.rig import Rig
from acquisition.simulator.tray import lay_tray
from benchmarks import second_drawing
from benchmarks.harness import heading, machine, row
from benchmarks.real_data import find_real_data
from hsi_lab.tools.simulate import write_shot

STAGES = list(second_drawing.LENGTHS_MM)
TEST_TRAYS, LARVAE_PER_TEST_TRAY = 20, 20
NEAR_PX = 12
OTHER_RIGS = (
    Rig(blur_px=1.3),
    Rig(case_brightness=1.6),
    Rig(case_greenness=0.8),
    Rig(noise=0.025),
    Rig(blur_px=1.1, case_brightness=1.4, case_greenness=0.6, noise=0.015),
)


@cache
def unseen_trays(scratch, drawing, other_day=False):
    """Write trays of mixed stages, and return their folder."""
    folder = scratch / f"{drawing} {other_day}"
    for number in range(TEST_TRAYS):
        rng = np.random.default_rng([2027, other_day, number])
        stages = rng.choice(STAGES, LARVAE_PER_TEST_TRAY).tolist()
        if drawing == "simulator":
            rig = OTHER_RIGS[number % len(OTHER_RIGS)] if other_day else Rig()
            tray = lay_tray(stages, rig, rng)
            write_shot(folder / f"{number}.cue", tray, rig, expose(tray, rig, rng))
        else:
            days = second_drawing.OTHER_DAYS if other_day else (second_drawing.USUAL_DAY,)
            second_drawing.write_tray(folder / f"{number}.hdr", stages, days[number % len(days)], rng)
    return folder


def real_trays(source, folder):
    """Write the `metisa` trays as cubes. Green stands for 538 nm, and its mean with blue for 506 nm."""
    labels = json.loads((source / "labels.json").read_text())
    for image in labels["images"]:
        blue, green, _ = cv2.split(cv2.imread(str(source / image["file_name"])) / 255)
        truth = []
        for case in labels["annotations"]:
            if case["image_id"] == image["id"] and case["stage"] in STAGES:
                moments = cv2.moments(np.float32(case["segmentation"]).reshape(-1, 2))
                x_px, y_px = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
                truth.append({"stage": case["stage"], "x_px": x_px, "y_px": y_px})
        path = folder / f"{image['id']}.hdr"
        second_drawing.write_two_bands(path, np.dstack([(blue + green) / 2, green]), truth)
    return folder


def found_and_true(model, folder, kind="larvae"):
    """Score a folder, and pair each true object with the counted one that lies on it, or with None."""
    for shot in hsi_lab.score(folder, model=model, workspace=None).shots:
        for true in json.loads(shot.path.with_suffix(".truth.json").read_text())[kind]:
            near = (
                larva
                for larva in shot.larvae
                if larva.count and np.hypot(larva.x_px - true["x_px"], larva.y_px - true["y_px"]) < NEAR_PX
            )
            yield next(near, None), true["stage"]


def accuracy(model, folder):
    """A larva that is missed or `unknown` counts as wrong."""
    right = [found is not None and found.stage == stage for found, stage in found_and_true(model, folder)]
    return f"{np.mean(right):.1%}"


def intruders_staged(model, scratch):
    folder = scratch / "littered"
    if not folder.exists():
        hsi_lab.simulate(folder, trays=8, mixed=True, intruders=6, seed=103)
    intruders = [found for found, _ in found_and_true(model, folder, "intruders")]
    counted = [each for each in intruders if each]
    staged = sum(each.stage in STAGES for each in counted)
    print(f"\nOf {len(intruders)} scraps and other insects, {len(counted)} count and {staged} get a stage.")


def starter(scratch):
    folders = {
        "The simulator": unseen_trays(scratch, "simulator"),
        "The second drawing": unseen_trays(scratch, "second"),
        "The second drawing, other days": unseen_trays(scratch, "second", True),
    }
    if source := find_real_data("metisa/test"):
        folders["Real cases, S2 to S5"] = real_trays(source, scratch / "real")
    heading("Trays", "`starter`", "Length rule")
    for name, folder in folders.items():
        row(name, accuracy("starter", folder), accuracy("length", folder))
    intruders_staged("starter", scratch)


def trained(scratch):
    hsi_lab.simulate(scratch / "simulator", seed=101)
    second_drawing.write_trays(scratch / "second", 20, seed=101)
    heading("Drawing", "Processor time", "Window", "Unseen trays", "Other days")
    for drawing in ("second", "simulator"):
        model, started_s = scratch / f"{drawing} model", time.process_time()
        window = hsi_lab.train(scratch / drawing, out=model, device="cpu").model.window
        seconds = time.process_time() - started_s
        folders = unseen_trays(scratch, drawing), unseen_trays(scratch, drawing, True)
        size = f"{window.width_px}×{window.height_px}"
        row(drawing, f"{seconds:.0f} s", size, *(accuracy(model, folder) for folder in folders))
    intruders_staged(model, scratch)


def main(*parts):
    machine()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (starter, trained):
            if part.__name__ in parts or not parts:
                part(Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
