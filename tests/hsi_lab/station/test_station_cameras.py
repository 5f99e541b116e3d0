"""The station on the cameras that any lab has, and on other species."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import hsi_lab
from acquisition.cameras.folders import ReplayCamera
from acquisition.cameras.opencv import UsbCamera, VideoCamera
from hsi_lab.station.calibration_steps import printed_target
from tests.support.makers import MM_PER_PX, STAGES, centre_of, write_tray
from tests.support.videos import UsbDevice, tray_picture, write_video

SPECIES = """
name = "Giant case-bearer"
threshold = 4
sampling_unit = "leaf"
stages = [{ name = "L3", length_mm = 5.2 }, { name = "L4", length_mm = 10.4 }]
"""


def test_a_usb_camera_is_given_its_scale_and_then_stages_larvae(start, monkeypatch):
    target = cv2.cvtColor((220 * printed_target(MM_PER_PX)).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    device = UsbDevice(monkeypatch, tray_picture(shape=(1000, 1000)))
    operator = start(UsbCamera())
    operator.wait_for_tray()
    assert [larva.stage for larva in operator.shot.larvae] == [""] * 4
    tray, device.picture = device.picture, target
    operator.calibrate()
    device.picture = tray
    operator.wait_for_tray()
    assert [larva.stage for larva in operator.shot.larvae] == STAGES
    operator.press(" ")
    assert [larva.stage for larva in operator.station.captures.last.larvae] == STAGES


def test_a_larva_that_moves_in_a_video_is_alive(start):
    still, (x_px, y_px) = tray_picture(), centre_of(3)
    around = slice(y_px - 45, y_px + 45), slice(x_px - 60, x_px + 60)
    pictures = [still.copy() for _ in range(7)]
    for index, picture in enumerate(pictures):
        turn = cv2.getRotationMatrix2D((60, 45), 6 * index, 1)
        picture[around] = cv2.warpAffine(still[around], turn, (120, 90), borderMode=cv2.BORDER_REPLICATE)
    operator = start(VideoCamera(write_video("tray.mp4", pictures)), burst_s=4)
    operator.wait_for_tray()
    operator.press(" ")
    assert [larva.state for larva in operator.station.screen.stored_shot.larvae] == ["", "", "alive", ""]


def test_the_keys_the_tally_and_the_wording_follow_the_species(start):
    Path("giant.toml").write_text(SPECIES)
    camera = ReplayCamera(write_tray("in/a.hdr").parent.absolute())
    operator = start(camera, species=hsi_lab.load_species("giant.toml"))
    operator.wait_for_tray()
    operator.press(" ")
    operator.click(*centre_of(1))
    for key in "42":  # it has no second stage
        operator.press(key)
    panel = operator.window.tally_panel
    assert [larva.stage for larva in operator.shot.larvae] == ["L4", "L3", "L4", "L4"]
    assert (panel.mean.text(), panel.threshold.value()) == ("4.0 per leaf", pytest.approx(4))
    assert "Giant case-bearer" in operator.window.status.model.text()
