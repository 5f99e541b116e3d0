"""List labelled shots: a folder per class, or people's labels in a workspace."""

import copy
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import xxhash

from acquisition.errors import HsiLabError, reading
from acquisition.scan import EXPORT_MARKER, OUTPUT_MARKERS, ShotFiles, natural_order
from calibration.scale import Scale
from calibration.stored import Calibration
from classifiers.card import ModelCard
from classifiers.finder.network import Finder, load_finder
from classifiers.model import UNKNOWN
from classifiers.species import Species, SpeciesChoice, class_name, identify, load_species, shipped_species
from hsi_lab.base.defaults import WORKSPACE_FOLDER
from hsi_lab.base.paths import AnyPath
from hsi_lab.finding.specimen import Specimen
from hsi_lab.pipeline.detect import entire, examine, take_whole
from hsi_lab.pipeline.frame import Frame, read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import CubeProcessor, Reader, shots_under
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.pipeline.shot_columns import RESERVED_CLASS_NAMES
from hsi_lab.workspace.locate import find_workspace, is_workspace
from hsi_lab.workspace.workspace import Workspace

_TRAYS_FOR_AN_OUTER_STAGE = 3


@dataclass(frozen=True)
class LabelledFrame:
    """A labelled shot, read."""

    processor: CubeProcessor
    frame: Frame
    scale: Scale | None
    labels: dict[Specimen, str]
    left_out: int
    """Larvae that are cut by the frame's edge, lie in a clump, or are of a stage with too few trays."""
    tray: str
    """The group for splits: retakes and bursts share one."""


@dataclass(frozen=True)
class LabelledShot:
    path: Path
    signature: str
    """Changes with its files, its labels and the way that it is read."""
    open: Callable[[Sequence[float]], LabelledFrame]
    """Reads it with these wavelengths as the frame's `model_planes`, or raises `HsiLabError`."""


