"""A few larvae of the most urgent blocks, cut from their shots."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from acquisition.errors import HsiLabError
from calibration.stored import Calibration
from classifiers.card import Window
from hsi_lab.base.parallel import in_parallel
from hsi_lab.base.paths import as_unicode
from hsi_lab.crops import cut_crops
from hsi_lab.documents.figures import crop_picture
from hsi_lab.field_census.blocks import Block
from hsi_lab.field_census.inputs import Inputs, ShownLarva
from hsi_lab.field_census.records import Problem
from hsi_lab.field_census.trays import is_doubtful
from hsi_lab.pipeline.reload import revisit
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.workspace.workspace import Workspace

CROPS_PER_BLOCK = 6
_BLOCKS_SHOWN = 10
_WINDOW = Window(width_px=160, height_px=64, mm_per_px=0.11, aligned=True)


def add_crops(inputs: Inputs, blocks: Sequence[Block], workspace: Workspace) -> None:
    """A cube that has gone costs its pictures, and nothing else."""
    calibrations = workspace.calibrations.all(withdrawn=True)

    def cut(chosen: tuple[Block, ScoredShot]) -> list[ShownLarva] | Problem:
        try:
            return _crops(*chosen, calibrations)
        except HsiLabError:
            return Problem("", "cube", as_unicode(chosen[1].path.name))

    for outcome in in_parallel(cut, list(islice(_fullest_shots(blocks, workspace), _BLOCKS_SHOWN))):
        if isinstance(outcome, Problem):
            inputs.notes.append(outcome)
        else:
            inputs.crops += outcome


def _fullest_shots(blocks: Sequence[Block], workspace: Workspace) -> Iterator[tuple[Block, ScoredShot]]:
    """Of each block's latest round, the tray with most doubts, or else with most larvae."""
    shown = set()
    for block in blocks:
        trays = [record.tray for record in block.latest.round.records if record.tray and record.tray.most]
        if trays and (block.estate, block.name) not in shown:
            shown.add((block.estate, block.name))
            tray = max(trays, key=lambda each: (each.most - each.fewest, each.live))
            yield block, workspace.shots[tray.fingerprint]


def _crops(block: Block, shot: ScoredShot, calibrations: Sequence[Calibration]) -> list[ShownLarva]:
    """The doubtful objects, then larvae from the shortest to the longest."""
    shapes = {larva.number: shape for larva in shot.larvae if (shape := larva.specimen())}
    larvae = sorted(
        (each for each in shot.larvae if each.number in shapes), key=lambda each: each.length_px or 0
    )
    doubtful = [each for each in larvae if is_doubtful(" ".join(each.flags))][: CROPS_PER_BLOCK // 2]
    others = [each for each in larvae if each.count and each not in doubtful]
    spread = np.linspace(0, len(others) - 1, min(CROPS_PER_BLOCK - len(doubtful), len(others)))
    if not (chosen := doubtful + [others[round(place)] for place in spread]):
        return []
    # Without a scale, the longest is drawn as 12 mm.
    mm_per_px = shot.scale.mm_per_px if shot.scale else 12 / (larvae[-1].length_px or 1)
    planes = revisit(shot, calibrations).pixels
    crops = cut_crops(planes, [shapes[each.number] for each in chosen], _WINDOW, mm_per_px)
    return [
        ShownLarva(
            *(block.estate, block.name, crop_picture(crop), larva.stage, larva.length_mm, larva in doubtful),
            f"{as_unicode(shot.path.stem)} #{larva.number}",
        )
        for larva, crop in zip(chosen, crops, strict=True)
    ]
