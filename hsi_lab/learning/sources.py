"""Shots with labels: a folder per class, or people's labels in a workspace."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import xxhash

from acquisition.errors import HsiLabError, reading
from acquisition.scan import EXPORT_MARKER, OUTPUT_MARKERS, ShotFiles, natural_order
from calibration.scale import Scale
from calibration.stored import Calibration
from classifiers.model import UNKNOWN
from hsi_lab.finding.specimen import Specimen
from hsi_lab.pipeline.detect import entire, examine, take_whole
from hsi_lab.pipeline.frame import Frame, read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import CubeProcessor, Reader, shots_under
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.pipeline.shot_columns import RESERVED_CLASS_NAMES
from hsi_lab.workspace.workspace import Workspace, is_workspace

_OUTER_STAGES = ("S1", "S6", "S7")
_TRAYS_FOR_AN_OUTER_STAGE = 3


@dataclass(frozen=True)
class Seen:
    """A labelled shot, read."""

    processor: CubeProcessor
    frame: Frame
    scale: Scale | None
    labels: dict[Specimen, str]
    left_out: int
    """Larvae that are cut by the frame's edge, lie in a clump, or are a stray S1, S6 or S7."""
    tray: str
    """The group for splits: retakes and bursts share one."""


@dataclass(frozen=True)
class LabelledShot:
    path: Path
    signature: str
    """Changes with its files, its labels and the way that it is read."""
    open: Callable[[Sequence[float]], Seen]
    """Reads it with these wavelengths as the frame's `model_planes`, or raises `HsiLabError`."""


class LabelledSource:
    """The classes and shots under a folder, not yet read. With `whole`, each file is one specimen.

    A workspace's simulated shots are practice once it has real labels, and stay out unless `mix_simulated`.
    """

    def __init__(
        self, root: Path, settings: Settings, *, whole: bool = False, mix_simulated: bool = False
    ) -> None:
        self.root, self.whole, self.mix_simulated = root, whole, mix_simulated
        self.shots: list[LabelledShot] = []
        with reading(root):
            classes = self._from_workspace(settings) if is_workspace(root) else self._from_folders(settings)
        self.classes = sorted(classes, key=natural_order)

    def _from_folders(self, settings: Settings) -> set[str]:
        """A folder named s2 is stage S2."""
        reader, classes = Reader(settings), set()
        for folder in sorted(self.root.absolute().iterdir(), key=lambda folder: natural_order(folder.name)):
            if (
                not folder.is_dir()
                or folder.name[0] == "."
                or any((folder / name).exists() for name in (*OUTPUT_MARKERS, EXPORT_MARKER))
            ):
                continue
            name = class_name(folder.name)
            for files in shots_under([folder], settings):
                if name in RESERVED_CLASS_NAMES:
                    raise HsiLabError(
                        f"{folder} cannot be a class: '{name}' is a column of shots.csv. Rename it."
                    )
                classes.add(name)
                signature = self._digest(files.signature(), name, settings, reader.reference_signatures)
                opener = partial(self._of_one_class, reader, files, name)
                self.shots.append(LabelledShot(Path(files.path), signature, opener))
        if not classes:
            raise HsiLabError(
                f"{self.root} has no folder of shots. Put each stage's trays in a folder named after it: "
                "S2, S3, S4, S5."
            )
        return classes

    def _from_workspace(self, settings: Settings) -> set[str]:
        with Workspace(self.root) as workspace:
            calibrations = workspace.calibrations.all(withdrawn=True)
            shots = [shot for shot in workspace.shots.corrected() if self._classes_in(shot)]
        if not self.mix_simulated:
            shots = [shot for shot in shots if not shot.simulated] or shots
        trays: dict[str, set[str]] = {}
        for shot in shots:
            for name in self._classes_in(shot):
                trays.setdefault(name, set()).add(shot.tray)
        classes = set(trays)
        # One S1 among a day's labels must not stop a training. Scoring knows these stages by their length.
        strays = {name for name in _OUTER_STAGES if len(trays.get(name, ())) < _TRAYS_FOR_AN_OUTER_STAGE}
        if len(classes - strays) > 1:
            classes -= strays
        for shot in shots:
            if kept := classes & self._classes_in(shot):
                opener = partial(self._corrected, shot, kept, calibrations, settings.mm_per_px)
                self.shots.append(LabelledShot(shot.path, self._digest(shot, sorted(kept), settings), opener))
        if not classes:
            raise HsiLabError(
                f"{self.root} has no labels that a person gave or confirmed, and a model's own are never "
                "used. Relabel or confirm some trays first."
            )
        return classes

    def _classes_in(self, shot: ScoredShot) -> set[str]:
        return set(_picture_label(shot) if self.whole else _peoples_labels(shot).values())

    def _digest(self, *parts: object) -> str:
        return xxhash.xxh3_64_hexdigest(ascii((self.whole, parts)).encode())

    def _of_one_class(self, reader: Reader, files: ShotFiles, label: str, bands_nm: Sequence[float]) -> Seen:
        if files.problem:
            raise HsiLabError(files.problem)
        processor = reader.open(files.path)
        frame = read_frame(processor, bands_nm, whole=self.whole)
        shot = take_whole(frame) if self.whole else examine(reader, processor, frame)
        if poor := [fault for fault in shot.faults if fault.prevents_staging]:
            raise HsiLabError(f"{files.path} is too poor to use ({poor[0].flag}). Retake it.")
        labels = {specimen: label for specimen in shot.specimens if specimen.can_be_staged}
        left_out = sum(specimen.count for specimen in shot.specimens) - len(labels)
        return Seen(processor, shot.frame, shot.scale, labels, left_out, shot.frame.fingerprint)

    def _corrected(
        self,
        shot: ScoredShot,
        classes: set[str],
        calibrations: Sequence[Calibration],
        mm_per_px: float | None,
        bands_nm: Sequence[float],
    ) -> Seen:
        processor, frame = reopen(shot, calibrations, bands_nm)
        if self.whole:
            return Seen(processor, frame, None, {entire(frame): _picture_label(shot)[0]}, 0, shot.tray)
        labels = {specimen: label for specimen, label in _peoples_labels(shot).items() if label in classes}
        left_out = sum(larva.count for larva in shot.larvae if larva.label not in ("", UNKNOWN)) - len(labels)
        scale = Scale(mm_per_px, "option") if mm_per_px else shot.scale
        return Seen(processor, frame, scale, labels, left_out, shot.tray)


def class_name(text: str) -> str:
    """s2 is stage S2."""
    name = text.strip()
    return name.upper() if re.fullmatch(r"s\d", name) else name


def _peoples_labels(shot: ScoredShot) -> dict[Specimen, str]:
    labelled = (
        (larva.specimen(), larva.label)
        for larva in shot.larvae
        if larva.label not in ("", UNKNOWN) and not larva.is_set_aside
    )
    return {
        specimen: label for specimen, label in labelled if specimen is not None and specimen.can_be_staged
    }


def _picture_label(shot: ScoredShot) -> list[str]:
    """The label of a shot's only specimen, if it has one."""
    specimens = [larva for larva in shot.larvae if larva.count]
    return [larva.label for larva in specimens if len(specimens) == 1 and larva.label not in ("", UNKNOWN)]
