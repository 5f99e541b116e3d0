"""Video files of drawn trays, and a stand-in for a USB camera."""

import time
from pathlib import Path

import cv2
import numpy as np

from tests.support.makers import draw_tray


def tray_picture(**options):
    """A drawn tray as a colour camera gives it: 8-bit blue, green and red."""
    return np.ascontiguousarray(255 * draw_tray(**options).clip(0, 1), np.uint8)


def write_video(path, pictures, frames_per_s=25):
    codec = cv2.VideoWriter.fourcc(*("MJPG" if Path(path).suffix == ".avi" else "mp4v"))
    video = cv2.VideoWriter(str(path), codec, frames_per_s, pictures[0].shape[1::-1])
    for picture in pictures:
        video.write(picture)
    video.release()
    return Path(path).absolute()


class UsbDevice:
    """Stands for device 0 of `cv2.VideoCapture`. It shows `picture`, with noise; None unplugs it."""

    def __init__(self, monkeypatch, picture):
        self.picture, self.users = picture, 0
        self._rng = np.random.default_rng(0)
        of_opencv = cv2.VideoCapture

        def open_source(source, backend):
            if isinstance(source, str):
                return of_opencv(source, backend)
            self._is_found = source == 0 and self.picture is not None
            self.users += self._is_found
            return self

        monkeypatch.setattr(cv2, "VideoCapture", open_source)

    def isOpened(self):
        return self._is_found

    def set(self, _setting, _value):
        return False  # as cameras do for what they cannot change

    def read(self):
        time.sleep(0.03)
        if (picture := self.picture) is None:
            return False, None
        return True, cv2.add(picture, self._rng.integers(0, 3, picture.shape, np.uint8))

    def release(self):
        self.users -= 1
