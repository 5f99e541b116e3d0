"""The details of the frond being examined, and the button that captures it."""

import math
from datetime import date

from PyQt5.QtCore import QDate, QEvent
from PyQt5.QtGui import QKeyEvent
from PyQt5.QtWidgets import QGridLayout, QLineEdit, QSizePolicy, QWidget

from hsi_lab.station.controller import Station
from hsi_lab.station.entry import Entry, is_within_a_name
from hsi_lab.station.language import tr
from hsi_lab.station.scanner import CODE_ENDINGS, continues
from hsi_lab.station.views import keyboard
from hsi_lab.station.views.widgets import Choice, DayField, PlainLabel, button, column

_MAX_LENGTH = 200


class SampleField(QLineEdit):
    """One of the entry's details. A scanner's code fills the others too."""

    def __init__(self, entry: Entry, name: str) -> None:
        super().__init__()
        self._entry = entry
        self._name = name
        self._pressed_s = -math.inf
        self._run = ""
        self._before_run = entry.sample
        self.setMaxLength(_MAX_LENGTH)
        self.setMinimumWidth(40)
        self.textEdited.connect(lambda text: entry.type_in(name, text))
        keyboard.pass_space_on(self, unless=self._is_text)

    def refresh(self) -> None:
        if self.text().strip() != (value := getattr(self._entry.sample, self._name)):
            self.setText(value)

    def event(self, event: QEvent | None) -> bool:
        # Not keyPressEvent, which never sees the Tab that some scanners end a code with.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.text():
            if not self._continues_run(event):
                self._run = ""
                self._before_run = self._entry.sample
            self._pressed_s = keyboard.pressed_s(event)
            if event.text() in CODE_ENDINGS:
                was_code = self._end_run()
                if was_code or event.text() != "\t":
                    keyboard.give_keys_back(self)
                    return True
            else:
                self._run += event.text()
        return bool(super().event(event))

    def _end_run(self) -> bool:
        """Take a run of keys too fast for a person as a code, whatever else the field holds."""
        code, self._run = self._run, ""
        is_code = len(code) > 1 and code.isprintable()
        if is_code:
            self._entry.sample = self._before_run
            self._entry.scan(code, self._name)
        return is_code

    def _continues_run(self, event: QKeyEvent) -> bool:
        return continues(self._run, keyboard.pressed_s(event) - self._pressed_s)

    def _is_text(self, space: QKeyEvent) -> bool:
        return self._continues_run(space) or is_within_a_name(self._name, keyboard.words_before_cursor(self))


class SamplePanel(QWidget):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        entry = station.entry
        labels = {
            "estate": tr("Estate"),
            "block": tr("Block"),
            "row": tr("Row"),
            "palm": tr("Palm"),
            "frond": tr(station.species.sampling_unit).capitalize(),
            "operator": tr("Operator"),
        }
        self.fields = {name: SampleField(entry, name) for name in labels}
        self.day = DayField()
        self.day.setToolTip(tr("The day on which the bags were collected."))
        self.day.dateChanged.connect(self._set_day)
        keyboard.takes_a_number(self.day)
        self.day_label = PlainLabel(tr("Date"))
        self.advance = Choice(
            {"palm": tr("the next palm"), "frond": tr("the next frond"), "nothing": tr("the same frond")}
        )
        self.advance.currentIndexChanged.connect(lambda: setattr(entry, "advance", self.advance.value))
        keyboard.keep_keys_away(self.advance)
        self.capture = button("", lambda: station.do(station.captures.capture), "main")

        grid = QGridLayout()
        grid.setSpacing(4)
        places = {"estate": (0, 0, 3), "block": (1, 0, 1), "row": (1, 2, 1), "palm": (2, 0, 1)}
        places |= {"frond": (2, 2, 1), "operator": (3, 0, 3)}
        for name, (line, left, span) in places.items():
            grid.addWidget(PlainLabel(labels[name]), line, left)
            grid.addWidget(self.fields[name], line, left + 1, 1, span)
        for line, (label, widget) in enumerate(
            [(self.day_label, self.day), (PlainLabel(tr("Then")), self.advance)], 4
        ):
            grid.addWidget(label, line, 0)
            grid.addWidget(widget, line, 1, 1, 3)
        self.setLayout(column(grid, self.capture))
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Fixed)
        self.capture.setVisible(station.camera.streams)

    def refresh(self) -> None:
        station = self._station
        self.capture.setText(tr("Capture (Space)") if station.screen.is_live else tr("Next tray (Space)"))
        for field in self.fields.values():
            field.refresh()
        if self.day.maximumDate() != (today := QDate.currentDate()):  # the shift has passed midnight
            self.day.setMaximumDate(today)
            if station.entry.day is None:
                self.day.setDate(today)
        self.day_label.set(tr("Date"), "" if station.entry.day is None else "warning")

    def _set_day(self) -> None:
        self._station.entry.day = None if self.day.day == date.today() else self.day.day
