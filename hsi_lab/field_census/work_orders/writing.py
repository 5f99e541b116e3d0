"""Write the work order: a page for each gang to carry, and a sheet for it that returns as the record."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from hsi_lab.documents.workbooks import new_workbook
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.decision import advice, land_to_treat
from hsi_lab.field_census.report.parts import Cell, Part, Report, Section, Table, Text
from hsi_lab.field_census.report.pdf import write_pdf
from hsi_lab.field_census.work_orders.jobs import TreatmentJob

_GIVEN = ("estate", "block", "hectares", "treat_by")
_TO_FILL_IN = ("treated_on", "product", "hectares_treated")
_COLUMNS = (*_GIVEN, *_TO_FILL_IN, "order", "reason")
_WIDTHS = (20, 12, 10, 14, 20, 24, 18, 16, 80)
_HEADER_ROW = 3
_NOT_IN_A_SHEET_NAME = re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
_MAX_SHEET_NAME = 26  # Excel allows 31, and a number may follow
_MAX_CHOICES_LENGTH = 255
_MAX_NAME_LENGTH = 80


def write_order_pages(path: Path, jobs: Sequence[TreatmentJob], inputs: Inputs, say: Phrases) -> None:
    """Write a PDF in which each gang starts a page."""
    names = ("block", "hectares", "treat_by", *_TO_FILL_IN)
    sections = []
    for gang, own in _by_gang(jobs).items():
        rows = [
            [
                Cell(job.block.name[:_MAX_NAME_LENGTH], job.block.estate[:_MAX_NAME_LENGTH], is_bold=True),
                Cell(say.number(job.hectares) if job.hectares else "–"),
                Cell(say.day(job.due), advice(job.block, say)[1]),
                *[Cell("")] * len(_TO_FILL_IN),
            ]
            for job in own
        ]
        parts: list[Part] = [Text(say("top.simulated"), "warning")] if inputs.simulated else []
        parts += [
            Text(land_to_treat(own, inputs.issued, say), "lead"),
            Text(say("order.directions", issued=inputs.issued), "quiet"),
            Table((75, 48, 150, 80, 102, 60), [say(f"order.{name}") for name in names], rows),
        ]
        sections.append(Section("order", _title(gang, say), parts, starts_page=True))
    write_pdf(path, Report(say, sections, f"{say('order.title')} · {say.day(inputs.issued)}"))


def write_order_sheets(path: Path, jobs: Sequence[TreatmentJob], inputs: Inputs, say: Phrases) -> None:
    """Write a workbook with a sheet for each gang, whose shaded cells it fills in."""
    with new_workbook(path) as book:
        bold = book.add_format({"bold": True})
        shaded = {"bg_color": "#fff4d6", "border": 1, "border_color": "#d8dee4"}
        blanks = [book.add_format(shaded | {"num_format": kind}) for kind in ("yyyy-mm-dd", "@", "General")]
        for gang, own in _by_gang(jobs).items():
            sheet = book.add_worksheet(_sheet_name(gang or say("order.title"), book))
            for column, width in enumerate(_WIDTHS):
                sheet.set_column(column, column, width)
            sheet.write_string(0, 0, _title(gang, say), bold)
            sheet.write_string(1, 0, say("order.directions", issued=inputs.issued))
            if inputs.simulated:
                sheet.write_string(2, 0, say("top.simulated"), bold)
            sheet.write_row(_HEADER_ROW, 0, [say(f"order.{name}") for name in _COLUMNS], bold)
            for row, job in enumerate(own, start=_HEADER_ROW + 1):
                _write_job(sheet, row, job, blanks, inputs.issued, say)
            _offer_products(sheet, len(own), inputs.estate.prices)


def _write_job(
    sheet: Any, row: int, job: TreatmentJob, blanks: Sequence[Any], issued: date, say: Phrases
) -> None:
    sheet.write_string(row, 0, job.block.estate)
    sheet.write_string(row, 1, job.block.name)
    sheet.write_row(row, 2, [job.hectares, job.due])
    for column, blank in enumerate(blanks, start=len(_GIVEN)):
        sheet.write_blank(row, column, None, blank)
    sheet.write_datetime(row, _COLUMNS.index("order"), issued)
    sheet.write_string(
        row, _COLUMNS.index("reason"), f"{job.block.species.name}: {advice(job.block, say)[1]}"
    )


def _offer_products(sheet: Any, rows: int, prices: Mapping[str, float]) -> None:
    """Offer the user's products in a drop-down list, if Excel's form of one can hold their names."""
    names = list(prices)
    if (
        names
        and len(",".join(names)) <= _MAX_CHOICES_LENGTH
        and not any(set(name) & set(',"') for name in names)
    ):
        column = _COLUMNS.index("product")
        choices = {"validate": "list", "source": names, "show_error": False}
        sheet.data_validation(_HEADER_ROW + 1, column, _HEADER_ROW + rows, column, choices)


def _by_gang(jobs: Sequence[TreatmentJob]) -> dict[str, list[TreatmentJob]]:
    gangs = defaultdict(list)
    for job in jobs:
        gangs[job.gang].append(job)
    return dict(sorted(gangs.items()))


def _title(gang: str, say: Phrases) -> str:
    return say("order.for_gang", gang=gang[:_MAX_NAME_LENGTH]) if gang else say("order.title")


def _sheet_name(gang: str, book: Any) -> str:
    name = _NOT_IN_A_SHEET_NAME.sub(" ", gang)[:_MAX_SHEET_NAME].strip()
    taken = {sheet.name.casefold() for sheet in book.worksheets()}
    return name if name and name.casefold() not in taken else f"{name} ({len(taken) + 1})"
