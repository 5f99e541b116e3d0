"""Crop labelled shots, for training or evaluation."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.errors import HsiLabError
from classifiers.card import PHOTO_BANDS_NM, ModelCard, Window
from classifiers.dataset import CropSet
from classifiers.recipe import Recipe
from classifiers.repeats import merged_groups, repeated_pictures, repeated_trays
from classifiers.splits import classes_in_shots, numbered
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.wording import counted
from hsi_lab.learning.labelled_shots import read_labelled_shots
from hsi_lab.learning.sources import LabelledShot, LabelledSource
from hsi_lab.pipeline.classify import check_takes, crop
from hsi_lab.pipeline.detect import NO_SCALE_REMEDY
from hsi_lab.pipeline.results import Failure, length_mm

MAX_CROP_GB = 16
_PICTURES_SIZED = 15
_STRIDE_PX = 32
_SIDE_RANGE_PX = (96, 512)
_LONGEST_QUANTILE = 0.98
_MOST_REPEATS_IN_A_SMALL_CLASS = 10


@dataclass(frozen=True)
class _CroppedShot:
    path: Path
    fingerprint: str
    tray: str
    simulated: bool
    photo: bool
    mm_per_px: float
    crops: Floats
    labels: list[str]
    lengths_mm: list[float]
    centres_px: list[tuple[float, float]]
    left_out: int


@dataclass(frozen=True, kw_only=True)
class LabelledCrops:
    """The labelled larvae that could be used, and what was not."""

    larvae: CropSet
    """Their `shots` are trays: retakes, bursts and other shots of the same specimens share one."""
    bands_nm: tuple[float, ...]
    photos: bool
    usual_mm_per_px: float
    """The median scale of the shots; NaN for whole pictures."""
    fingerprints: dict[str, str]
    """Of each file that `larvae` come from."""
    simulated_shots: int
    real_shots: int
    left_out: int
    """How many larvae are cut by the frame's edge, lie in a clump, or are of a stage with too few trays."""
    failures: list[Failure]
    repeated_shots: int = 0
    """How many were found to show the specimens of an earlier shot."""
    repeats_cross_split: bool = False
    """Whether a class has so few distinct specimens that some must be on both sides of a split."""

    def fingerprints_of(self, larvae: CropSet) -> set[str]:
        """Return the fingerprints of the shots that some of these larvae come from."""
        return {self.fingerprints[file] for file in larvae.source_files.tolist()}


def read_training_set(
    source: LabelledSource,
    recipe: Recipe,
    *,
    relabel: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
) -> tuple[LabelledCrops, Window]:
    """Crop a source's larvae for a recipe, and check that they can be trained on.

    Parameters
    ----------
    relabel
        Gives classes another name, which several may share.

    Returns
    -------
    LabelledCrops
        With the recipe's margin for augmentation around each crop.
    Window
        The model's window, without that margin.
    """
    names = {name: (relabel or {}).get(name, name) for name in source.classes}
    classes = sorted(set(names.values()), key=source.class_order)
    if len(classes) < 2:
        raise HsiLabError(
            f"{source.root} has shots of only one class, {classes[0]}. Add trays of each stage."
        )

    def read(window: Window) -> LabelledCrops:
        found = _read(source, source.classes, recipe.bands_nm, recipe.with_margin(window), progress)
        labels = np.array([classes.index(name) for name in names.values()])[found.larvae.labels]
        return replace(found, larvae=replace(found.larvae, classes=tuple(classes), labels=labels))

    window = recipe.window(0)
    labelled = read(window)
    _check_trainable(labelled, source, recipe.shots_needed_per_class)
    if not window.whole:
        wider = recipe.window(float(np.quantile(labelled.larvae.lengths_mm, _LONGEST_QUANTILE)))
        if wider != window:  # only a species larger than the window assumes needs this second pass
            labelled, window = read(wider), wider
    grouped = _with_repeats_grouped(labelled)
    larvae = grouped.larvae
    trays_per_class = classes_in_shots(larvae.labels, larvae.shots).sum(axis=0)
    cannot_be_split = (trays_per_class < recipe.shots_needed_per_class)[larvae.labels]
    is_ungrouped = np.isin(larvae.shots, larvae.shots[cannot_be_split | _in_giant_group(larvae)])
    larvae = replace(larvae, shots=np.where(is_ungrouped, labelled.larvae.shots, larvae.shots))
    return replace(grouped, larvae=larvae, repeats_cross_split=bool(is_ungrouped.any())), window


