import os
from functools import cache

import cv2
import numpy as np
import pytest

import hsi_lab
from hsi_lab import Workspace
from tests.support.field_makers import paste_code, position_in, save_photo, write_estate
from tests.support.makers import MM_PER_PX, draw_tray, write_envi

TAKEN = "2026-01-15 23:30:00"


@cache
def tray(*codes, larvae=(4.6, 9.5)):
    values = draw_tray(larvae, shape=(480, 640)).copy()
    for index, text in enumerate(codes):
        for plane in np.moveaxis(values, 2, 0):
            paste_code(plane, text, 4, 420, 40 + 220 * index)
    return values


def photo(path, *codes, larvae=(4.6, 9.5), **exif):
    return save_photo(path, cv2.convertScaleAbs(tray(*codes, larvae=larvae), alpha=255), quality=90, **exif)


def scored(path, **options):
    run = hsi_lab.score(path, mm_per_px=MM_PER_PX, **options)
    assert run.failures == []
    [shot] = run.iter_shots()
    return shot


@pytest.mark.parametrize("name", ["a.jpg", "a.heic"])
def test_a_photo_carries_its_code_date_and_position(name, table):
    shot = scored(photo(name, "Sungai/007/12/17", taken=TAKEN, position=(-1.5, -75.25)))
    assert (shot.count, shot.position) == (2, (-1.5, -75.25))
    [row] = table("shots")
    details = [row[key] for key in ("estate", "block", "palm", "frond", "date")]
    assert details == ["Sungai", "007", "12", "17", "2026-01-15"]


def test_a_cube_is_dated_by_its_header_and_never_by_its_file():
    dated = scored(write_envi("a.hdr", tray("A/1/17"), acquisition_time="2026-01-15T10:00:00"))
    undated = scored(write_envi("b.hdr", tray("A/2/17")))
    assert (dated.count, dated.sample.palm, dated.sample.date) == (2, "1", "2026-01-15")
    assert (undated.sample.palm, undated.sample.date) == ("2", "")


def test_a_forwarded_photo_waits_for_a_date_and_keeps_the_first(cli, table):
    os.utime(photo("sent/IMG-20260116-WA0001.jpg", "A/1/17"), (1e9, 1e9))
    assert "--date" in cli("score", "sent").stderr
    assert table("shots")[0]["date"] == ""
    cli("score", "sent", "--date", "2026-01-15")
    photo("sent/IMG-20260130-WA0001.jpg", "A/1/17", larvae=(11.3,))
    cli("score", "sent", "--date", "2026-01-29")
    assert [row["date"] for row in table("shots")] == ["2026-01-15", "2026-01-29"]


def test_bare_pages_are_empty_fronds_and_no_copies_of_each_other(table):
    photo("in/a.jpg", "A/1/17", larvae=(), taken=TAKEN)
    photo("in/b.jpg", "A/2/17", larvae=(), taken=TAKEN)
    hsi_lab.score("in", mm_per_px=MM_PER_PX)
    assert [(row["palm"], row["larvae"]) for row in table("shots")] == [("1", "0"), ("2", "0")]


@pytest.mark.parametrize(
    ("codes", "position", "block", "named"),
    [
        ((), position_in(1), "B", ""),
        ((), position_in(9), "", "outside every block"),
        (("Sungai/a/1/17",), position_in(1, east=0.03), "A", ""),  # 13 m over the line
        (("Sungai/A/1/17",), position_in(1), "A", "position is in block B"),
        (("Sungai/A/1/17",), position_in(9), "A", "outside every block"),
        (("Sungai/Z/1/17",), None, "Z", "Z is not in the workspace's list"),
        (("Bukit/A/1/17",), position_in(0), "", "another estate, Bukit"),
        (("Sungai/A/1/17", "Sungai/A/2/17"), position_in(0), "", "2 codes"),
        (("Sungai/A/1/17", "https://example.org/a"), None, "A", ""),
    ],
)
def test_boundaries_give_the_block_and_doubts_are_named(codes, position, block, named):
    shot = scored(photo("a.jpg", *codes, taken=TAKEN, position=position), boundaries=write_estate())
    assert (shot.sample.block, shot.sample.estate) == (block, "Sungai" if block else "")
    assert named in shot.message
    assert any(flag.startswith("details") for flag in shot.flags) == bool(named)


def test_boundaries_that_come_later_serve_shots_scored_before():
    assert scored(photo("a.jpg", position=position_in(2))).sample.block == ""
    assert scored("a.jpg", boundaries=write_estate()).sample.block == "C"
    assert hsi_lab.score("a.jpg", mm_per_px=MM_PER_PX).unchanged == 1


def test_folders_are_read_only_when_asked_and_yield_to_a_code():
    photo("in/2026-01-14/Blok 7/a.jpg", taken=TAKEN)
    assert scored("in").sample.block == ""
    for options in ({"folders": "date/block"}, {"force": True}):
        shot = scored("in", **options)
        assert (shot.sample.block, shot.sample.date) == ("7", "2026-01-14")
        assert "camera gives 2026-01-15" in shot.message
    shot = scored(photo("in/03-04-2027/7/b.jpg", "8/1/17"))
    assert (shot.sample.block, shot.sample.date) == ("8", "")
    assert "folder gives 7" in shot.message
    assert "is no date" in shot.message


def test_what_a_person_entered_wins_and_the_conflict_is_named():
    scored(photo("a.jpg", "A/1/17", taken=TAKEN))
    with Workspace() as workspace:
        workspace.shots.describe(["a.jpg"], block="B")
    shot = scored("a.jpg", force=True)
    assert (shot.sample.block, shot.sample.palm) == ("B", "1")
    assert "gives block A" in shot.message


def test_an_unset_clock_and_a_missing_fix_are_not_used():
    shot = scored(photo("a.jpg", taken="2000-01-01 00:00:07", position=(0, 0)))
    assert (shot.sample.date, shot.position) == ("", None)


def test_a_code_stays_text_in_the_tables(table):
    scored(photo("a.jpg", "=1+1/@A/1/17"))
    assert [table("shots")[0][key] for key in ("estate", "block")] == ["'=1+1", "'@A"]


@pytest.mark.parametrize("option", [("--folders", "block/week"), ("--date", "15/01/2027")])
def test_wrong_options_are_refused(cli, option):
    assert option[0] in cli("score", photo("a.jpg"), *option, status=2).stderr


def test_a_census_adds_one_codes_trays_within_a_round_and_names_what_it_left_out():
    for index, day in enumerate(("01", "02", "15")):
        photo(
            f"in/{index}.jpg", "A/1/17", larvae=(4.6, 9.5, 5.9)[: index + 1], taken=f"2026-01-{day} 09:00:00"
        )
    photo("in/two.jpg", "A/2/17", "A/3/17", taken=TAKEN, position=position_in(0))
    photo("in/uncoded.jpg", larvae=(11.3,), taken=TAKEN, position=position_in(1))
    hsi_lab.score("in", mm_per_px=MM_PER_PX)
    issued = hsi_lab.census(boundaries=write_estate(estate=""))
    rounds = {
        block.name: [(each.round.fronds, each.round.larvae) for each in block.rounds]
        for block in issued.blocks
    }
    assert rounds == {"A": [(1, 3), (1, 3)], "B": [(1, 1)]}
    assert "trays of one frond: in/0.jpg, in/1.jpg" in " ".join(issued.notes)
    assert "in/two.jpg: It shows 2 codes" in " ".join(issued.notes)
