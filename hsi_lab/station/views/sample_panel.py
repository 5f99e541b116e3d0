"""The frond being examined, the three keys of the shift, and the block's tally."""

import time
from dataclasses import replace
from functools import partial
from typing import get_args

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent, QPen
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

from hsi_lab.station.controller import Station
from hsi_lab.station.entry import SCANNER_GAP_S, Advance, scanned
from hsi_lab.station.views import theme
from hsi_lab.wording import counted, stages_listed
from hsi_lab.workspace.fronds import Tally

FIELDS = ("estate", "block", "palm", "frond", "operator")
DEFAULT_THRESHOLD = 10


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
    """Larvae per frond in today's block, against the threshold."""

    def __init__(self, station: Station) -> None:
        super().__init__()
        self._station = station
        self.mean, self.detail = theme.Text(), theme.Text(wraps=True)
        font = self.mean.font()
        font.setPointSizeF(1.9 * font.pointSizeF())
        self.mean.setFont(font)
        self.threshold = QSpinBox()
        self.threshold.setRange(1, 999)
        self.threshold.setValue(DEFAULT_THRESHOLD)
        theme.ends_with_enter(self.threshold)
        self._bars = _FrondBars()
        form = QFormLayout()
        form.addRow("Threshold", self.threshold)
        layout = QVBoxLayout(self)
        for widget in (self.mean, self.detail):
            layout.addWidget(widget)
        layout.addWidget(self._bars, 1)
        layout.addLayout(form)
        layout.addStretch()

    def refresh(self) -> None:
        tally, threshold = self._station.tally, self.threshold.value()
        self._bars.show_tally(tally, threshold)
        if tally.mean is None:
            self.mean.set("– per frond", "quiet")
            self.detail.set(f"No frond of block {self._station.sample.block} yet today.", "quiet")
            return
        side = "over" if tally.mean > threshold else "under" if tally.mean < threshold else "at"
        stages, fronds = stages_listed(tally.stages), counted(len(tally.larvae_per_frond), "frond")
        self.mean.set(f"{tally.mean:.1f} per frond", "good" if side == "under" else "warning")
        self.detail.set(f"{fronds}: so far {side} the threshold.\n{stages}".strip(), "quiet")


class _FrondBars(QWidget):
    """A bar for each frond, and a line at the threshold."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: tuple[int, ...] = ()
        self._threshold = DEFAULT_THRESHOLD
        self.setMinimumHeight(40)
        self.setMaximumHeight(220)

    def show_tally(self, tally: Tally, threshold: int) -> None:
        if (tally.larvae_per_frond, threshold) != (self._counts, self._threshold):
            self._counts, self._threshold = tally.larvae_per_frond, threshold
            self.update()

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        height, step = self.height(), self.width() / max(len(self._counts), 10)
        px_per_larva = (height - 4) / max(1.5 * self._threshold, *self._counts, 1)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.BACKGROUND))
            for index, count in enumerate(self._counts):
                tall = max(count * px_per_larva, 2)
                painter.fillRect(
                    QRectF((index + 0.1) * step, height - tall, 0.8 * step, tall), QColor(theme.ACCENT)
                )
            painter.setPen(QPen(QColor(theme.WARNING), 1, Qt.PenStyle.DashLine))
            line_y = round(height - self._threshold * px_per_larva)
            painter.drawLine(0, line_y, self.width(), line_y)
