"""Count simulated bagworms on real pictures of palm fronds, with the shipped finder and a taught one.

    python -m benchmarks.on_leaf [--steps N]

The cases are drawn, so this shows what leaves do to the finder, and nothing about real larvae on them.
"""

import argparse
import json
import tempfile
from pathlib import Path

import cv2
import numpy as np

import hsi_lab
from acquisition.scenes.bodies import CASES
from acquisition.scenes.paint import Easel, from_hsv
from benchmarks.real_data import real_data

_SIDE_PX = 480
_PICTURES = 20
_LARVAE = 12


def write_set(folder, fronds, rng):
    """Paint cases on the green parts of each picture, and write their boxes as COCO."""
    folder.mkdir()
    coco = {"images": [], "annotations": []}
    for number, path in enumerate(fronds):
        rgb = cv2.resize(cv2.imread(str(path)), (_SIDE_PX, _SIDE_PX))[..., ::-1] / np.float32(255)
        greens = np.argwhere(rgb[:-70, :-70].argmax(axis=2) == 1)
        for top, left in rng.permutation(greens)[:_LARVAE].tolist():
            colour = from_hsv(rng.uniform(15, 40), rng.uniform(0.2, 0.6), rng.uniform(0.2, 0.7))
            case = CASES[rng.integers(len(CASES))](Easel(rng.uniform(16, 42), rng), colour, rng)
            under = rgb[top : top + len(case.cover), left : left + case.cover.shape[1]]
            under[:] = under * (1 - case.cover[..., None]) + case.colours
            x, y, width, height = cv2.boundingRect(case.body.view(np.uint8))
            coco["annotations"].append({"image_id": number, "bbox": [left + x, top + y, width, height]})
        cv2.imwrite(str(folder / f"{number}.jpg"), cv2.convertScaleAbs(rgb[..., ::-1], alpha=255))
        coco["images"].append({"id": number, "file_name": f"{number}.jpg"})
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int)
    steps, rng = parser.parse_args().steps, np.random.default_rng(0)
    # The set holds each photo several times, under one name before ".rf.".
    fronds = list(
        {path.name.split(".rf.")[0]: path for path in sorted(real_data("fronds").rglob("*.jpg"))}.values()
    )
    with tempfile.TemporaryDirectory() as scratch:
        train = write_set(Path(scratch, "train"), fronds[:_PICTURES], rng)
        test = write_set(Path(scratch, "test"), fronds[-_PICTURES:], rng)
        finder = hsi_lab.teach(train, out=Path(scratch, "taught"), steps=steps).finder
        assessment = hsi_lab.evaluate_finder(finder, test)
    for score in (assessment.shipped, assessment.score):
        print(f"{score.name:<10} F1 {score.errors.f1:.3f}  count error {score.count_error:.1%}")


if __name__ == "__main__":
    main()
