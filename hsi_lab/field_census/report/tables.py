"""Write `blocks.csv` and `census.xlsx`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

from acquisition.scan import natural_order
from hsi_lab.base.version import __version__
from hsi_lab.documents.cells import yes_or_no
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.documents.workbooks import Sheets, new_workbook
from hsi_lab.field_census.blocks import Assessed, Block
from hsi_lab.field_census.findings import note_lines, problem_lines, reading_lines
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import APART
from hsi_lab.field_census.report.decision import advice, species_in
from hsi_lab.field_census.rules import stages_of, treatable_stages
from hsi_lab.field_census.work_orders.products import ProductUse, product_uses

_FIRST_COLUMNS = ("estate", "block", "date", "fronds", "mean", "low", "high", "verdict")
_DECISION_COLUMNS = (*_FIRST_COLUMNS, "rank", "treat_by", "next_census", "action", "species", "status")
_FROND_COLUMNS = (
    "estate",
    "block",
    "date",
    "palm",
    "frond",
    "larvae",
    "source",
    "species",
    "fronds",
    "share",
)
_PRODUCT_COLUMNS = (
    "product",
    "treatments",
    "hectares",
    "price_per_ha",
    "cost",
    "efficacy_percent",
    "reduction_percent",
)


def block_columns(blocks: Sequence[Block]) -> list[str]:
    """Return the columns of `blocks.csv`, with shares for the stages of every species counted."""
    stages = dict.fromkeys(chain(*map(stages_of, species_in(blocks))))
    return [
        *_FIRST_COLUMNS,
        *("reason", "more_fronds", "threshold", "round", "last_date", "palms", "larvae"),
        *("staged", "unsure", "doubtful", *APART),
        *(f"{kind}_{stage}" for kind in ("raw", "corrected") for stage in stages),
        *("critical_share", "window_start", "window_end", "next_census", "trend"),
        *("treated_on", "efficacy_percent", "reduction_percent", "simulated", "species", "current"),
        *("status", "hatch_start", "hatch_end", "treat_hatch_by", "hindsight"),
    ]


def block_rows(inputs: Inputs, blocks: Sequence[Block]) -> Iterator[list[Any]]:
    """Yield the rows of `blocks.csv`: one for each block, species and round."""
    columns = block_columns(blocks)
    for block in _by_name(blocks):
        for each in block.rounds:
            values = _values(block, each) | {"simulated": yes_or_no(inputs.simulated)}
            yield list(map(values.get, columns))


def write_tables(csv_path: Path, workbook_path: Path, inputs: Inputs, blocks: Sequence[Block]) -> None:
    """Write `blocks.csv`, and `census.xlsx`, which holds its rows too."""
    columns, round_rows = block_columns(blocks), list(block_rows(inputs, blocks))
    write_csv(csv_path, [columns, *round_rows])
    say = Phrases(inputs.rules.language, inputs.rules.species[0])
    messages = [*problem_lines(inputs, blocks, say), *note_lines(inputs, blocks, say)]
    tables: list[tuple[str, Sequence[str], Sequence[int], Iterable[Sequence[Any]]]] = [
        ("decisions", _DECISION_COLUMNS, (20, *[12] * 10, 100, 20), _decisions(blocks, say)),
        ("blocks", columns, (20,), round_rows),
        ("latest fronds", _FROND_COLUMNS, (20,), _latest_fronds(blocks)),
        ("to check", ("message",), (130,), zip(messages)),
        ("settings", ("setting", "value"), (20, 40), _settings(inputs, blocks)),
        ("how it was read", ("message",), (130,), zip(reading_lines(inputs, say))),
    ]
    if uses := product_uses(blocks, inputs.estate):
        tables.append(("products", _PRODUCT_COLUMNS, (24,), map(_product_row, uses)))
    with new_workbook(workbook_path) as book:
        for name, header, widths, rows in tables:
            sheets = Sheets(book, name, header, widths)
            for row in rows:
                sheets.append(row)


def _values(block: Block, assessed: Assessed) -> dict[str, Any]:
    """Return one round's values by column. Those that it lacks are left out."""
    round_, density = assessed.round, assessed.density
    values = {
        "estate": block.estate,
        "block": block.name,
        "species": block.species.name,
        "date": round_.first,
        "fronds": round_.fronds,
        "mean": _rounded(density.mean),
        "low": _rounded(density.low),
        "high": _rounded(density.high),
        "verdict": density.verdict,
        "status": assessed.status,
        "reason": density.obstacle,
        "treat_hatch_by": assessed.outlook.treat_hatch_by,
        "hindsight": assessed.outlook.hindsight,
        "more_fronds": density.more_fronds,
        "threshold": block.threshold,
        "round": round_.records[0].round,
        "last_date": round_.last,
        "palms": len(round_.palms),
        "larvae": round_.larvae,
        "staged": round_.staged,
        "unsure": round_.unsure,
        "doubtful": round_.doubtful,
        "next_census": assessed.next_census,
        "trend": assessed.trend,
        "treated_on": round_.treated_on,
        "current": yes_or_no(assessed is block.latest),
    }
    values.update(zip(APART, map(round, round_.apart), strict=True))
    if mix := assessed.mix:
        values["critical_share"] = _rounded(mix.critical)
        for kind, shares in (("raw", mix.raw), ("corrected", mix.corrected or ())):
            for stage, share in zip(stages_of(block.species), shares, strict=False):
                values[f"{kind}_{stage}"] = _rounded(share)
    if window := assessed.window:
        values |= {"window_start": window.earliest, "window_end": window.latest}
    if hatch := assessed.outlook.hatch:
        values |= {"hatch_start": hatch.earliest, "hatch_end": hatch.latest}
    if efficacy := assessed.efficacy:
        column = "efficacy_percent" if efficacy.kind == "corrected" else "reduction_percent"
        values[column] = _rounded(efficacy.percent)
    return values


