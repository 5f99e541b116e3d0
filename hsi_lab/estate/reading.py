"""Read an estate's blocks from a table or a map file, and keep them in a workspace."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from acquisition.errors import HsiLabError
from acquisition.files import replacing
from acquisition.numbers import parse_number
from hsi_lab.base.defaults import ESTATE_FILE
from hsi_lab.base.paths import AnyPath
from hsi_lab.documents.sheets import heading_key, read_sheet
from hsi_lab.estate import boundaries
from hsi_lab.estate.blocks import EstateBlock, EstateMap, hectares_within
from hsi_lab.estate.boundaries import Feature, read_features
from hsi_lab.estate.writing import write_geojson
from hsi_lab.workspace.names import name_key, same_estate

MAX_BLOCKS = 20_000
MAX_HECTARES = 5_000

# The first that a file has is taken. Shapefiles cut their names at ten letters.
_HEADINGS = {
    "block": "block blok blockno noblok noblock blockname namablok blockid idblok blokid kodeblok kodblok "
    "blockcode blocks blk blkno field fieldno petak name nama id",
    "estate": "estate ladang kebun estatename namaladang namakebun plantation",
    "division": "division bahagian afdeling divisi afd div",
    "hectares": "hectares hectare ha areaha luasha hektar hectarage plantedha sizeha keluasanha",
    "gang": "gang kumpulan regu team crew",
    "rows": "rows baris jumlahbaris bilanganbaris noofrows",
    "palms_per_row": "palmsperrow palmsperr pokoksebaris pokokperbaris pohonperbaris",
}
_NUMBERS = {"hectares": MAX_HECTARES, "rows": 2_000, "palms_per_row": 2_000}
_CONTROL_CHARACTERS = re.compile(r"[\0-\x1f]")
_TOTALS = ("total", "jumlah", "grand total")


def read_blocks(path: Path, estate: str = "") -> EstateMap:
    """Read a list of blocks, or their boundaries.

    Parameters
    ----------
    path
        A table with a column `block`; or GeoJSON, KML, KMZ or a shapefile, which may be zipped.
    estate
        Of the blocks for which the file names none.
    """
    is_map = path.suffix.lower() in boundaries.SUFFIXES
    blocks = _blocks_of(path, _polygons(path) if is_map else _rows(path), estate)
    if not blocks:
        raise HsiLabError(
            f"{path} holds no blocks. Give a table with a column 'block', or a map of polygons."
        )
    if strangers := {block.estate for block in blocks if not same_estate(block.estate, estate)}:
        raise HsiLabError(f"{path} has blocks of {min(strangers)}, not of {estate}. Check --estate.")
    return EstateMap(blocks)


def kept_blocks(workspace_folder: Path) -> EstateMap:
    """Return the blocks that a workspace was given; none if it has no list."""
    path = workspace_folder / ESTATE_FILE
    return EstateMap(_blocks_of(path, _numbered(read_features(path)), "") if path.exists() else ())


def keep_blocks(workspace_folder: Path, newer: EstateMap) -> EstateMap:
    """Add blocks to those that a workspace keeps, and return them all."""
    blocks = kept_blocks(workspace_folder).updated(newer)
    with replacing(workspace_folder / ESTATE_FILE) as staged:
        write_geojson(staged, [Feature(_attributes(block), block.outline) for block in blocks])
    return blocks


def blocks_for(workspace_folder: Path | None, given: AnyPath | None, estate: str = "") -> EstateMap:
    """Return a workspace's blocks with those of a file, which it then keeps. Either may be None."""
    if given is None:
        return kept_blocks(workspace_folder) if workspace_folder else EstateMap()
    blocks = read_blocks(Path(given), estate)
    return keep_blocks(workspace_folder, blocks) if workspace_folder else blocks


def _attributes(block: EstateBlock) -> dict[str, Any]:
    return {"block": block.name} | {name: getattr(block, name) for name in ("estate", "gang", *_NUMBERS)}


def _numbered(features: Iterable[Feature]) -> Iterator[tuple[str, Feature]]:
    return ((f"feature {number}", feature) for number, feature in enumerate(features, start=1))


def _polygons(path: Path) -> Iterator[tuple[str, Feature]]:
    """Yield the features that cover an area. A map often has roads and points too."""
    for where, (attributes, geometry) in _numbered(read_features(path)):
        if geometry is None:
            yield where, Feature(attributes, None)
        elif shapely.get_dimensions(geometry) == 2:
            mended = shapely.make_valid(shapely.force_2d(geometry), method="structure", keep_collapsed=False)
            parts = [part for part in shapely.get_parts(shapely.get_parts(mended)) if part.area]
            yield where, Feature(attributes, shapely.union_all(parts) if parts else None)


