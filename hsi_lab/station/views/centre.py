"""The middle of the window: what is on screen, the image, and the latest message."""

import html

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QSizePolicy, QWidget

from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.views.image import FrameView
from hsi_lab.station.views.look_bar import LookBar
from hsi_lab.station.views.widgets import PlainLabel, column, row
from hsi_lab.station.wording import shot_title


class Centre(QWidget):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self.frame_view = FrameView(station)
        self.look_bar = LookBar(station)
        self.mode = PlainLabel()
        self.title = PlainLabel()
        self.title.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        self.message = PlainLabel(wraps=True)
        self.message.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
        self.message.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        self.message.setAlignment(Qt.AlignmentFlag.AlignTop)
        heading = row(self.mode, self.title)
        heading.setStretchFactor(self.title, 1)
        layout = column(heading, self.look_bar, self.frame_view, self.message)
        layout.setStretchFactor(self.frame_view, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        station, screen = self._station, self._station.screen
        shot = screen.scene.shot
        self.look_bar.refresh()
        if screen.is_live:
            self.mode.set(tr("LIVE"), "live")
        else:
            self.mode.set(tr("REVIEW") if shot or screen.scene.problem else tr("WAITING"), "review")
        title = "" if station.camera.streams else tr("Waiting for a shot")
        if shot is not None:
            title = shot_title(shot, stored=not screen.is_live)
        self.title.set(self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, self.title.width()))
        text = station.message.text
        if station.captures.is_watching_for_movement:
            text = f"{text} {tr('Watching for movement…')}".strip()
        if text:
            self.message.set(text, station.message.level)
        else:
            self.message.set(shot.message if shot else "", "warning")
        for label, in_full in ((self.title, title), (self.message, self.message.text())):
            label.setToolTip(f"<p>{html.escape(in_full)}</p>" if in_full else "")  # a small screen cuts them
