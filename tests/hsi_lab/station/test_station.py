"""A technician's shift, through the real window."""

from dataclasses import replace
from datetime import timedelta

import pytest
from PyQt5.QtCore import Qt

import hsi_lab
from acquisition.cameras.simulator import SimulatedCamera
from hsi_lab.station.calibration_steps import reference_status
from hsi_lab.station.selection import inner_point


def test_a_full_shift(start, table):
    operator = start(SimulatedCamera(seed=1, larvae=6))
    window, station = operator.window, operator.station
    operator.wait_for_tray()
    assert window.status.badge.text() == "SIMULATED CAMERA AND MODEL"

    operator.calibrate()
    assert float(station.message.text.split()[2]) == pytest.approx(0.14, rel=0.01)

    operator.scan("North/007/09/17\r")
    operator.wait_for_tray()
    operator.press(" ")
    assert (window.centre.mode.text(), operator.shot.references, station.entry.sample.palm) == (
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
    assert station.shift.tally.larvae_per_frond == (5, 0)
    operator.press(" ")
    operator.wait_for_tray()
    operator.press(" ")
    replaced = operator.shot
    operator.press("r")
    operator.until(lambda: station.captures.last is not replaced)
    assert station.captures.last.tray == replaced.fingerprint
    window.tally_panel.threshold.setValue(3)
    window.centre.look_bar.view.setCurrentText("Colour")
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
    assert (again.palm, again.station.feed.look.kind) == ("12", "colour")
    again.until(lambda: again.window.tally_panel.mean.text() == "3.7 per frond")
    assert (again.window.tally_panel.threshold.value(), again.station.shift.tally.threshold) == (3, 3)
    assert again.window.tally_panel.advice.text().startswith("Keep sampling")
    for _ in range(2):
        again.press(Qt.Key_PageUp)
    assert [larva.label for larva in again.shot.larvae][:2] == ["S1", ""]

    stored, calibrations = again.scene.processor.stored, again.station.recorder.job.reader.calibrations
    later = replace(stored, capture=replace(stored.capture, time=stored.capture.time + timedelta(hours=5)))
    assert [reference_status(cube, calibrations).needs_attention for cube in (stored, later)] == [False, True]


def test_a_shot_seen_again_is_not_another_frond(replaying):
    replaying.press(" ")
    replaying.press(" ")
    replaying.wait_for_tray()
    for expected in ("looks like the last tray", "was recorded before"):
        replaying.press(" ")
        assert expected in replaying.message
    assert (replaying.counts, replaying.palm) == ((4,), "2")
    replaying.press("n")
    replaying.press(Qt.Key_Z, Qt.ControlModifier)
    assert (replaying.counts, replaying.palm) == ((4,), "2")


def test_a_mistaken_capture_or_retake_can_be_undone(start):
    operator = start(SimulatedCamera(seed=1, larvae=4))
    station = operator.station
    operator.wait_for_tray()
    operator.press(" ")
    operator.press(Qt.Key_Z, Qt.ControlModifier)
    assert (station.shift.tally.larvae_per_frond, station.entry.sample.palm, station.screen.is_live) == (
        (),
        "1",
        True,
    )
    operator.wait_for_tray()
    operator.press(" ")
    first = operator.shot
    operator.press("r")
    operator.until(lambda: station.captures.last is not first)
    operator.settle()
    operator.press(Qt.Key_Z, Qt.ControlModifier)
    operator.press(Qt.Key_PageUp)
    assert (operator.shot.fingerprint, station.shift.tally.larvae_per_frond) == (first.fingerprint, (4,))


def test_larvae_that_move_are_alive_and_still_ones_are_not_assessed(start):
    camera = SimulatedCamera(seed=5, larvae=12)
    operator = start(camera, burst_s=4)
    operator.wait_for_tray()
    operator.press(" ")
    assert 0 < len(camera.moving) < 12
    for true in camera.truth:
        assert operator.selection.larva_at(true.x_px, true.y_px).state == (
            "alive" if true in camera.moving else ""
        )


def test_the_calibration_refuses_a_tray_as_the_dark_or_the_white(start):
    operator = start(SimulatedCamera(seed=1))
    operator.press(Qt.Key_F5)
    guide = operator.window.dialogs["calibration"].guide
    for cause in ("not dark", "That frame shows objects"):
        operator.until(lambda: not guide.is_waiting)
        operator.camera.expect("tray")
        operator.wait_for_tray()
        guide.record()
        operator.until(lambda cause=cause: cause in operator.message and not guide.is_waiting)
        guide.skip()
    operator.window.close()
