"""Cubert's camera and its `.cu3` and `.cu3s` files, against a double of the SDK's Python wrapper."""

import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from acquisition.cameras.cuvis import CuvisCamera
from acquisition.cameras.names import camera_named
from acquisition.cameras.simulator import SimulatedCamera
from acquisition.formats import cuvis_files
from hsi_lab import HsiLabError, read_cube, score
from tests.support import cuvis_double
from tests.support.cuvis_double import HardwareState, write_calibration, write_recording


@pytest.fixture(autouse=True)
def _no_sdk_loaded():
    cuvis_files._sdk.cache_clear()
    yield
    cuvis_files._sdk.cache_clear()


@pytest.fixture
def hardware(monkeypatch):
    monkeypatch.delenv("CUVIS_SETTINGS", raising=False)
    return cuvis_double.install(monkeypatch)


def flat(*counts):
    return np.array([np.full((4, 130, 2), each, np.uint16) for each in counts])


def next_frame(camera):
    return next(frame for _ in range(2000) if (frame := camera.grab(0.01)) is not None)


def opened(camera):
    camera.open()
    return camera


@pytest.mark.parametrize("stored", [{}, {"stored": "Raw"}, {"stored": "Raw", "raw": False}])
def test_a_measurement_is_processed_if_need_be_and_outlives_the_sdks_buffer(hardware, stored):
    cube = read_cube(write_recording("a.cu3", flat(1200), **stored))
    assert (cube.shape, cube.band(538)[0, 0], cube.is_reflectance) == ((4, 130, 2), 1200, False)
    assert (cube.capture.exposure_ms, cube.capture.time) == (20, datetime(2026, 5, 4, 3, 2, tzinfo=UTC))


@pytest.mark.parametrize("how", [{"references": True}, {"stored": "Reflectance", "raw": False}])
def test_a_session_is_calibrated_and_its_measurement_is_chosen(hardware, how):
    path = write_recording("a.cu3s", flat(2500, 5000), **how)
    assert read_cube(path, dataset="1").band(506)[0, 0] == 0.5
    assert (cuvis_files.count_measurements(path), len(hardware.inits)) == (2, 1)


def test_each_measurement_of_an_s185_session_is_scored_with_its_pan_image(hardware):
    frames, counts = [], [3, 5]
    for larvae in counts:
        with closing(opened(SimulatedCamera(seed=larvae, larvae=larvae))) as camera:
            frames.append(next_frame(camera))
    cubes = np.array(
        [np.moveaxis(frame.cube.read(range(125), slice(None)), 0, 2) for frame in frames], np.uint16
    )
    pans, wavelengths_nm = np.array([frame.pan for frame in frames]), frames[0].cube.wavelengths_nm
    write_recording("day.cu3s", cubes, pans=pans, wavelengths=wavelengths_nm)
    run = score("day.cu3s", mm_per_px=0.14)
    assert [(shot.path.name, shot.size_px, shot.count) for shot in run.shots] == [
        ("day.cu3s#0", (1000, 1000), 3),
        ("day.cu3s#1", (1000, 1000), 5),
    ]
    [failure] = score(write_recording("bare.cu3s", cubes[:1], wavelengths=wavelengths_nm)).failures
    assert "pan image" in failure.message


def test_an_sdk_error_names_the_file_and_logs_no_traceback(hardware, caplog):
    Path("a.cu3s").write_text("damaged")
    with pytest.raises(HsiLabError, match=r"a\.cu3s.*not a session"):
        read_cube("a.cu3s")
    assert (cuvis_files.count_measurements(Path("a.cu3s")), caplog.text) == (1, "")
    with pytest.raises(HsiLabError, match=r"b\.cu3.*no sensor data"):
        read_cube(write_recording("b.cu3", flat(1), raw=False))


def test_the_sdk_is_shut_down_at_exit(hardware):
    read_cube(write_recording("a.cu3", flat(1)))
    [(shut_down, sdk)] = hardware.at_exit
    shut_down(sdk)
    assert hardware.is_shut_down


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("print('CUVIS is not set!'); raise SystemExit(1)", "CUVIS is not set!"),
        ("raise ImportError('undefined symbol: cuvis_init')", "undefined symbol"),
    ],
)
def test_a_wrapper_that_does_not_load_gives_its_own_error_and_a_remedy(monkeypatch, capsys, source, cause):
    Path("cuvis.py").write_text(source)
    Path("a.cu3").write_text("1")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "cuvis", raising=False)
    with pytest.raises(HsiLabError, match=f"{cause}.*Install the SDK.*must match"):
        read_cube("a.cu3")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("state", [HardwareState.Online, HardwareState.PartiallyOnline])
def test_a_slow_camera_is_waited_for_without_starting_again(hardware, state):
    hardware.connect_s, hardware.state = 0.4, state
    camera = opened(camera_named(f"cuvis:{write_calibration('factory/7.cu3c')}"))
    camera.set_exposure(7)
    assert camera.grab(0.01) is None
    assert (next_frame(camera).cube.capture.exposure_ms, hardware.contexts) == (7, [False])


def test_the_calibration_is_found_beside_the_settings_and_never_among_them(hardware, monkeypatch):
    Path("cubert/settings").mkdir(parents=True)
    monkeypatch.setenv("CUVIS_SETTINGS", "cubert/settings")
    with pytest.raises(HsiLabError, match=r"no camera calibration.*\.cu3c"):
        CuvisCamera()
    write_calibration("cubert/factory/7.CU3C")
    assert next_frame(opened(CuvisCamera())).pan.shape == (1000, 1000)
    write_calibration("cubert/factory/8.cu3c")
    with pytest.raises(HsiLabError, match="several"):
        CuvisCamera()


def test_an_older_factory_folder_and_a_recording_both_serve(hardware):
    Path("init.daq").touch()
    for path in (Path.cwd(), Path("init.daq"), write_recording("a.cu3s", flat(1))):
        assert next_frame(opened(CuvisCamera(path))).number == 1
    assert hardware.contexts == [False, False, True]


@pytest.mark.parametrize("is_capable", [True, False])
def test_auto_exposure_is_set_only_where_the_camera_has_it(hardware, is_capable):
    hardware.has_auto_exposure = is_capable
    camera = opened(CuvisCamera(write_calibration("7.cu3c")))
    exposures_ms = []
    for wanted_ms in (8, None):
        camera.set_exposure(wanted_ms)
        exposures_ms.append(next_frame(camera).cube.capture.exposure_ms)
    assert (camera.has_auto_exposure, exposures_ms) == (is_capable, [8, 5.5 if is_capable else 8])


def test_an_overwritten_frame_is_lost_and_an_unplugged_camera_is_a_message(hardware):
    hardware.overwrites = 1
    camera = opened(CuvisCamera(write_calibration("7.cu3c"), connect_timeout_s=5))
    assert next_frame(camera).number == 2
    hardware.state = HardwareState.Offline
    with pytest.raises(HsiLabError, match="offline"):
        camera.grab(0.01)
    with pytest.raises(HsiLabError, match=r"offline.*serial"):
        next_frame(opened(CuvisCamera(Path("7.cu3c"), connect_timeout_s=0.05)))
    Path("7.cu3c").write_text("damaged")
    with pytest.raises(HsiLabError, match=r"not a session.*cuvis:FILE"):
        camera.open()
