"""`.cu3` and `.cu3s` files, against a double that follows the source of Cubert's Python wrapper."""

import enum
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from acquisition.formats import cuvis_files
from hsi_lab import HsiLabError, read_cube

Mode = enum.Enum("Mode", "Preview Raw Reflectance")
Reference = enum.Enum("Reference", "Dark White")


class SDKException(Exception):
    pass


class Measurement:
    """A file's text is the counts of its frames."""

    integration_time, serial_number, capture_time = 20, "S185-7", datetime(2026, 5, 4, 3, 2)

    def __init__(self, base):
        counts = base if isinstance(base, int) else int(Path(base).read_text())
        self.cube = SimpleNamespace(array=np.full((4, 6, 2), counts, np.uint16), wavelength=[506, 538])
        self.processing_mode = Mode.Raw

    def __del__(self):
        self.cube.array[:] = 0  # the SDK frees its buffer


class SessionFile:
    def __init__(self, base):
        words = Path(base).read_text().split()
        if "damaged" in words:
            raise SDKException("not a session")
        self.frames, self.has_references = (
            [int(word) for word in words if word.isdigit()],
            "references" in words,
        )

    def __len__(self):
        return len(self.frames)

    def get_measurement(self, number):
        return Measurement(self.frames[number])


class ProcessingContext:
    def __init__(self, base):
        self.session, self.processing_mode = base, Mode.Raw

    def has_reference(self, _kind):
        return self.session.has_references

    def apply(self, measurement):
        measurement.processing_mode = self.processing_mode
        return measurement


@pytest.fixture(autouse=True)
def _no_sdk_loaded():
    cuvis_files._sdk.cache_clear()
    yield
    cuvis_files._sdk.cache_clear()


@pytest.fixture
def inits(monkeypatch):
    calls = []
    sdk = SimpleNamespace(
        init=lambda global_loglevel: calls.append(global_loglevel),
        Measurement=Measurement,
        SessionFile=SessionFile,
        ProcessingContext=ProcessingContext,
        ProcessingMode=Mode,
        ReferenceType=Reference,
        cuvis_aux=SimpleNamespace(SDKException=SDKException),
    )
    monkeypatch.setitem(sys.modules, "cuvis", sdk)
    return calls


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
