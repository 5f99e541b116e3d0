"""What the image shows: the camera's newest frame, or a stored shot under review."""

import math
import time
from dataclasses import replace

from acquisition.cameras.protocol import Subject
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.station.feed import Feed
from hsi_lab.station.messages import MessageLine
from hsi_lab.station.scene import ImageLook, Scene, drawn
from hsi_lab.station.threads import Worker

_HOLDS_FOR_S = 8.0


class Screen:
    """The scene on screen, which is replaced rather than changed, and whether it is live."""

    def __init__(self, feed: Feed, message: MessageLine) -> None:
        self.scene = Scene()
        self.is_live = feed.camera.streams
        self.has_waiting_keys = False
        self._feed = feed
        self._painter = Worker("painter", message.warn)
        self._needs_redrawing = False
        self._live_since_s = -math.inf
        self._held_s = -math.inf

    @property
    def stored_shot(self) -> ScoredShot | None:
        return None if self.is_live else self.scene.shot

    @property
    def look(self) -> ImageLook:
        return self._feed.look

    @property
    def is_busy(self) -> bool:
        return self._needs_redrawing or self._painter.is_busy

    @property
    def is_held(self) -> bool:
        """Whether a new shot on screen could take a key that was meant for this one."""
        return self.has_waiting_keys or time.monotonic() - self._held_s < _HOLDS_FOR_S

    def hold(self) -> None:
        self._held_s = time.monotonic()

    def poll(self) -> Scene | None:
        """Take in the camera's newest scored frame, and return it; None if there is no new one."""
        self._painter.poll()
        if self._needs_redrawing and not self._painter.is_busy:
            self._redraw()
        newest = self._feed.scenes.take()
        # On a busy machine a frame of the last tray can still be on its way long after the tray has gone.
        if newest is None or newest.source is None or newest.source.taken_s <= self._live_since_s:
            return None
        if self.is_live:
            self.scene = newest
        return newest

    def go_live(self, subject: Subject | None = None) -> None:
        """Show the frames taken from now on, of whatever the operator was asked to lay under the camera."""
        if self._feed.camera.streams:
            if subject is not None:
                self._feed.camera.expect(subject)
            self._live_since_s = time.monotonic()
            self.is_live = True
            self.scene = replace(self.scene, shot=None, problem="", source=None)

    def show_stored(self, scene: Scene) -> None:
        self.is_live = False
        self.scene = scene
        self._held_s = -math.inf

    def show_amended(self, shot: ScoredShot) -> None:
        """Show a shot's new state, if it is the one on screen."""
        if self.stored_shot is not None and self.stored_shot.fingerprint == shot.fingerprint:
            self.scene = replace(self.scene, shot=shot)

    def set_look(self, look: ImageLook) -> None:
        self._feed.look = look
        self._needs_redrawing = not self.is_live

    def close(self) -> None:
        self._painter.close()

    def _redraw(self) -> None:
        scene, look = self.scene, self._feed.look

        def show(new: Scene) -> None:
            if self.scene.processor is scene.processor:
                self.scene = replace(new, shot=self.scene.shot)

        self._needs_redrawing = False
        self._painter.run(lambda: drawn(scene, look), show)
