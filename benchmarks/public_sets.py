"""Build the finder's public sets, in the fixed splits that its figures were measured on.

    python -m benchmarks.public_sets NAME CLONE

CLONE is a git clone of the set's repository, which docs/methods/data.md names. The set goes into the folder
of HSI_LAB_REAL_DATA, as NAME/train and NAME/test, each with its pictures and a COCO file, labels.json.
A blind set has no splits, and goes into blind/NAME.
"""

import argparse
import json
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.public_blind_sets import BLIND_SETS
from benchmarks.public_pictures import Clone, LabelledPicture, decoded, write_labelled, yolo_picture
from benchmarks.real_data import real_data

METISA_LENGTHS_MM = (3.2, 4.6, 5.9, 9.5, 11.3, 12.5, 14.0)  # those of S1, S6 and S7 are assumed
METISA_MM_PER_PX = 0.14
_DARKER_THAN_PAPER = 0.8
_PATCH_PX = 200


def annotation_of(mask):
    """Return the COCO box and polygon of the object in a mask."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=len)
    annotation = {"bbox": list(cv2.boundingRect(contour))}
    if len(contour) >= 3:
        annotation["segmentation"] = [contour.flatten().tolist()]
    return annotation


def soldier_fly(clone):
    """Trays 1 and 2 train, and 5 to 8 test. A mask tells larvae apart by its red channel."""

    def tray(number):
        reds = decoded(clone.file(f"data/FlyLarvae_dataset/Labels/img_{number}_mask.png"))[:, :, 2]
        larvae = []
        for red in np.unique(reds)[1:]:
            count, labels = cv2.connectedComponents((reds == red).astype(np.uint8))
            larvae += [annotation_of(labels == label) for label in range(1, count)]
        name = f"img_{number}.png"
        return LabelledPicture(name, clone.file(f"data/FlyLarvae_dataset/Images/{name}"), larvae)

    return {"train": map(tray, (1, 2)), "test": map(tray, (5, 6, 7, 8))}


def sticky_traps(clone):
    """The source's test photos test, and ten of its others train. Flipped and turned copies are dropped."""
    root = "04_modeling_experimental/src/cvcore/data/SPoHF.v9i.coco"
    labels, first_copies = {}, {}
    for split in ("test", "valid", "train"):
        labels[split] = json.loads(clone.file(f"{root}/{split}/_annotations.coco.json"))
        for image in labels[split]["images"]:
            photo_name = image["file_name"].partition(".rf.")[0]
            first_copies.setdefault(photo_name, (split, image["file_name"], image["id"]))

    def photo(split, name, image_id):
        boxes = [
            {"bbox": list(map(float, each["bbox"]))}
            for each in labels[split]["annotations"]
            if each["image_id"] == image_id
        ]
        return LabelledPicture(name, clone.file(f"{root}/{split}/{name}"), boxes)

    to_train = sorted(copy for copy in first_copies.values() if copy[0] == "train")[::12][:10]
    to_test = [copy for copy in first_copies.values() if copy[0] == "test"]
    return {"train": [photo(*copy) for copy in to_train], "test": [photo(*copy) for copy in to_test]}


def whitefly(clone):
    """Of every eight photos in order of name, the first trains and the fifth tests."""

    def photo(path):
        return yolo_picture(clone, path, f"Annotations/Train and Validation/Human/YOLO/{path.stem}.txt")

    paths = [
        path
        for path in clone.files_under("Images")
        if path.suffix.lower() == ".jpg" and "Test" not in path.parts
    ]
    paths.sort(key=lambda path: path.name)
    return {"train": map(photo, paths[0::8]), "test": map(photo, paths[4::8])}


def cut_out_cases(figure):
    """Return the seven cases from S1 on, each as a white patch around it and its length in pixels."""
    figure = figure[5:190, 5:-5].astype(np.float32) / 255  # without its frame and captions
    is_dark = (figure.mean(axis=2) < _DARKER_THAN_PAPER).astype(np.uint8)
    _count, labels, boxes, centres = cv2.connectedComponentsWithStats(is_dark)
    cases = []
    for label in np.argsort(-centres[:, 0]):  # S1 is on the right
        left, top, width, height, area = boxes[label]
        if label == 0 or area < 100:
            continue
        cut = figure[top - 3 : top + height + 3, left - 3 : left + width + 3]
        patch = np.ones((_PATCH_PX, _PATCH_PX, 3), np.float32)
        row, column = (_PATCH_PX // 2 - side // 2 for side in cut.shape[:2])
        patch[row : row + len(cut), column : column + cut.shape[1]] = cut
        _centre, radius_px = cv2.minEnclosingCircle(np.argwhere(labels == label).astype(np.float32))
        cases.append((patch, 2 * radius_px))
    return cases


def metisa(clone):
    """Twenty test trays of ten pasted cases: S2 to S5 on the first ten, and S1 to S7 on the others."""
    cases = cut_out_cases(decoded(clone.file("photos/Projects/Metisa_plana_Bagworm.png")))
    rng = np.random.default_rng(0)
    half_px = _PATCH_PX // 2

    def tray(number):
        picture = np.full((1000, 1000, 3), 0.85, np.float32)
        places = rng.permutation(list(product(range(120, 900, 150), repeat=2)))[:10]
        stages = rng.integers(1, 5, 10) if number < 10 else rng.integers(0, 7, 10)
        larvae = []
        for stage, (x, y) in zip(stages, places, strict=True):
            patch, length_px = cases[stage]
            zoom = METISA_LENGTHS_MM[stage] / METISA_MM_PER_PX / length_px
            matrix = cv2.getRotationMatrix2D((half_px, half_px), rng.uniform(0, 360), zoom)
            case = cv2.warpAffine(patch, matrix, patch.shape[:2], borderValue=(1, 1, 1))
            window = np.s_[y - half_px : y + half_px, x - half_px : x + half_px]
            picture[window] *= case
            mask = np.zeros(picture.shape[:2], bool)
            mask[window] = case.mean(axis=2) < _DARKER_THAN_PAPER
            larvae.append(annotation_of(mask) | {"stage": f"S{stage + 1}"})
        noisy = np.clip(picture + rng.normal(0, 0.005, picture.shape), 0, 1)
        _ok, encoded = cv2.imencode(".png", (255 * noisy).astype(np.uint8))
        return LabelledPicture(f"tray{number}.png", encoded.tobytes(), larvae)

    return {"test": map(tray, range(20))}


SETS = {
    "soldier-fly": (soldier_fly, "62bb9120027dfe13b0968af59ad49b0bf57ed836"),
    "sticky-traps": (sticky_traps, "8481cd7a0085cacd0f2a3b5c9fcc5de8f17b6edb"),
    "whitefly": (whitefly, "5917fe7e162c56fff5ee7a9a99af55e9cbf8871a"),
    "metisa": (metisa, "5ca85d47a1ed042b744778ce988d526211334ac7"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=[*SETS, *BLIND_SETS])
    parser.add_argument("clone", type=Path)
    arguments = parser.parse_args()
    if arguments.name in BLIND_SETS:
        write, commit = BLIND_SETS[arguments.name]
        write(Clone(arguments.clone, commit), real_data("") / "blind" / arguments.name)
        return
    folder = real_data("") / arguments.name
    build, commit = SETS[arguments.name]
    for split, pictures in build(Clone(arguments.clone, commit)).items():
        write_labelled(folder / split, pictures)


if __name__ == "__main__":
    main()
