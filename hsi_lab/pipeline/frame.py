"""A shot's planes in memory: the two that larvae are found in, and a model's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from acquisition.cube import ALL_ROWS, Cube, Floats, PlaneReader
from acquisition.errors import HsiLabError
from acquisition.storage import Shape
from calibration.quality import ends_blank, fill_gaps
from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.base.wording import bands_listed
from hsi_lab.pipeline.reading import Developer

_LINEAGE_FIELD = "hsi lab fingerprint"
MIN_SIDE_PX = 64
_HASHED_AT_ONCE_PX = 2_000_000
_MAX_UNSEEN_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class Frame:
    """Developed, finite `(bands, rows, columns)` planes."""

    cube: Cube
    fingerprint: str
    """The shot's identity, whatever its name, format, references or model."""
    planes: Floats
    """Nearest 506 and 538 nm, or a photo's channels."""
    model_planes: Floats
    """The bands that were asked for, or a photo's red, green and blue."""
    saturated_share: float
    masked_px: int
    """Pixels without data in some plane, which were filled from their neighbours."""


def read_frame(developer: Developer, model_bands_nm: Sequence[float] = (), *, whole: bool = False) -> Frame:
    """Read all that scoring needs of a cube, in one pass over its file. A `whole` one may be small."""
    stored, cube = developer.stored, developer.cube
    _check_usable(cube, 1 if whole else MIN_SIDE_PX)
    finding = finding_bands(stored)
    for_model = _model_bands(stored, model_bands_nm) if model_bands_nm else []
    indices = list(dict.fromkeys(finding + for_model))
    assert stored.storage is not None
    counts = stored.storage.planes(indices, ALL_ROWS)
    if not (stored.is_photo or whole) and ends_blank(counts):
        raise HsiLabError(
            f"{cube.path} ends in blank rows, so its copy is unfinished. Wait, or copy it again."
        )
    fingerprint = _fingerprint(stored, counts[: len(finding)])
    stored_planes = stored.decode(indices, counts)
    saturated_share = developer.saturated_share(stored_planes)
    planes = developer.develop(indices, stored_planes)
    masked_px, unseen_share = fill_gaps(planes)
    if unseen_share > _MAX_UNSEEN_SHARE:
        raise HsiLabError(
            f"{cube.path} has no data in much of its frame. Check its references, or retake it."
        )
    return Frame(
        cube=cube,
        fingerprint=fingerprint,
        planes=planes[: len(finding)],
        model_planes=planes if for_model == indices else planes[[indices.index(band) for band in for_model]],
        saturated_share=saturated_share,
        masked_px=masked_px,
    )


def with_lineage(developer: Developer) -> Cube:
    """The developed cube, with a field by which a copy of it is known as the same shot."""
    stored, cube = developer.stored, developer.cube
    if cube is stored or stored.storage is None:
        return cube
    try:
        bands = finding_bands(stored)
    except HsiLabError:
        return cube  # it can never be scored
    source = _fingerprint(stored, _in_parts(stored.storage.planes, bands, stored.shape))
    own = _digest(cube, _in_parts(cube.read, bands, cube.shape))
    return replace(cube, metadata={**cube.metadata, _LINEAGE_FIELD: f"{own} from {source}"})


def _fingerprint(stored: Cube, counts: Iterable[Floats]) -> str:
    """Of unscaled values, so that mending a header keeps it. A developed copy has its source's."""
    own = _digest(stored, counts)
    copy, _, source = str(stored.metadata.get(_LINEAGE_FIELD, "")).partition(" from ")
    return source if copy == own and source.isalnum() else own


def _digest(cube: Cube, parts: Iterable[Floats]) -> str:
    digest = xxhash.xxh3_128("{}x{}x{}".format(*cube.shape).encode())
    for part in parts:
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


def _in_parts(read: PlaneReader, bands: Sequence[int], shape: Shape) -> Iterator[Floats]:
    step = max(_HASHED_AT_ONCE_PX // shape[1], 1)
    return (read([band], slice(top, top + step)) for band in bands for top in range(0, shape[0], step))


def finding_bands(cube: Cube) -> list[int]:
    return list(range(cube.shape[2])) if cube.is_photo else _distinct_bands(cube, PUBLISHED_BANDS_NM)


def _check_usable(cube: Cube, least_side_px: int) -> None:
    size = f"{cube.shape[0]}×{cube.shape[1]} pixels"
    if cube.needs_pan:
        raise HsiLabError(
            f"{cube.path} has no pan image, and at {size} the cube alone cannot show larvae. "
            f"Put {cube.path.stem}_PAN.tiff beside it."
        )
    if min(cube.shape[:2]) < least_side_px:
        raise HsiLabError(f"{cube.path} is only {size}, too few to show a tray. Give a shot of a whole tray.")


def _model_bands(cube: Cube, wavelengths_nm: Sequence[float]) -> list[int]:
    if cube.is_photo:
        return [2, 1, 0] if cube.shape[2] == 3 else [0, 0, 0]
    return _distinct_bands(cube, wavelengths_nm)


def _distinct_bands(cube: Cube, wavelengths_nm: Sequence[float]) -> list[int]:
    indices = cube.band_indices(wavelengths_nm)
    if len(set(indices)) < len(indices):
        raise HsiLabError(
            f"{cube.path} has bands too far apart to tell {bands_listed(wavelengths_nm)} apart. "
            "Use a finer cube."
        )
    return indices


COMPOSITE_NM = (630, 545, 470)
"""Shown as red, green and blue."""


def shown_bands(cube: Cube) -> list[int]:
    """The bands that larvae are found in; in a cube without them, its middle one."""
    try:
        return finding_bands(cube)
    except HsiLabError:
        return [cube.shape[2] // 2]
