"""Larvae per frond in this round of the block, and whether sampling can stop."""

import html
import math
from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from PyQt5.QtCore import QSignalBlocker, Qt
from PyQt5.QtWidgets import QDoubleSpinBox, QLabel, QSizePolicy, QWidget

from hsi_lab.field_census.tally import Tally
from hsi_lab.station.controller import Station
from hsi_lab.station.language import decimal, tr
from hsi_lab.station.views import keyboard, theme
from hsi_lab.station.views.widgets import PlainLabel, column, row, still_plot
from hsi_lab.station.wording import advice_of, stages_counted

_FEWEST_PLACES = 10
_MOST_TICKS = 10


class TallyPanel(QWidget):
    """A bar for each palm, their running mean, the threshold and the two stop lines.

    Parameters
    ----------
    show_palm
        Called with the place in the tally of the palm whose bar was clicked.
    """

    def __init__(self, station: Station, show_palm: Callable[[int], None]) -> None:
        super().__init__()
        self._station = station
        self._show_palm = show_palm
        self._shown: object = None
        self._unit = tr(station.species.sampling_unit)
        self.block = PlainLabel(bold=True)
        self.block.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        self.mean = PlainLabel()
        font = self.mean.font()
        font.setPointSizeF(1.6 * font.pointSizeF())
        self.mean.setFont(font)
        self.advice = PlainLabel(wraps=True)
        self.detail = PlainLabel(wraps=True)
        self.threshold = QDoubleSpinBox()
        self.threshold.setDecimals(1)
        self.threshold.setRange(0.1, 9999)
        self.threshold.setValue(station.shift.tally.threshold)
        self.threshold.valueChanged.connect(station.set_threshold)
        keyboard.takes_a_number(self.threshold)

        self.plot = still_plot()
        self.plot.setMinimumHeight(80)
        self.plot.setLabel("bottom", html.escape(tr("Palm")), color=theme.QUIET)
        self.plot.setLabel("left", html.escape(tr("Larvae")), color=theme.QUIET)
        self.plot.setToolTip(tr("Click a bar to see that palm."))
        self.plot.scene().sigMouseClicked.connect(self._clicked)
        layout = column(self.block, self.mean, self.advice, self.detail, self.plot, _legend())
        layout.setStretchFactor(self.plot, 1)
        layout.setSpacing(2)
        layout.addLayout(row(PlainLabel(tr("Threshold")), self.threshold))
        self.setLayout(layout)

    def refresh(self) -> None:
        tally, tallied = self._station.shift.tally, self._station.shift.tallied
        is_current = not (self._station.recorder.is_busy or self._station.shift.is_tallying)
        if is_current and not self.threshold.hasFocus():
            with QSignalBlocker(self.threshold):
                self.threshold.setValue(tally.threshold)
        if (tally, tallied) == self._shown or not tallied.date:
            return
        self._shown = tally, tallied
        self.block.set(", ".join(filter(None, [tr("Block {name}", name=tallied.block), tallied.estate])))
        tone = {"above": "bad", "below": "good"}.get(tally.stop, "")
        self.advice.set(advice_of(tally), tone)
        if tally.mean is None:
            self.mean.set(tr("{mean} per {unit}", mean="–", unit=self._unit), "quiet")
            self.detail.set(tr("Nothing is recorded yet in this round."), "quiet")
        else:
            self.mean.set(tr("{mean} per {unit}", mean=decimal(tally.mean), unit=self._unit), tone)
            stages = stages_counted(tally.stages, gap="\N{NO-BREAK SPACE}") or tr("no larvae")
            self.detail.set(
                tr("{count} examined: {stages}", count=len(tally.larvae_per_frond), stages=stages), "quiet"
            )
        self._draw(tally)

    def _draw(self, tally: Tally) -> None:
        plot = self.plot
        places = list(range(1, len(tally.palm_means) + 1))
        plot.clear()
        if places:
            plot.addItem(
                pg.BarGraphItem(
                    x=places, height=tally.palm_means, width=0.8, brush=theme.ACCENT, pen=theme.ACCENT
                )
            )
            plot.plot(places, tally.running_means, pen=pg.mkPen(theme.TEXT, width=2), antialias=True)
        plot.addLine(y=tally.threshold, pen=pg.mkPen(theme.WARNING, style=Qt.PenStyle.DashLine))
        if tally.stop_lines:
            palms, below, above = zip(*tally.stop_lines, strict=True)
            plot.plot(palms, below, pen=theme.GOOD, antialias=True)
            plot.plot(palms, above, pen=theme.BAD, antialias=True)
        last = max([len(places), _FEWEST_PLACES, *(line.palms for line in tally.stop_lines)])
        ticks = list(enumerate(tally.palm_names, start=1))[:: math.ceil(last / _MOST_TICKS)]
        plot.getAxis("bottom").setTicks([ticks])
        top = 1.05 * max([2 * tally.threshold, *tally.palm_means])
        plot.setRange(xRange=(0.4, last + 0.6), yRange=(0, top), padding=0)

    def _clicked(self, event: Any) -> None:
        index = round(self.plot.getViewBox().mapSceneToView(event.scenePos()).x()) - 1
        if 0 <= index < len(self._station.shift.tally.palm_means):
            self._show_palm(index)


def _legend() -> QLabel:
    entries = (
        (theme.TEXT, "━", tr("running mean")),
        (theme.WARNING, "╍", tr("threshold")),
        (theme.BAD, "━", tr("stop above")),
        (theme.GOOD, "━", tr("stop below")),
    )
    cells = [
        f'<td><span style="color: {colour}">{sign}</span> {html.escape(name)}</td>'
        for colour, sign, name in entries
    ]
    legend = QLabel(f'<table width="100%"><tr>{cells[0]}{cells[2]}</tr><tr>{cells[1]}{cells[3]}</tr></table>')
    legend.setProperty("role", "quiet")
    return legend
