"""A Cubert camera through the cuvis SDK. Written to its Python wrapper's source; never run on a camera."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from acquisition.cameras.protocol import Camera, CameraFrame
from acquisition.errors import HsiLabError
from acquisition.formats.cuvis_files import cube_of, load_sdk

_FRAME_TIMEOUT_S = 15
_POLL_S = 0.05
_OFFLINE = (
    "The camera is offline. Check its power and its cables, and that the calibration file has its serial "
    "number."
)


class CuvisCamera(Camera):
    """Takes raw frames one at a time, by software trigger.

    Parameters
    ----------
    calibration
        The camera's `.cu3c` file, or a factory folder that holds one, or `init.daq`. By default it is the
        folder `factory`, beside the settings folder that `CUVIS_SETTINGS` names or in the current folder.
        A `.cu3s` recording is played by the SDK's own simulated camera.
    connect_timeout_s
        How long the SDK may look for the camera before that is a fault.
    """

    name = "Cubert camera"
    exposure_range_ms: tuple[float, float] | None = (0.1, 1000.0)

    def __init__(self, calibration: Path | None = None, *, connect_timeout_s: float = 60) -> None:
        self._cuvis = load_sdk(
            "This camera needs", "; or export shots to a folder and use --camera folder:DIR"
        )
        self._calibration = _calibration_in(calibration or _usual_factory_folder())
        self._connect_timeout_s = connect_timeout_s
        self._acquisition: Any = None
        self._processing: Any = None
        self._pending: Any = None
        self._is_connected = False
        self._settings: dict[str, Any] = {}
        self._opened_s = self._triggered_s = 0.0
        self._frame_number = 0

    def open(self) -> None:
        """Start connecting. That takes many seconds, during which `grab` returns None."""
        cuvis, path = self._cuvis, self._calibration
        with self._explained():
            if path.is_dir():
                source = calibration = cuvis.Calibration(path)
            else:
                source = cuvis.SessionFile(path)
                calibration = cuvis.Calibration(source)
            capabilities = calibration.get_capabilities(cuvis.OperationMode.Software)
            self.has_auto_exposure = "ProcessingAutoExposure" in capabilities
            self._processing = cuvis.ProcessingContext(source)
            self._processing.processing_mode = cuvis.ProcessingMode.Raw
            self._acquisition = cuvis.AcquisitionContext(source, simulate=path.suffix.casefold() == ".cu3s")
        self._opened_s = time.monotonic()

    def close(self) -> None:
        # The wrapper frees a handle when its object goes.
        self._pending = self._processing = self._acquisition = None
        self._is_connected = False

    def set_exposure(self, exposure_ms: float | None) -> None:
        """Set the exposure of the next frame, since a camera that is still connecting refuses settings."""
        self._settings = {"auto_exp": exposure_ms is None} if self.has_auto_exposure else {}
        if exposure_ms is not None:
            self._settings["integration_time"] = exposure_ms

    def grab(self, timeout_s: float) -> CameraFrame | None:
        if self._acquisition is None:
            raise HsiLabError(f"The {self.name} is closed. Open it first.")
        with self._explained():
            if not self._connect(timeout_s):
                return None
            if self._pending is None:
                self._trigger()
            measurement, outcome = self._pending.get(max(round(1000 * timeout_s), 1))  # 0 waits for ever
            if measurement is None and time.monotonic() - self._triggered_s > _FRAME_TIMEOUT_S:
                raise HsiLabError("The camera has stopped sending frames. Check its cables.")
            if measurement is not None or outcome.name == "overwritten":
                self._pending = None
            if measurement is None:
                return None
            cube, pan = cube_of(self._cuvis, self._processing.apply(measurement), Path(self.name))
        return CameraFrame(
            number=self._frame_number,
            cube=replace(cube, needs_pan=cube.needs_pan or pan is not None),
            pan=pan,
            taken_s=self._triggered_s,
        )

    def _connect(self, timeout_s: float) -> bool:
        """Return whether the camera is ready. It is polled, since the wrapper's state callback is broken."""
        # PartiallyOnline means that only an optional part, such as a GPS, is missing.
        is_online = self._acquisition.state != self._cuvis.HardwareState.Offline
        if self._is_connected and not is_online:
            raise HsiLabError(_OFFLINE)
        if not self._is_connected and is_online and self._acquisition.ready:
            self._acquisition.operation_mode = self._cuvis.OperationMode.Software
            self._is_connected = True
        if not self._is_connected:
            if time.monotonic() - self._opened_s > self._connect_timeout_s:
                raise HsiLabError(_OFFLINE)
            time.sleep(min(timeout_s, _POLL_S))
        return self._is_connected

    def _trigger(self) -> None:
        settings, self._settings = self._settings, {}
        for name, value in settings.items():
            setattr(self._acquisition, name, value)
        self._triggered_s = time.monotonic()
        self._pending = self._acquisition.capture()
        self._frame_number += 1

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (self._cuvis.cuvis_aux.SDKException, OSError, ValueError) as error:
            raise HsiLabError(
                f"The cuvis SDK reports: {error}. Check the camera, and that {self._calibration} is its "
                "calibration; name another with --camera cuvis:FILE."
            ) from error


def _usual_factory_folder() -> Path:
    settings = os.environ.get("CUVIS_SETTINGS")
    if settings and (beside := Path(settings).absolute().parent / "factory").is_dir():
        return beside
    return Path("factory").absolute()


def _calibration_in(path: Path) -> Path:
    """Return the calibration file that a path is or holds, or else the older kind of factory folder."""
    if path.is_file():
        return path.parent if path.name.casefold() == "init.daq" else path
    files = {file.name.casefold(): file for file in path.glob("*")}
    calibrations = [file for name, file in files.items() if name.endswith(".cu3c")]
    if len(calibrations) == 1:
        return calibrations[0]
    if "init.daq" in files:
        return path
    cause = "holds several cameras' calibrations" if calibrations else "holds no camera calibration"
    raise HsiLabError(f"{path} {cause}. Name your camera's .cu3c file with --camera cuvis:FILE.")
