"""The first half of the one path: a cube's planes read and checked, and its larvae found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import xxhash

from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError, UsageError
from acquisition.formats.options import ReadOptions
from calibration.exposure import fill_gaps, sample
from calibration.references import References
from classifiers.card import PUBLISHED_BANDS_NM, Window
from hsi_lab.crops import cut_crops
from hsi_lab.finding import find_larvae
from hsi_lab.finding.specimen import Specimen
from hsi_lab.reading import Developer

MM_PER_PX_RANGE = (0.001, 2.0)
NO_SCALE_REMEDY = "Give it with --mm-per-px (the width of the view in mm, divided by its width in pixels)."
_MIN_SIDE_PX = 64
_MAX_SATURATED_SHARE = 0.25
_MAX_UNSEEN_SHARE = 0.1
_DIMMEST_PAPER = 0.2
_DIMMEST_PAPER_COUNTS = 400  # above the dark level of 12 and 14-bit sensors


@dataclass(frozen=True, kw_only=True)
class ShotSettings:
    """What the user says about all the shots of a run."""

    mm_per_px: float | None = None
    references: References | None = None
    read_options: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        finest, coarsest = MM_PER_PX_RANGE
        if self.mm_per_px is not None and not finest <= self.mm_per_px <= coarsest:
            raise UsageError(
                f"--mm-per-px is {self.mm_per_px:g}. It must be {finest:g} to {coarsest:g}; "
                "a 140 mm view across 1000 pixels is 0.14."
            )


@dataclass(frozen=True, kw_only=True)
class Shot:
    """A tray that was seen, and what lies on it."""

    cube: Cube
    fingerprint: str
    """The shot's identity, whatever its name, references or model."""
    planes: Floats
    """The developed planes in which the specimens were found."""
    model_planes: Floats
    references: References | None
    mm_per_px: float | None
    scale_source: str
    specimens: list[Specimen]

    def crops(self, specimens: Sequence[Specimen], window: Window) -> Floats:
        assert self.mm_per_px is not None
        return cut_crops(self.model_planes, specimens, window, self.mm_per_px)


def examine(stored: Cube, settings: ShotSettings, model_bands_nm: Sequence[float] = ()) -> Shot:
    """Read the finding bands and a model's in one pass, and find the larvae.

    Raises `HsiLabError` unless a tray was really seen, since 0 larvae is a finding.
    """
    _check_usable(stored, model_bands_nm)
    finding = list(range(stored.shape[2])) if stored.is_photo else _distinct_bands(stored, PUBLISHED_BANDS_NM)
    for_model = _distinct_bands(stored, model_bands_nm) if model_bands_nm else []
    indices = list(dict.fromkeys(finding + for_model))
    developer = Developer(stored, settings.references)
    cube = developer.cube
    if min(cube.shape[:2]) < _MIN_SIDE_PX:
        raise HsiLabError(
            f"{cube.path} is only {cube.shape[0]}×{cube.shape[1]} pixels. Give a shot of a tray."
        )

    stored_planes = stored.read(indices, ALL_ROWS)
    fingerprint = _fingerprint(stored, stored_planes[: len(finding)])
    saturated_share = developer.saturated_share(stored_planes)
    planes = developer.develop(indices, stored_planes)
    if fill_gaps(planes) > _MAX_UNSEEN_SHARE:
        raise HsiLabError(
            f"{cube.path} has no data in much of its frame. Check its references, or retake it."
        )

    mm_per_px, scale_source = _scale(cube, settings)
    found = find_larvae(planes[: len(finding)], mm_per_px=mm_per_px)
    # Cameras and scanners often burn out the paper on purpose, and a photo is only ever measured.
    if saturated_share > _MAX_SATURATED_SHARE and not (cube.is_photo and found and found.specimens):
        raise HsiLabError(
            f"{cube.path} is saturated in {saturated_share:.0%} of its frame. "
            "Retake it with a shorter exposure."
        )
    if found is None or not found.specimens:
        _check_lit(cube, planes, found.ground.paper_level if found else None)
    if found is None:
        raise HsiLabError(
            f"{cube.path} shows no tray: there is no large, even, pale ground in view. "
            "Lay the larvae on white paper that fills most of the frame."
        )
    return Shot(
        cube=cube,
        fingerprint=fingerprint,
        planes=planes[: len(finding)],
        model_planes=planes if for_model == indices else planes[[indices.index(band) for band in for_model]],
        references=developer.references,
        mm_per_px=mm_per_px,
        scale_source=scale_source,
        specimens=found.specimens,
    )


def _check_usable(stored: Cube, model_bands_nm: Sequence[float]) -> None:
    if stored.needs_pan and stored.pan_path is None:
        raise HsiLabError(
            f"{stored.path} has no pan image, and at {stored.shape[0]}×{stored.shape[1]} pixels the cube "
            f"alone cannot show larvae. Put {stored.path.stem}_PAN.tiff beside it."
        )
    if stored.is_photo and model_bands_nm:
        wanted = " and ".join(f"{band_nm:g}" for band_nm in model_bands_nm)
        raise HsiLabError(
            f"{stored.path} is a photo, and the network needs a cube's {wanted} nm bands. "
            "Photos can be staged with --model length."
        )


def _distinct_bands(cube: Cube, wavelengths_nm: Sequence[float]) -> list[int]:
    indices = cube.band_indices(wavelengths_nm)
    if len(set(indices)) < len(indices):
        wanted = " and ".join(f"{band_nm:g}" for band_nm in wavelengths_nm)
        raise HsiLabError(f"{cube.path} has bands too far apart to tell {wanted} nm. Use a finer cube.")
    return indices


def _fingerprint(stored: Cube, stored_planes: Floats) -> str:
    digest = xxhash.xxh3_128("{}x{}x{}".format(*stored.shape).encode())
    digest.update(stored_planes.data)
    return digest.hexdigest()


def _scale(cube: Cube, settings: ShotSettings) -> tuple[float | None, str]:
    if settings.mm_per_px is not None:
        return settings.mm_per_px, "option"
    if cube.mm_per_px is not None:
        return round(cube.mm_per_px, 9), "file"
    return None, ""


def _check_lit(cube: Cube, planes: Floats, paper_level: float | None) -> None:
    """A capped lens gives an even frame too, which must not pass for an empty tray."""
    values = sample(planes)
    level = float(values.max()) if paper_level is None else paper_level
    if cube.is_reflectance or cube.is_photo or (cube.stored_type.kind == "f" and level < 2):
        dimmest = _DIMMEST_PAPER
    else:
        dimmest = _DIMMEST_PAPER * 255 if cube.stored_type.itemsize == 1 else _DIMMEST_PAPER_COUNTS
    if level < dimmest:
        raise HsiLabError(
            f"{cube.path} is black or too dark to show a tray. Check the lamp, the lens cap and the exposure."
        )
    if paper_level is not None and all(math.isclose(plane.min(), plane.max()) for plane in planes):
        raise HsiLabError(
            f"{cube.path} is blank: all its pixels are equal. Check the exposure, and retake it."
        )
