"""The finder's blind sets: pictures that it is measured on, and never trained or tuned on.

`python -m benchmarks.public_sets NAME CLONE` builds each.
"""

import json
from pathlib import PurePosixPath

from defusedxml import ElementTree

from benchmarks.public_pictures import LabelledPicture, outlined, write_counted, write_labelled, yolo_picture

# Model-labelled, by picture. A larva of which the edge leaves only the head or the tail is not counted.
_MIXED_COUNTS = {2: 16, 12: 6, 13: 3, 15: 8, 16: 17}
_COIN = "reference"


def _files(clone, folder, suffix):
    return [path for path in clone.files_under(folder) if path.suffix == suffix]


def _labelme_pictures(clone, folder, suffix, step):
    """Yield every `step`th labelled picture. Its name takes in its folders, since names repeat among them."""
    for path in _files(clone, folder, ".json")[::step]:
        shapes, picture = json.loads(clone.file(path))["shapes"], path.with_suffix(suffix)
        outlines = [outlined(shape["points"]) for shape in shapes if shape["label"] != _COIN]
        yield LabelledPicture("-".join(picture.parts[-3:]), clone.file(picture), outlines)


def mosquito_bowl(clone, folder):
    write_counted(folder, clone, {path: int(path.stem) for path in _files(clone, ".", ".jpg")})


def mosquito_mixed(clone, folder):
    samples = PurePosixPath("SDP-PROJECT/samples")
    write_counted(folder, clone, {samples / f"{name}.jpg": count for name, count in _MIXED_COUNTS.items()})


def beetles_dish(clone, folder):
    def photo(path):
        voc = ElementTree.fromstring(clone.file(path.parents[1] / f"annotations/xmls/{path.stem}.xml"))
        boxes = []
        for box in voc.iter("bndbox"):
            left, top, right, bottom = (float(box.findtext(tag)) for tag in ("xmin", "ymin", "xmax", "ymax"))
            boxes.append({"bbox": [left, top, right - left, bottom - top]})
        return LabelledPicture(path.name, clone.file(path), boxes)

    write_labelled(folder, map(photo, _files(clone, "insects", ".jpeg")))


def flies_glueboard(clone, folder):
    pairs = [
        (path, f"Dataset/train/labels/{path.stem}.txt")
        for path in _files(clone, "Dataset/train/images", ".jpg")
    ]
    usable = [(path, labels) for path, labels in pairs if 3 <= len(clone.file(labels).splitlines()) <= 300]
    write_labelled(folder, (yolo_picture(clone, *pair) for pair in usable[::10]))


def seeds_backlit(clone, folder):
    kinds = [_labelme_pictures(clone, f"main-workshop/image/{kind}/images", ".png", 8) for kind in (1, 2, 3)]
    write_labelled(folder, (tile for kind in kinds for tile in kind))


def beans_coin(clone, folder):
    kinds = [_labelme_pictures(clone, f"test/{kind}", ".jpg", 5) for kind in ("bean", "coffee")]
    write_labelled(folder, (photo for kind in kinds for photo in kind))


BLIND_SETS = {
    "mosquito-bowl": (mosquito_bowl, "4d999ee8dadc78c281711d3b51f1a2f045dbb0e2"),
    "mosquito-mixed": (mosquito_mixed, "d5f906b2d36fb9ff8535c1fcb106a78ea225a008"),
    "beetles-dish": (beetles_dish, "679b4b219c9f0138125d09e826a4108580e76746"),
    "flies-glueboard": (flies_glueboard, "7a6135483ef83b716c5303dd49204a8be7d9a623"),
    "seeds-backlit": (seeds_backlit, "f3270fb387b6cbefa4efab74d23ee8b12dfbe2c5"),
    "beans-coin": (beans_coin, "98d5dc82b5c093367d2cfde7c77c5f1ca036b296"),
}
