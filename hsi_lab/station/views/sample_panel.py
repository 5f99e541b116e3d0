"""The frond being examined, the three keys of the shift, and the block's tally."""

import time
from dataclasses import replace
from functools import partial
from typing import get_args

from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt5.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QSizePolicy,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from hsi_lab.base.wording import counted, stages_listed
from hsi_lab.field_census.tally import Tally
from hsi_lab.station.controller import Station
from hsi_lab.station.entry import SCANNER_GAP_S, Advance, scanned
from hsi_lab.station.views import theme

FIELDS = ("estate", "block", "palm", "frond", "operator")


class SamplePanel(QWidget):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self._typed_s, self._run_start = 0.0, (station.sample, 0)
        self.fields = {name: QLineEdit() for name in FIELDS}
        form = QFormLayout()
        for name, field in self.fields.items():
            field.setMaxLength(200)
            field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            field.textEdited.connect(partial(self._typed, name))
            field.editingFinished.connect(lambda: station.set_sample(station.sample))
            field.returnPressed.connect(partial(self._entered, name))
            form.addRow(name.capitalize(), field)
        self.advance = QComboBox()
        self.advance.addItems(["the next palm", "the next frond", "the same frond"])
        self.advance.currentIndexChanged.connect(
            lambda index: setattr(station, "advance", get_args(Advance)[index])
        )
        theme.keep_keys_away(self.advance)
        form.addRow("Then", self.advance)

        self.capture = theme.button("", station.captures.capture, "main")
        others = QHBoxLayout()
        others.addWidget(theme.button("No larvae (N)", station.captures.record_empty_frond))
        others.addWidget(theme.button("Retake (R)", station.captures.retake))
        layout = QVBoxLayout(self)
        layout.addLayout(form)
        layout.addWidget(self.capture)
        layout.addLayout(others)
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Fixed)
        self.capture.setVisible(station.camera.streams)

    def refresh(self) -> None:
        self.capture.setText("Capture (Space)" if self._station.is_live else "Next tray (Space)")
        for name, field in self.fields.items():
            if field.text().strip() != (value := getattr(self._station.sample, name)):
                field.setText(value)

    def _typed(self, name: str, text: str) -> None:
        if time.monotonic() - self._typed_s > SCANNER_GAP_S:
            self._run_start = self._station.sample, self.fields[name].cursorPosition() - 1
        self._typed_s = time.monotonic()
        self._station.sample = replace(self._station.sample, **{name: text.strip()})

    def _entered(self, name: str) -> None:
        """A run of keys too fast for a person is a scanner's code, whatever else the field holds."""
        field, (before, start) = self.fields[name], self._run_start
        code = field.text()[start : field.cursorPosition()]
        if time.monotonic() - self._typed_s < SCANNER_GAP_S and len(code) > 1:
            self._station.set_sample(scanned(before, code, name))
        theme.give_keys_back(self)


class TallyPanel(QWidget):
    """Larvae per frond in this round of the block, and whether sampling can stop."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self.mean, self.advice, self.detail = theme.Text(), theme.Text(wraps=True), theme.Text(wraps=True)
        font = self.mean.font()
        font.setPointSizeF(1.9 * font.pointSizeF())
        self.mean.setFont(font)
        self.threshold = QSpinBox()
        self.threshold.setRange(1, 999)
        self.threshold.setValue(round(station.threshold))
        self.threshold.valueChanged.connect(station.set_threshold)
        theme.ends_with_enter(self.threshold)
        self._bars = _PalmBars()
        form = QFormLayout()
        form.addRow("Threshold", self.threshold)
        layout = QVBoxLayout(self)
        for widget in (self.mean, self.advice, self.detail):
            layout.addWidget(widget)
        layout.addWidget(self._bars, 1)
        layout.addLayout(form)
        layout.addStretch()

    def refresh(self) -> None:
        tally = self._station.tally
        self._bars.show_tally(tally)
        tone = {"above": "bad", "below": "good"}.get(tally.stop, "")
        self.advice.set(tally.advice, tone)
        if tally.mean is None:
            self.mean.set("– per frond", "quiet")
            self.detail.set(f"No frond of block {self._station.sample.block} yet in this round.", "quiet")
            return
        stages, fronds = stages_listed(tally.stages), counted(len(tally.larvae_per_frond), "frond")
        self.mean.set(f"{tally.mean:.1f} per frond", tone)
        self.detail.set(f"{fronds}: {stages or 'no larvae'}", "quiet")


class _PalmBars(QWidget):
    """Larvae per frond: a bar for each palm, their running mean, the threshold and the two stop lines."""

    def __init__(self) -> None:
        super().__init__()
        self._tally = Tally()
        self.setMinimumHeight(40)
        self.setMaximumHeight(220)
        self.setToolTip("Stop when the white running mean passes the red line or the green one.")

    def show_tally(self, tally: Tally) -> None:
        if tally != self._tally:
            self._tally = tally
            self.update()

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        tally, height = self._tally, self.height()
        palms = max([len(tally.palm_means), 10, *(line.palms for line in tally.stop_lines)])
        step = self.width() / palms
        px_per_larva = (height - 4) / max([3 * tally.threshold, *tally.palm_means])
        lines = (
            (theme.WARNING, Qt.PenStyle.DashLine, [(0, tally.threshold), (palms + 1, tally.threshold)]),
            (theme.GOOD, Qt.PenStyle.SolidLine, [(line.palms, line.below) for line in tally.stop_lines]),
            (theme.BAD, Qt.PenStyle.SolidLine, [(line.palms, line.above) for line in tally.stop_lines]),
            (theme.TEXT, Qt.PenStyle.SolidLine, list(enumerate(tally.running_means, start=1))),
        )
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.BACKGROUND))
            for index, mean in enumerate(tally.palm_means):
                tall = max(mean * px_per_larva, 2)
                painter.fillRect(
                    QRectF((index + 0.1) * step, height - tall, 0.8 * step, tall), QColor(theme.ACCENT)
                )
            painter.setRenderHint(QPainter.Antialiasing)
            for colour, style, points in lines:
                painter.setPen(QPen(QColor(colour), 1.5, style))
                painter.drawPolyline(
                    QPolygonF(QPointF((x - 0.5) * step, height - y * px_per_larva) for x, y in points)
                )
