"""One contract for every camera, and what is particular to each."""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from acquisition.cameras.cuvis import CuvisCamera
from acquisition.cameras.folders import FolderCamera, ReplayCamera
from acquisition.cameras.names import camera_named
from acquisition.cameras.opencv import UsbCamera, VideoCamera
from acquisition.cameras.simulator import SimulatedCamera
from acquisition.formats import cuvis_files
from hsi_lab import HsiLabError
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader
from hsi_lab.station.scene import open_frame
from tests.support import cuvis_double
from tests.support.videos import UsbDevice, write_video


@pytest.fixture
def sdk(monkeypatch):
    yield cuvis_double.install(monkeypatch)
    cuvis_files._sdk.cache_clear()


@pytest.fixture(params=["simulator", "replay", "folder", "cuvis", "usb", "video"])
def camera(request, simulated, sdk, monkeypatch):
    UsbDevice(monkeypatch, grey(200))
    made = {
        "simulator": lambda: SimulatedCamera(seed=0),
        "replay": lambda: ReplayCamera(simulated),
        "folder": lambda: FolderCamera(simulated, settle_s=0.02),
        "cuvis": lambda: CuvisCamera(cuvis_double.write_calibration("7.cu3c")),
        "usb": UsbCamera,
        "video": lambda: VideoCamera(write_video("a.mp4", [grey(200), grey(100)])),
    }[request.param]()
    made.open()
    yield made
    made.close()


def grey(level):
    return np.full((1000, 1000, 3), level, np.uint8)


def next_frame(camera):
    return next(frame for _ in range(200) if (frame := camera.grab(0.05)) is not None)


def band(frame):
    return open_frame(Reader(Settings()), frame).cube.band(538)


def test_frames_are_numbered_and_develop_to_the_pans_resolution(camera):
    first, second = next_frame(camera), next_frame(camera)
    assert second.number == first.number + 1
    assert first.taken_s <= second.taken_s <= time.monotonic()
    assert (band(first).shape, band(first).dtype) == ((1000, 1000), np.float32)


def test_a_frame_is_not_changed_by_later_ones(camera):
    frame = next_frame(camera)
    before = band(frame)
    next_frame(camera)
    np.testing.assert_array_equal(band(frame), before)
    assert before.mean() > 0


def test_grabbing_gives_up_at_its_timeout(camera):
    assert any(camera.grab(0.001) is None for _ in range(50))


def test_a_closed_camera_says_so_and_opens_again(camera):
    camera.close()
    camera.close()
    with pytest.raises(HsiLabError):
        camera.grab(0.01)
    camera.open()
    assert next_frame(camera).number > 0


def test_the_exposure_is_set_where_it_can_be(camera):
    camera.set_exposure(5)
    frame = next_frame(camera)
    assert (frame.cube and frame.cube.capture.exposure_ms) == (camera.exposure_range_ms and 5)


def test_the_simulator_fails_on_request_and_exposes_itself():
    camera = SimulatedCamera(seed=0, frames_per_s=1000)
    camera.open()
    for fault, shows in (
        ("saturation", lambda frame, _: np.median(frame.pan) == 255),
        ("blank frames", lambda frame, _: frame.pan.max() < 5),
        ("dropped frames", lambda frame, last: frame.number > last.number + 1),
    ):
        last = next_frame(camera)
        camera.fail(fault, 60)
        assert shows(next_frame(camera), last)
        camera.fail(fault, 0)
        assert not shows(next_frame(camera), next_frame(camera))
    camera.set_exposure(90)
    camera.set_exposure(None)
    assert 190 < [next_frame(camera).pan.max() for _ in range(15)][-1] < 240
    camera.fail("disconnection", 60)
    with pytest.raises(HsiLabError, match="unplugged"):
        camera.grab(0.01)


def test_a_folder_gives_each_shot_once_and_tells_old_from_new(simulated):
    def add(name):
        for path in simulated.glob(f"{name}*"):
            shutil.copy(path, ".")

    add("tray001")
    camera = FolderCamera(Path.cwd(), settle_s=0.02)
    camera.open()
    add("tray002")
    frames = [frame for _ in range(20) if (frame := camera.grab(0.05))]
    assert [(Path(frame.files.path).stem, frame.is_backlog) for frame in frames] == [
        ("tray001", True),
        ("tray002", False),
    ]


def test_a_seed_gives_the_same_trays_however_many_frames_are_taken():
    def second_tray(frames):
        camera = SimulatedCamera(seed=3, frames_per_s=1000)
        camera.open()
        for _ in range(frames):
            next_frame(camera)
        camera.expect("tray")
        next_frame(camera)
        return camera.truth

    assert second_tray(1) == second_tray(3)


@pytest.mark.parametrize("name", ["a.mp4", "dulang 100%d ü.avi"])
def test_a_video_plays_round_and_round_in_colour(name):
    pictures = [np.full((64, 96, 3), (blue, 120, 240), np.uint8) for blue in (20, 100, 180)]
    camera = camera_named(f"video:{write_video('made' + Path(name).suffix, pictures, 200).rename(name)}")
    camera.open()
    cubes = [next_frame(camera).cube for _ in range(5)]
    camera.close()
    assert [255 * cube.band(465).mean() for cube in cubes] == pytest.approx([20, 100, 180, 20, 100], abs=8)
    assert (cubes[0].shape, cubes[0].is_photo, cubes[0].capture.camera) == (
        (64, 96, 3),
        True,
        f"video {name}",
    )


def test_a_file_that_is_no_video_is_a_message():
    Path("a.mp4").write_bytes(write_video("whole.mp4", [grey(9)]).read_bytes()[:200])
    for name, cause in (("a.mp4", "not a video"), (".", "not a file")):
        with pytest.raises(HsiLabError, match=cause):
            camera_named(f"video:{name}").open()


def test_a_usb_camera_that_is_absent_or_unplugged_is_a_message(monkeypatch):
    device = UsbDevice(monkeypatch, grey(200))
    with pytest.raises(HsiLabError, match="USB camera 1 was not found"):
        camera_named("usb:1").open()
    camera = camera_named("usb")
    camera.open()
    device.picture = None
    with pytest.raises(HsiLabError, match="cable"):
        next_frame(camera)
    camera.close()
    assert device.users == 0


def test_without_the_sdk_the_other_cameras_still_work(monkeypatch, simulated):
    monkeypatch.setitem(sys.modules, "cuvis", None)
    with pytest.raises(HsiLabError, match="Install the SDK"):
        camera_named("cuvis")
    assert camera_named(f"Replay:{simulated}").streams
    for name in ("webcam", "folder:", "replay:nowhere", "usb:-1", "usb:²", "video:", "video:nowhere.mp4"):
        with pytest.raises(HsiLabError, match="--camera"):
            camera_named(name)
