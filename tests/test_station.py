"""A technician's shift, through the real window."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from makers import centre_of, draw_tray, write_envi, write_tray
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor

import hsi_lab
from acquisition.cameras.folders import FolderCamera, ReplayCamera
from acquisition.cameras.simulator import SimulatedCamera
from hsi_lab.pictures import CLASS_COLOURS
from hsi_lab.results import Sample
from hsi_lab.station.calibration_steps import reference_status
from hsi_lab.station.controller import Station
from hsi_lab.station.review import inner_point
from hsi_lab.station.views.theme import apply_theme
from hsi_lab.station.views.window import StationWindow

WAIT_MS = 60_000


class Operator:
    def __init__(self, qtbot, camera, **options):
        self.qtbot, self.camera = qtbot, camera
        self.station = Station(camera, "hsi-workspace", **{"burst_s": 0} | options)
        self.window = StationWindow(self.station)
        qtbot.addWidget(self.window)
        self.window.resize(1356, 700)
        self.window.show()
        self.activate()

    def activate(self):
        self.qtbot.wait(20)
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    @property
    def shot(self):
        return self.station.scene.shot

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=WAIT_MS)

    def settle(self):
        self.qtbot.wait(70)
        self.until(lambda: not self.station.is_busy)
        self.window.tick()

    def press(self, key, modifier=Qt.NoModifier):
        self.qtbot.keyClick(self.window.frame_view, key, modifier)
        self.settle()

    def click(self, x_px, y_px, modifier=Qt.NoModifier):
        view = self.window.frame_view
        self.qtbot.mouseClick(view.viewport(), Qt.LeftButton, modifier, view.place_of(x_px, y_px).toPoint())
        self.settle()

    def wait_for_tray(self):
        """Until the preview shows what now lies under the camera."""
        asked_s = time.monotonic()
        self.until(lambda: self.shot and self.station.scene.source.arrived_s > asked_s + 0.5)


@pytest.fixture
def start(qtbot, qapp):
    apply_theme(qapp)
    operators = []
    yield lambda camera, **options: operators.append(Operator(qtbot, camera, **options)) or operators[-1]
    for operator in operators:
        operator.station.close()
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("station")] == []


@pytest.fixture
def replaying(start):
    """A non-square shot that passes for a real one."""
    operator = start(ReplayCamera(write_tray("in/tray.hdr").parent.absolute()))
    operator.until(lambda: operator.shot)
    operator.settle()
    return operator


def test_a_full_shift(start, table):
    operator = start(SimulatedCamera(seed=1, larvae=6))
    window, station = operator.window, operator.station
    operator.wait_for_tray()
    assert window.badge.text() == "SIMULATED CAMERA AND MODEL"

    operator.press(Qt.Key_F5)
    dialog = window.dialogs["calibration"]
    for step in ("dark", "white", "scale"):
        operator.until(lambda step=step: dialog.guide.step == step and not dialog.guide.is_waiting)
        arranged_s = time.monotonic()
        operator.until(lambda since_s=arranged_s: station.scene.source.arrived_s > since_s + 0.5)
        dialog.guide.record()
    operator.until(lambda: "calibration" not in window.dialogs)
    assert float(station.message.text.split()[2]) == pytest.approx(0.14, rel=0.01)
    operator.activate()

    operator.qtbot.keyClicks(window.frame_view, "North/007/09/17\r")
    operator.wait_for_tray()
    operator.press(" ")
    assert (window.mode.text(), operator.shot.references, station.sample.palm) == (
        "REVIEW",
        "calibration 1",
        "10",
    )
    first, second = operator.shot.larvae[:2]
    operator.click(*inner_point(first))
    operator.press("1")
    operator.click(*inner_point(second))
    operator.press("d")
    operator.press("n")
    assert station.tally.larvae_per_frond == (5, 0)
    operator.press(" ")
    operator.wait_for_tray()
    operator.press(" ")
    replaced = operator.shot
    operator.press("r")
    operator.until(lambda: station.captures.last is not replaced)
    assert station.captures.last.tray == replaced.fingerprint
    window.tally_panel.threshold.setValue(3)
    window.look_bar.view.setCurrentText("Colour")
    window.close()

    rows = [[row[name] for name in ("block", "palm", "larvae", "S1", "dead")] for row in table("shots")]
    assert rows == [["007", "09", "5", "1", "1"], ["007", "11", "6", "0", "0"]]
    hsi_lab.export(format="register")
    assert [(row["palm"], row["larvae"]) for row in table("register")] == [
        ("09", ""),
        ("11", ""),
        ("10", "0"),
    ]

    again = start(SimulatedCamera(seed=2))
    again.wait_for_tray()
    assert (again.station.sample.palm, again.station.feed.look.kind) == ("12", "colour")
    again.until(lambda: again.window.tally_panel.mean.text() == "3.7 per frond")
    assert "over the threshold" in again.window.tally_panel.detail.text()
    for _ in range(2):
        again.press(Qt.Key_PageUp)
    assert [larva.label for larva in again.shot.larvae][:2] == ["S1", ""]

    stored, calibrations = again.station.scene.developer.stored, again.station.feed.job.reader.calibrations
    later = replace(stored, capture=replace(stored.capture, time=stored.capture.time + timedelta(hours=5)))
    assert [reference_status(cube, calibrations).needs_attention for cube in (stored, later)] == [False, True]


def test_image_outlines_and_clicks_agree_on_a_non_square_frame(replaying):
    view = replaying.window.frame_view
    screen = view.viewport().grab().toImage()

    def colour_at(x_px, y_px):
        return QColor(screen.pixel(view.place_of(x_px, y_px).toPoint()))

    for number, larva in enumerate(replaying.shot.larvae, start=1):
        x_px, y_px = centre_of(number)
        assert colour_at(x_px, y_px).lightness() < 130 < 220 < colour_at(380 - x_px, y_px).lightness()
        drawn = np.median([colour_at(*point).getRgb() for point in larva.outline], axis=0)
        assert drawn == pytest.approx(QColor(CLASS_COLOURS[number - 1]).getRgb(), abs=35)
        replaying.click(x_px, y_px)
        assert [each.number for each in replaying.window.review.selected] == [number]
    assert replaying.window.badge.text() == ""


def test_a_correction_in_the_live_view_captures_first_and_every_tool_can_be_undone(replaying):
    def stages():
        return [larva.stage for larva in replaying.shot.larvae]

    replaying.click(*centre_of(1))
    replaying.press("6")
    assert (replaying.station.is_live, stages()) == (False, ["S6", "S3", "S4", "S5"])
    replaying.press("a")
    replaying.click(200, 290)
    replaying.press("1")
    replaying.press("s")
    for shift_px in (-12, 12):
        replaying.click(centre_of(4)[0] + shift_px, centre_of(4)[1] + shift_px)
    assert stages() == ["S6", "S3", "S4", "unknown", "S1", "unknown"]
    replaying.click(*centre_of(1))
    replaying.click(*centre_of(3), Qt.ShiftModifier)
    replaying.press("m")
    replaying.click(*centre_of(2))
    replaying.press(Qt.Key_Delete)
    replaying.press(Qt.Key_2, Qt.ControlModifier)
    assert stages() == ["S2"] * 4
    for _ in range(7):
        replaying.press(Qt.Key_Z, Qt.ControlModifier)
    assert stages() == ["S2", "S3", "S4", "S5"]


def test_the_gallery_starts_with_the_least_sure_and_the_spectrum_follows(replaying):
    window = replaying.window
    replaying.press(Qt.Key_Right)
    [selected] = window.review.selected
    assert selected.confidence == min(larva.confidence for larva in replaying.shot.larvae)
    replaying.until(
        lambda: (
            window.gallery.count() == 4
            and window.spectrum_panel.title.text().startswith(f"Larva {selected.number}")
        )
    )
    assert window.gallery.item(0).text().startswith(selected.stage)
    assert window.spectrum_panel.curve.yData.tolist() == pytest.approx([0.11, 0.12, 0.15], abs=0.02)
    assert [mark.value() for mark in window.spectrum_panel.marks] == [506, 538]


def test_a_shot_seen_again_is_not_another_frond(replaying):
    for _ in range(2):
        replaying.until(lambda: replaying.shot)
        replaying.press(" ")
        replaying.press(" ")
    assert (replaying.station.tally.larvae_per_frond, replaying.station.sample.palm) == ((4,), "2")
    replaying.press("n")
    replaying.press(Qt.Key_Z, Qt.ControlModifier)
    assert (replaying.station.tally.larvae_per_frond, replaying.station.sample.palm) == ((4,), "2")


def test_a_mistaken_capture_or_retake_can_be_undone(start):
    operator = start(SimulatedCamera(seed=1, larvae=4))
    station = operator.station
    operator.wait_for_tray()
    operator.press(" ")
    operator.press(Qt.Key_Z, Qt.ControlModifier)
    assert (station.tally.larvae_per_frond, station.sample.palm, station.is_live) == ((), "1", True)
    operator.wait_for_tray()
    operator.press(" ")
    first = operator.shot
    operator.press("r")
    operator.until(lambda: station.captures.last is not first)
    operator.press(Qt.Key_Z, Qt.ControlModifier)
    operator.press(Qt.Key_PageUp)
    assert (operator.shot.fingerprint, station.tally.larvae_per_frond) == (first.fingerprint, (4,))


def test_larvae_that_move_are_alive_and_still_ones_are_not_assessed(start):
    camera = SimulatedCamera(seed=5, larvae=12)
    operator = start(camera, burst_s=4)
    operator.wait_for_tray()
    operator.press(" ")
    assert 0 < len(camera.moving) < 12
    for true in camera.truth:
        assert operator.window.review.larva_at(true.x_px, true.y_px).state == (
            "alive" if true in camera.moving else ""
        )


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
    assert operator.station.sample.palm == "2"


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
    following.until(lambda: "saturated" in station.scene.problem and station.scene.picture is not None)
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
    following.until(lambda: "Page Down" in following.station.message.text)
    following.press("c")
    assert (following.shot.path.stem, sum(bool(larva.label) for larva in following.shot.larvae)) == ("a", 1)


def test_an_undone_shot_can_be_counted_again(following):
    write_tray("in/a.hdr")
    following.until(lambda: following.shot)
    following.press("c")
    for _ in range(2):
        following.press(Qt.Key_Z, Qt.ControlModifier)
    following.until(lambda: "NOT COUNTED" in following.window.title.text())
    for key, counts in (("g", (4,)), ("x", ()), ("x", (4,))):
        following.press(key)
        assert following.station.tally.larvae_per_frond == counts
    with hsi_lab.Workspace() as workspace:  # as after a crash: the window has not been closed
        assert workspace.database.setting("station sample")["palm"] == "2"


def test_keys_never_stay_in_a_field_and_a_scanner_works_in_one(replaying):
    window, station, keys = replaying.window, replaying.station, replaying.qtbot.keyClicks
    palm, threshold = window.sample_panel.fields["palm"], window.tally_panel.threshold
    palm.setFocus()
    keys(palm, "B7/15")
    replaying.qtbot.keyClick(palm, Qt.Key_Return)
    assert (station.sample.block, station.sample.palm, palm.hasFocus()) == ("B7", "15", False)
    threshold.setFocus()
    replaying.qtbot.keyClick(threshold, Qt.Key_Return)
    assert not threshold.hasFocus()
    palm.setFocus()
    window.sample_panel.capture.click()
    assert not palm.hasFocus()
    replaying.settle()
    keys(window, "B7/15\t")
    replaying.settle()
    assert not any(field.hasFocus() for field in window.sample_panel.fields.values())
    replaying.press("n")
    assert "already" in station.message.text


def test_the_calibration_refuses_a_tray_as_the_dark_or_the_white(start):
    operator = start(SimulatedCamera(seed=1))
    operator.press(Qt.Key_F5)
    guide = operator.window.dialogs["calibration"].guide
    for cause in ("not dark", "That frame shows objects"):
        operator.until(lambda: not guide.is_waiting)
        operator.camera.show("tray")
        operator.wait_for_tray()
        guide.record()
        operator.until(lambda cause=cause: cause in operator.station.message.text and not guide.is_waiting)
        guide.skip()
    operator.window.close()


@pytest.mark.parametrize(
    ("fault", "message"),
    [("disconnection", "unplugged"), ("blank frames", "black"), ("saturation", "saturated")],
)
def test_a_fault_gets_a_message_and_nothing_is_captured_until_it_clears(start, fault, message):
    operator = start(SimulatedCamera(seed=1))
    station = operator.station
    operator.until(lambda: operator.shot)
    operator.camera.fail(fault, 600)
    operator.until(lambda: message in station.feed.fault + station.scene.problem)
    operator.press(" ")
    assert (message in station.message.text, station.captures.last) == (True, None)
    if fault == "saturation":
        assert station.scene.picture[500, 500].tolist() == [255, 40, 40]
    operator.camera.fail(fault, 0)
    operator.wait_for_tray()
    operator.press(" ")
    assert station.captures.last.count == len(operator.camera.truth)


def test_lost_frames_are_counted_and_a_nan_frame_is_explained(start):
    operator = start(SimulatedCamera(seed=1))
    operator.camera.fail("dropped frames", 600)
    operator.until(lambda: operator.station.feed.lost >= 6)
    operator.window.close()
    operator = start(ReplayCamera(write_envi("in/a.hdr", draw_tray() * np.nan).parent.absolute()))
    operator.until(lambda: "no data" in operator.station.scene.problem)


def test_a_capture_is_not_called_saved_until_it_is_on_disk(start, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    operator = start(SimulatedCamera(seed=1))
    operator.until(lambda: operator.shot)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        operator.press(" ")
    assert "Not recorded" in operator.station.message.text
    assert (operator.station.is_live, operator.station.sample.palm) == (True, "1")
    operator.press(" ")
    assert operator.station.message.text.startswith("Saved block 1, palm 1")
    assert len(list(Path("hsi-workspace/captures").rglob("*.cue"))) == 1


def test_closing_straight_after_a_capture_loses_nothing(start, table):
    operator = start(SimulatedCamera(seed=1, larvae=5), burst_s=60)
    operator.until(lambda: operator.shot)
    operator.station.captures.capture()
    operator.window.close()
    assert [(row["larvae"], row["palm"]) for row in table("shots")] == [("5", "1")]


def test_training_from_labels_compares_and_switches(start, weights):
    hsi_lab.score([write_tray(f"in/{number}.hdr", seed=number) for number in range(3)])
    operator = start(ReplayCamera(Path("in").absolute()))
    operator.window.train(weights=str(weights), epochs=1)
    operator.until(lambda: "a person gave" in operator.window.dialogs["training"].text.text())
    operator.window.dialogs["training"].reject()
    operator.activate()
    for _ in range(3):
        operator.press(Qt.Key_PageUp)
        operator.press("c")
    operator.window.train(weights=str(weights), epochs=1)
    dialog = operator.window.dialogs["training"]
    operator.until(lambda: dialog.trainer.state.has_ended)
    assert "The current model, length: 100%" in dialog.trainer.state.summary
    operator.until(dialog.switch.isVisible)
    dialog.switch.click()
    operator.station.go_live()
    operator.until(lambda: operator.window.model.text().startswith("Model: labels-"))


def test_it_fits_a_small_screen_and_menus_show_their_keys(replaying):
    window = replaying.window
    smallest = window.minimumSizeHint()
    assert (smallest.width() <= 1366, smallest.height() <= 700) == (True, True)
    texts = {action.text() for menu in window.menu_bar.actions() for action in menu.menu().actions()}
    assert {"Retake\tR", "Frond with no larvae\tN", "Capture, or next tray\tSpace"} <= texts
    window.station.set_sample(Sample(block="<b>7</b>"))
    replaying.press("n")
    assert "palm" in window.station.message.text


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and X11's variables")
def test_the_command_ends_cleanly_on_sigterm_and_says_when_there_is_no_display(cli, monkeypatch):
    Path("in").mkdir()
    command = [sys.executable, "-m", "hsi_lab", "station", "--camera", "folder:in"]
    write_tray("in/a.hdr")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        deadline_s = time.monotonic() + 60
        while not Path("hsi-workspace/shots.csv").exists() and time.monotonic() < deadline_s:
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
        assert ("Traceback" in process.communicate(timeout=60)[1], process.returncode) == (False, 0)
    assert Path("hsi-workspace/station.ini").exists()
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "needs a display" in cli("station", status=1).stderr
