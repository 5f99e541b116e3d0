"""Telling larvae from frass, print, rims and cards."""

import math
from collections.abc import Sequence

import numpy as np

from hsi_lab.finding.blobs import Blob
from hsi_lab.finding.specimen import Specimen

_SHORTEST_LARVA_MM = 1.8
_SHORTEST_SHARE_OF_FRAME = 0.012
_FRASS_LENGTH_MM = 3.0
_MIN_SMALL_SLENDERNESS = 1.8
_MAX_SLENDERNESS = 12
_MIN_LENGTH_SHARE_OF_TYPICAL = 0.25
_MIN_THICKNESS_SHARE_OF_TYPICAL = 0.28
_CARD_THICKNESS_MM = 10.0
_CARD_AREA_SHARE_OF_TYPICAL = 4


def shortest_larva_px(frame: Sequence[int], mm_per_px: float | None) -> float:
    """Anything shorter is frass or dust."""
    if mm_per_px is None:
        return max(_SHORTEST_SHARE_OF_FRAME * math.sqrt(math.prod(frame)), 5)
    return max(_SHORTEST_LARVA_MM / mm_per_px, 4)


def keep_larvae(blobs: Sequence[Blob], mm_per_px: float | None) -> list[Specimen]:
    """Judge by millimetres where the scale is known, and else by the other objects."""
    blobs = [blob for blob in blobs if blob.specimen.length_px < _MAX_SLENDERNESS * blob.thickness_px]
    if not blobs:
        return []
    if mm_per_px is not None:
        cards = [blob for blob in blobs if blob.thickness_px * mm_per_px > _CARD_THICKNESS_MM]
        kept = [
            blob
            for blob in blobs
            if blob.specimen.length_px * mm_per_px > _FRASS_LENGTH_MM
            or blob.specimen.length_px > _MIN_SMALL_SLENDERNESS * blob.specimen.width_px
        ]
    else:
        typical = _typical(blobs)
        cards = [
            blob
            for blob in blobs
            if blob.specimen.area_px > _CARD_AREA_SHARE_OF_TYPICAL * typical.specimen.area_px
            and blob.specimen.length_px < 1.8 * blob.specimen.width_px
        ]
        kept = [
            blob
            for blob in blobs
            if blob.specimen.length_px > _MIN_LENGTH_SHARE_OF_TYPICAL * typical.specimen.length_px
            and blob.thickness_px > _MIN_THICKNESS_SHARE_OF_TYPICAL * typical.thickness_px
        ]
    return [blob.specimen for blob in kept if not any(_on_card(blob, card) for card in cards)]


def _typical(blobs: Sequence[Blob]) -> Blob:
    """The median by thickness, weighted so that neither many specks nor one large card decide it."""
    ordered = sorted(blobs, key=lambda blob: blob.thickness_px)
    weights = np.cumsum([blob.thickness_px for blob in ordered])
    return ordered[int(np.searchsorted(weights, weights[-1] / 2))]


def _on_card(blob: Blob, card: Blob) -> bool:
    one, other = blob.specimen, card.specimen
    return math.hypot(one.x_px - other.x_px, one.y_px - other.y_px) < 0.8 * other.length_px
