import zipfile
from pathlib import Path

import cv2
import openpyxl
import pytest

import hsi_lab
from hsi_lab import HsiLabError
from tests.support.census_makers import HIGH, write_register
from tests.support.field_makers import paste_code, position_in, write_estate
from tests.support.makers import draw_tray

LATITUDE, LONGITUDE = position_in(0)


def photo(larvae, code=None):
    tray = draw_tray((9.5, 5.9, 11.3, 4.6)[:larvae], shape=(480, 640), seed=larvae)[..., 1].copy()
    return cv2.imencode(".jpg", 255 * (paste_code(tray, code, 4, 420, 40) if code else tray))[1].tobytes()


def submissions():
    """Five fronds counted in the field, and one photographed with 3 larvae."""
    answers = [{"larvae": count, "photo": ""} for count in HIGH[:5]] + [
        {"larvae": "", "photo": "1700000000.jpg"}
    ]
    return [
        {
            "date": "2026-01-15",
            "estate": "Sungai",
            "block": "A",
            "row": 5,
            "palm": palm,
            "frond": 17,
            "dead": 2,
            "pupae": 0,
        }
        | each
        for palm, each in enumerate(answers, start=1)
    ]


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def check(issued):
    [block] = issued.blocks
    assert issued.problems == []
    assert (block.latest.round.fronds, block.latest.round.larvae) == (6, sum(HIGH[:5]) + 3)
    assert block.place == pytest.approx((LATITUDE, LONGITUDE))


def test_an_odk_central_export_with_its_media():
    place = {
        "position-Latitude": LATITUDE,
        "position-Longitude": LONGITUDE,
        "position-Altitude": 20,
        "position-Accuracy": 4,
    }
    rows = [
        {"SubmissionDate": "2026-01-20T09:00:00.000Z"}
        | row
        | place
        | {"meta-instanceID": f"uuid:{number}", "KEY": f"uuid:{number}", "Status": "", "ReviewState": ""}
        for number, row in enumerate(submissions())
    ]
    rows.append(rows[0] | {"palm": 9, "larvae": 900, "ReviewState": "rejected"})
    members = {
        "census.csv": Path(write_register(rows)).read_bytes(),
        "media/1700000000.jpg": photo(3, "Sungai/B/R05-006/17"),
    }
    write_zip("census.zip", members | {"census - audit.csv": "event,node\n"})
    for _ in range(2):
        check(issued := hsi_lab.census("census.zip", out="out"))
    assert any("says Sungai/B/R05-006/17, but what was entered counts" in note for note in issued.notes)


@pytest.mark.parametrize("language", ["English (en)", "Bahasa Melayu (ms)", "Bahasa Indonesia (id)"])
def test_a_kobo_export_headed_by_the_forms_labels_with_its_media_apart(language):
    hsi_lab.plan(write_estate("A"), out="kit", palms=1)
    header, *questions = openpyxl.load_workbook("kit/form.xlsx")["survey"].values
    label = {row[1]: row[header.index(f"label::{language}")] for row in questions}
    rows = [
        {label[name]: row.get(name, "") for name in label}
        | {label["position"]: f"{LATITUDE} {LONGITUDE} 20 4", f"{label['photo']}_URL": ""}
        | {
            f"_{label['position']}_{part}": value
            for part, value in (
                ("latitude", LATITUDE),
                ("longitude", LONGITUDE),
                ("altitude", 20),
                ("precision", 4),
            )
        }
        | {
            "_id": 700 + number,
            "_uuid": f"u{number}",
            "_submission_time": "2026-01-20T09:00:00",
            "_validation_status": "",
            "_status": "submitted_via_web",
            "_index": number + 1,
        }
        for number, row in enumerate(submissions())
    ]
    write_zip("media.zip", {"user/attachments/form/u5/1700000000.jpg": photo(3)})
    issued = hsi_lab.census([write_register(rows), "media.zip"])
    check(issued)
    assert issued.notes == []


@pytest.mark.parametrize(
    "name", ["../outside.csv", "media/../../outside.csv", "..\\outside.csv", "C:/outside.csv"]
)
def test_an_archive_cannot_write_outside_its_folder(name):
    with pytest.raises(HsiLabError, match="outside its folder"):
        hsi_lab.census(write_zip("export.zip", {"first.csv": "x", name: "x"}))
    assert list(Path().rglob("*.csv")) == []


def test_an_archive_of_something_else_is_named():
    with pytest.raises(HsiLabError, match="no table and no photo"):
        hsi_lab.census(write_zip("export.zip", {"letter.doc": "x"}))
