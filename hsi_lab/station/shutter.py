"""Choosing the frame that a capture records: one taken after the key, of a tray that lies still."""

import time

import cv2
import numpy as np

from hsi_lab.station.language import tr
from hsi_lab.station.movement import lies_the_same
from hsi_lab.station.scene import Scene

_FRAMES_TRIED = 3
_GIVE_UP_AFTER_S = 60
_CELLS = (32, 32)
_CHANGED_SHADE = 0.12
_MOST_CELLS_CHANGED = 0.02


class Shutter:
    """Waits for a new frame that agrees with the one before it.

    The frame on screen may be seconds old on a busy machine, and the newest may show a hand or half a tray.

    Parameters
    ----------
    seen
        The frame on screen when the key was pressed, which the new one must agree with. Without it, the
        shutter waits for as long as it takes for any two good frames in a row to agree.

    Attributes
    ----------
    failure
        Why no frame will be chosen; empty while one still may be.
    """

    def __init__(self, seen: Scene | None = None) -> None:
        self.failure = ""
        self._earlier = seen
        self._is_patient = seen is None
        self._pressed_s = time.monotonic()
        self._frames_tried = 0

    def offer(self, scene: Scene | None, camera_fault: str) -> Scene | None:
        """Look at the camera's newest frame, if there is one, and return it if it is to be recorded."""
        if scene is not None and scene.source is not None and scene.source.taken_s > self._pressed_s:
            if self._earlier is not None and is_same_view(self._earlier, scene):
                return scene
            self._frames_tried += 1
            if self._is_patient:
                self._earlier = scene
            elif self._frames_tried >= _FRAMES_TRIED:
                self.failure = scene.problem or tr("The tray moved. Keep it still, and press Space again.")
        elif not self._is_patient and camera_fault:
            self.failure = camera_fault
        elif not self._is_patient and time.monotonic() - self._pressed_s > _GIVE_UP_AFTER_S:
            self.failure = tr("The camera sent no frame.")
        return None


def is_same_view(one: Scene, other: Scene) -> bool:
    """Tell whether two frames show the same larvae in the same places, and nothing large has moved."""
    if one.shot is None or other.shot is None or one.brightness is None or other.brightness is None:
        return False
    changed = np.abs(_shades(one.brightness) - _shades(other.brightness)) > _CHANGED_SHADE
    return bool(changed.mean() <= _MOST_CELLS_CHANGED) and lies_the_same(one.shot, other.shot)


def _shades(plane: np.ndarray) -> np.ndarray:
    """Return a plane as coarse cells, relative to its bright parts so that the exposure does not matter."""
    cells = cv2.resize(plane, _CELLS, interpolation=cv2.INTER_AREA)
    return np.asarray(cells / max(float(np.percentile(cells, 90)), 1e-30))
