"""Write a census's files: the report, its tables, the maps and the work order."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from acquisition.errors import writing
from acquisition.outputs import check_replaceable, is_replaceable, replacing_own
from hsi_lab.base.parallel import Progress
from hsi_lab.field_census.blocks import Block
from hsi_lab.field_census.inputs import Inputs, is_archived
from hsi_lab.field_census.maps.gis_files import GIS_FILES, write_gis_files
from hsi_lab.field_census.maps.layers import map_layers
from hsi_lab.field_census.maps.page import write_map_page
from hsi_lab.field_census.report.content import compose
from hsi_lab.field_census.report.page import write_page
from hsi_lab.field_census.report.pdf import write_pdf
from hsi_lab.field_census.report.tables import write_tables
from hsi_lab.field_census.work_orders.applications import is_work_order
from hsi_lab.field_census.work_orders.jobs import jobs_for
from hsi_lab.field_census.work_orders.writing import write_order_pages, write_order_sheets

FILES = ("report.html", "report.pdf", "census.xlsx", "blocks.csv")
"""Every census has these."""
ISSUED_FOLDER = "issued"

_MAP_PAGE = "map.html"
_ORDER_PAGES = "work-order.pdf"
_ORDER_SHEETS = "work-order*.xlsx"


def filled_in_orders(out: Path) -> list[Path]:
    """Return the work orders in a report's folder that someone has edited, the oldest first."""
    edited = (path for path in out.glob(_ORDER_SHEETS) if not is_replaceable(path) and is_work_order(path))
    return sorted(edited, key=lambda path: path.stat().st_mtime)


def write_files(
    out: Path,
    inputs: Inputs,
    blocks: Sequence[Block],
    registers: Sequence[Path],
    *,
    overwrite: bool,
    progress: Progress,
) -> tuple[list[Path], Path]:
    """Write all the files or none, and return their paths and that of their archive.

    The maps need positions or boundaries, and the work order needs a block to treat.
    """
    layers, jobs = map_layers(blocks, inputs.estate.blocks), jobs_for(blocks, inputs.estate)
    order_sheets = _name_for_an_order(out)
    names = [
        *FILES,
        *([_MAP_PAGE, *GIS_FILES] if layers else []),
        *([_ORDER_PAGES, order_sheets] if jobs else []),
    ]
    paths = [out / name for name in names]
    # Replacing a report that an archive holds loses nothing, whichever version wrote it.
    overwrite = overwrite or is_archived(paths, out / ISSUED_FOLDER)
    check_replaceable(paths, overwrite=overwrite)
    report = compose(inputs, blocks, layers)
    with replacing_own(paths[0], overwrite=overwrite) as staged:
        folder, say, title = staged.parent, report.say, report.sections[0].heading
        page, pdf, workbook, table = (folder / name for name in FILES)
        progress("Writing the report", 0, 4)
        write_page(page, report)
        progress("Writing the report", 1, 4)
        write_pdf(pdf, report)
        progress("Writing the report", 2, 4)
        write_tables(table, workbook, inputs, blocks)
        progress("Writing the report", 3, 4)
        if layers:
            write_map_page(folder / _MAP_PAGE, layers, title, say, simulated=inputs.simulated)
            write_gis_files(folder, layers, title, say, simulated=inputs.simulated)
        if jobs:
            write_order_pages(folder / _ORDER_PAGES, jobs, inputs, say)
            write_order_sheets(folder / order_sheets, jobs, inputs, say)
        archive = inputs.archive(out / ISSUED_FOLDER, [folder / name for name in names], registers)
    _remove_outdated(out, paths)
    return paths, archive


def _name_for_an_order(out: Path) -> str:
    """A work order that was filled in is a record, so the new one gets a number."""
    names = (_ORDER_SHEETS.replace("*", f"-{number}" if number > 1 else "") for number in count(1))
    return next(name for name in names if is_replaceable(out / name))


def _remove_outdated(out: Path, written: Sequence[Path]) -> None:
    """An earlier census's untouched work order or map must not pass for this one's. Its archive has them."""
    for path in (*(out / name for name in (_MAP_PAGE, *GIS_FILES, _ORDER_PAGES)), *out.glob(_ORDER_SHEETS)):
        if path not in written and path.is_file() and is_replaceable(path):
            with writing(path):
                path.unlink()
