"""Use the codes and positions that shots carry, and name whatever disagrees with them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from hsi_lab.estate.blocks import POSITION_ERROR_M, EstateMap
from hsi_lab.estate.details import DETAILS_DIFFER
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.records import Problem, Record, block_key, treatment_days
from hsi_lab.field_census.rounds import round_starts
from hsi_lab.field_census.trays import portable
from hsi_lab.pipeline.results import DETAILS_CONFLICT
from hsi_lab.workspace.fronds import Contents
from hsi_lab.workspace.names import name_key, same_estate

_MAX_NAMED = 10


def placed(shot: Contents, inputs: Inputs) -> Contents:
    """Return a shot with the block that its position gives, if it has none; and note its conflicts."""
    is_withheld = DETAILS_CONFLICT in shot.flags and not shot.sample["block"]
    if is_withheld or (DETAILS_DIFFER in shot.flags and shot.sample["block"]):
        inputs.notes.append(Problem(portable(shot.path), "remark", shot.message))
    elif shot.position and not shot.sample["block"]:
        details, remark = inputs.estate.blocks.settle(shot.sample["estate"], "", shot.position)
        if remark:
            inputs.notes.append(Problem(portable(shot.path), "remark", remark))
        return shot._replace(sample=shot.sample | details)
    return shot


def disagreements(record: Record, shot: Contents) -> Iterator[Problem]:
    """Yield a note if a shot itself names another place than the one that was entered for it."""
    read = shot.read_sample
    estate, block, palm, frond = (read.get(name, "") for name in ("estate", "block", "palm", "frond"))
    is_same_block = same_estate(estate, record.estate) and name_key(block) in ("", name_key(record.block))
    if not (is_same_block and _may_be_same(palm, record.palm) and _may_be_same(frond, record.frond)):
        yield Problem(record.where, "overruled", "/".join(filter(None, [estate, block, palm, frond])))


def _may_be_same(one: str, other: str) -> bool:
    """Palm ``R05-010`` is palm 10 of row 5, and may be what a register calls 10."""
    shorter, longer = sorted(
        ([part.lstrip("0") for part in re.findall(r"\d+", name)] for name in (one, other)), key=len
    )
    return not shorter or longer[-len(shorter) :] == shorter


def join_coded_trays(inputs: Inputs, shots: Sequence[Contents]) -> None:
    """Within a round, make one frond of the shots that share a code, even if they span days, and note it."""
    coded = {shot.fingerprint for shot in shots if shot.read_sample.get("palm")}
    if not coded:
        return
    records, days_of = inputs.records, treatment_days(inputs.treatments)
    days = defaultdict(set)
    for record in records:
        days[block_key(record.estate, record.block)].add(record.day)
    starts = {key: round_starts(own, days_of(key)) for key, own in days.items()}
    fronds = defaultdict(list)
    for index, record in enumerate(records):
        if record.tray and record.tray.fingerprint in coded:
            key = block_key(record.estate, record.block)
            fronds[key, starts[key][record.day], name_key(record.palm), name_key(record.frond)].append(index)
    for indices in fronds.values():
        first_day = min(records[index].day for index in indices)
        for index in indices:
            records[index] = records[index]._replace(day=first_day)
        names = list(dict.fromkeys(records[index].where for index in indices))
        if len(names) > 1:
            inputs.notes.append(Problem("", "same_code", ", ".join(names[:_MAX_NAMED])))


def boundary_notes(records: Sequence[Record], blocks: EstateMap) -> Iterator[Problem]:
    """Yield a note for each block with positions outside its boundary, and one for the blocks not listed."""
    by_block = defaultdict(list)
    for record in records if blocks else ():
        by_block[record.estate, record.block].append(record)
    unlisted = []
    for (estate, name), own in by_block.items():
        if (block := blocks.find(estate, name)) is None:
            unlisted.append(f"{estate} {name}".strip())
        elif block.outline and (positioned := [record for record in own if record.place]):
            latitudes, longitudes = np.array([record.place for record in positioned]).T
            outside = (
                positioned[index]
                for index in np.flatnonzero(~shapely.intersects_xy(block.outline, longitudes, latitudes))
            )
            if strays := [
                each.where
                for each in outside
                if each.place and (block.distance_m(each.place) or 0) > POSITION_ERROR_M
            ]:
                yield Problem("", "astray", f"{block.full_name} ({', '.join(strays[:_MAX_NAMED])})")
    if unlisted:
        yield Problem("", "unlisted", ", ".join(unlisted[:_MAX_NAMED]))
