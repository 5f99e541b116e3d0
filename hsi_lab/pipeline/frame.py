"""A shot's planes in memory: the two that larvae are found in, and a model's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import xxhash

from acquisition.cube import ALL_ROWS, Cube, Floats, PlaneReader
from acquisition.errors import HsiLabError
from acquisition.formats.fields import IGNORE_FIELD
from acquisition.planes import LazyPlanes, Planes
from acquisition.storage import Shape, Storage
from calibration.quality import ends_blank, fill_gaps, sample
from calibration.references import impossible_reflectance
from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.base.wording import bands_listed
from hsi_lab.pipeline.reading import CubeProcessor, substitute_bands

_LINEAGE_FIELD = "hsi lab fingerprint"
MIN_SIDE_PX = 64
_HASHED_AT_ONCE_PX = 2_000_000
_MAX_UNSEEN_SHARE = 0.1
_MAX_PARALLAX_SHARE = 0.25  # of the frame, which one lens of several does not see at close range
_MAX_ZERO_PADDING_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class Frame:
    """A shot's processed, finite `(bands, rows, columns)` planes."""

    cube: Cube
    fingerprint: str
    """The shot's identity, whatever its name, format, references or model."""
    pixels: Planes
    """The bands nearest 506 and 538 nm, or a photo's channels. Scoring takes only parts of them."""
    model_pixels: Planes
    """The bands that were asked for, or a photo's red, green and blue."""
    saturated_share: float
    masked_px: int
    """Pixels without data in some plane, which were filled from their neighbours."""
    impossible_reflectance: str = ""
    """What is wrong, if much of the frame has a reflectance that no surface has."""

    @cached_property
    def planes(self) -> Floats:
        """`pixels` as one array, which takes 12 bytes for each pixel of a photo."""
        return np.asarray(self.pixels)

    @cached_property
    def model_planes(self) -> Floats:
        """`model_pixels` as one array."""
        return np.asarray(self.model_pixels)


def read_frame(
    processor: CubeProcessor, model_bands_nm: Sequence[float] = (), *, whole: bool = False
) -> Frame:
    """Read all that scoring needs of a cube, in one pass over its file.

    Parameters
    ----------
    model_bands_nm
        The wavelengths of `Frame.model_pixels`.
    whole
        Whether the picture is of one specimen, and so may be small.

    Raises
    ------
    HsiLabError
        If the cube is too small, lacks a band or its pan image, or has no data in much of its frame.
    """
    stored, cube = processor.stored, processor.cube
    _check_usable(cube, 1 if whole else MIN_SIDE_PX)
    if cube.format == "photo" and cube.storage is not None and cube.stored_type.kind == "u":
        return _photo_frame(processor, cube.storage)
    finding = finding_bands(stored)
    for_model = _model_bands(stored, model_bands_nm) if model_bands_nm else []
    indices = list(dict.fromkeys(finding + for_model))
    assert stored.storage is not None
    counts = stored.storage.planes(indices, ALL_ROWS)
    padding_share = 0.0 if stored.is_photo or whole else _padding_share(stored, counts)
    fingerprint = _fingerprint(stored, counts[: len(finding)])
    stored_planes = stored.decode(indices, counts)
    saturated_share = processor.saturated_share(stored_planes)
    planes = processor.process(indices, stored_planes)
    masked_px, unseen_share = fill_gaps(planes)
    excused_share = _MAX_PARALLAX_SHARE if stored.needs_alignment else padding_share
    if unseen_share - excused_share > _MAX_UNSEEN_SHARE:
        raise HsiLabError(
            f"{cube.path} has no data in much of its frame. Check its references, or retake it."
        )
    if not stored.is_photo and _published_bands(stored) is None:
        used = bands_listed(stored.wavelengths_nm[finding].round().tolist())
        note = f"It lacks {bands_listed(PUBLISHED_BANDS_NM)}, so larvae were sought at {used}."
        cube = replace(cube, notes=(*cube.notes, note))
    return Frame(
        cube=cube,
        fingerprint=fingerprint,
        pixels=planes[: len(finding)],
        model_pixels=planes if for_model == indices else planes[[indices.index(band) for band in for_model]],
        saturated_share=saturated_share,
        masked_px=masked_px,
        impossible_reflectance=impossible_reflectance(sample(planes)) if cube.is_reflectance else "",
    )


def _photo_frame(processor: CubeProcessor, storage: Storage) -> Frame:
    """Leave a photo that needs no references as it was decoded."""
    assert storage.view is not None
    counts = storage.view()
    pixels = LazyPlanes(counts)
    strips = chain.from_iterable(map(storage.strips, range(len(counts))))
    return Frame(
        cube=processor.cube,
        fingerprint=_fingerprint(processor.stored, strips),
        pixels=pixels,
        model_pixels=LazyPlanes(np.broadcast_to(counts[::-1], (3, *counts.shape[1:]))),
        saturated_share=processor.saturated_share(sample(pixels)),
        masked_px=0,
    )


def with_lineage(processor: CubeProcessor) -> Cube:
    """Return the processed cube, with a field by which a copy of it is known as the same shot."""
    stored, cube = processor.stored, processor.cube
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
    """Digest unscaled values, so that mending a header keeps it. A processed copy has its source's."""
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
    """Choose the bands to find larvae in: a photo's channels, 506 and 538 nm, or else two others."""
    if cube.is_photo:
        return list(range(cube.shape[2]))
    return _published_bands(cube) or substitute_bands(cube)


def _published_bands(cube: Cube) -> list[int] | None:
    """Find 506 and 538 nm. It is None if the cube has usable bands, but not those."""
    try:
        return _distinct_bands(cube, PUBLISHED_BANDS_NM)
    except HsiLabError:
        if cube.wavelengths_nm.size and cube.good_bands:
            return None
        raise


def _padding_share(stored: Cube, counts: Floats) -> float:
    """Find the share of the frame taken by last rows that the file declares as no-data.

    Raises `HsiLabError` for zeros that it does not account for, as in a copy that is still being filled.
    """
    assert stored.storage is not None
    ignored = np.float32(np.ravel(stored.metadata.get(IGNORE_FIELD, np.nan))[0])
    blank_rows = _blank_last_rows(counts, ignored)
    share = blank_rows / stored.shape[0]
    if not ends_blank(counts):
        return share
    # Padding is small, and alike in all bands. A band-sequential copy that stopped lacks its last band.
    if ignored == 0 and 0 < share <= _MAX_ZERO_PADDING_SHARE:
        last_band = stored.storage.planes(stored.good_bands[-1:], ALL_ROWS)
        if _blank_last_rows(last_band, ignored) == blank_rows:
            return share
    raise HsiLabError(f"{stored.path} ends in blank rows, so its copy is unfinished. Wait, or copy it again.")


def _blank_last_rows(counts: Floats, ignored: np.float32) -> int:
    """Count the last rows that hold only NaN or the ignore value."""
    for count, row in enumerate(np.moveaxis(counts, 1, 0)[::-1]):
        if not (np.isnan(row) | (row == ignored)).all():
            return count
    return 0  # a frame with no data at all is not padded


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


def shown_bands(cube: Cube) -> list[int]:
    """Choose the bands that larvae are found in; in a cube without wavelengths, its middle one."""
    try:
        return finding_bands(cube)
    except HsiLabError:
        return [cube.shape[2] // 2]
