"""List the blocks to treat, and share them among the gangs."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from hsi_lab.estate.blocks import EstateBlock
from hsi_lab.field_census.blocks import Block
from hsi_lab.field_census.estate_facts import EstateFacts
from hsi_lab.field_census.records import block_key


class TreatmentJob(NamedTuple):
    """A block to treat, for the most urgent of its pests."""

    block: Block
    due: date
    hectares: float | None
    gang: str


def jobs_for(blocks: Sequence[Block], facts: EstateFacts) -> list[TreatmentJob]:
    """Return a job for each block to treat, soonest first. Untreated controls get none.

    A block with no gang of its own goes to the gang that has the least land so far.
    """
    jobs: dict[tuple[str, str], TreatmentJob] = {}
    for block in sorted(blocks, key=_due):
        if block.action in ("treat", "late") and block.latest.round.control != "yes":
            mapped = facts.blocks.find(block.estate, block.name) or EstateBlock(name=block.name)
            job = TreatmentJob(block, _due(block), mapped.hectares, mapped.gang)
            jobs.setdefault(block_key(block.estate, block.name), job)
    loads = dict.fromkeys(facts.gangs, 0.0)
    for job in jobs.values():
        if job.gang in loads:
            loads[job.gang] += job.hectares or 1
    for key, job in jobs.items():
        if loads and not job.gang:
            gang = min(loads, key=loads.__getitem__)
            loads[gang] += job.hectares or 1
            jobs[key] = job._replace(gang=gang)
    return list(jobs.values())


def _due(block: Block) -> date:
    return max(block.treat_by or block.issued, block.issued)
