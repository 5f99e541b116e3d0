"""Reading COCO files and YOLO folders as labelling tools write them."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from hsi_lab import HsiLabError
from hsi_lab.learning.teaching.holdout import hold_out
from hsi_lab.learning.teaching.sources import read_marked
from hsi_lab.pipeline.options import Settings


def write_photo(path, orientation=1):
    """200 wide and 100 high as stored, with a dark spot at (40, 30)."""
    pixels = np.full((100, 200, 3), 220, np.uint8)
    pixels[25:35, 30:50] = 20
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, exif=exif)


def write_coco(annotations, names=("a.jpg",), size=(200, 100)):
    images = [
        {"id": at, "file_name": name, "width": size[0], "height": size[1]} for at, name in enumerate(names)
    ]
    coco = {"images": images, "annotations": [{"image_id": 0} | each for each in annotations]}
    Path("set/labels.json").write_text(json.dumps(coco), encoding="utf-8-sig")


def read(path="set", **options):
    return read_marked(Path(path), Settings.of(), **{"unlabelled_are_empty": False} | options)


BOX = {"bbox": [30, 25, 20, 10]}


@pytest.mark.parametrize(
    ("annotation", "kind"),
    [
        (BOX, "box"),
        (BOX | {"segmentation": []}, "box"),
        (BOX | {"segmentation": {"counts": "abc", "size": [100, 200]}}, "box"),
        (BOX | {"segmentation": [[30, 25, 50, 25, 50, 35, 30, 35]]}, "outline"),
        ({"bbox": [40, 30, 0, 0]}, "point"),
        ({"bbox": [0, 0, 0, 0], "keypoints": [0, 0, 0, 40, 30, 2]}, "point"),
    ],
)
@pytest.mark.parametrize("name", ["images/a.jpg", "C:\\Users\\lab\\A.JPG"])
def test_coco_marks_of_each_kind(annotation, kind, name):
    write_photo("set/images/a.jpg")
    write_coco([annotation], [name])
    for path in ("set", "set/labels.json"):
        [[mark]] = (picture.marks for picture in read(path).pictures)
        assert (mark.kind, mark.centre_px.tolist()) == (kind, [40, 30])


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("labelled", ["as stored", "upright"])
def test_labels_follow_a_photo_that_exif_turns(orientation, labelled):
    write_photo("set/a.jpg", orientation)
    with Image.open("set/a.jpg") as photo:
        spot_px = np.argwhere(np.array(ImageOps.exif_transpose(photo))[..., 0] < 100).mean(axis=0)[::-1] + 0.5
    if labelled == "upright":
        write_coco([{"bbox": [*(spot_px - 5), 10, 10]}], size=(100, 200))
    else:
        write_coco([BOX])
    [picture] = read().pictures
    assert picture.shape_px == (200, 100)
    assert picture.marks[0].centre_px == pytest.approx(spot_px, abs=0.6)


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("0 0.2 0.3 0.1 0.1", "box"),
        ("\ufeff3\t0.2 0.3 0.1 0.1 0.93\r\n\r\n", "box"),
        ("0 .15 .25 .25 .25 .25 .35 .15 .35", "outline"),
        ("0 0.2 0.3", "point"),
    ],
)
@pytest.mark.parametrize(
    ("photo", "labels"), [("a.jpg", "a.txt"), ("images/train/a.jpg", "labels/train/a.txt")]
)
def test_yolo_marks_of_each_kind(line, kind, photo, labels):
    write_photo(f"set/{photo}")
    Path("set", labels).parent.mkdir(parents=True, exist_ok=True)
    Path("set", labels).write_bytes(line.encode())
    Path("set/classes.txt").write_text("larva")
    [[mark]] = (picture.marks for picture in read().pictures)
    assert (mark.kind, mark.centre_px.tolist()) == (kind, pytest.approx([40, 30]))


def test_a_picture_without_labels_is_left_out_unless_it_is_known_to_be_empty():
    for name in "abc":
        write_photo(f"set/{name}.jpg")
    Path("set/a.txt").write_text("0 0.2 0.3 0.1 0.1")
    Path("set/b.txt").touch()
    marked = read()
    assert [picture.path.name for picture in marked.pictures] == ["a.jpg", "b.jpg"]
    assert [path.name for path in marked.unlabelled] == ["c.jpg"]
    write_coco([BOX], ["a.jpg", "b.jpg"])
    assert [path.name for path in read().unlabelled] == ["b.jpg"]
    assert len(read(unlabelled_are_empty=True).pictures) == 2


@pytest.mark.parametrize(
    ("annotations", "options", "message"),
    [
        ([BOX], {"size": (400, 200)}, "a.jpg as 400×200 pixels, but it is 200×100"),
        ([BOX], {"names": ["b.jpg"]}, "lists b.jpg, but no pictures"),
        ([{"bbox": [500, 25, 20, 10]}], {}, r"label at \(510, 30\), outside a.jpg"),
        ([BOX | {"image_id": 7}], {}, "labels for image 7"),
        ([{"area": 4}], {}, "is not a COCO file"),
        ([], {}, "holds no labels"),
    ],
)
def test_coco_labels_that_do_not_fit_are_refused(annotations, options, message):
    write_photo("set/a.jpg")
    write_coco(annotations, **options)
    with pytest.raises(HsiLabError, match=message):
        read()


@pytest.mark.parametrize("line", ["0 40 30 20 10", "0 0,2 0,3 0,1 0,1", "0 0.2", "0 nan 0.3"])
def test_a_yolo_line_that_is_no_label_is_named(line):
    write_photo("set/a.jpg")
    Path("set/a.txt").write_text(f"0 0.2 0.3\n{line}")
    with pytest.raises(HsiLabError, match=r"a\.txt, line 2"):
        read()


@pytest.mark.parametrize("count", [1, 4, 5, 11])
def test_each_specimen_is_either_learnt_or_held_out(count):
    for number in range(count):
        write_photo(f"set/{number}.jpg")
        Path(f"set/{number}.txt").write_text("".join(f"0 {x / 11} 0.5\n" for x in range(1, 11)))
    learnt, held = (
        {id(mark) for picture in side for mark in picture.covered_marks}
        for side in hold_out(read().pictures, np.random.default_rng(0))
    )
    assert not learnt & held
    assert len(learnt | held) == 10 * count
    assert len(held) / (10 * count) == pytest.approx(0.2, abs=0.05)
