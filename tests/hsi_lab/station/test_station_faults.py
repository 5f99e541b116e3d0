"""The station under camera faults, a full disk and shutdown."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from acquisition.cameras.folders import ReplayCamera
from acquisition.cameras.simulator import SimulatedCamera
from tests.support.makers import draw_tray, write_envi, write_tray


@pytest.mark.parametrize(
    ("fault", "message"),
    [("disconnection", "unplugged"), ("blank frames", "black"), ("saturation", "saturated")],
)
def test_a_fault_gets_a_message_and_nothing_is_captured_until_it_clears(start, fault, message):
    operator = start(SimulatedCamera(seed=1))
    station = operator.station
    operator.until(lambda: operator.shot)
    operator.camera.fail(fault, 600)
    operator.until(lambda: message in station.feed.fault + station.screen.scene.problem)
    operator.press(" ")
    assert (message in station.message.text, station.captures.last) == (True, None)
    if fault == "saturation":
        assert station.screen.scene.picture[500, 500].tolist() == [255, 40, 40]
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
    operator.until(lambda: "no data" in operator.scene.problem)


def test_a_capture_is_not_called_saved_until_it_is_on_disk(start, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    operator = start(SimulatedCamera(seed=1))
    operator.until(lambda: operator.shot)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        operator.press(" ")
    assert "Not recorded" in operator.message
    assert (operator.station.screen.is_live, operator.palm) == (True, "1")
    operator.press(" ")
    assert operator.message.startswith("Saved block 1, palm 1")
    assert len(list(Path("hsi-workspace/captures").rglob("*.cue"))) == 1


def test_closing_straight_after_a_capture_loses_nothing(start, table):
    operator = start(SimulatedCamera(seed=1, larvae=5), burst_s=60)
    operator.until(lambda: operator.shot)
    operator.station.captures.capture()
    operator.window.close()
    assert [(row["larvae"], row["palm"]) for row in table("shots")] == [("5", "1")]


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
