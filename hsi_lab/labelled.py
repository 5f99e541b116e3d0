"""Labelled larvae: from a folder per class of whole trays, or from people's labels in a workspace."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from acquisition.cube import Floats
from acquisition.errors import HsiLabError, reading
from acquisition.scan import OUTPUT_MARKERS, ShotFiles, natural_order
from calibration.scale import Scale
from calibration.stored import Calibration
from classifiers.card import Window
from classifiers.dataset import CropSet
from classifiers.model import UNKNOWN
from hsi_lab.batch.runner import shots_under
from hsi_lab.exports.columns import RESERVED_CLASS_NAMES
from hsi_lab.finding.specimen import Specimen
from hsi_lab.frame import Frame
from hsi_lab.parallel import Progress, in_parallel
from hsi_lab.reading import Reader
from hsi_lab.results import Failure, ScoredShot, length_mm
from hsi_lab.revisit import revisit
from hsi_lab.settings import Settings
from hsi_lab.shot import NO_SCALE_REMEDY, examine
from hsi_lab.staging import crop
from hsi_lab.workspace import Workspace, is_workspace


@dataclass(frozen=True)
class _Seen:
    frame: Frame
    scale: Scale | None
    labels: dict[Specimen, str]
    left_out: int
    tray: str


_Opener: TypeAlias = Callable[[Sequence[float]], _Seen]


@dataclass(frozen=True)
class _Cropped:
    path: Path
    fingerprint: str
    tray: str
    simulated: bool
    crops: Floats
    labels: list[str]
    lengths_mm: list[float]
    left_out: int


@dataclass(frozen=True)
class Labelled:
    """The larvae that could be used. Their `shots` are trays: retakes and bursts share one."""

    larvae: CropSet
    fingerprints: dict[str, list[str]]
    """Of each tray's shots."""
    simulated_shots: int
    real_shots: int
    left_out: int
    """Larvae that are cut by the frame's edge or lie in a clump."""
    failures: list[Failure]


class LabelledSource:
    """Shots with labels, not yet read."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root
        self._shots: list[tuple[Path, _Opener]] = []
        with reading(root):
            classes = self._from_workspace(settings) if is_workspace(root) else self._from_folders(settings)
        self.classes = sorted(classes, key=natural_order)

    def read(
        self, classes: Sequence[str], bands_nm: Sequence[float], window: Window | None, progress: Progress
    ) -> Labelled:
        """Crop every whole, labelled larva. Without a window, larvae are only measured."""
        failures: list[Failure] = []
        shots: dict[str, _Cropped] = {}
        with closing(in_parallel(lambda shot: _crop_shot(*shot, bands_nm, window), self._shots)) as outcomes:
            for done, outcome in enumerate(outcomes, start=1):
                progress("Cropping", done, len(self._shots))
                if isinstance(outcome, Failure):
                    failures.append(outcome)
                # A copy of a shot could land on the other side of a split.
                elif (first := shots.setdefault(outcome.fingerprint, outcome)).labels != outcome.labels:
                    raise HsiLabError(
                        f"{first.path} and {outcome.path} are one shot in two classes. Remove one."
                    )
        used = [shot for shot in shots.values() if shot.labels]
        if not used:
            raise HsiLabError(
                failures[0].message if failures else f"{self.root} shows no whole larvae. Add trays."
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
        )
        simulated = sum(shot.simulated for shot in used)
        left_out = sum(shot.left_out for shot in shots.values())
        return Labelled(larvae, fingerprints, simulated, len(used) - simulated, left_out, failures)

    def _from_folders(self, settings: Settings) -> set[str]:
        """A folder named s2 is stage S2."""
        reader, classes = Reader(settings), set()
        for folder in sorted(self.root.absolute().iterdir(), key=lambda folder: natural_order(folder.name)):
            if (
                not folder.is_dir()
                or folder.name[0] == "."
                or any((folder / name).exists() for name in OUTPUT_MARKERS)
            ):
                continue
            name = folder.name.strip()
            name = name.upper() if re.fullmatch(r"s\d", name) else name
            for files in shots_under([folder], settings):
                if name in RESERVED_CLASS_NAMES:
                    raise HsiLabError(
                        f"{folder} cannot be a class: '{name}' is a column of shots.csv. Rename it."
                    )
                classes.add(name)
                self._shots.append((Path(files.path), partial(_whole_tray, reader, files, name)))
        if not classes:
            raise HsiLabError(
                f"{self.root} has no folder of shots. Put each stage's trays in a folder named after it: "
                "S2, S3, S4, S5."
            )
        return classes

    def _from_workspace(self, settings: Settings) -> set[str]:
        classes: set[str] = set()
        with Workspace(self.root) as workspace:
            calibrations = workspace.calibrations.all(withdrawn=True)
            for shot in workspace.shots.corrected():
                if labels := _peoples_labels(shot):
                    classes.update(labels.values())
                    self._shots.append(
                        (shot.path, partial(_stored_shot, shot, calibrations, settings.mm_per_px))
                    )
        if not classes:
            raise HsiLabError(
                f"{self.root} has no labels that a person gave or confirmed, and a model's own are never "
                "used. Relabel or confirm some trays first."
            )
        return classes


def _whole_tray(reader: Reader, files: ShotFiles, label: str, bands_nm: Sequence[float]) -> _Seen:
    if files.problem:
        raise HsiLabError(files.problem)
    shot = examine(reader, reader.open(files.path), bands_nm)
    if poor := [fault for fault in shot.faults if fault.prevents_staging]:
        raise HsiLabError(f"{files.path} is too poor to use ({poor[0].flag}). Retake it.")
    left_out = sum(specimen.count for specimen in shot.specimens) - len(shot.stageable)
    return _Seen(
        shot.frame, shot.scale, dict.fromkeys(shot.stageable, label), left_out, shot.frame.fingerprint
    )


def _stored_shot(
    shot: ScoredShot, calibrations: Sequence[Calibration], mm_per_px: float | None, bands_nm: Sequence[float]
) -> _Seen:
    labels = _peoples_labels(shot)
    left_out = sum(larva.count for larva in shot.larvae if larva.label not in ("", UNKNOWN)) - len(labels)
    scale = Scale(mm_per_px, "option") if mm_per_px else shot.scale
    return _Seen(revisit(shot, calibrations, bands_nm), scale, labels, left_out, shot.tray)


def _peoples_labels(shot: ScoredShot) -> dict[Specimen, str]:
    labelled = (
        (larva.specimen(), larva.label)
        for larva in shot.larvae
        if larva.label not in ("", UNKNOWN) and not larva.is_set_aside
    )
    return {
        specimen: label for specimen, label in labelled if specimen is not None and specimen.can_be_staged
    }


def _crop_shot(
    path: Path, opener: _Opener, bands_nm: Sequence[float], window: Window | None
) -> _Cropped | Failure:
    try:
        seen = opener(bands_nm)
    except HsiLabError as error:
        return Failure(path, str(error))
    if seen.scale is None:
        raise HsiLabError(f"{path} has no scale, and a stage depends on size. {NO_SCALE_REMEDY}")
    return _Cropped(
        path,
        seen.frame.fingerprint,
        seen.tray,
        seen.frame.cube.simulated,
        crop(seen.frame, list(seen.labels), window, seen.scale.mm_per_px),
        list(seen.labels.values()),
        [length_mm(specimen, seen.scale) for specimen in seen.labels],
        seen.left_out,
    )
