"""The camera's thread and the scoring thread. The preview gets the newest frame and skips any backlog."""

import threading
from collections.abc import Callable

from acquisition.cameras.protocol import Camera, CameraFrame
from hsi_lab.batch.job import Job
from hsi_lab.station.scene import Look, Scene, live_scene
from hsi_lab.station.threads import POLL_S, Newest, explain, join

_RETRY_S = 1.0
_FIRST_EXPOSURE_MS = 10.0


class Feed:
    """Plain attributes are shared between the threads, and are only ever replaced whole.

    Attributes
    ----------
    job, look, exposure_ms
        What to score with, how to draw, and the exposure wanted (None is automatic).
    paused
        While it is set, frames are taken but not scored.
    fault
        What is wrong with the camera. It is opened again every second until that clears.
    lost
        Frames that the camera took and never delivered.
    """

    def __init__(self, camera: Camera, on_capture: Callable[[CameraFrame, bool], bool]) -> None:
        self.job: Job | None = None
        self.exposure_ms: float | None = _FIRST_EXPOSURE_MS
        self.look, self.paused = Look(), False
        self.fault, self.lost = "", 0
        self.scenes: Newest[Scene] = Newest()
        self._camera, self._on_capture = camera, on_capture
        self._frames: Newest[CameraFrame] = Newest()
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._grab, name="station camera"),
            threading.Thread(target=self._score, name="station scoring"),
        ]

    @property
    def skipped(self) -> int:
        """Frames that a newer one overtook before they were shown."""
        return self._frames.replaced + self.scenes.replaced

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            if thread.is_alive():
                join(thread)

    def _grab(self) -> None:
        while not self._stopping.is_set():
            try:
                self._camera.open()
                self.fault = ""
                self._grab_until_stopped()
            except Exception as error:  # noqa: BLE001 (whatever a driver raises, it may work again)
                self.fault = explain(error)
            self._camera.close()
            self._stopping.wait(_RETRY_S)

    def _grab_until_stopped(self) -> None:
        applied_ms: float | None = -1
        last_number = None
        while not self._stopping.is_set():
            if (wanted_ms := self.exposure_ms) != applied_ms:
                self._camera.set_exposure(applied_ms := wanted_ms)
            if (frame := self._camera.grab(POLL_S)) is None:
                continue
            self.lost += frame.number - last_number - 1 if last_number is not None else 0
            last_number = frame.number
            if not self._camera.streams:
                # A capture is never dropped: the camera waits for the recorder.
                while not self._on_capture(frame, self._stopping.is_set()):
                    self._stopping.wait(POLL_S)
            elif not self.paused:
                self._frames.put(frame)
        for frame in self._camera.drain():
            self._on_capture(frame, True)

    def _score(self) -> None:
        while not self._stopping.is_set():
            if (frame := self._frames.take(POLL_S)) is not None and (job := self.job) is not None:
                try:
                    self.scenes.put(live_scene(job, frame, self.look))
                except Exception as error:  # noqa: BLE001 (one strange frame must not end the preview)
                    self.scenes.put(Scene(problem=explain(error), source=frame))