def read_for_model(
    source: LabelledSource, card: ModelCard, classes: Sequence[str], progress: Progress
) -> LabelledCrops:
    """Crop a source's larvae as a model takes them, labelled by their place in `classes`."""
    labelled = _read(source, classes, card.crop_bands_nm, card.window, progress, card)
    return _with_repeats_grouped(labelled) if card.window else labelled


def usual_window_px(source: LabelledSource, area_px: int) -> tuple[int, int]:
    """Return a width and height of about this area, in the pictures' shape and no finer than they are."""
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


def _check_trainable(labelled: LabelledCrops, source: LabelledSource, shots_needed: int) -> None:
    for label, name in enumerate(labelled.larvae.classes):
        count = len(labelled.larvae.shots_of(label))
        if count < shots_needed:
            raise HsiLabError(
                f"Class {name} in {source.root} has {counted(count, 'distinct shot')} with larvae, "
                f"too few to keep one apart for validation. Each class needs {shots_needed}; add trays."
                + "".join(f" Not used: {failure.message}" for failure in labelled.failures[:1])
            )
    if labelled.simulated_shots and labelled.real_shots and not source.mix_simulated:
        raise HsiLabError(
            f"{source.root} mixes {labelled.simulated_shots} simulated shots with {labelled.real_shots} "
            "real ones. Move one kind out, or train on both with --mix-simulated."
        )


def _with_repeats_grouped(labelled: LabelledCrops) -> LabelledCrops:
    larvae = labelled.larvae
    find_repeats = repeated_trays if larvae.are_measured else repeated_pictures
    trays = merged_groups(larvae.shots, list(find_repeats(larvae)))
    repeated = len(set(larvae.shots.tolist())) - len(set(trays.tolist()))
    return replace(labelled, larvae=replace(larvae, shots=trays), repeated_shots=repeated)


def _in_giant_group(larvae: CropSet) -> NDArray[np.bool_]:
    """Tell which larvae are in a tray that repeats made most of a large class. No split could be even."""
    first_rows = np.unique(larvae.source_files, return_index=True)[1]
    trays, labels = numbered(larvae.shots), larvae.labels
    shots_in_tray = np.bincount(trays[first_rows])[trays]
    shots_in_class = np.bincount(labels[first_rows], minlength=len(larvae.classes))[labels]
    return np.asarray(shots_in_tray > np.maximum(shots_in_class / 2, _MOST_REPEATS_IN_A_SMALL_CLASS))


def _read(
    source: LabelledSource,
    classes: Sequence[str],
    bands_nm: Sequence[float],
    window: Window | None,
    progress: Progress,
    card: ModelCard | None = None,
) -> LabelledCrops:
    crop_bytes = 0

    def check(path: Path, shot: _CroppedShot) -> None:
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
    simulated = sum(shot.simulated for shot in used)
    return LabelledCrops(
        larvae=CropSet(
            classes=tuple(classes),
            crops=np.concatenate([shot.crops for shot in used]),
            labels=np.array([classes.index(label) for shot in used for label in shot.labels]),
            shots=np.array([shot.tray for shot in used for _ in shot.labels]),
            lengths_mm=np.concatenate([shot.lengths_mm for shot in used]),
            files=np.array([str(shot.path) for shot in used for _ in shot.labels]),
            centres_px=np.concatenate([shot.centres_px for shot in used]),
        ),
        bands_nm=PHOTO_BANDS_NM if used[0].photo else tuple(bands_nm),
        photos=used[0].photo,
        usual_mm_per_px=float(np.median([shot.mm_per_px for shot in used])),
        fingerprints={str(shot.path): shot.fingerprint for shot in used},
        simulated_shots=simulated,
        real_shots=len(used) - simulated,
        left_out=sum(shot.left_out for shot in extracted.distinct.values()),
        failures=extracted.failures,
    )


def _crop_shot(
    shot: LabelledShot, bands_nm: Sequence[float], window: Window | None, card: ModelCard | None
) -> _CroppedShot:
    opened = shot.open(bands_nm)
    cube, scale, specimens = opened.frame.cube, opened.scale, list(opened.labels)
    if card is not None:
        check_takes(card, cube)
    if scale is None and not (window and window.whole):
        window = None  # nothing can be cut, and the reader's check says why
    return _CroppedShot(
        path=shot.path,
        fingerprint=opened.frame.fingerprint,
        tray=opened.tray,
        simulated=cube.simulated,
        photo=cube.is_photo,
        mm_per_px=scale.mm_per_px if scale else math.nan,
        crops=crop(opened.frame, specimens, window, scale),
        labels=list(opened.labels.values()),
        lengths_mm=[length_mm(specimen, scale) if scale else math.nan for specimen in specimens],
        centres_px=[(specimen.x_px, specimen.y_px) for specimen in specimens],
        left_out=opened.left_out,
    )
