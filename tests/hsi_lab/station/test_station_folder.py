"""The station following the vendor software's export folder."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PyQt5.QtCore import Qt

import hsi_lab
from acquisition.cameras.folders import FolderCamera
from tests.support.makers import write_envi, write_tray


def test_each_file_in_a_followed_folder_is_recorded_once_with_no_click(start, simulated, table):
    def export(name, endings=(".cue", ".hdr", "_PAN.tiff")):
        for ending in endings:
            shutil.copy(simulated / f"{name}{ending}", "in")

    Path("in").mkdir()
    export("tray001")
    operator = start(FolderCamera(Path("in").absolute(), settle_s=0.05))
    operator.until(lambda: operator.shot)
    export("tray002", (".cue", ".hdr"))
    operator.qtbot.wait(400)
    export("tray002", ["_PAN.tiff"])
    operator.until(lambda: operator.shot.path.stem == "tray002")
    operator.press("r")
    export("tray003")
    operator.until(lambda: operator.shot.path.stem == "tray003")
    operator.window.close()
    assert [(Path(row["shot"]).stem, row["palm"]) for row in table("shots")] == [
        ("tray001", ""),
        ("tray003", "1"),
    ]
    assert operator.palm == "2"


@pytest.fixture
def following(start):
    Path("in").mkdir()
    return start(FolderCamera(Path("in").absolute(), settle_s=0.05))


def recorded(table):
    return sorted((row["palm"], row["larvae"]) for row in table("shots") if row["status"] == "ok")


def test_a_late_file_keeps_its_palm_and_a_bad_one_is_shown_at_once(following, table):
    station = following.station
    late = write_tray("late.hdr", (9.5,))
    shutil.copy(late, "in")
    following.until(lambda: "Waiting for the rest of block 1, palm 1" in station.message.text)
    write_envi("in/glare.hdr", np.full((320, 400, 3), 4095, np.uint16))
    following.until(
        lambda: "saturated" in station.screen.scene.problem and station.screen.scene.picture is not None
    )
    write_tray("in/second.hdr")
    following.until(lambda: following.shot)
    shutil.copy("late.img", "in")
    following.until(lambda: following.shot.count == 1)
    write_tray("in/last.hdr", (9.5, 9.5))
    following.window.close()
    assert recorded(table) == [("1", "1"), ("2", "4"), ("3", "2")]


def test_a_reused_file_name_loses_no_frond(following, table):
    for count in (1, 2):
        write_tray("in/Auto.hdr", (9.5,) * count)
        following.until(lambda count=count: following.shot and following.shot.count == count)
    following.window.close()
    assert recorded(table) == [("1", "1"), ("2", "2")]


def test_a_new_file_does_not_take_the_screen_from_a_correction(following):
    write_tray("in/a.hdr")
    following.until(lambda: following.shot)
    following.press(Qt.Key_Right)
    write_tray("in/b.hdr", seed=1)
    following.until(lambda: "Page Down" in following.message)
    following.press("c")
    assert (following.shot.path.stem, sum(bool(larva.label) for larva in following.shot.larvae)) == ("a", 1)


def test_an_undone_shot_can_be_counted_again(following):
    write_tray("in/a.hdr")
    following.until(lambda: following.shot)
    following.press("c")
    for _ in range(2):
        following.press(Qt.Key_Z, Qt.ControlModifier)
    following.until(lambda: "NOT COUNTED" in following.window.centre.title.text())
    for key, counts in (("g", (4,)), ("x", ()), ("x", (4,))):
        following.press(key)
        assert following.counts == counts
    with hsi_lab.Workspace() as workspace:  # as after a crash: the window has not been closed
        assert workspace.database.setting("station sample")["palm"] == "2"