class LabelledSource:
    """The classes and shots under a folder, not yet read.

    Parameters
    ----------
    root
        A folder per class, which may lie in a folder per species, or a workspace.
    whole
        Whether each file is one specimen.
    mix_simulated
        A workspace's simulated shots are practice once it has real labels, and stay out without this.
    species
        By default the workspace's, else *Metisa plana*.
    workspace
        The one whose stored calibrations, finder and species serve a folder per class. It need not exist.
    known_classes
        Folders with these names are those classes, even if the names could mean stages.
    """

    def __init__(
        self,
        root: Path,
        settings: Settings,
        *,
        whole: bool = False,
        mix_simulated: bool = False,
        species: SpeciesChoice = None,
        workspace: AnyPath = WORKSPACE_FOLDER,
        known_classes: Sequence[str] = (),
    ) -> None:
        self.root = root
        self.whole = whole
        self.mix_simulated = mix_simulated
        self._known_classes = known_classes
        self.shots: list[LabelledShot] = []
        with reading(root):
            if is_workspace(root):
                classes = self._from_workspace(settings, species)
            else:
                classes = self._from_folders(settings, species, find_workspace(workspace, near=[root]))
        self.classes = sorted(classes, key=self.class_order)

    @classmethod
    def for_model(
        cls,
        root: Path,
        settings: Settings,
        card: ModelCard,
        *,
        workspace: AnyPath = WORKSPACE_FOLDER,
    ) -> Self:
        """List the shots with their classes named as a model names them."""
        return cls(
            root,
            settings,
            whole=card.whole,
            species=card.species,
            workspace=workspace,
            known_classes=card.classes,
        )

    @property
    def candidates(self) -> tuple[Species, ...]:
        """The species that a class may name, the main one first."""
        return self.species, *(each for each in shipped_species() if not each.is_same(self.species))

    @property
    def other_species(self) -> tuple[Species, ...]:
        """Those of the classes besides the main one."""
        identities = filter(None, (identify(name, self.candidates) for name in self.classes))
        return tuple(dict.fromkeys(species for species, _ in identities if species is not self.species))

    def only(self, files: Container[str]) -> Self:
        """Return a source with just the shots at these paths."""
        part = copy.copy(self)
        part.shots = [shot for shot in self.shots if str(shot.path) in files]
        return part

    def class_order(self, name: str) -> tuple[int, Any]:
        """Return a sort key: the main species' stages from the youngest, then the rest by name."""
        index = self.species.stage_index(name)
        return len(self.species.stages) if index is None else index, natural_order(name)

    def _from_folders(self, settings: Settings, species: SpeciesChoice, workspace: Path) -> set[str]:
        calibrations: Sequence[Calibration] = ()
        finder = load_finder()
        self.species = load_species(species)
        if is_workspace(workspace):
            with Workspace(workspace) as opened:
                calibrations = opened.calibrations.all()
                finder = opened.finders.load()
                self.species = load_species(species or opened.species)
        reader, classes = Reader(settings, calibrations), set()
        for folder, name in self._class_folders(is_species_given=species is not None).items():
            for files in shots_under([folder], settings):
                if name in RESERVED_CLASS_NAMES:
                    raise HsiLabError(
                        f"{folder} cannot be a class: '{name}' is a column of shots.csv. Rename it."
                    )
                classes.add(name)
                signature = self._digest(
                    files.signature(),
                    name,
                    settings,
                    reader.reference_signatures,
                    calibrations,
                    finder.identity,
                )
                opener = partial(self._of_one_class, reader, finder, files, name)
                self.shots.append(LabelledShot(Path(files.path), signature, opener))
        if not classes:
            raise HsiLabError(
                f"{self.root} has no folder of shots. Put each stage's trays in a folder named after it: "
                f"{', '.join(self.species.stage_names or ('L1', 'L2'))}."
            )
        return classes

    def _class_folders(self, *, is_species_given: bool) -> dict[Path, str]:
        """Name each folder's class. If all are of another species, that one becomes the default."""
        labels: dict[Path, str] = {}
        for folder in _subfolders(self.root.absolute()):
            inner = {}
            if any(species.is_named(folder.name) for species in self.candidates):
                inner = {each: f"{folder.name} {each.name}" for each in _subfolders(folder)}
            by_stage = any(identify(label, self.candidates) for label in inner.values())
            labels |= inner if by_stage else {folder: folder.name}
        identities = [identify(label, self.candidates) for label in labels.values()]
        present = {identity[0] for identity in identities if identity}
        if present and self.species not in present and not is_species_given:
            self.species = min(present, key=lambda species: species.name)
        # Folders such as L1 and L2, or 1 and 2, may hold anything. Only a species' own names are a sign.
        own_names = {name.casefold() for name in self.species.stage_names}
        if not is_species_given and not any(
            label.strip().casefold() in own_names or (identity and not self.species.stage_name(label))
            for label, identity in zip(labels.values(), identities, strict=True)
        ):
            return {folder: label.strip() for folder, label in labels.items()}
        return {
            folder: label if label in self._known_classes else class_name(label, self.candidates)
            for folder, label in labels.items()
        }

    def _from_workspace(self, settings: Settings, species: SpeciesChoice) -> set[str]:
        with Workspace(self.root) as workspace:
            self.species = load_species(species or workspace.species)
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
        outer_stages = chain(*self.species.stages_beyond(self.species.lengths_mm))
        strays = {name for name in outer_stages if len(trays.get(name, ())) < _TRAYS_FOR_AN_OUTER_STAGE}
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

    def _of_one_class(
        self, reader: Reader, finder: Finder, files: ShotFiles, label: str, bands_nm: Sequence[float]
    ) -> LabelledFrame:
        if files.problem:
            raise HsiLabError(files.problem)
        processor = reader.open(files.path)
        frame = read_frame(processor, bands_nm, whole=self.whole)
        shot = (
            take_whole(frame)
            if self.whole
            else examine(reader, processor, frame, species=self.species, finder=finder)
        )
        if poor := [fault for fault in shot.faults if fault.prevents_staging]:
            raise HsiLabError(f"{files.path} is too poor to use ({poor[0].flag}). Retake it.")
        labels = {specimen: label for specimen in shot.specimens if specimen.can_be_staged}
        left_out = sum(specimen.count for specimen in shot.specimens) - len(labels)
        return LabelledFrame(processor, shot.frame, shot.scale, labels, left_out, shot.frame.fingerprint)

    def _corrected(
        self,
        shot: ScoredShot,
        classes: set[str],
        calibrations: Sequence[Calibration],
        mm_per_px: float | None,
        bands_nm: Sequence[float],
    ) -> LabelledFrame:
        processor, frame = reopen(shot, calibrations, bands_nm)
        if self.whole:
            return LabelledFrame(
                processor, frame, None, {entire(frame): _picture_label(shot)[0]}, 0, shot.tray
            )
        labels = {specimen: label for specimen, label in _peoples_labels(shot).items() if label in classes}
        left_out = sum(larva.count for larva in shot.larvae if larva.label not in ("", UNKNOWN)) - len(labels)
        scale = Scale(mm_per_px, "option") if mm_per_px else shot.scale
        return LabelledFrame(processor, frame, scale, labels, left_out, shot.tray)


def _subfolders(folder: Path) -> list[Path]:
    """List the folders inside in natural order, without hidden ones and hsi-lab's own outputs."""
    return [
        each
        for each in sorted(folder.iterdir(), key=lambda each: natural_order(each.name))
        if each.is_dir()
        and not each.name.startswith(".")
        and not any((each / name).exists() for name in (*OUTPUT_MARKERS, EXPORT_MARKER))
    ]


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
    """Return the label of a shot's only specimen, if it has one."""
    specimens = [larva for larva in shot.larvae if larva.count]
    return [larva.label for larva in specimens if len(specimens) == 1 and larva.label not in ("", UNKNOWN)]
