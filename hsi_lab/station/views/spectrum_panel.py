"""The spectrum under the cursor, over those that are kept for comparison."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor, QIcon, QPixmap
from PyQt5.QtWidgets import QAction, QListWidget, QListWidgetItem, QWidget

from hsi_lab.documents.palette import SERIES_COLOURS
from hsi_lab.pipeline.overlay import stage_colour
from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.selection import Point, inner_point, least_sure_first
from hsi_lab.station.spectra import Curve
from hsi_lab.station.views import keyboard, theme
from hsi_lab.station.views.widgets import PlainLabel, button, column, row, still_plot

_SPREAD_ALPHA = 60
_COLOURS = SERIES_COLOURS[:-1]  # the last is the window's own


class SpectrumPanel(QWidget):
    """Shaded bands are one standard deviation, and dashed lines mark the model's bands."""

    def __init__(self, station: Station, actions: Sequence[QAction]) -> None:
        super().__init__()
        self._station = station
        self._asked: object = None
        self._probed: Curve | None = None
        self._drawn: object = None
        self.title = PlainLabel(tr("Point at the image"), "quiet")
        self.plot = still_plot()
        self.plot.setLabel("bottom", html.escape(tr("Wavelength, nm")), color=theme.QUIET)
        self.plot.setRange(xRange=(450, 950), yRange=(0, 1))
        self.plot.setMinimumHeight(120)
        self.curve = pg.PlotCurveItem(pen=pg.mkPen(theme.TEXT), connect="finite", antialias=True)
        self.marks: list[Any] = []
        self.kept = QListWidget()
        self.kept.setToolTip(tr("The spectral angle is measured from the one that is selected."))
        self.kept.setFixedHeight(4 * self.fontMetrics().height() + 16)
        self.kept.setWrapping(True)
        self.kept.setResizeMode(QListWidget.Adjust)
        self.kept.clicked.connect(lambda index: station.spectra.choose(station.spectra.kept[index.row()]))
        keyboard.keep_keys_away(self.kept)
        buttons = [button(action.iconText(), action.trigger) for action in actions]
        layout = column(self.title, self.plot, self.kept, row(*buttons))
        layout.setStretchFactor(self.plot, 1)
        self.setLayout(layout)

    def refresh(self, cursor_px: Point | None) -> None:
        if self.visibleRegion().isEmpty():
            return
        self._probe(cursor_px)
        spectra, shot = self._station.spectra, self._station.screen.scene.shot
        bands_nm = shot.model.bands_nm if shot else ()
        if (spectra.kept, bands_nm) != self._drawn:
            self._drawn = spectra.kept, bands_nm
            self._draw_kept(bands_nm)
            self._fit()
        if spectra.reference is not None:
            self.kept.setCurrentRow(spectra.kept.index(spectra.reference))
        if (probed := spectra.probed) is not None and probed is not self._probed:
            self._probed = probed
            self.title.set(probed.name)
            self.curve.setData(probed.wavelengths_nm, probed.mean)
            self._fit()

    def _probe(self, cursor_px: Point | None) -> None:
        """Ask for the spectrum under the cursor, else of the selected or least sure larva."""
        screen, selection = self._station.screen, self._station.review.selection
        scene = screen.scene
        if scene.processor is None:
            return
        rows, columns, _ = scene.processor.cube.shape
        larvae = selection.larvae or least_sure_first(scene.shot)
        place = cursor_px or (inner_point(larvae[0]) if larvae else (columns / 2, rows / 2))
        subject = selection.larva_at(*place) or place
        asked = (subject, scene.processor)
        if asked != self._asked and self._station.spectra.probe(
            scene.processor, scene.shot, subject, live=screen.is_live
        ):
            self._asked = asked

    def _draw_kept(self, bands_nm: Sequence[float]) -> None:
        self.plot.clear()
        self.kept.clear()
        dashed = pg.mkPen(theme.QUIET, style=Qt.PenStyle.DashLine)
        self.marks = [self.plot.addLine(x=band_nm, pen=dashed) for band_nm in bands_nm]
        for curve, colour in curve_colours(self._station).items():
            known = np.isfinite(curve.spread)
            if known.any():
                edges = (curve.mean - curve.spread, curve.mean + curve.spread)
                low, high = (pg.PlotCurveItem(curve.wavelengths_nm[known], edge[known]) for edge in edges)
                shade = QColor(colour)
                shade.setAlpha(_SPREAD_ALPHA)
                self.plot.addItem(pg.FillBetweenItem(low, high, brush=shade))
            self.plot.plot(curve.wavelengths_nm, curve.mean, pen=pg.mkPen(colour, width=2), connect="finite")
            swatch = QPixmap(10, 10)
            swatch.fill(QColor(colour))
            QListWidgetItem(QIcon(swatch), f"{curve.name} (n = {curve.count})", self.kept)
        self.plot.addItem(self.curve)

    def _fit(self) -> None:
        curves = [*self._station.spectra.kept, *filter(None, [self._probed])]
        known_nm = [band_nm for curve in curves for band_nm in curve.wavelengths_nm[np.isfinite(curve.mean)]]
        if not known_nm:
            return
        top = max(
            float(np.nanmax(curve.mean + np.nan_to_num(curve.spread), initial=1e-6)) for curve in curves
        )
        unit = tr("Reflectance") if curves[-1].is_reflectance else tr("Counts")
        self.plot.setLabel("left", html.escape(unit), color=theme.QUIET)
        self.plot.setRange(xRange=(min(known_nm), max(known_nm)), yRange=(0, 1.1 * top))


def curve_colours(station: Station) -> dict[Curve, str]:
    """Give each kept spectrum a colour: its stage's, or else one that no stage has taken."""
    kept, shot = station.spectra.kept, station.screen.scene.shot
    classes = shot.model.classes if shot else station.species.stage_names
    taken = {curve: stage_colour(curve.stage, classes) for curve in kept if curve.stage}
    free = [colour for colour in _COLOURS if colour not in taken.values()] or _COLOURS
    others = {
        curve: free[index % len(free)] for index, curve in enumerate(each for each in kept if not each.stage)
    }
    return {curve: (taken | others)[curve] for curve in kept}
