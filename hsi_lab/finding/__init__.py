"""Finding and measuring the larvae in a frame. Arrays in, specimens out; no files."""

from dataclasses import dataclass

from acquisition.cube import Floats
from hsi_lab.finding.blobs import find_blobs
from hsi_lab.finding.ground import Ground, find_ground
from hsi_lab.finding.sieve import keep_larvae, shortest_larva_px
from hsi_lab.finding.specimen import Specimen


@dataclass(frozen=True)
class Finding:
    """What lies on a tray, in reading order."""

    ground: Ground
    specimens: list[Specimen]


def find_larvae(planes: Floats, *, mm_per_px: float | None = None) -> Finding | None:
    """Find the larvae in finite `(bands, rows, columns)` planes of any unit; None if no tray is in view."""
    ground = find_ground(planes)
    if ground is None:
        return None
    blobs = find_blobs(planes, ground, shortest_larva_px(planes.shape[1:], mm_per_px))
    larvae = keep_larvae(blobs, mm_per_px)
    return Finding(ground, sorted(larvae, key=lambda larva: (round(larva.y_px), larva.x_px)))
