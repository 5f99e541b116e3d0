"""Labelled larvae from a folder per class, each holding whole trays of that class."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from acquisition.cube import Floats
from acquisition.errors import HsiLabError, reading
from acquisition.formats import open_cube
from acquisition.scan import OUTPUT_MARKERS, find_shots, natural_order
from classifiers.card import Window
from classifiers.dataset import CropSet
from hsi_lab.parallel import Progress, in_parallel
from hsi_lab.results import Failure
from hsi_lab.shot import NO_SCALE_REMEDY, ShotSettings, examine
from hsi_lab.workspace.tables import RESERVED_CLASS_NAMES


@dataclass(frozen=True)
class _Tray:
    path: Path
    label: str
    fingerprint: str
    simulated: bool
    crops: Floats
    lengths_mm: list[float]
    left_out: int


@dataclass(frozen=True)
class Labelled:
    """The larvae of a folder per class, and what could not be used."""

    larvae: CropSet
    simulated_shots: int
    real_shots: int
    left_out: int
    """Larvae that are cut by the frame's edge or lie in a clump."""
    failures: list[Failure] = field(default_factory=list)


def class_folders(root: Path, settings: ShotSettings) -> dict[str, list[Path]]:
    """The shots of each class. A folder named s2 is stage S2."""
    with reading(root):
        folders = [entry for entry in root.iterdir() if entry.is_dir() and not entry.name.startswith(".")]
    references = settings.references
    exclude = [cube.path for cube in (references.white, references.dark) if cube] if references else []
    shots: dict[str, list[Path]] = {}
    for folder in sorted(folders, key=lambda folder: natural_order(folder.name)):
        if any((folder / marker).exists() for marker in OUTPUT_MARKERS):
            continue
        name = folder.name.strip()
        name = name.upper() if re.fullmatch(r"s\d", name) else name
        if found := find_shots([folder], exclude=exclude):
            if name in RESERVED_CLASS_NAMES:
                raise HsiLabError(
                    f"{folder} cannot be a class: '{name}' is a column of shots.csv. Rename it."
                )
            shots.setdefault(name, []).extend(found)
    if not shots:
        raise HsiLabError(
            f"{root} has no folder of shots. Put each stage's trays in a folder named after it: "
            "S2, S3, S4, S5."
        )
    return shots


def read_labelled(
    shots: dict[str, list[Path]],
    classes: Sequence[str],
    settings: ShotSettings,
    bands_nm: Sequence[float],
    window: Window | None,
    progress: Progress,
) -> Labelled:
    """Crop every whole larva. Without a window, larvae are only measured."""

    def read(item: tuple[str, Path]) -> _Tray | Failure:
        label, path = item
        try:
            shot = examine(open_cube(path, settings.read_options), settings, bands_nm)
        except HsiLabError as error:
            return Failure(path, str(error))
        if shot.mm_per_px is None:
            raise HsiLabError(f"{path} has no scale, and a stage depends on size. {NO_SCALE_REMEDY}")
        whole = [specimen for specimen in shot.specimens if specimen.can_be_staged]
        return _Tray(
            path,
            label,
            shot.fingerprint,
            shot.cube.simulated,
            shot.crops(whole, window) if window else np.empty((len(whole), 0, 0, 0), np.float32),
            [specimen.length_px * shot.mm_per_px for specimen in whole],
            sum(specimen.count for specimen in shot.specimens) - len(whole),
        )

    items = [(label, path) for label, paths in shots.items() for path in paths]
    failures: list[Failure] = []
    trays: dict[str, _Tray] = {}
    with closing(in_parallel(read, items)) as outcomes:
        for done, outcome in enumerate(outcomes, start=1):
            progress("Cropping", done, len(items))
            if isinstance(outcome, Failure):
                failures.append(outcome)
            # A copy of a shot could land on the other side of a split.
            elif (first := trays.setdefault(outcome.fingerprint, outcome)).label != outcome.label:
                raise HsiLabError(f"{first.path} and {outcome.path} are one shot in two classes. Remove one.")
    used = [tray for tray in trays.values() if tray.lengths_mm]
    if not used:
        raise HsiLabError(
            failures[0].message if failures else f"{items[0][1].parent.parent} shows no larvae."
        )
    counts = [len(tray.lengths_mm) for tray in used]
    larvae = CropSet(
        tuple(classes),
        np.concatenate([tray.crops for tray in used]),
        np.repeat([classes.index(tray.label) for tray in used], counts),
        np.repeat([tray.fingerprint for tray in used], counts),
        np.concatenate([tray.lengths_mm for tray in used]),
    )
    simulated = sum(tray.simulated for tray in used)
    return Labelled(
        larvae, simulated, len(used) - simulated, sum(t.left_out for t in trays.values()), failures
    )
