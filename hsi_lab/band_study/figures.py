"""Draw a band study's figures, each from its table."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hsi_lab.band_study.charts import ChartTable
from hsi_lab.band_study.study import NEAR_NM, BandStudy
from hsi_lab.documents.figures import as_svg, new_panels
from hsi_lab.documents.palette import QUIET, RULE, SERIES_COLOURS

_WAVELENGTH = "Wavelength (nm)"


def draw_figures(study: BandStudy, tables: dict[str, ChartTable]) -> dict[str, str]:
    """Return each figure as an SVG data URL, by the name of its table."""
    drawers = {
        "class_spectra": _class_spectra,
        "band_scores": _band_scores,
        "pairs": _pairs,
        "accuracy_by_count": _accuracy_by_count,
        "band_frequency": _band_frequency,
    }
    return {name: as_svg(draw)(study, tables[name]) for name, draw in drawers.items()}


def _class_spectra(study: BandStudy, table: ChartTable) -> Figure:
    figure, [axes] = _panels(1, 1, 3.6)
    names = list(study.class_accuracy)
    colours: Any = SERIES_COLOURS
    if len(names) > len(colours):
        colours = colormaps["turbo"](np.linspace(0, 1, len(names)))
    for name, colour in zip(names, colours, strict=False):
        nm, mean, sd = (table[column][table["class"] == name] for column in ("wavelength_nm", "mean", "sd"))
        axes.fill_between(nm, mean - sd, mean + sd, color=colour, alpha=0.15, linewidth=0)
        # Matplotlib hides a label that starts with _.
        axes.plot(nm, mean, color=colour, label=" " + _shortened(name))
    axes.set(xlabel=_WAVELENGTH, ylabel=_unit(study))
    _mark_bands(axes, study)
    figure.legend(loc="outside right upper", ncols=math.ceil(len(names) / 12))
    return figure


def _unit(study: BandStudy) -> str:
    if study.settings["snv"] or study.settings["derivative"]:
        return "Preprocessed value"
    return "Reflectance (paper is 1)" if study.relative_to_paper else "Value"


def _band_scores(study: BandStudy, table: ChartTable) -> Figure:
    figure, panels = _panels(2, 2, 4.4)
    titles = {
        "accuracy_alone": "LDA accuracy alone",
        "anova_f": "ANOVA F",
        "mutual_information_bits": "Mutual information (bits)",
        "vip": "PLS-VIP",
    }
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        axes.plot(table["wavelength_nm"], table[column], color=SERIES_COLOURS[0])
        axes.set_title(title, loc="left", fontsize=10)
        _mark_bands(axes, study)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.supxlabel(_WAVELENGTH, fontsize=10)
    return figure


def _pairs(study: BandStudy, table: ChartTable) -> Figure:
    figure, [axes] = _panels(1, 1, 6)
    grid_nm = np.union1d(table["first_nm"], table["second_nm"])
    first, second = (grid_nm.searchsorted(table[column]) for column in ("first_nm", "second_nm"))
    accuracy = np.full((len(grid_nm), len(grid_nm)), np.nan)
    accuracy[second, first] = table["accuracy"]
    accuracy[first, second] = table["ratio_accuracy"]
    mesh = axes.pcolormesh(grid_nm, grid_nm, accuracy, shading="nearest", rasterized=True)
    figure.colorbar(mesh, format=PercentFormatter(1, decimals=0), label="LDA accuracy")
    marks = (
        (study.published_nm, "s", "white", study.comparison_name("published")),
        (study.selected_nm, "o", "red", "Selected"),
    )
    for bands_nm, marker, colour, label in marks:
        if len(bands_nm) == 2 and grid_nm[0] <= bands_nm[0] < bands_nm[1] <= grid_nm[-1]:
            place = bands_nm[::-1] if label == "Selected" and study.method == "ratios" else bands_nm
            axes.plot(*place, marker, ms=13, mfc="none", mec=colour, mew=2, label=label, clip_on=False)
    if axes.lines:
        axes.legend(
            loc="upper right",
            bbox_to_anchor=(-0.14, 1),
            frameon=True,
            facecolor=RULE,
            edgecolor="none",
            labelspacing=1,
        )
    axes.set(xlabel=_WAVELENGTH, ylabel=_WAVELENGTH, aspect="equal")
    axes.grid(False)
    return figure


def _accuracy_by_count(study: BandStudy, table: ChartTable) -> Figure:
    figure, [axes] = _panels(1, 1, 3.8)
    for method, colour in zip(study.settings["methods"], SERIES_COLOURS, strict=False):
        count, accuracy, low, high = (
            table[key][table["method"] == method] for key in ("count", "accuracy", "low", "high")
        )
        axes.plot(count, accuracy, "o-", color=colour, label=method, ms=4)
        if method == study.method:
            axes.fill_between(count, low, high, color=colour, alpha=0.15)
    for key, label, style in (
        ("published", study.comparison_name("published"), "--"),
        ("all_shrunk" if "all_shrunk" in study.results else "all", "all bands", "-"),
        ("length", "length alone", "-."),
        ("shuffled", "shuffled labels", ":"),
    ):
        if key in study.results:
            axes.axhline(study.results[key].accuracy, color=QUIET, linestyle=style, linewidth=1, label=label)
    axes.set(xlabel="Bands", ylabel="Held-out accuracy")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside right upper")
    return figure


def _band_frequency(study: BandStudy, table: ChartTable) -> Figure:
    figure, [axes] = _panels(1, 1, 3)
    nm = table["wavelength_nm"]
    for column, alpha, label in (
        ("chosen_or_near", 0.25, f"Within {NEAR_NM} nm"),
        ("chosen", 1, "This band"),
    ):
        axes.fill_between(
            nm, table[column], step="mid", color=SERIES_COLOURS[0], alpha=alpha, linewidth=0, label=label
        )
    axes.set(xlabel=_WAVELENGTH, ylabel="Share of resamples", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _mark_bands(axes, study)
    figure.legend(loc="outside right upper")
    return figure


def _panels(rows: int, columns: int, height_in: float) -> tuple[Figure, list[Axes]]:
    figure, panels = new_panels(rows * columns, per_row=columns, height_in=height_in / rows, sharex=True)
    for axes in panels:
        axes.grid()
    return figure, panels


def _mark_bands(axes: Axes, study: BandStudy) -> None:
    upright: dict[str, Any] = {"linewidth": 1, "zorder": 0.5, "transform": axes.get_xaxis_transform()}
    axes.vlines(study.selected_nm, 0, 1, "black", "solid", label="Selected", **upright)
    if study.published_nm:
        axes.vlines(
            study.published_nm, 0, 1, QUIET, "dashed", label=study.comparison_name("published"), **upright
        )


def _shortened(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:23]}…"
