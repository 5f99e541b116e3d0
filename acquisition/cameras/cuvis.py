"""A Cubert camera through the cuvis SDK. Written to its Python wrapper's source; never run on a camera."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.cameras.protocol import CameraFrame
from acquisition.errors import HsiLabError
from acquisition.formats.cubert import COARSE_SIDE_PX
from acquisition.formats.cuvis_files import cube_of, load_sdk

_GIVE_UP_AFTER_S = 15
_OFFLINE = "The camera is offline. Check its power and its cables."


class CuvisCamera:
    """Takes raw frames one at a time. `factory_folder` holds the camera's `init.daq`."""

    name = "Cubert camera"
    streams = True
    exposure_range_ms: tuple[float, float] | None = (0.1, 1000.0)

    def __init__(self, factory_folder: Path | None = None, *, start_timeout_s: float = 3) -> None:
        self._cuvis = load_sdk(
            "This camera needs", "; or export shots to a folder and use --camera folder:DIR"
        )
        self._factory_folder = factory_folder or Path(os.environ.get("CUVIS_SETTINGS", "."))
        self._start_timeout_s = start_timeout_s
        self._acquisition: Any = None
        self._processing: Any = None
        self._pending: Any = None
        self._asked_s, self._number = 0.0, 0

    def open(self) -> None:
        cuvis = self._cuvis
        with self._explained():
            calibration = cuvis.Calibration(self._factory_folder)
            acquisition = cuvis.AcquisitionContext(calibration)
            # Polled, since the wrapper's state callback is broken.
            deadline_s = time.monotonic() + self._start_timeout_s
            while not (acquisition.state == cuvis.HardwareState.Online and acquisition.ready):
                if time.monotonic() > deadline_s:
                    raise HsiLabError(_OFFLINE)
                time.sleep(0.05)
            acquisition.operation_mode = cuvis.OperationMode.Software
            self._processing = cuvis.ProcessingContext(calibration)
            self._processing.processing_mode = cuvis.ProcessingMode.Raw
            self._acquisition = acquisition

    def close(self) -> None:
        # The wrapper frees a handle when its object goes.
        self._pending = self._processing = self._acquisition = None

    def grab(self, timeout_s: float) -> CameraFrame | None:
        with self._explained():
            if self._acquisition is None or self._acquisition.state != self._cuvis.HardwareState.Online:
                raise HsiLabError(_OFFLINE)
            if self._pending is None:
                self._pending, self._asked_s = self._acquisition.capture(), time.monotonic()
                self._number += 1
            measurement, outcome = self._pending.get(max(round(1000 * timeout_s), 1))  # 0 would wait for ever
            if measurement is None:
                if time.monotonic() - self._asked_s > _GIVE_UP_AFTER_S:
                    raise HsiLabError("The camera has stopped sending frames. Check its cables.")
                self._pending = None if outcome.name == "overwritten" else self._pending
                return None
            self._pending = None
            cube = cube_of(self._cuvis, self._processing.apply(measurement), Path(self.name))
            if max(cube.shape[:2]) > COARSE_SIDE_PX:
                return CameraFrame(number=self._number, cube=cube)
            pan = np.array(measurement.data["pan"].array[..., 0]) if "pan" in measurement.data else None
            return CameraFrame(number=self._number, cube=replace(cube, needs_pan=True), pan=pan)

    def drain(self) -> list[CameraFrame]:
        return []

    def set_exposure(self, exposure_ms: float | None) -> None:
        with self._explained():
            self._acquisition.auto_exp = exposure_ms is None
            if exposure_ms is not None:
                self._acquisition.integration_time = exposure_ms

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._cuvis.cuvis_aux.SDKException as error:
            raise HsiLabError(
                f"The cuvis SDK reports: {error}. Check the camera, and that {self._factory_folder} is its "
                "factory folder; name another with --camera cuvis:DIR."
            ) from error
