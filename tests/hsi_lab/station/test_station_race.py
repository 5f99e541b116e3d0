"""A capture never records a frame from between two trays, and never adds to the wrong frond.

The tests hold the station's threads up themselves, as a busy machine does by chance.
"""

import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from PyQt5.QtCore import Qt

from acquisition.cameras.opencv import UsbCamera
from acquisition.cameras.simulator import SimulatedCamera
from hsi_lab.pipeline.codes import code_modules
from hsi_lab.station import feed
from hsi_lab.station.recorder import Recorder
from tests.support.videos import UsbDevice, tray_picture


class Gate:
    """Stops each call of a function at its start, while it is shut."""

    def __init__(self, monkeypatch, owner, name):
        self.is_open, self.is_reached = threading.Event(), threading.Event()
        self.is_open.set()
        original = getattr(owner, name)

        def gated(*arguments, **options):
            if not self.is_open.is_set():
                self.is_reached.set()
            assert self.is_open.wait(120)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, gated)


@pytest.fixture
def usb(start, monkeypatch):
    device = UsbDevice(monkeypatch, tray_picture())
    operator = start(UsbCamera())
    operator.wait_for_tray()
    return device, operator


def captured_files():
    return list(Path("hsi-workspace/captures").rglob("*.hdr"))


def test_a_frame_of_the_last_tray_that_is_still_being_scored_is_never_shown_as_the_next(start, monkeypatch):
    scoring = Gate(monkeypatch, feed, "live_scene")
    operator = start(SimulatedCamera(seed=3, larvae=4, frames_per_s=10), burst_s=600)
    operator.wait_for_tray()
    station = operator.station
    station.do(station.captures.capture)
    operator.until(lambda: station.captures.last)
    scoring.is_open.clear()
    operator.until(scoring.is_reached.is_set)
    first_tray = operator.camera.truth
    operator.press(" ")
    scoring.is_open.set()
    operator.until(lambda: operator.shot)
    assert operator.camera.truth is not first_tray
    assert all(operator.selection.larva_at(true.x_px, true.y_px) for true in operator.camera.truth)


def test_a_tray_changed_while_the_screen_lags_is_not_recorded(usb, monkeypatch):
    device, operator = usb
    scoring = Gate(monkeypatch, feed, "live_scene")
    scoring.is_open.clear()
    operator.until(scoring.is_reached.is_set)
    device.picture = np.ascontiguousarray(tray_picture()[:, ::-1])
    operator.qtbot.wait(100)
    operator.station.do(operator.station.captures.capture)
    scoring.is_open.set()
    operator.settle()
    assert ("The tray moved" in operator.message, operator.palm, captured_files()) == (True, "1", [])
    operator.press(" ")
    assert operator.counts == (4,)


def test_a_hand_coming_into_view_is_not_recorded(usb):
    device, operator = usb
    device.picture = cv2.circle(tray_picture(), (400, 320), 70, (90, 120, 170), -1)
    operator.station.do(operator.station.captures.capture)
    operator.settle()
    assert (operator.message.startswith("Not captured"), captured_files()) == (True, [])


def test_keys_and_codes_during_a_slow_save_wait_their_turn(usb, monkeypatch):
    _, operator = usb
    saving = Gate(monkeypatch, Recorder, "save")
    saving.is_open.clear()
    for keys in (" ", "n", "B9/30\r", "n"):
        operator.send(keys)
        operator.until(lambda: not operator.window.menus.commands.is_reading_keys)
    operator.until(saving.is_reached.is_set)
    saving.is_open.set()
    operator.settle()
    records = operator.station.shift.logbook.records
    assert sorted((each.sample.block, each.sample.palm, each.larvae) for each in records) == [
        ("1", "1", 4),
        ("1", "2", 0),
        ("B9", "30", 0),
    ]


def test_a_key_behind_a_capture_that_fails_is_dropped(usb):
    device, operator = usb
    device.picture = np.ascontiguousarray(tray_picture()[:, ::-1])
    station = operator.station
    station.do(station.captures.capture)
    station.do(lambda: station.captures.record_count(0))  # it was meant for palm 2
    operator.settle()
    assert (operator.counts, operator.palm) == ((), "1")


def test_adding_to_a_frond_takes_a_second_press(usb):
    _, operator = usb
    operator.press("n")
    operator.type_in(operator.window.sample_panel.fields["palm"], "1 ")
    assert ("has a record already" in operator.message, operator.counts) == (True, (0,))
    operator.press(" ")
    assert operator.counts == (4,)
    operator.press(Qt.Key_Z, Qt.ControlModifier)
    assert operator.counts == (0,)


def test_a_code_on_the_page_names_the_frond(usb):
    device, operator = usb
    picture = tray_picture(shape=(320, 600))
    code = np.kron(code_modules("North/B4/R05-010/17"), np.ones((4, 4), bool))
    picture[60 : 60 + len(code), 440 : 440 + len(code)][code] = 25
    device.picture = picture
    operator.until(lambda: operator.scene.code)
    operator.press(" ")
    sample = operator.shot.sample
    assert (sample.estate, sample.block, sample.palm, operator.counts) == ("North", "B4", "R05-010", (4,))
