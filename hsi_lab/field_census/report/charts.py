"""Draw the instar bars, the trends and the legends."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import cycle

from hsi_lab.documents.palette import INK, QUIET, RULE
from hsi_lab.field_census.blocks import Block
from hsi_lab.field_census.maps.layers import STATUS_COLOURS
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.parts import (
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


def instar_bars(mix: Mix, stages: Sequence[str], width: float, say: Phrases) -> Chart:
    """Draw the instar mix as a stacked bar, with a second for the corrected mix if there is one."""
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
            chart.marks.append(Shape.box(x, top, length, 11, _STAGE_COLOURS[index % len(_STAGE_COLOURS)]))
            if length > 17:
                ink = "#ffffff" if index % 3 == 2 else INK
                chart.marks.append(Label(x + length / 2, top + 8, f"{share:.0%}", "middle", ink))
            x += length
    return chart


def stage_legend(stages: Sequence[str]) -> Chart:
    """Draw the legend of the stages' colours."""
    step = min(max(42, 20 + 5 * max(map(len, stages))), WIDTH_PT / len(stages))
    return _legend(dict(zip(stages, cycle(_STAGE_COLOURS))), step)


def status_legend(say: Phrases) -> Chart:
    """Draw the legend of the verdicts' colours."""
    return _legend({say(f"status.{status}"): colour for status, colour in STATUS_COLOURS.items()}, 86)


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
        chart.marks.append(Dot(x, y, 2, TONES[each.status][0]))
    for x, _ in (place(day, 0) for day in block.treatments if period[0] <= day <= period[1]):
        chart.marks.append(Shape([(x - 3, 0), (x + 3, 0), (x, 6)], fill=TONES["treated"][0]))
    return chart


def _legend(colours: Mapping[str, str], step: float) -> Chart:
    chart = Chart(WIDTH_PT, 14, ", ".join(colours))
    for index, (name, colour) in enumerate(colours.items()):
        chart.marks.extend(
            [Shape.box(index * step, 2, 9, 9, colour), Label(index * step + 12, 9.5, name, size=7.5)]
        )
    return chart
