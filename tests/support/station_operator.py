"""A stand-in for the technician, who works the real window with keys and clicks."""

import time

from PyQt5.QtCore import Qt

from hsi_lab.station.controller import Station
from hsi_lab.station.views.window import StationWindow

WAIT_MS = 60_000


class Operator:
    def __init__(self, qtbot, camera, **options):
        self.qtbot, self.camera = qtbot, camera
        self.station = Station(camera, "hsi-workspace", **{"burst_s": 0} | options)
        self.window = StationWindow(self.station)
        qtbot.addWidget(self.window)
        self.window.resize(1356, 700)
        self.window.show()
        self.activate()

    def activate(self):
        self.qtbot.wait(20)
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    @property
    def shot(self):
        return self.station.scene.shot

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=WAIT_MS)

    def settle(self):
        self.qtbot.wait(70)
        self.until(lambda: not self.station.is_busy)
        self.window.tick()

    def press(self, key, modifier=Qt.NoModifier):
        self.qtbot.keyClick(self.window.frame_view, key, modifier)
        self.settle()

    def click(self, x_px, y_px, modifier=Qt.NoModifier):
        view = self.window.frame_view
        self.qtbot.mouseClick(view.viewport(), Qt.LeftButton, modifier, view.place_of(x_px, y_px).toPoint())
        self.settle()

    def wait_for_tray(self):
        """Until the preview shows what now lies under the camera."""
        asked_s = time.monotonic()
        self.until(lambda: self.shot and self.station.scene.source.taken_s > asked_s + 0.5)
