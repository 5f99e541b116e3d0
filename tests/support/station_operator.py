"""A stand-in for the technician, who works the real window with keys and clicks."""

import time

from PyQt5.QtCore import QEvent, Qt
from PyQt5.QtGui import QKeyEvent, QMouseEvent
from PyQt5.QtWidgets import QApplication, QMenu

WAIT_MS = 120_000
TASK_WAIT_MS = 1_200_000  # a task gives way to everything else on a busy machine
PERSONS_GAP_MS = 60


class Operator:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.station = window.station
        self.camera = self.station.camera
        window.resize(1356, 700)
        window.show()
        self.activate()

    def activate(self):
        self.qtbot.wait(20)
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    @property
    def scene(self):
        return self.station.screen.scene

    @property
    def shot(self):
        return self.scene.shot

    @property
    def selection(self):
        return self.station.review.selection

    @property
    def palm(self):
        return self.station.entry.sample.palm

    @property
    def counts(self):
        """The larvae on each frond of the tally."""
        return self.station.shift.tally.larvae_per_frond

    @property
    def message(self):
        return self.station.message.text

    def until(self, condition, timeout_ms=WAIT_MS):
        try:
            self.qtbot.waitUntil(lambda: bool(condition()), timeout=timeout_ms)
        except self.qtbot.TimeoutError as error:
            raise AssertionError(f"Still waiting, with the message {self.station.message}") from error

    def settle(self):
        """Wait until all that was asked for is done and shown."""
        for _ in range(2):  # the panels' refresh can ask for more
            self.until(lambda: not self.window.menus.commands.is_reading_keys and not self.station.is_busy)
            self.window.tick()
            self.window.refresh_panels()

    def press(self, key, modifier=Qt.NoModifier):
        """Press a key wherever the cursor is."""
        self.qtbot.keyClick(self.window.focusWidget() or self.window, key, modifier)
        self.settle()

    def type_in(self, field, text):
        """Replace a field's text at a person's pace, and leave the cursor in it."""
        field.setFocus()
        field.selectAll()
        for key in text:
            self.qtbot.keyClick(self.window.focusWidget(), key)
            self.qtbot.wait(PERSONS_GAP_MS)
        self.settle()

    def scan(self, code):
        self.send(code)
        self.settle()

    def send(self, code):
        """Type as a scanner does. Its keys bear their times, so a busy machine does not part them."""
        first_ms = round(1000 * time.monotonic())
        for index, text in enumerate(code):
            key = {"\r": Qt.Key_Return, "\t": Qt.Key_Tab}.get(text, ord(text.upper()))
            event = QKeyEvent(QEvent.KeyPress, key, Qt.NoModifier, text)
            event.setTimestamp(first_ms + 5 * index)
            QApplication.sendEvent(self.window.focusWidget() or self.window, event)

    def click(self, x_px, y_px, modifier=Qt.NoModifier, button=Qt.LeftButton):
        view = self.window.frame_view
        self.qtbot.mouseClick(view.viewport(), button, modifier, view.place_of(x_px, y_px).toPoint())
        self.settle()

    def drag(self, *points_px):
        view = self.window.frame_view
        places = [view.place_of(*point) for point in points_px]
        steps = [(QEvent.MouseButtonPress, places[0], Qt.LeftButton, Qt.LeftButton)]
        steps += [(QEvent.MouseMove, place, Qt.NoButton, Qt.LeftButton) for place in places[1:]]
        steps += [(QEvent.MouseButtonRelease, places[-1], Qt.LeftButton, Qt.NoButton)]
        for kind, place, button, held in steps:
            on_screen = view.viewport().mapToGlobal(place.toPoint())
            QApplication.sendEvent(
                view.viewport(), QMouseEvent(kind, place, on_screen, button, held, Qt.NoModifier)
            )
            self.qtbot.wait(25)  # pyqtgraph drops moves that come faster
        self.settle()

    def click_row(self, panel, index):
        grid = panel.grid
        place = grid.visualRect(grid.model().index(index, 0)).center()
        self.qtbot.mouseClick(grid.viewport(), Qt.LeftButton, pos=place)
        self.settle()

    def show_tab(self, panel):
        self.window.tabs.setCurrentWidget(panel)
        self.settle()
        return panel

    def choose(self, text):
        """Choose the menu item that starts with this text."""
        actions = (action for menu in self.window.findChildren(QMenu) for action in menu.actions())
        next(action for action in actions if action.text().startswith(text)).trigger()
        if self.window.isVisible():
            self.settle()

    def outcome(self, name):
        """Wait for a background task, and return its dialog."""
        dialog = self.window.dialogs[name]
        self.until(lambda: not dialog.task.is_running, TASK_WAIT_MS)
        self.settle()
        return dialog

    def dismiss(self, name):
        self.window.dialogs[name].reject()
        self.activate()

    def wait_for_tray(self):
        """Wait until the live view shows a scored frame that was taken from now on."""
        asked_s = time.monotonic()
        self.until(lambda: self.shot and self.scene.source and self.scene.source.taken_s > asked_s)
        self.settle()

    def calibrate(self):
        self.press(Qt.Key_F5)
        dialog = self.window.dialogs["calibration"]
        for step in dialog.guide.steps:
            self.until(lambda step=step: dialog.guide.step == step and dialog.record.isEnabled())
            dialog.record.click()
        self.until(lambda: "calibration" not in self.window.dialogs)
        self.activate()


def cells_of(panel, *headings):
    """The text that a table shows under some of its headings."""
    grid = panel.grid
    columns = [panel.table.headings.index(heading) for heading in headings]
    return [
        tuple(grid.item(row, column).text().strip() for column in columns) for row in range(grid.rowCount())
    ]