def _decisions(blocks: Sequence[Block], say: Phrases) -> Iterator[list[Any]]:
    for rank, block in enumerate(blocks, start=1):
        action = " ".join(advice(block, say)).strip()
        values = _values(block, block.latest) | {"rank": rank, "treat_by": block.treat_by, "action": action}
        yield [values[name] for name in _DECISION_COLUMNS]


def _latest_fronds(blocks: Sequence[Block]) -> Iterator[list[Any]]:
    for block in _by_name(blocks):
        for record, live in block.latest.round.frond_counts:
            frond = [block.estate, block.name, record.day, record.palm, record.frond]
            yield [*frond, live, record.where, record.species, record.fronds, record.share]


def _product_row(use: ProductUse) -> list[Any]:
    means = (
        fmean(percents) if percents else None for percents in map(use.percents, ("corrected", "observed"))
    )
    return [use.name, use.treatments, *map(_rounded, (use.hectares, use.price_per_ha, use.cost, *means))]


def _settings(inputs: Inputs, blocks: Sequence[Block]) -> Iterator[tuple[str, Any]]:
    yield "simulated", yes_or_no(inputs.simulated)
    for species in species_in(blocks):
        yield "species", species.name
        yield "threshold", species.threshold
        for stage in species.stages:
            if stage.days:
                yield f"{stage.name} days", "{:g}-{:g}".format(*stage.days)
        yield "last treatable", "".join(treatable_stages(species)[-1:])
        yield "estimates", ", ".join(species.estimates)
    yield "temperature", inputs.estate.weather.later_c
    yield "interval days", inputs.rules.interval_days
    yield "register", inputs.register
    yield "models", ", ".join(inputs.models)
    yield "issued", inputs.issued
    yield "hsi-lab", __version__


def _by_name(blocks: Sequence[Block]) -> list[Block]:
    return sorted(
        blocks, key=lambda block: (natural_order(block.estate), natural_order(block.name), block.species.name)
    )


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
