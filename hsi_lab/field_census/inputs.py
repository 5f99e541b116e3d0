"""All that a report is made from, and the archive that keeps it beside the report as issued."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson
import xxhash

from acquisition.errors import HsiLabError, reading
from acquisition.files import replacing
from classifiers.card import ModelCard
from hsi_lab.base.version import __version__
from hsi_lab.field_census.records import Problem, Record, Tray
from hsi_lab.field_census.rules import Rules
from hsi_lab.workspace.fronds import Treatment

FORMAT_VERSION = 1
_INPUTS_FILE = "inputs.json"
_MAX_INPUTS_BYTES = 10**9
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


class ModelFacts(NamedTuple):
    name: str
    classes: Sequence[str]
    simulated: bool
    validation: dict[str, Any]
    """Of `Metrics`; empty for a model that was never tested on held-out larvae."""

    @classmethod
    def of(cls, card: ModelCard) -> Self:
        kept = ("larvae", "accuracy", "accuracy_interval", "confusion")
        validation = (
            {name: card.validation[name] for name in kept} if card.validation.get("confusion") else {}
        )
        return cls(card.name, card.classes, card.simulated, validation)


class Crop(NamedTuple):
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
    """Its file's name; empty where the workspace's own sample details were used."""
    records: list[Record] = field(default_factory=list)
    treatments: list[Treatment] = field(default_factory=list)
    models: dict[str, ModelFacts] = field(default_factory=dict)
    crops: list[Crop] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """What could not be used."""
    notes: list[Problem] = field(default_factory=list)
    simulated: bool = False
    issued: date = field(default_factory=date.today)

    def archive(self, folder: Path, files: Sequence[Path], register: Path | None) -> Path:
        """Keep these inputs and the report's files under a name that other inputs never get."""
        versions = {"format_version": FORMAT_VERSION, "product_version": __version__}
        stored = orjson.dumps(versions | vars(self), default=tuple)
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
                if register is not None:
                    archive.write(register, f"register/{self.register}")
        return path

    @classmethod
    def from_archive(cls, path: Path) -> Self:
        try:
            with reading(path, *_ZIP_ERRORS), zipfile.ZipFile(path) as archive:
                if archive.getinfo(_INPUTS_FILE).file_size > _MAX_INPUTS_BYTES:
                    raise ValueError("its inputs are over 1 GB")
                stored = orjson.loads(archive.read(_INPUTS_FILE))
            if stored["format_version"] > FORMAT_VERSION:
                raise HsiLabError(f"{path} was written by a newer hsi-lab. Upgrade hsi-lab to open it.")
            return cls(
                Rules(**stored["rules"]),
                stored["register"],
                [_record(Record(*row)) for row in stored["records"]],
                [
                    Treatment(estate, block, date.fromisoformat(day))
                    for estate, block, day in stored["treatments"]
                ],
                {key: ModelFacts(*facts) for key, facts in stored["models"].items()},
                [Crop(*crop) for crop in stored["crops"]],
                [Problem(*problem) for problem in stored["problems"]],
                [Problem(*note) for note in stored["notes"]],
                stored["simulated"],
                date.fromisoformat(stored["issued"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise HsiLabError(
                f"{path} is not an issued census ({error}). Give a register, or a file from 'issued'."
            ) from error


def _record(stored: Any) -> Record:
    record: Record = stored._replace(
        day=date.fromisoformat(stored.day), tray=stored.tray and Tray(*stored.tray)
    )
    return record