def _rows(path: Path) -> Iterator[tuple[str, Feature]]:
    names = _HEADINGS["block"].split()
    sheet = read_sheet(
        path, lambda row: any(heading_key(cell) in names for cell in row), "a column 'block'", least_columns=1
    )
    columns: dict[str, list[Any]] = {}
    for field, heading in _headings_of(sheet.headings).items():
        column = sheet.headings.index(heading)
        columns[field] = (
            sheet.numbers([column], blanks=("-", "n/a"))[:, 0].tolist()
            if field in _NUMBERS
            else sheet.texts(column)
        )
    for index, number in enumerate(sheet.row_numbers):
        attributes = {field: cells[index] for field, cells in columns.items()}
        if not any(_text(attributes.get(field)).casefold() in _TOTALS for field in ("block", "estate")):
            yield f"row {number}", Feature(attributes, None)


def _headings_of(headings: Iterable[str]) -> dict[str, str]:
    """Return the heading that gives each field."""
    by_key = {heading_key(heading): heading for heading in headings}
    found = {
        field: [by_key[key] for key in keys.split() if key in by_key] for field, keys in _HEADINGS.items()
    }
    return {field: fitting[0] for field, fitting in found.items() if fitting}


def _blocks_of(path: Path, located: Iterable[tuple[str, Feature]], estate: str) -> list[EstateBlock]:
    features = dict(located)
    if len(features) > MAX_BLOCKS:
        raise HsiLabError(f"{path} has over {MAX_BLOCKS:,} blocks. Give one estate at a time.")
    filled = dict.fromkeys(
        name for each in features.values() for name, it in each.attributes.items() if _text(it)
    )
    headings = _headings_of(filled)
    pieces = defaultdict[tuple[str, str], dict[str, list[EstateBlock]]](lambda: defaultdict(list))
    for where, feature in features.items():
        given = {field: feature.attributes.get(heading) for field, heading in headings.items()}
        if not _text(given.get("block")):
            raise HsiLabError(
                f"{path}, {where} has no name under 'block'. The file has: {', '.join(filled)[:200]}."
            )
        block = _block(f"{path}, {where}", given, feature.geometry, estate)
        pieces[name_key(block.estate), name_key(block.name)][_text(given.get("division"))].append(block)
    blocks = []
    for by_division in pieces.values():
        for division, parts in by_division.items():
            block = _joined(path, parts)
            if len(by_division) > 1:  # only its division tells it from its namesakes
                block = replace(block, estate=" / ".join(filter(None, [block.estate, division])))
            blocks.append(block)
    return blocks


def _block(
    where: str, given: Mapping[str, Any], outline: shapely.Geometry | None, estate: str
) -> EstateBlock:
    hectares, rows, palms_per_row = (_number(where, field, given.get(field)) for field in _NUMBERS)
    if outline is not None and hectares_within(outline) > 100 * MAX_HECTARES:
        raise HsiLabError(
            f"{where} is far too large for a block, so its coordinates are in another projection. "
            "Export the map again in WGS 84 (EPSG:4326)."
        )
    return EstateBlock(
        estate=_text(given.get("estate")) or estate,
        name=_text(given["block"]),
        hectares=hectares,
        outline=outline,
        gang=_text(given.get("gang")),
        rows=math.ceil(rows) if rows else None,
        palms_per_row=math.ceil(palms_per_row) if palms_per_row else None,
    )


def _joined(path: Path, parts: list[EstateBlock]) -> EstateBlock:
    """Make one block of the polygons that share its name, as where a road cuts it in two."""
    first = parts[0]
    outlines = [part.outline for part in parts if part.outline is not None]
    if not outlines:
        if any(part.hectares != first.hectares for part in parts):
            raise HsiLabError(f"{path} lists block {first.name} twice, with different areas. Keep one.")
        return first
    outline = shapely.union_all(outlines)
    hectares = round(hectares_within(outline), 2)
    if stated := [part.hectares for part in parts if part.hectares]:
        # Each piece may give its own area, or that of the whole block.
        hectares = min(sum(stated), stated[0], key=lambda each: abs(each - hectares))
    return replace(first, outline=outline, hectares=hectares)


def _number(where: str, field: str, value: object) -> float | None:
    if not (text := _text(value)):
        return None
    try:
        number = parse_number(text)
    except ValueError:
        number = math.nan
    if not 0 <= number <= _NUMBERS[field]:
        raise HsiLabError(f"{where} has '{text[:40]}' for {field}. Give a number up to {_NUMBERS[field]:,}.")
    return number or None


def _text(value: object) -> str:
    """Return an attribute as text: a GIS keeps block 7 as 7.0."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else " ".join(_CONTROL_CHARACTERS.sub(" ", str(value)).split())
