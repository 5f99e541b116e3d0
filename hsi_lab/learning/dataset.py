"""Labelled shots, cropped for training or evaluation."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from acquisition.cube import Floats
from acquisition.errors import HsiLabError
from acquisition.scan import natural_order
from classifiers.card import PHOTO_BANDS_NM, ModelCard, Window
from classifiers.dataset import CropSet
from classifiers.recipe import Recipe
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.base.wording import counted
from hsi_lab.learning.labelled_shots import read_labelled_shots
from hsi_lab.learning.sources import LabelledShot, LabelledSource
from hsi_lab.pipeline.classify import check_takes, crop
from hsi_lab.pipeline.detect import NO_SCALE_REMEDY
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.results import Failure, length_mm

MAX_CROP_GB = 16
_PICTURES_SIZED = 15
_STRIDE_PX = 32
_SIDE_RANGE_PX = (96, 512)


@dataclass(frozen=True)
class _Cropped:
    path: Path
    fingerprint: str
    tray: str
    simulated: bool
    photo: bool
    crops: Floats
    labels: list[str]
    lengths_mm: list[float]
    left_out: int


@dataclass(frozen=True)
class Labelled:
    """The larvae that could be used. Their `shots` are trays: retakes and bursts share one."""

    larvae: CropSet
    bands_nm: tuple[float, ...]
    photos: bool
    fingerprints: dict[str, list[str]]
    """Of each tray's shots."""
    simulated_shots: int
    real_shots: int
    left_out: int
    """As in `Seen`."""
    failures: list[Failure]


def read_training_set(
    data: AnyPath,
    recipe: Recipe,
    settings: Settings,
    *,
    mix_simulated: bool = False,
    relabel: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
) -> tuple[Labelled, Window]:
    """The crops, with the recipe's margin around the window that comes with them.

    `relabel` gives classes another name, which several may share.
    """
    source = LabelledSource(Path(data), settings, whole=recipe.whole, mix_simulated=mix_simulated)
    names = {name: (relabel or {}).get(name, name) for name in source.classes}
    classes = sorted(set(names.values()), key=natural_order)
    if len(classes) < 2:
        raise HsiLabError(f"{data} has shots of only one class, {classes[0]}. Add trays of each stage.")

    def read(window: Window) -> Labelled:
        found = _read(source, source.classes, recipe.bands_nm, recipe.with_margin(window), progress)
        labels = np.array([classes.index(name) for name in names.values()])[found.larvae.labels]
        return replace(found, larvae=replace(found.larvae, classes=tuple(classes), labels=labels))

    window = recipe.window(0)
    labelled = read(window)
    for label, name in enumerate(classes):
        count = len(labelled.larvae.shots_of(label))
        if count < recipe.shots_needed_per_class:
            raise HsiLabError(
                f"Class {name} in {data} has {counted(count, 'distinct shot')} with larvae, "
                "too few to keep one apart for validation. "
                f"Each class needs {recipe.shots_needed_per_class}; add trays."
                + "".join(f" Not used: {failure.message}" for failure in labelled.failures[:1])
            )
    if labelled.simulated_shots and labelled.real_shots and not mix_simulated:
        raise HsiLabError(
            f"{data} mixes {labelled.simulated_shots} simulated shots with {labelled.real_shots} real ones. "
            "Move one kind out, or train on both with --mix-simulated."
        )
    # Only a species larger than the window assumes needs this second pass.
    if (
        not window.whole
        and (wider := recipe.window(float(np.quantile(labelled.larvae.lengths_mm, 0.98)))) != window
    ):
        return read(wider), wider
    return labelled, window


def usual_window_px(source: LabelledSource, area_px: int) -> tuple[int, int]:
    """A width and height of about this area, in the shape of the pictures and no finer than they are."""
    sizes = []
    for shot in source.shots[:: math.ceil(len(source.shots) / _PICTURES_SIZED)]:
        with suppress(HsiLabError):  # it is named when the pictures are read
            sizes.append(shot.open(()).frame.planes.shape[:0:-1])
    usual = np.median(sizes, axis=0) if sizes else np.ones(2)
    sides = usual * min(math.sqrt(area_px / usual.prod()), 1)
    width_px, height_px = (
        (_STRIDE_PX * np.rint(sides / _STRIDE_PX)).clip(*_SIDE_RANGE_PX).astype(int).tolist()
    )
    return width_px, height_px


def read_for_model(
    source: LabelledSource, card: ModelCard, classes: Sequence[str], progress: Progress
) -> Labelled:
    """The crops as that model takes them, labelled by their place in `classes`."""
    return _read(source, classes, card.crop_bands_nm, card.window, progress, card)


def _read(
    source: LabelledSource,
    classes: Sequence[str],
    bands_nm: Sequence[float],
    window: Window | None,
    progress: Progress,
    card: ModelCard | None = None,
) -> Labelled:
    crop_bytes = 0

    def check(path: Path, shot: _Cropped) -> None:
        nonlocal crop_bytes
        if np.isnan(shot.lengths_mm).any() and not (window and window.whole):
            raise HsiLabError(
                f"{path} has no scale, and a stage depends on size. {NO_SCALE_REMEDY} "
                "If each file shows one specimen, train with --whole."
            )
        crop_bytes += shot.crops.nbytes
        if crop_bytes > MAX_CROP_GB * 10**9:
            raise HsiLabError(
                f"The crops of {source.root} pass the limit of {MAX_CROP_GB} GB. "
                "Give a smaller --window, or fewer shots."
            )

    extracted = read_labelled_shots(
        source, lambda shot: _crop_shot(shot, bands_nm, window, card), progress, "Cropping", check
    )
    used = list(extracted.used.values())
    by_kind = {shot.photo: shot.path for shot in used}
    if window is not None and len(by_kind) > 1:
        raise HsiLabError(
            f"{source.root} mixes photos, such as {by_kind[True]}, with cubes, such as {by_kind[False]}. "
            "A network takes one kind; move the other out."
        )
    fingerprints: dict[str, list[str]] = {}
    for shot in used:
        fingerprints.setdefault(shot.tray, []).append(shot.fingerprint)
    larvae = CropSet(
        tuple(classes),
        np.concatenate([shot.crops for shot in used]),
        np.array([classes.index(label) for shot in used for label in shot.labels]),
        np.array([shot.tray for shot in used for _ in shot.labels]),
        np.concatenate([shot.lengths_mm for shot in used]),
        np.array([str(shot.path) for shot in used for _ in shot.labels]),
    )
    photos, simulated = used[0].photo, sum(shot.simulated for shot in used)
    return Labelled(
        larvae,
        PHOTO_BANDS_NM if photos else tuple(bands_nm),
        photos,
        fingerprints,
        simulated,
        len(used) - simulated,
        sum(shot.left_out for shot in extracted.distinct.values()),
        extracted.failures,
    )


def _crop_shot(
    shot: LabelledShot, bands_nm: Sequence[float], window: Window | None, card: ModelCard | None
) -> _Cropped:
    seen = shot.open(bands_nm)
    if card is not None:
        check_takes(card, seen.frame.cube)
    if seen.scale is None and not (window and window.whole):
        window = None  # nothing can be cut, and the reader's check says why
    return _Cropped(
        shot.path,
        seen.frame.fingerprint,
        seen.tray,
        seen.frame.cube.simulated,
        seen.frame.cube.is_photo,
        crop(seen.frame, list(seen.labels), window, seen.scale),
        list(seen.labels.values()),
        [length_mm(specimen, seen.scale) if seen.scale else math.nan for specimen in seen.labels],
        seen.left_out,
    )
