"""Write the palms to visit: to carry on paper, as a table, and as points for a phone's map."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import shapely

from hsi_lab.documents import palette
from hsi_lab.documents.csv_files import write_csv
from hsi_lab.estate.boundaries import Feature
from hsi_lab.estate.writing import write_kml
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.planning.sampling import BlockPlan
from hsi_lab.field_census.report.parts import Cell, Part, Report, Section, Table, Text
from hsi_lab.field_census.report.pdf import write_pdf

_COLUMNS = ("estate", "block", "row", "palm", "frond", "latitude", "longitude", "code", "reason")


def write_walking_list(path: Path, plans: Sequence[BlockPlan], say: Phrases) -> None:
    """Write a PDF: a summary of the round, and then each block's rows with a box to tick for each palm."""
    headings = [say(f"kit.column_{name}") for name in ("block", "hectares", "palms")]
    headings.append(say("kit.column_reason") if any(plan.reason for plan in plans) else "")
    rows = [
        [
            Cell(plan.block.full_name, is_bold=True),
            Cell(say.number(plan.block.hectares) if plan.block.hectares else "–"),
            Cell(str(len(plan.palms))),
            Cell(say(f"kit.{plan.reason}") if plan.reason else ""),
        ]
        for plan in plans
    ]
    summary: list[Part] = [
        Text(say("kit.summary", palms=sum(len(plan.palms) for plan in plans), frond=plans[0].frond), "lead"),
        Text(say("kit.directions")),
        Table((170, 60, 60, 225), headings, rows),
    ]
    sections = [Section("summary", say("kit.title"), summary), *(_block_section(plan, say) for plan in plans)]
    write_pdf(path, Report(say, sections, say("kit.title")))


def _block_section(plan: BlockPlan, say: Phrases) -> Section:
    rows = []
    for row, in_row in groupby(plan.palms, lambda palm: palm.row):
        palms = list(in_row)
        boxes = " ".join(f"☐\N{NBSP}{palm.number}" + 3 * "\N{NBSP}" for palm in palms)
        start = "{:.5f}, {:.5f}".format(*palms[0].position) if palms[0].position else "–"
        rows.append([Cell(str(row), is_bold=True), Cell(boxes), Cell(start)])
    headings = [say(f"kit.column_{name}") for name in ("row", "palms", "start")]
    title = ", ".join(filter(None, [plan.block.estate, say("kit.block", name=plan.block.name)]))
    return Section("block", title, [Table((45, 345, 125), headings, rows)])


def write_plan_table(path: Path, plans: Sequence[BlockPlan]) -> None:
    """Write a CSV file with a row for each planned frond."""
    rows = (
        [
            plan.block.estate,
            plan.block.name,
            palm.row,
            palm.name,
            plan.frond,
            *(palm.position or (None, None)),
            plan.code(palm),
            plan.reason,
        ]
        for plan in plans
        for palm in plan.palms
    )
    write_csv(path, [_COLUMNS, *rows])


def write_plan_map(path: Path, plans: Sequence[BlockPlan], say: Phrases) -> None:
    """Write KML with a folder for each block that has an outline."""
    folders = {
        plan.block.full_name: [
            Feature({"name": plan.block.name, "fill": palette.SKY_BLUE}, plan.block.outline),
            *(
                Feature({"name": palm.name, "code": plan.code(palm)}, shapely.Point(palm.position[::-1]))
                for palm in plan.palms
                if palm.position
            ),
        ]
        for plan in plans
        if plan.block.outline
    }
    write_kml(path, say("kit.title"), folders)
