"""`blocks.csv` and `census.xlsx`."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from acquisition.scan import natural_order
from hsi_lab.base.version import __version__
from hsi_lab.documents.cells import as_text, yes_or_no
from hsi_lab.documents.workbooks import Sheets, new_workbook
from hsi_lab.field_census.blocks import Assessed, Block
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import APART, STAGES
from hsi_lab.field_census.report.decision import advice

_FIRST_COLUMNS = ("estate", "block", "date", "fronds", "mean", "low", "high", "verdict")
_COLUMNS = (
    *_FIRST_COLUMNS,
    *("reason", "more_fronds", "threshold", "round", "last_date", "palms", "larvae"),
    *("staged", "unsure", "doubtful", *APART),
    *(f"{kind}_{stage}" for kind in ("raw", "corrected") for stage in STAGES),
    *("critical_share", "window_start", "window_end", "next_census", "trend"),
    *("treated_on", "efficacy_percent", "reduction_percent", "simulated"),
)


def write_blocks(path: Path, inputs: Inputs, blocks: Sequence[Block]) -> None:
    """A row per block and round."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(_COLUMNS)
        for row in _rounds(inputs, blocks):
            table.writerow([as_text(value) if isinstance(value, str) else value for value in row])


def write_workbook(path: Path, inputs: Inputs, blocks: Sequence[Block]) -> None:
    rules, say = inputs.rules, Phrases(inputs.rules.language)
    decisions = (
        [
            *_first_values(block, block.latest),
            rank,
            block.treat_by,
            block.latest.next_census,
            " ".join(advice(block, rules, say)).strip(),
        ]
        for rank, block in enumerate(blocks, start=1)
    )
    fronds = (
        [block.estate, block.name, record.day, record.palm, record.frond, live, record.where]
        for block in _by_name(blocks)
        for record, live in block.latest.round.frond_counts
    )
    problems = [[say.problem(each, "problem")] for each in inputs.problems]
    problems += [[say.problem(each, "note")] for each in inputs.notes]
    settings = {
        "simulated": yes_or_no(inputs.simulated),
        "threshold": rules.threshold,
        **{
            f"{stage} days": "{}-{}".format(*days)
            for stage, days in zip(STAGES, rules.instar_days, strict=False)
        },
        "last treatable": rules.last_treatable,
        "interval days": rules.interval_days,
        "register": inputs.register,
        "models": ", ".join(inputs.models),
        "issued": inputs.issued,
        "hsi-lab": __version__,
    }
    with new_workbook(path) as book:
        for name, header, widths, rows in (
            (
                "decisions",
                (*_FIRST_COLUMNS, "rank", "treat_by", "next_census", "action"),
                (20, *[12] * 10, 100),
                decisions,
            ),
            ("blocks", _COLUMNS, (20,), _rounds(inputs, blocks)),
            (
                "latest fronds",
                ("estate", "block", "date", "palm", "frond", "larvae", "source"),
                (20,),
                fronds,
            ),
            ("to check", ("message",), (130,), problems),
            ("settings", ("setting", "value"), (20, 40), settings.items()),
        ):
            sheets = Sheets(book, name, header, widths)
            for row in rows:
                sheets.append(row)


def _rounds(inputs: Inputs, blocks: Sequence[Block]) -> Iterator[list[Any]]:
    for block in _by_name(blocks):
        for each in block.rounds:
            round_, density, mix, window, efficacy = (
                each.round,
                each.density,
                each.mix,
                each.window,
                each.efficacy,
            )
            blanks = [None] * len(STAGES)
            shares = [*mix.raw, *(mix.corrected or blanks), mix.critical] if mix else [*blanks, *blanks, None]
            percents = {efficacy.kind: efficacy.percent} if efficacy else {}
            yield [
                *_first_values(block, each),
                *(density.obstacle, density.more_fronds, inputs.rules.threshold, round_.records[0].round),
                *(round_.last, len(round_.palms), sum(palm.live for palm in round_.palms)),
                *(round_.staged, round_.unsure, round_.doubtful, *map(round, round_.apart)),
                *map(_rounded, shares),
                *(window and window.earliest, window and window.latest, each.next_census, each.trend),
                *(round_.treated_on, _rounded(percents.get("corrected")), _rounded(percents.get("observed"))),
                yes_or_no(inputs.simulated),
            ]


def _first_values(block: Block, each: Assessed) -> list[Any]:
    density = each.density
    figures = map(_rounded, (density.mean, density.low, density.high))
    return [
        block.estate,
        block.name,
        each.round.first,
        len(each.round.frond_counts),
        *figures,
        density.verdict,
    ]


def _by_name(blocks: Sequence[Block]) -> list[Block]:
    return sorted(blocks, key=lambda block: (natural_order(block.estate), natural_order(block.name)))


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
