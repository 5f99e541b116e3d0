"""Everything that a report is made from, and the archive that keeps it beside the report as issued."""

import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson
import xxhash

from acquisition.errors import HsiLabError, reading
from acquisition.files import replacing
from classifiers.card import ModelCard
from classifiers.finder.card import FinderErrors
from classifiers.species import Species, default_species
from hsi_lab.base.archives import ZIP_ERRORS
from hsi_lab.base.paths import as_unicode
from hsi_lab.base.version import __version__
from hsi_lab.field_census.estate_facts import EstateFacts
from hsi_lab.field_census.records import Doubt, Problem, Record, TrayCounts
from hsi_lab.field_census.rules import Rules, Tails
from hsi_lab.field_census.statistics.finder_error import MeasuredFinder
from hsi_lab.workspace.fronds import Treatment

FORMAT_VERSION = 2
_INPUTS_FILE = "inputs.json"
_MAX_INPUTS_BYTES = 10**9


class ModelFacts(NamedTuple):
    """What a report says of a model that staged its shots."""

    name: str
    classes: Sequence[str]
    simulated: bool
    validation: dict[str, Any]
    """Of `Metrics`; empty for a model that was never tested on held-out larvae."""
    species: str = ""
    """The name of the one that its plain classes are stages of. If empty, *Metisa plana*."""

    @classmethod
    def of(cls, card: ModelCard) -> Self:
        kept = ("larvae", "accuracy", "accuracy_interval", "confusion")
        validation = (
            {name: card.validation[name] for name in kept} if card.validation.get("confusion") else {}
        )
        return cls(card.name, card.classes, card.simulated, validation, card.species.name)


class ShownLarva(NamedTuple):
    """A larva shown as evidence."""

    estate: str
    block: str
    picture: str
    """A PNG as a data URL."""
    stage: str
    length_mm: float | None
    is_doubtful: bool
    source: str
    """Its shot and its number there."""


@dataclass
class Inputs:
    """With these, the report needs neither the workspace nor the cubes."""

    rules: Rules
    register: str = ""
    """Its files' names; empty where the workspace's own sample details were used."""
    records: list[Record] = field(default_factory=list)
    treatments: list[Treatment] = field(default_factory=list)
    models: dict[str, ModelFacts] = field(default_factory=dict)
    crops: list[ShownLarva] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """What could not be used."""
    notes: list[Problem] = field(default_factory=list)
    reading: list[Problem] = field(default_factory=list)
    """The statement of how the register was read."""
    finders: dict[str, MeasuredFinder] = field(default_factory=dict)
    estate: EstateFacts = field(default_factory=EstateFacts)
    simulated: bool = False
    issued: date = field(default_factory=date.today)

    def archive(self, folder: Path, files: Sequence[Path], registers: Sequence[Path]) -> Path:
        """Keep these inputs and the report's files under a name that other inputs never get."""
        versions = {"format_version": FORMAT_VERSION, "product_version": __version__}
        rules = vars(self.rules) | {"species": [species.to_dict() for species in self.rules.species]}
        stored = orjson.dumps(
            versions | vars(self) | {"rules": rules, "estate": self.estate.to_dict()}, default=tuple
        )
        path = folder / f"census-{self.issued}-{xxhash.xxh32_hexdigest(stored)}.zip"
        if not path.exists():
            with (
                replacing(path) as staged,
                zipfile.ZipFile(
                    staged, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
                ) as archive,
            ):
                archive.writestr(_INPUTS_FILE, stored)
                for file in files:
                    archive.write(file, file.name)
                names = [as_unicode(register.name) for register in registers]
                for number, (register, name) in enumerate(zip(registers, names, strict=True), start=1):
                    archive.write(
                        register,
                        f"register/{name}" if names.count(name) == 1 else f"register/{number}/{name}",
                    )
        return path

    @classmethod
    def from_archive(cls, path: Path) -> Self:
        try:
            with reading(path, *ZIP_ERRORS), zipfile.ZipFile(path) as archive:
                if archive.getinfo(_INPUTS_FILE).file_size > _MAX_INPUTS_BYTES:
                    raise ValueError("its inputs are over 1 GB")
                stored = orjson.loads(archive.read(_INPUTS_FILE))
            if stored["format_version"] > FORMAT_VERSION:
                raise HsiLabError(f"{path} was written by a newer hsi-lab. Upgrade hsi-lab to open it.")
            if stored["format_version"] == 1:
                stored = _from_format_1(stored)
            rules = _rules(stored["rules"])
            return cls(
                rules=rules,
                register=stored["register"],
                records=[_record(Record(*row), rules) for row in stored["records"]],
                treatments=[
                    Treatment(estate, block, date.fromisoformat(day))
                    for estate, block, day in stored["treatments"]
                ],
                models={key: ModelFacts(*facts) for key, facts in stored["models"].items()},
                crops=[ShownLarva(*crop) for crop in stored["crops"]],
                problems=[Problem(*problem) for problem in stored["problems"]],
                notes=[Problem(*note) for note in stored["notes"]],
                reading=[Problem(*line) for line in stored["reading"]],
                finders={
                    key: MeasuredFinder(name, FinderErrors(**errors))
                    for key, (name, errors) in stored["finders"].items()
                },
                estate=EstateFacts.from_dict(stored["estate"]),
                simulated=stored["simulated"],
                issued=date.fromisoformat(stored["issued"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise HsiLabError(
                f"{path} is not an issued census ({error}). Give a register, or a file from 'issued'."
            ) from error


def is_archived(files: Sequence[Path], folder: Path) -> bool:
    """Tell whether an archive in `folder` holds, unchanged, all of these files that exist."""
    with suppress(OSError):
        sums = {file.name: zlib.crc32(file.read_bytes()) for file in files if file.exists()}
        for path in sorted(folder.glob("census-*.zip"), reverse=True):
            with suppress(KeyError, *ZIP_ERRORS), zipfile.ZipFile(path) as archive:
                if all(crc == archive.getinfo(name).CRC for name, crc in sums.items()):
                    return True
    return False


def _rules(stored: dict[str, Any]) -> Rules:
    species = tuple(map(Species.from_dict, stored["species"]))
    return replace(Rules(**stored), species=species, tails=Tails(*stored["tails"]))


def _record(stored: Any, rules: Rules) -> Record:
    record: Record = stored._replace(
        day=date.fromisoformat(stored.day),
        tray=stored.tray and TrayCounts(*stored.tray),
        doubt=stored.doubt and Doubt(*stored.doubt),
        place=stored.place and tuple(stored.place),
        species=stored.species or rules.species[0].name,
    )
    return record


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only *Metisa plana*. Its verdicts keep the rules by which they were given."""
    old, metisa = stored["rules"], default_species()
    last_treatable = metisa.stage_names.index(old["last_treatable"])
    days = dict(enumerate(map(tuple, old["instar_days"])))
    stages = tuple(
        replace(stage, days=days.get(index), treatable=index <= last_treatable)
        for index, stage in enumerate(metisa.stages)
    )
    rules = {
        "species": [replace(metisa, threshold=old["threshold"], stages=stages).to_dict()],
        "interval_days": old["interval_days"],
        "language": old["language"],
        "tails": (0.025, 0.025),
        "named_round_gap_days": None,
        "fits_pace": False,
    }
    estate = orjson.loads(orjson.dumps(EstateFacts().to_dict(), default=tuple))
    return stored | {"rules": rules, "reading": [], "finders": {}, "estate": estate}
