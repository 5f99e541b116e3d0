"""A stand-in for Cubert's SDK that follows the source of its Python wrapper, quirks included."""

import enum
import sys
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from acquisition.formats import cuvis_files

HardwareState = enum.Enum("HardwareState", "Online PartiallyOnline Offline")
OperationMode = enum.Enum("OperationMode", "Software Internal External")
AsyncResult = enum.Enum("AsyncResult", "done timeout overwritten deferred")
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
        self.processing_mode, self.data = Mode.Raw, {}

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
        if isinstance(self.session, Calibration):  # a live frame has no cube until now
            measurement.cube = SimpleNamespace(
                array=np.full((50, 50, 2), 900, np.uint16), wavelength=[506, 538]
            )
        return measurement


class Calibration:
    def __init__(self, base):
        if not Path(base).exists():
            raise SDKException("Could not interpret input")


class AsyncMesu:
    """Times out once before each frame."""

    def __init__(self, exposure_ms):
        self.exposure_ms, self.asked = exposure_ms, 0

    def get(self, timeout_ms):
        if not isinstance(timeout_ms, int):
            raise SDKException("Unknown type for converting to ms")
        assert timeout_ms > 0, "0 waits for ever"
        self.asked += 1
        if self.asked == 1:
            return None, AsyncResult.timeout
        measurement = Measurement(0)
        measurement.integration_time = self.exposure_ms
        measurement.data = {"pan": SimpleNamespace(array=np.full((1000, 1000, 1), 200, np.uint8))}
        return measurement, AsyncResult.done


class AcquisitionContext:
    state, ready = HardwareState.Online, True

    def __init__(self, base):
        assert isinstance(base, Calibration)
        self.operation_mode, self.integration_time, self.auto_exp = OperationMode.Internal, 20, False

    def capture(self):
        if self.operation_mode != OperationMode.Software:
            raise SDKException("wrong operation mode")
        return AsyncMesu(self.integration_time)


def install(monkeypatch):
    """Make `import cuvis` give the double, whose `inits` lists the calls to `init`."""
    inits = []
    sdk = SimpleNamespace(
        inits=inits,
        init=lambda global_loglevel: inits.append(global_loglevel),
        AcquisitionContext=type("AcquisitionContext", (AcquisitionContext,), {}),
        Calibration=Calibration,
        HardwareState=HardwareState,
        Measurement=Measurement,
        OperationMode=OperationMode,
        ProcessingContext=ProcessingContext,
        ProcessingMode=Mode,
        ReferenceType=Reference,
        SessionFile=SessionFile,
        cuvis_aux=SimpleNamespace(SDKException=SDKException),
    )
    monkeypatch.setitem(sys.modules, "cuvis", sdk)
    cuvis_files._sdk.cache_clear()
    return sdk
