"""Colour cameras through OpenCV: a USB camera or microscope, and a video file."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cameras.protocol import Camera, CameraFrame, Pacer
from acquisition.cube import Cube
from acquisition.errors import HsiLabError
from acquisition.formats import arrays, fields
from acquisition.formats.options import ReadOptions

_BLUE_GREEN_RED_NM = (465.0, 540.0, 610.0)
_WANTED_SIZE_PX = (1920, 1080)  # unasked, most cameras give 640×480
_USUAL_FRAMES_PER_S = 25
_FASTEST_FRAMES_PER_S = 240


class UsbCamera(Camera):
    """A webcam or USB microscope, which sets its own exposure. `number` counts the cameras from 0."""

    def __init__(self, number: int = 0) -> None:
        self.name = f"USB camera {number}"
        self._device_number = number
        self._device: cv2.VideoCapture | None = None
        # OpenCV's read has no timeout, so it waits on a thread of its own.
        self._reader: ThreadPoolExecutor | None = None
        self._reading: Future[tuple[bool, Any]] | None = None
        self._asked_s = 0.0
        self._frame_number = 0

    def open(self) -> None:
        self.close()
        device = _open_quietly(self._device_number, cv2.CAP_ANY)
        if not device.isOpened():
            raise HsiLabError(
                f"{self.name} was not found. Plug it in, close other programs that use it, "
                "or choose another number."
            )
        # Uncompressed frames of this size are too much for USB 2.
        device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        device.set(cv2.CAP_PROP_FRAME_WIDTH, _WANTED_SIZE_PX[0])
        device.set(cv2.CAP_PROP_FRAME_HEIGHT, _WANTED_SIZE_PX[1])
        device.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # a queued frame could be of the tray before
        self._device = device
        self._reader = ThreadPoolExecutor(1, "usb camera")

    def close(self) -> None:
        if self._reader is not None:
            self._reader.shutdown()
        if self._device is not None:
            self._device.release()
        self._device = self._reader = self._reading = None

    def grab(self, timeout_s: float) -> CameraFrame | None:
        if self._device is None or self._reader is None:
            raise HsiLabError(f"{self.name} is closed. Open it first.")
        if self._reading is None:
            self._asked_s = time.monotonic()
            self._reading = self._reader.submit(self._device.read)
        try:
            has_frame, pixels = self._reading.result(timeout_s)
        except TimeoutError:
            return None
        self._reading = None
        if not has_frame:
            raise HsiLabError(f"{self.name} has stopped sending frames. Check its cable.")
        self._frame_number += 1
        return CameraFrame(number=self._frame_number, cube=_photo(pixels, self.name), taken_s=self._asked_s)


class VideoCamera(Camera):
    """Plays a video file at its own rate, round and round."""

    def __init__(self, path: Path) -> None:
        self.name = f"video {path.name}"
        self._path = path.absolute()
        self._video: cv2.VideoCapture | None = None
        self._pacer = Pacer(_USUAL_FRAMES_PER_S)
        self._frame_number = 0

    def open(self) -> None:
        self.close()
        if not self._path.is_file():
            raise HsiLabError(f"{self._path} is not a file. Choose a video.")
        video = _open_quietly(str(self._path), cv2.CAP_FFMPEG)
        if not video.isOpened():
            raise self._unreadable()
        frames_per_s = video.get(cv2.CAP_PROP_FPS)
        self._pacer = Pacer(
            frames_per_s if 0 < frames_per_s <= _FASTEST_FRAMES_PER_S else _USUAL_FRAMES_PER_S
        )
        self._video = video

    def close(self) -> None:
        if self._video is not None:
            self._video.release()
        self._video = None

    def grab(self, timeout_s: float) -> CameraFrame | None:
        if self._video is None:
            raise HsiLabError(f"The {self.name} is closed. Open it first.")
        if not self._pacer.wait(timeout_s):
            return None
        taken_s = time.monotonic()
        has_frame, pixels = self._video.read()
        if not has_frame:
            self._video.open(str(self._path), cv2.CAP_FFMPEG)  # not every container can seek
            has_frame, pixels = self._video.read()
        if not has_frame:
            raise self._unreadable()
        self._frame_number += 1
        return CameraFrame(number=self._frame_number, cube=_photo(pixels, self.name), taken_s=taken_s)

    def _unreadable(self) -> HsiLabError:
        return HsiLabError(
            f"{self._path} is not a video that can be played. Copy it again, or save it as MP4."
        )


def _open_quietly(source: int | str, backend: int) -> cv2.VideoCapture:
    # A missing camera is tried every second, and each of OpenCV's backends would complain each time.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    return cv2.VideoCapture(source, backend)


def _photo(pixels: NDArray[Any], camera: str) -> Cube:
    """Make a cube of `(rows, columns, 3)` blue, green and red. A stored scale goes by `camera`."""
    planes = np.stack(cv2.split(pixels))
    described = {
        "wavelength": _BLUE_GREEN_RED_NM,
        fields.SCALE_FACTOR_FIELD: np.iinfo(pixels.dtype).max,
        fields.PHOTO_FIELD: "true",
        fields.CAMERA_FIELD: camera,
        fields.TIME_FIELD: datetime.now().astimezone().isoformat(),
    }
    array = arrays.Array.viewed(planes.shape, planes.view, band_axis=0)
    return arrays.cube_from_array(Path("The frame"), "photo", array, described, ReadOptions())
