"""The report's sections on what comes next, and on what the treatments cost."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from hsi_lab.field_census.blocks import Block
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.decision import name_cells, species_in, temperature_text
from hsi_lab.field_census.report.parts import Cell, Part, Table, Text
from hsi_lab.field_census.work_orders.products import ProductUse, product_uses

_MAX_NAME_LENGTH = 80


def forecast_parts(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    """Return each block's windows, what they assume, and how the earlier ones fared."""
    rows = [
        [name, *_forecast_cells(block, say)]
        for block, name in zip(blocks, name_cells(blocks), strict=True)
        if block.latest.window or block.latest.outlook.hatch
    ]
    if not rows:
        return []
    intro = [say("forecast.intro"), temperature_text(inputs.estate.weather, say)]
    intro += [
        say("forecast.no_base", species=each.name)
        for each in species_in(blocks)
        if not each.base_temperature_c
    ]
    names = ("outgrow", "hatch", "treat_hatch_by", "count", "earlier")
    headings = [say("column.block"), *(say(f"forecast.{name}") for name in names)]
    return [
        Text(" ".join(intro), "quiet"),
        *map(Text, _pace_sentences(blocks, say)),
        Text(_hindsight_text(blocks, say) or say("forecast.untested")),
        Table((68, 85, 85, 75, 82, 120), headings, rows),
    ]


def _forecast_cells(block: Block, say: Phrases) -> list[Cell]:
    outlook = block.latest.outlook
    window, hatch = outlook.window, outlook.hatch
    outgrow = say("instars.past") if window else "–"
    if window and window.latest:
        outgrow = say("format.span", first=window.earliest, last=window.latest)
    hatching = say("format.span", first=hatch.earliest, last=hatch.latest) if hatch else "–"
    has_pupated = outlook.pupated_on is not None
    return [
        Cell(outgrow),
        Cell(hatching, is_bold=has_pupated, tone="pupated" if has_pupated else ""),
        Cell(say.day(outlook.treat_hatch_by) if outlook.treat_hatch_by else "–"),
        Cell(say.day(block.latest.next_census)),
        _last_checked(block, say),
    ]


def _last_checked(block: Block, say: Phrases) -> Cell:
    for assessed in reversed(block.rounds):
        if (outlook := assessed.outlook).hindsight and (window := outlook.window):
            span = say("format.span", first=window.earliest, last=window.latest)
            return Cell(
                say(f"forecast.{outlook.hindsight}"),
                say("forecast.made", day=assessed.round.first, span=span),
            )
    return Cell("–")


def _pace_sentences(blocks: Sequence[Block], say: Phrases) -> list[str]:
    """Return one for each estate and species whose own rate is in use."""
    newest = {}
    for block in sorted(blocks, key=lambda each: each.latest.round.first):
        newest[block.estate, block.species.name] = block.latest.outlook.pace
    return [
        say(
            "forecast.pace",
            name=f"{estate[:_MAX_NAME_LENGTH]} {species}".strip(),
            slowest=say.number(pace[0], ".2f"),
            fastest=say.number(pace[1], ".2f"),
        )
        for (estate, species), pace in newest.items()
        if pace
    ]


def _hindsight_text(blocks: Sequence[Block], say: Phrases) -> str:
    outcomes = Counter(each.outlook.hindsight for block in blocks for each in block.rounds)
    counts = {name: outcomes[name] for name in ("held", "sooner", "later")}
    return say("forecast.hindsight", total=sum(counts.values()), **counts) if any(counts.values()) else ""


def product_parts(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[Part]:
    """Return the cost and efficacy of each product that the treatment records name."""
    rows = [
        [
            Cell(use.name[:_MAX_NAME_LENGTH], is_bold=True),
            Cell(str(use.treatments)),
            Cell("–" if use.hectares is None else say.number(use.hectares)),
            Cell("–" if use.cost is None else say.number(use.cost, "_.2f").replace("_", "\N{NBSP}")),
            _efficacy_cell(use, say),
        ]
        for use in product_uses(blocks, inputs.estate)
    ]
    headings = [say(f"products.{name}") for name in ("product", "treatments", "hectares", "cost", "efficacy")]
    return (
        [Text(say("products.intro"), "quiet"), Table((115, 65, 65, 90, 180), headings, rows)] if rows else []
    )


def _efficacy_cell(use: ProductUse, say: Phrases) -> Cell:
    """Efficacy against controls is never averaged with a bare reduction."""
    for kind in ("corrected", "observed"):
        if percents := use.percents(kind):
            mean, least, most = (say.number(summary(percents), "z.0f") for summary in (fmean, min, max))
            return Cell(
                say(f"trend.{kind}", percent=mean),
                say("products.recounts", count=len(percents), least=least, most=most),
            )
    return Cell(say("trend.unchecked"), say("products.no_recount"))
