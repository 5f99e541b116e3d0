"""`.cu3` and `.cu3s` files, against a double that follows the source of Cubert's Python wrapper."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from acquisition.formats import cuvis_files
from hsi_lab import HsiLabError, read_cube
from tests.support import cuvis_double


@pytest.fixture(autouse=True)
def _no_sdk_loaded():
    cuvis_files._sdk.cache_clear()
    yield
    cuvis_files._sdk.cache_clear()


@pytest.fixture
def inits(monkeypatch):
    return cuvis_double.install(monkeypatch).inits


def test_a_measurement_outlives_the_sdks_buffer(inits):
    Path("a.cu3").write_text("1200")
    cube = read_cube("a.cu3")
    assert (cube.shape, cube.band(538)[0, 0], cube.is_reflectance) == ((4, 6, 2), 1200, False)
    assert (cube.capture.exposure_ms, cube.capture.time) == (20, datetime(2026, 5, 4, 3, 2, tzinfo=UTC))


def test_a_session_is_calibrated_and_its_frame_is_chosen(inits):
    Path("a.cu3s").write_text("references 2500 5000")
    with pytest.raises(HsiLabError, match="0, 1 with --dataset"):
        read_cube("a.cu3s")
    assert read_cube("a.cu3s", dataset="1").band(506)[0, 0] == 0.5
    assert len(inits) == 1


def test_an_sdk_error_names_the_file(inits):
    Path("a.cu3s").write_text("damaged")
    with pytest.raises(HsiLabError, match=r"a\.cu3s.*not a session"):
        read_cube("a.cu3s")


def test_a_wrapper_that_exits_on_import_gives_a_remedy(monkeypatch, tmp_path, capsys):
    Path("cuvis.py").write_text("print('no variable'); raise SystemExit(1)")
    Path("a.cu3").write_text("1")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(HsiLabError, match="Install the SDK"):
        read_cube("a.cu3")
    assert capsys.readouterr().out == ""
