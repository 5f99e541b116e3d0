"""One contract for every camera, and what is particular to each."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from acquisition.cameras import camera_named
from acquisition.cameras.cuvis import CuvisCamera
from acquisition.cameras.folders import FolderCamera, ReplayCamera
from acquisition.cameras.simulator import SimulatedCamera
from acquisition.formats import cuvis_files
from hsi_lab import HsiLabError
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader
from hsi_lab.station.scene import open_frame
from tests.support import cuvis_double


@pytest.fixture
def sdk(monkeypatch):
    yield cuvis_double.install(monkeypatch)
    cuvis_files._sdk.cache_clear()


@pytest.fixture(params=["simulator", "replay", "folder", "cuvis"])
def camera(request, simulated, sdk):
    made = {
        "simulator": lambda: SimulatedCamera(seed=0),
        "replay": lambda: ReplayCamera(simulated),
        "folder": lambda: FolderCamera(simulated, settle_s=0.02),
        "cuvis": lambda: CuvisCamera(Path()),
    }[request.param]()
    made.open()
    yield made
    made.close()


def next_frame(camera):
    return next(frame for _ in range(200) if (frame := camera.grab(0.05)) is not None)


def band(frame):
    return open_frame(Reader(Settings()), frame).cube.band(538)


def test_frames_are_numbered_and_develop_to_the_pans_resolution(camera):
    first, second = next_frame(camera), next_frame(camera)
    assert second.number == first.number + 1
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


def test_an_unplugged_cubert_camera_is_a_message(sdk):
    camera = CuvisCamera(Path(), start_timeout_s=0.01)
    camera.open()
    sdk.AcquisitionContext.state = sdk.HardwareState.Offline
    for use in (lambda: camera.grab(0.01), camera.open):
        with pytest.raises(HsiLabError, match="offline"):
            use()
    with pytest.raises(HsiLabError, match="cuvis:DIR"):
        CuvisCamera(Path("no such folder")).open()


def test_without_the_sdk_the_other_cameras_still_work(monkeypatch, simulated):
    monkeypatch.setitem(sys.modules, "cuvis", None)
    with pytest.raises(HsiLabError, match="Install the SDK"):
        camera_named("cuvis")
    assert camera_named(f"Replay:{simulated}").streams
    for name in ("webcam", "folder:", "replay:nowhere"):
        with pytest.raises(HsiLabError, match="--camera"):
            camera_named(name)
