"""The bottom line: the camera, the species, the model, what is simulated, and the frame rate."""

import time
from collections import deque

from PyQt5.QtWidgets import QSizePolicy, QStatusBar

from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.views.widgets import PlainLabel

_RATE_OVER_S = 2


class StatusBar(QStatusBar):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self._frame_times_s: deque[float] = deque(maxlen=30)
        self.badge = PlainLabel()
        self.model = PlainLabel()
        self.model.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        self.rates = PlainLabel()
        self.addPermanentWidget(self.model, 1)
        self.addPermanentWidget(self.rates)
        self.setContentsMargins(6, 0, 0, 0)

    def count_frame(self) -> None:
        self._frame_times_s.append(time.monotonic())

    def refresh(self) -> None:
        station, screen = self._station, self._station.screen
        shot = screen.scene.shot
        card = shot.model if shot else station.model_in_view().card
        model = tr("Model: {name}", name=card.name)
        if card.simulated:
            model += f" ({tr('trained on simulated larvae')})"
        finder = tr("Finder: {name}", name=station.recorder.job.models.finder.card.name)
        camera = tr("Camera: {name}", name=station.camera.name)
        self.model.set("   |   ".join([model, finder, station.species.name, camera]), "quiet")
        if shot.simulated if shot else station.shift.is_simulated:
            simulated = tr("SIMULATED CAMERA") if screen.is_live else tr("SIMULATED SHOT")
            self.badge.set(tr("{what} AND MODEL", what=simulated) if card.simulated else simulated, "badge")
        elif card.simulated:
            self.badge.set(tr("SIMULATED MODEL"), "badge")
        else:
            self.badge.set("")
        self.rates.set(self._rates() if screen.is_live else "", "quiet")

    def _rates(self) -> str:
        feed, now_s = self._station.feed, time.monotonic()
        times_s = [time_s for time_s in self._frame_times_s if now_s - time_s < _RATE_OVER_S]
        span_s = times_s[-1] - times_s[0] if times_s else 0
        rate = round((len(times_s) - 1) / span_s) if span_s else 0
        return tr(
            "{rate} frames/s, {skipped} skipped, {lost} lost", rate=rate, skipped=feed.skipped, lost=feed.lost
        )
