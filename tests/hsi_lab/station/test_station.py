"""A technician's shift, through the real window."""

import time
from dataclasses import replace
from datetime import timedelta

import pytest
from PyQt5.QtCore import Qt

import hsi_lab
from acquisition.cameras.simulator import SimulatedCamera
from hsi_lab.pipeline.results import Sample
from hsi_lab.station.calibration_steps import reference_status
from hsi_lab.station.review import inner_point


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
        operator.until(lambda since_s=arranged_s: station.scene.source.taken_s > since_s + 0.5)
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
    assert (again.window.tally_panel.threshold.value(), again.station.tally.threshold) == (3, 3)
    assert again.window.tally_panel.advice.text().startswith("Keep sampling")
    for _ in range(2):
        again.press(Qt.Key_PageUp)
    assert [larva.label for larva in again.shot.larvae][:2] == ["S1", ""]

    stored, calibrations = again.station.scene.processor.stored, again.station.feed.job.reader.calibrations
    later = replace(stored, capture=replace(stored.capture, time=stored.capture.time + timedelta(hours=5)))
    assert [reference_status(cube, calibrations).needs_attention for cube in (stored, later)] == [False, True]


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
        operator.camera.expect("tray")
        operator.wait_for_tray()
        operator.until(lambda: operator.shot and operator.shot.larvae)  # a busy machine still shows the panel
        guide.record()
        operator.until(lambda cause=cause: cause in operator.station.message.text and not guide.is_waiting)
        guide.skip()
    operator.window.close()


def test_it_fits_a_small_screen_and_menus_show_their_keys(replaying):
    window = replaying.window
    smallest = window.minimumSizeHint()
    assert (smallest.width() <= 1366, smallest.height() <= 700) == (True, True)
    texts = {action.text() for menu in window.menu_bar.actions() for action in menu.menu().actions()}
    assert {"Retake\tR", "Frond with no larvae\tN", "Capture, or next tray\tSpace"} <= texts
    window.station.set_sample(Sample(block="<b>7</b>"))
    replaying.press("n")
    assert "palm" in window.station.message.text
