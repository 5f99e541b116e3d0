"""Instar bars, trends and the block map."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import cycle

import numpy as np

from hsi_lab.field_census.blocks import Block
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.parts import (
    INK,
    PALE,
    QUIET,
    RULE,
    TONES,
    WIDTH_PT,
    Chart,
    Dot,
    Label,
    Shape,
)
from hsi_lab.field_census.statistics.instars import Mix

# Warm for the critical stages and cool for the rest, each from light to dark.
_STAGE_COLOURS = ("#fdd9a8", "#f5a04a", "#c2510a", "#b9d8ee", "#5b9fd0", "#17527f")
# Unlike in lightness too, for print in grey.
_MAP_COLOURS = {"above": TONES["above"][0], "undecided": "#f0a81c", "below": "#bfe3cf", "treated": "#6aaee0"}
_KM_PER_DEGREE = 111.2
_MAP_MARGIN_PT = 40
_MAX_NAMED_ON_MAP = 60


def instar_bars(mix: Mix, stages: Sequence[str], width: float, say: Phrases) -> Chart:
    bars = {say("instars.raw"): mix.raw} | (
        {say("instars.corrected"): mix.corrected} if mix.corrected else {}
    )
    described = ", ".join(f"{stage} {share:.0%}" for stage, share in zip(stages, mix.best, strict=True))
    chart, left = Chart(width, 13 * len(bars), described), 38
    for row, (name, shares) in enumerate(bars.items()):
        x, top = float(left), 13 * row
        chart.marks.append(Label(0, top + 8, name))
        for index, share in enumerate(shares):
            length = share * (width - left)
            chart.marks.append(_box(x, top, length, 11, _STAGE_COLOURS[index % len(_STAGE_COLOURS)]))
            if length > 17:
                ink = "#ffffff" if index % 3 == 2 else INK
                chart.marks.append(Label(x + length / 2, top + 8, f"{share:.0%}", "middle", ink))
            x += length
    return chart


def stage_legend(stages: Sequence[str]) -> Chart:
    step = min(max(42, 20 + 5 * max(map(len, stages))), WIDTH_PT / len(stages))
    return _legend(dict(zip(stages, cycle(_STAGE_COLOURS))), step)


def verdict_legend(say: Phrases) -> Chart:
    return _legend({say(f"verdict.{tone}"): colour for tone, colour in _MAP_COLOURS.items()}, 90)


def trend_line(
    block: Block, threshold: float, period: tuple[date, date], width: float, say: Phrases
) -> Chart:
    """All blocks share the `period`. An interval is cut off where it would flatten the line."""
    means = [each.density.mean for each in block.rounds]
    top, left, floor = 1.5 * max(*means, threshold, 1), 20, 32

    def place(day: date, density: float) -> tuple[float, float]:
        across = (day - period[0]) / (period[1] - period[0])
        return left + across * (width - left - 4), floor - min(density / top, 1) * (floor - 1)

    lows, middles, highs = (
        [place(each.round.first, getattr(each.density, name)) for each in block.rounds]
        for name in ("low", "mean", "high")
    )
    limit = [place(day, threshold) for day in period]
    chart = Chart(width, floor + 10, ", ".join(map(say.number, means)))
    chart.marks.extend(
        [
            Shape(lows + highs[::-1], fill=RULE),
            Shape([place(day, 0) for day in period], QUIET),
            Shape(limit, TONES["above"][0], is_dashed=True),
            Label(left - 3, limit[0][1] + 2, say.number(threshold, "g"), "end", TONES["above"][0]),
            Label(left, floor + 9, say.day(period[0])),
            Label(width - 4, floor + 9, say.day(period[1]), "end"),
            Shape(middles, INK),
        ]
    )
    if limit[0][1] - (peak_y := min(y for _, y in middles)) > 6:
        chart.marks.append(Label(left - 3, peak_y + 2, f"{max(means):.0f}", "end"))
    for each, (x, y) in zip(block.rounds, middles, strict=True):
        chart.marks.append(Dot(x, y, 2, TONES[each.density.verdict][0]))
    for x, _ in (place(day, 0) for day in block.treatments if period[0] <= day <= period[1]):
        chart.marks.append(Shape([(x - 3, 0), (x + 3, 0), (x, 6)], fill=TONES["treated"][0]))
    return chart


def block_map(ranked: Sequence[tuple[int, Block]], description: str, say: Phrases) -> Chart:
    """Of blocks that have a place, with their ranks."""
    latitudes, longitudes = np.array([block.place for _, block in ranked]).T
    km = _KM_PER_DEGREE * np.column_stack([longitudes * math.cos(math.radians(latitudes.mean())), -latitudes])
    km -= (km.min(axis=0) + km.max(axis=0)) / 2
    spans_km = np.ptp(km, axis=0).clip(0.5)
    is_crowded = len(ranked) > _MAX_NAMED_ON_MAP
    room = np.array([WIDTH_PT, 560 if len(ranked) > 20 else 260]) - 2 * _MAP_MARGIN_PT
    pt_per_km = float((room / spans_km).min())
    height = spans_km[1] * pt_per_km + 2 * _MAP_MARGIN_PT
    chart = Chart(WIDTH_PT, height, description, [_box(0, 0, WIDTH_PT, height, PALE)])
    places = (km * pt_per_km + (WIDTH_PT / 2, height / 2 - 6)).tolist()
    for (rank, block), (x, y) in reversed(list(zip(ranked, places, strict=True))):  # the urgent ones on top
        tone = {"treated": "treated", "hatch": "undecided"}.get(block.action, block.latest.density.verdict)
        chart.marks.append(Dot(x, y, 7 if is_crowded else 9, _MAP_COLOURS[tone]))
        ink = "#ffffff" if tone == "above" else INK
        chart.marks.append(Label(x, y + 2.3, str(rank), "middle", ink, 5.5 if is_crowded else 7))
        if not is_crowded:
            chart.marks.append(Label(x, y + 17, block.name[:20], "middle", INK, 7))
    bar_km = 10.0 ** math.floor(math.log10(WIDTH_PT / 2 / pt_per_km))
    bar_end = 10 + bar_km * pt_per_km
    chart.marks.append(_box(10, height - 9, bar_end - 10, 2, INK))
    chart.marks.append(Label(bar_end + 4, height - 6, f"{say.number(bar_km, 'g')} km"))
    return chart


def _legend(colours: Mapping[str, str], step: float) -> Chart:
    chart = Chart(WIDTH_PT, 14, ", ".join(colours))
    for index, (name, colour) in enumerate(colours.items()):
        chart.marks.extend(
            [_box(index * step, 2, 9, 9, colour), Label(index * step + 12, 9.5, name, size=7.5)]
        )
    return chart


def _box(x: float, y: float, width: float, height: float, fill: str) -> Shape:
    return Shape([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], fill=fill)
