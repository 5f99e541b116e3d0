"""The camera's thread and the scoring threads. The preview gets the newest frame and skips any backlog."""

import math
import queue
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from acquisition.cameras.protocol import Camera, CameraFrame
from hsi_lab.batch.job import Job
from hsi_lab.station.messages import error_text
from hsi_lab.station.scene import ImageLook, Scene, live_scene
from hsi_lab.station.threads import JOIN_TIMEOUT_S, POLL_S, Newest

_RETRY_S = 1.0
_FIRST_EXPOSURE_MS = 10.0
_MAX_WAITING_SHOTS = 16
_SCORING_THREADS = 2  # one can find the larvae in a frame while the other stages those of the last


class Feed:
    """Grabs and scores a camera's frames. Attributes are shared between threads, and replaced whole.

    Attributes
    ----------
    scenes
        The newest scored frame of a streaming camera.
    arrivals
        The shots taken in other software, in order. None is ever dropped.
    look, exposure_ms
        How to draw, and the exposure wanted (None is automatic).
    paused
        While it is set, frames are taken but not scored.
    fault
        What is wrong with the camera. It is opened again every second until that clears.
    lost
        Frames that the camera took and never delivered.
    """

    def __init__(self, camera: Camera, current_job: Callable[[], Job], captures: Path) -> None:
        self.camera = camera
        self.scenes: Newest[Scene] = Newest()
        self.arrivals: queue.SimpleQueue[CameraFrame] = queue.SimpleQueue()
        self.look = ImageLook()
        self.exposure_ms: float | None = _FIRST_EXPOSURE_MS
        self.paused = False
        self.fault = ""
        self.lost = 0
        self._current_job = current_job
        self._captures = captures
        self._frames: Newest[CameraFrame] = Newest()
        self._newest_scored_s = -math.inf
        self._handing_over = threading.Lock()
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._grab, name="station camera"),
            *(threading.Thread(target=self._score, name="station scoring") for _ in range(_SCORING_THREADS)),
        ]

    @property
    def skipped(self) -> int:
        """Frames that a newer one overtook before they were shown."""
        return self._frames.replaced + self.scenes.replaced

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Stop the camera's thread and the scoring threads, and wait for them to end."""
        self._stopping.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(JOIN_TIMEOUT_S)

    def _grab(self) -> None:
        while not self._stopping.is_set():
            try:
                self.camera.open()
                self._grab_until_stopped()
            except Exception as error:  # noqa: BLE001 (whatever a driver raises, it may work again)
                self.fault = error_text(error)
            self.camera.close()
            self._stopping.wait(_RETRY_S)

    def _grab_until_stopped(self) -> None:
        applied_ms: float | None = -1
        last_number = None
        if not self.camera.streams:
            self.fault = ""
        while not self._stopping.is_set():
            if (wanted_ms := self.exposure_ms) != applied_ms:
                self.camera.set_exposure(wanted_ms)
                applied_ms = wanted_ms
            if self.arrivals.qsize() >= _MAX_WAITING_SHOTS:
                self._stopping.wait(POLL_S)
            elif (frame := self.camera.grab(POLL_S)) is not None:
                self.fault = ""
                if last_number is not None:
                    self.lost += frame.number - last_number - 1
                last_number = frame.number
                if not self.camera.streams:
                    self.arrivals.put(frame)
                elif not self.paused:
                    self._frames.put(self._as_if_captured(frame))
        for frame in self.camera.drain():
            self.arrivals.put(frame)

    def _as_if_captured(self, frame: CameraFrame) -> CameraFrame:
        """Place a frame in the captures' folder, whose rig's stored scale it is to have."""
        if frame.cube is None:
            return frame
        return replace(frame, cube=replace(frame.cube, path=self._captures / frame.cube.path.name))

    def _score(self) -> None:
        while not self._stopping.is_set():
            if (frame := self._frames.take(POLL_S)) is not None:
                try:
                    scene = live_scene(self._current_job(), frame, self.look)
                except Exception as error:  # noqa: BLE001 (one strange frame must not end the preview)
                    scene = Scene(problem=error_text(error), source=frame)
                with self._handing_over:
                    if frame.taken_s >= self._newest_scored_s:  # else the other thread has overtaken it
                        self._newest_scored_s = frame.taken_s
                        self.scenes.put(scene)
