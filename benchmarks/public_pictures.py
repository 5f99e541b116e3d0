"""Read pictures and their labels from a git clone, and write them as a folder that a benchmark scores."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import cv2
import numpy as np


@dataclass(frozen=True)
class Clone:
    """One commit of a git repository."""

    folder: Path
    commit: str

    def file(self, path):
        return self._git("cat-file", "blob", f"{self.commit}:{path}")

    def files_under(self, folder):
        listed = self._git("ls-tree", "-rz", "--name-only", self.commit, folder).decode()
        return [PurePosixPath(name) for name in listed.split("\0") if name]

    def _git(self, *arguments):
        return subprocess.check_output(["git", "-C", self.folder, *arguments])


@dataclass(frozen=True)
class LabelledPicture:
    name: str
    encoded: bytes
    annotations: list[dict]


def decoded(encoded):
    return cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)


def outlined(points):
    """Return the COCO box and polygon of an outline's (x, y) points."""
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    return {"bbox": [*low.tolist(), *(high - low).tolist()], "segmentation": [np.ravel(points).tolist()]}


def yolo_picture(clone, path, labels_path):
    encoded = clone.file(path)
    height, width, _ = decoded(encoded).shape
    boxes = []
    for _class, *shares in np.array(clone.file(labels_path).split(), dtype=float).reshape(-1, 5):
        centre, size = np.reshape(shares, (2, 2)) * (width, height)
        boxes.append({"bbox": [*(centre - size / 2).tolist(), *size.tolist()]})
    return LabelledPicture(path.name, encoded, boxes)


def write_labelled(folder, pictures):
    folder.mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    for image_id, picture in enumerate(pictures, start=1):
        (folder / picture.name).write_bytes(picture.encoded)
        height, width, _ = decoded(picture.encoded).shape
        images.append({"id": image_id, "file_name": picture.name, "width": width, "height": height})
        for each in picture.annotations:
            area = each["bbox"][2] * each["bbox"][3]
            identity = {"id": len(annotations) + 1, "image_id": image_id, "category_id": 1}
            annotations.append(identity | {"iscrowd": 0, "area": area} | each)
    coco = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "larva"}]}
    (folder / "labels.json").write_text(json.dumps(coco))
    print(f"{folder}: {len(images)} pictures, {len(annotations):,} specimens")


def write_counted(folder, clone, counts):
    """Write the pictures whose paths are the keys of `counts`, and counts.json."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in counts:
        (folder / path.name).write_bytes(clone.file(path))
    (folder / "counts.json").write_text(json.dumps({path.name: count for path, count in counts.items()}))
    print(f"{folder}: {len(counts)} pictures, {sum(counts.values()):,} specimens")
