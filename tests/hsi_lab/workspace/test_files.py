"""A frond's record outlives its file, and a photo is one tray however it is saved again."""

import os
from datetime import date, timedelta
from pathlib import Path

import pytest
from PIL import ExifTags, Image

import hsi_lab
from hsi_lab.workspace.lookup import Mention, ShotFinder
from tests.support.photos import resave, write_photo

TURNED_RIGHT = Image.Exif()
TURNED_RIGHT[ExifTags.Base.Orientation] = 6
CHANGES = {
    "recompressed": (lambda picture: picture, {"quality": 60}),
    "shrunk": (lambda picture: picture.resize((480, 400), Image.Resampling.LANCZOS), {"quality": 70}),
    "turned left": (lambda picture: picture.rotate(90, expand=True), {"quality": 95}),
    "upside down": (lambda picture: picture.rotate(180), {"quality": 95}),
    "mirrored": (lambda picture: picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT), {"quality": 90}),
    "turned by its tag": (lambda picture: picture, {"quality": 95, "exif": TURNED_RIGHT}),
}


def counts(table):
    return [(row["block"], int(row["larvae"])) for row in table("shots")]


def test_a_card_that_reuses_a_name_keeps_the_earlier_fronds(cli, table):
    for block, larvae in (("A", 9), ("B", 3), ("C", 5)):
        said = cli("score", write_photo("card/IMG_0001.jpg", larvae, seed=larvae)).stderr
        cli("shots", "set", "card/IMG_0001.jpg", "--block", block, "--palm", 1, "--date", "2027-01-02")
    assert "stays in the tables" in said
    assert sorted(counts(table)) == [("A", 9), ("B", 3), ("C", 5)]
    assert sorted(row["flags"] for row in table("shots")) == ["", "overwritten", "overwritten"]
    assert "only its counts remain" in cli("export", "--format", "crops").stderr


def test_an_overwritten_shot_that_nobody_worked_on_leaves_the_tables(table):
    hsi_lab.score(write_photo("a.jpg", 4))
    assert "left the tables" in hsi_lab.score(write_photo("a.jpg", 7, seed=1)).notes[0]
    assert counts(table) == [("", 7)]


def test_a_second_try_saved_over_the_first_is_no_second_tray(cli, table):
    for seed in (0, 1):
        cli("score", write_photo("a.jpg", 4 + seed, seed=seed))
        said = cli("shots", "set", "a.jpg", "--block", "A", "--palm", 1, "--date", "2027-01-02").stdout
    assert "--undo" in said
    assert counts(table) == [("A", 5)]


def test_an_entry_for_a_new_picture_never_lands_on_the_old_one(cli, table):
    cli("score", write_photo("a.jpg"))
    write_photo("a.jpg", 3, seed=1)
    assert "Score it again" in cli("shots", "set", "a.jpg", "--block", "B", status=1).stderr
    assert "Score it again" in cli("correct", "mark", "a.jpg", "dead", 1, status=1).stderr
    assert counts(table) == [("", 6)]


@pytest.mark.parametrize("change", CHANGES)
def test_a_photo_saved_again_in_place_keeps_its_corrections(change, table):
    [before] = hsi_lab.score(write_photo("a.jpg"), mm_per_px=0.14).shots
    with hsi_lab.Workspace() as workspace:
        workspace.shots.describe(["a"], block="A")
        workspace.corrections.mark("a", "dead", [1, 2])
        workspace.corrections.check("a")
    edit, options = CHANGES[change]
    [after] = hsi_lab.score(resave("a.jpg", "a.jpg", edit, **options)).shots
    assert counts(table) == [("A", 4)]
    assert sorted(larva.state for larva in after.larvae) == ["", "", "", "", "dead", "dead"]
    assert after.is_checked
    assert after.larvae[0].length_mm == pytest.approx(before.larvae[0].length_mm, abs=0.5)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("order", [1, -1])
def test_a_forwarded_copy_is_the_same_tray(change, order, table):
    edit, options = CHANGES[change]
    paths = [write_photo("a.jpg"), resave("a.jpg", "IMG-WA0001.jpg", edit, **options)][::order]
    for path in paths:
        hsi_lab.score(path)
    assert counts(table) == [("", 6)]
    rerun = hsi_lab.score(paths)
    assert (rerun.scored, rerun.copies) == (0, 1)


def test_different_trays_and_empty_ones_are_never_taken_for_copies(table):
    for seed in range(10):
        write_photo(f"p/{seed}.jpg", (0, 0, 1, 1, 1, 2, 2, 6, 6, 6)[seed], seed=seed)
    write_photo("p/one more.jpg", 7, seed=9)
    assert hsi_lab.score("p").copies == 0
    assert len(table("shots")) == 11


def test_each_round_keeps_its_own_picture_of_a_reused_name():
    today = date.today()
    first, second = (Mention("1.jpg", f"A {day}", day) for day in (today - timedelta(14), today))

    def larvae(*mentions):
        with hsi_lab.Workspace(create=True) as workspace:
            paths = ShotFinder(workspace, Path()).to_score(["1.jpg"])
        if paths:
            hsi_lab.score(paths)
        with hsi_lab.Workspace() as workspace:
            found = ShotFinder(workspace, Path()).find_all(mentions)
            return [shot.count for shot in workspace.shots.by_id(found)]

    write_photo("1.jpg", 2)
    assert larvae(first) == [2]
    write_photo("1.jpg", 9, seed=1)
    with hsi_lab.Workspace() as workspace:
        assert ShotFinder(workspace, Path()).find("1.jpg") == "changed"
    assert larvae(first, second) == larvae(first, second) == [2, 9]


def test_a_touched_file_is_still_its_shot(cli):
    cli("score", write_photo("a.jpg"))
    os.utime("a.jpg", (1e9, 1e9))
    assert "5 larvae" in cli("correct", "mark", "a.jpg", "dead", 1).stdout


def test_a_rerun_keeps_a_shots_region_until_another_is_given():
    path = write_photo("a.jpg", 30)

    def count(**options):
        return hsi_lab.score(path, **options).shots[0].count

    assert count(region="0,0,300,500") == 15
    assert count() == count(force=True) == count(mm_per_px=0.14) == 15
    path = path.rename("moved.jpg")
    assert count() == 15
    assert count(region="all") == count(force=True) == 30


def test_a_retake_says_what_it_drops_and_can_be_undone(cli, table):
    cli("score", write_photo("old.jpg"), write_photo("new.jpg", 3, seed=1))
    cli("shots", "set", "old", "--block", "A")
    cli("shots", "set", "new", "--block", "B")
    cli("correct", "mark", "old", "dead", 1)
    assert "drops 1 correction" in cli("shots", "retake", "old", "new").stdout
    assert len(counts(table)) == 1
    cli("shots", "retake", "old", "new", "--undo")
    assert counts(table) == [("A", 5), ("B", 3)]


def test_an_empty_frond_can_be_listed_withdrawn_and_counted_again(cli):
    with hsi_lab.Workspace(create=True) as workspace:
        number = workspace.fronds.record_empty(hsi_lab.Sample(block="A", palm="7"))
    assert "palm 7" in cli("shots", "list").stdout
    assert "withdrawn" in cli("shots", "empty", "--withdraw", number).stdout
    assert cli("shots", "list").stdout == ""
    assert "counted" in cli("shots", "empty", "--withdraw", number, "--undo").stdout
    assert "no empty frond 9" in cli("shots", "empty", "--withdraw", 9, status=1).stderr
