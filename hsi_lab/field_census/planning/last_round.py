"""Read from an earlier census which blocks need more palms in the next round."""

import tempfile
import zipfile
from pathlib import Path

from acquisition.errors import reading
from hsi_lab.base.archives import ZIP_ERRORS
from hsi_lab.documents.sheets import Sheet, read_sheet
from hsi_lab.estate.blocks import EstateMap

_TABLE = "blocks.csv"
_CLOSE_WITHIN = 0.25  # of the threshold


def newest_census(workspace_folder: Path) -> Path | None:
    """Return the archive of the census that was last issued from a workspace."""
    archives = (workspace_folder / "reports").glob("census-*.zip")
    return max(
        archives, key=lambda path: (path.name[: len("census-YYYY-MM-DD")], path.stat().st_mtime), default=None
    )


def reasons_for_more(census: Path, blocks: EstateMap) -> dict[tuple[str, str], str]:
    """Return ``close``, ``rising`` or ``hatch`` for each block whose latest round calls for more palms.

    Parameters
    ----------
    census
        A report's folder, its `blocks.csv` or its archive.

    Returns
    -------
    dict
        By the block's estate and name, as `blocks` spells them.
    """
    sheet = _table_of(census)
    names = ("current", "date", "estate", "block", "species", "verdict", "trend", "status")
    texts = zip(*(sheet.texts(sheet.column(name)) for name in names), strict=True)
    columns = [column for name in ("mean", "threshold") if (column := sheet.column(name)) is not None]
    latest = {}
    # A block's deciding round sorts last, and so stays.
    for row, figures in sorted(zip(texts, sheet.numbers(columns).tolist(), strict=True)):
        _, _, estate, name, species, verdict, trend, status = row
        is_near = len(figures) == 2 and abs(figures[0] - figures[1]) <= _CLOSE_WITHIN * figures[1]
        applies = {
            "close": verdict == "undecided" or is_near,
            "rising": trend == "rising",
            "hatch": status == "pupated",
        }
        # The table puts an apostrophe before a name that looks like a formula.
        if block := blocks.find(estate, name) or blocks.find(
            estate.removeprefix("'"), name.removeprefix("'")
        ):
            latest[block.estate, block.name, species] = next((key for key in applies if applies[key]), "")
    return {(estate, name): reason for (estate, name, _), reason in latest.items() if reason}


def _table_of(census: Path) -> Sheet:
    if census.suffix.lower() == ".zip":
        with (
            reading(census, KeyError, *ZIP_ERRORS),
            zipfile.ZipFile(census) as archive,
            tempfile.TemporaryDirectory() as folder,
        ):
            return _table_of(Path(archive.extract(_TABLE, folder)))
    return read_sheet(
        census / _TABLE if census.is_dir() else census,
        lambda row: {"block", "date", "verdict"} <= set(row),
        f"block, date and verdict, as the {_TABLE} of a census has",
    )
