"""A stand-in for Cubert's SDK that is as awkward as the source of its Python wrapper (3.5) says it is.

Its files are NumPy archives, written by `write_recording` and `write_calibration`.
"""

import enum
import logging
import sys
import time
import zipfile
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from acquisition.formats import cuvis_files

HardwareState = enum.Enum("HardwareState", "Online PartiallyOnline Offline")
OperationMode = enum.Enum("OperationMode", "External Internal Software")
AsyncResult = enum.Enum("AsyncResult", "done timeout overwritten deferred")
ProcessingMode = enum.Enum("ProcessingMode", "Preview Raw DarkSubtract Reflectance")
ReferenceType = enum.Enum("ReferenceType", "Dark White")

hardware = SimpleNamespace()
"""The camera and the SDK's own state. `install` resets it, and tests change it."""


def write_recording(
    path, cubes, *, pans=None, wavelengths=(506, 538), references=False, stored=None, raw=True
):
    """`stored` is the mode of cubes saved in the file; without `raw`, they cannot be processed again."""
    arrays = {"cubes": cubes, "wavelengths": wavelengths, "references": references, "raw": raw}
    arrays |= {"stored": stored or ""} | ({} if pans is None else {"pans": pans})
    with Path(path).open("wb") as file:
        np.savez(file, **arrays)
    return Path(path)


def write_calibration(path):
    Path(path).parent.mkdir(exist_ok=True)
    return write_recording(path, np.empty((0, 50, 50, 2), np.uint16), references=True)


class SDKException(Exception):
    def __init__(self, message):
        record = logging.LogRecord("root", logging.ERROR, "cuvis_aux.py", 0, message, (), None)
        logging.getLogger().handle(record)
        super().__init__(message)


def _load(path):
    if len(hardware.inits) != 1 or hardware.is_shut_down:
        raise SDKException("the SDK is not running")
    if not Path(path).exists():
        raise FileNotFoundError("Could not open SessionFile File! File not found!")
    if not zipfile.is_zipfile(path):
        raise SDKException("not a session")
    with np.load(path) as archive:
        return dict(archive)


class Measurement:
    serial_number, capture_time = "S185-7", datetime(2026, 5, 4, 3, 2)

    def __init__(self, base, number=0):
        self.data, self.integration_time = {}, 20
        self.content = base if isinstance(base, dict) else _load(base)
        self.number, self.processing_mode = number, ProcessingMode.Preview
        if "pans" in self.content:
            self.data["pan"] = SimpleNamespace(array=self.content["pans"][number][..., None].copy())
        if stored := str(self.content["stored"]):
            self.process(ProcessingMode[stored])

    def process(self, mode):
        values, wavelengths = self.content["cubes"][self.number], self.content["wavelengths"].tolist()
        self.data["cube"] = SimpleNamespace(array=values.copy(), wavelength=wavelengths or None)
        self.processing_mode = mode

    @property
    def cube(self):
        if "cube" not in self.data:
            raise ValueError("This Measurement does not have a cube saved.")
        return self.data["cube"]

    def __del__(self):
        for image in self.data.values():
            image.array[:] = 0  # the SDK frees its buffers


class SessionFile:
    def __init__(self, base):
        self.content = _load(base)

    def __len__(self):
        return len(self.content["cubes"])

    def get_measurement(self, number):
        return Measurement(self.content, number) if number not in hardware.lost_measurements else None


class Capabilities:
    def __contains__(self, name):
        return {"ProcessingAutoExposure": hardware.has_auto_exposure}[name]


class Calibration:
    def __init__(self, base):
        if not isinstance(base, SessionFile) and not Path(base, "init.daq").exists():
            raise SDKException("no factory calibration there")
        self.content = {"references": False}

    def get_capabilities(self, _mode):
        return Capabilities()


class ProcessingContext:
    def __init__(self, base):
        if not isinstance(base, Calibration | SessionFile | Measurement):
            raise SDKException("could not interpret input")
        self._has_references, self.processing_mode = bool(base.content["references"]), ProcessingMode.Raw

    def has_reference(self, _kind):
        return self._has_references

    def apply(self, measurement):
        if self.processing_mode == ProcessingMode.Reflectance and not self._has_references:
            raise SDKException("no references")
        if not measurement.content["raw"]:
            raise SDKException("no sensor data")
        measurement.process(self.processing_mode)
        return measurement


class AsyncMesu:
    """Times out once before each frame."""

    def __init__(self, exposure_ms):
        self._exposure_ms, self._outcomes = exposure_ms, [AsyncResult.timeout]
        if hardware.overwrites:
            hardware.overwrites -= 1
            self._outcomes = [AsyncResult.overwritten] * 1000

    def get(self, timeout_ms):
        if not isinstance(timeout_ms, int):
            raise SDKException("Unknown type for converting to ms")
        assert timeout_ms > 0, "0 waits for ever"
        if self._outcomes:
            return None, self._outcomes.pop()
        content = {
            "cubes": np.full((1, 50, 50, 2), 900, np.uint16),
            "pans": np.full((1, 1000, 1000), 200, np.uint8),
            "wavelengths": np.array([506, 538]),
        }
        measurement = Measurement(content | {"stored": "", "raw": True})
        measurement.integration_time = self._exposure_ms
        return measurement, AsyncResult.done


class AcquisitionContext:
    """Each new one takes `hardware.connect_s` to find the camera, and refuses settings until it has."""

    def __init__(self, base, *, simulate=False):
        if not isinstance(base, Calibration | SessionFile):
            raise SDKException("Could not interpret input")
        hardware.contexts.append(simulate)
        self.__dict__.update(
            made_s=time.monotonic(),
            operation_mode=OperationMode.Internal,
            integration_time=20,
            auto_exp=False,
        )

    @property
    def state(self):
        return (
            hardware.state
            if time.monotonic() > self.made_s + hardware.connect_s / 2
            else HardwareState.Offline
        )

    @property
    def ready(self):
        return self.state != HardwareState.Offline and time.monotonic() > self.made_s + hardware.connect_s

    def __setattr__(self, name, value):
        if not self.ready or (name == "auto_exp" and not hardware.has_auto_exposure):
            raise SDKException(f"{name} is not available")
        self.__dict__[name] = value

    def capture(self):
        if not self.ready or self.operation_mode != OperationMode.Software:
            raise SDKException("cannot trigger")
        return AsyncMesu(5.5 if self.auto_exp else self.integration_time)


def install(monkeypatch):
    """Make `import cuvis` give the double, and return its `hardware`."""
    vars(hardware).update(
        state=HardwareState.Online,
        connect_s=0.02,
        has_auto_exposure=True,
        overwrites=0,
        lost_measurements=(),
        contexts=[],
        inits=[],
        at_exit=[],
        is_shut_down=False,
    )
    classes = (AcquisitionContext, Calibration, Measurement, ProcessingContext, SessionFile)
    enums = (HardwareState, OperationMode, ProcessingMode, ReferenceType)
    sdk = SimpleNamespace(
        init=lambda settings_path=".", global_loglevel=10: hardware.inits.append(settings_path),
        shutdown=lambda: setattr(hardware, "is_shut_down", True),
        cuvis_aux=SimpleNamespace(SDKException=SDKException),
        **{each.__name__: each for each in (*classes, *enums)},
    )
    monkeypatch.setitem(sys.modules, "cuvis", sdk)
    recording_exits = SimpleNamespace(register=lambda *call: hardware.at_exit.append(call))
    monkeypatch.setattr(cuvis_files, "atexit", recording_exits)
    cuvis_files._sdk.cache_clear()
    return hardware
