"""A pest and its stages, read from a TOML file. Stage names are parsed here and nowhere else."""

import difflib
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Self

from acquisition.errors import HsiLabError, UsageError, reading

Range = tuple[float, float]
"""The least and the greatest. A file may give one number for both."""

MAX_STAGES = 30
_SHIPPED_FOLDER = Path(__file__).with_name("species_files")
_MAX_FILE_BYTES = 1_000_000
_MAX_NAME_LENGTH = 80
_SHORTEST_SHARE_OF_MEAN, _LONGEST_SHARE_OF_MEAN = 0.65, 1.33  # about three standard deviations
_STAGE_WORD = "(?:s|l|instar|stage|stadium|stadia|peringkat|tahap)"
_NUMBERED = re.compile(rf"{_STAGE_WORD}?[ _.-]*([0-9]{{1,2}})(?:st|nd|rd|th)?[ _-]*(?:instar|stage)?")
_NOT_STAGES = ("unknown", "other", "dead", "pupa", "pupae", "larvae", "shot", "status", "message")


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One instar. A figure that is not known is None."""

    name: str
    aliases: tuple[str, ...] = ()
    length_mm: float | None = None
    """The mean of what the finder measures: for a bagworm, its case."""
    length_sd_mm: float | None = None
    days: Range | None = None
    degree_days: Range | None = None
    treatable: bool = False


@dataclass(frozen=True, kw_only=True)
class Species:
    """A pest's stages, youngest first, and the figures that a census needs. One not known is None.

    Examples
    --------
    >>> metisa = load_species("Metisa plana")
    >>> metisa.stage_name("3rd instar"), metisa.stage_index("l7"), metisa.stage_name("pupa")
    ('S3', 6, None)
    """

    name: str
    aliases: tuple[str, ...] = ()
    common_name: dict[str, str] = field(default_factory=dict)
    """By language code."""
    threshold: float | None = None
    """Live larvae per sampling unit."""
    sampling_unit: str = "frond"
    bands_nm: tuple[float, ...] = ()
    """The wavelengths that `train` uses unless it is given others."""
    stages: tuple[Stage, ...] = ()
    egg_days: Range | None = None
    pupa_days: Range | None = None
    base_temperature_c: Range | None = None
    """Below it, development stops."""
    egg_degree_days: Range | None = None
    larva_degree_days: Range | None = None
    pupa_degree_days: Range | None = None
    estimates: tuple[str, ...] = ()
    """The keys, of the species or its stages, whose figures are estimated or unconfirmed."""
    sources: dict[str, str] = field(default_factory=dict)
    """Where each key's figures come from."""

    def __hash__(self) -> int:
        return hash(self.name)  # caches look it up for every shot, and hashing each stage is slow

    @property
    def stage_names(self) -> tuple[str, ...]:
        return tuple(stage.name for stage in self.stages)

    @property
    def lengths_mm(self) -> dict[str, float]:
        """The mean length of each stage that has one. These stages are consecutive."""
        return {stage.name: stage.length_mm for stage in self.stages if stage.length_mm}

    @property
    def length_range_mm(self) -> Range | None:
        """The lengths that the stages of `lengths_mm` span, to two significant figures."""
        means_mm = list(self.lengths_mm.values())
        if not means_mm:
            return None
        shortest_mm, longest_mm = _SHORTEST_SHARE_OF_MEAN * means_mm[0], _LONGEST_SHARE_OF_MEAN * means_mm[-1]
        return float(f"{shortest_mm:.2g}"), float(f"{longest_mm:.2g}")

    @property
    def limitations(self) -> list[str]:
        """A sentence for each thing that cannot be done, for want of a figure."""
        gaps = []
        if not self.lengths_mm:
            gaps.append("no stage lengths, so only a trained model can stage its larvae")
        elif unmeasured := [name for name in self.stage_names if name not in self.lengths_mm]:
            gaps.append(f"no length for {', '.join(unmeasured)}, which the length rule therefore never gives")
        if self.threshold is None:
            gaps.append("no threshold, so a census needs --threshold")
        if not any(stage.treatable for stage in self.stages):
            gaps.append("no treatable stage, so a census gives no treatment window")
        return [f"{self.name} has {gap}." for gap in gaps]

    def called(self, language: str = "en") -> str:
        """Return the common name in that language, else in English, else the name."""
        return self.common_name.get(language) or self.common_name.get("en") or self.name

    def is_named(self, text: str) -> bool:
        """Tell whether `text` is its name or an alias, whatever the case, spacing and punctuation."""
        return _key(text) in map(_key, (self.name, *self.aliases))

    def is_same(self, other: "Species") -> bool:
        """Tell whether both describe one pest, though their figures may differ."""
        return self.is_named(other.name) or other.is_named(self.name)

    def stage_index(self, text: str) -> int | None:
        """Find the place in `stages` of a name, an alias, or a number as in ``L3`` and ``instar 3``."""
        index = self._index_by_key.get(_key(text))
        return self._index_by_number.get(_number_in(text)) if index is None else index

    def stage_name(self, text: str) -> str | None:
        """Return the file's own name for the stage that `text` means, or None if it means none."""
        index = self.stage_index(text)
        return None if index is None else self.stages[index].name

    def stages_beyond(self, classes: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """List the stages before and after all of a model's classes: those too short or too long."""
        indices = [index for index in map(self.stage_index, classes) if index is not None]
        if not indices:
            return (), ()
        return self.stage_names[: min(indices)], self.stage_names[max(indices) + 1 :]

    def to_dict(self) -> dict[str, Any]:
        """Return the content of its file, in values that JSON and TOML can hold."""
        return _given(asdict(self) | {"stages": [_given(asdict(stage)) for stage in self.stages]})

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> Self:
        """Check the content of a species file. Raises `ValueError`, naming the key at fault."""
        species = cls(**_checked(content, _SPECIES_KEYS, ""))
        _check_stages(species.stages)
        figures = [*_SPECIES_KEYS, *_STAGE_KEYS]
        for where, keys in (("estimates", species.estimates), ("sources", species.sources)):
            _check_keys(keys, figures, f" in {where}")
        return species

    @cached_property
    def _index_by_key(self) -> dict[str, int]:
        return {
            _key(name): index
            for index, stage in enumerate(self.stages)
            for name in (stage.name, *stage.aliases)
        }

    @cached_property
    def _index_by_number(self) -> dict[int | None, int]:
        numbers = [_number_in(name) for name in self.stage_names]
        return {
            number: index for index, number in enumerate(numbers) if number and numbers.count(number) == 1
        }


SpeciesChoice = str | PathLike[str] | Species | None
"""A shipped species' name, a TOML file or a loaded species. None leaves it to the default."""


def load_species(species: SpeciesChoice = None) -> Species:
    """Load a shipped species by name, or a TOML file. None gives *Metisa plana*.

    Raises
    ------
    UsageError
        If it is neither a shipped species nor a file.
    HsiLabError
        If the file is not a valid species.
    """
    if species is None:
        return default_species()
    if isinstance(species, Species):
        return species
    if shipped := next((each for each in shipped_species() if each.is_named(str(species))), None):
        return shipped
    if not str(species).lower().endswith(".toml") and not Path(str(species)).is_file():
        names = ", ".join(each.name for each in shipped_species())
        raise UsageError(f"--species is {species}. Give a TOML file, or one of {names}.")
    return _read(Path(species))


@cache
def default_species() -> Species:
    """*Metisa plana*, which is also the species of all stored data that names none."""
    return _read(_SHIPPED_FOLDER / "metisa-plana.toml")


@cache
def shipped_species() -> tuple[Species, ...]:
    """Load the species that come with hsi-lab."""
    return tuple(map(_read, sorted(_SHIPPED_FOLDER.glob("*.toml"))))


def identify(label: str, candidates: Sequence[Species]) -> tuple[Species, str | None] | None:
    """Find the species and stage that a class or label means; None if it means no larva of these.

    A bare stage belongs to the first candidate. A bare species has the stage None.

    Examples
    --------
    >>> species, stage = identify("P. pendula L2", [default_species(), *shipped_species()])
    >>> species.name, stage
    ('Pteroma pendula', 'S2')
    """
    if stage := candidates[0].stage_name(label):
        return candidates[0], stage
    gaps = [(label[: gap.start()], label[gap.end() :]) for gap in re.finditer(r"[\s_/:-]+", label)]
    for species in candidates:
        if species.is_named(label):
            return species, None
        for start, rest in gaps:
            if species.is_named(start) and (stage := species.stage_name(rest)):
                return species, stage
    return None


def class_name(label: str, candidates: Sequence[Species]) -> str:
    """Spell a label as ``S2`` for the first candidate, and as ``Pteroma pendula S2`` for another."""
    identity = identify(label, candidates)
    if identity is None:
        return label.strip()
    species, stage = identity
    if stage is None:
        return species.name
    return stage if species is candidates[0] else f"{species.name} {stage}"


def _key(text: str) -> str:
    """Drop case and separators, except between digits: S1-2 is not S12."""
    return re.sub(r"(?<![0-9])[\s_.-]+|[\s_.-]+(?![0-9])", "", text.casefold())


def _number_in(text: str) -> int | None:
    match = _NUMBERED.fullmatch(text.strip().casefold())
    return int(match[1]) if match else None


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value}


def _read(path: Path) -> Species:
    try:
        with reading(path):
            if path.stat().st_size > _MAX_FILE_BYTES:
                raise ValueError("it is over 1 MB")
            text = path.read_text(encoding="utf-8-sig")
        return Species.from_dict(tomllib.loads(text))
    except UnicodeDecodeError as error:
        raise HsiLabError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise HsiLabError(f"{path} is not a valid species file: {error}. Correct it.") from error


def _checked(table: Any, readers: Mapping[str, Callable[[Any], Any]], where: str) -> dict[str, Any]:
    _check_keys(table, list(readers), where)
    if "name" not in table:
        raise ValueError(f"the key 'name' is missing{where}")
    values = {}
    for key, value in table.items():
        try:
            values[key] = readers[key](value)
        except TypeError as error:
            raise ValueError(f"{key}{where} is {value!r:.60}, and must be {error}") from error
    return values


def _check_keys(keys: Iterable[str], known: Sequence[str], where: str) -> None:
    for key in keys:
        if key not in known:
            hint = "".join(f" (is it '{near}'?)" for near in difflib.get_close_matches(key.lower(), known, 1))
            raise ValueError(f"the key '{key}'{where} is unknown{hint}")


def _check_stages(stages: Sequence[Stage]) -> None:
    owners: dict[str, Stage] = {}
    for stage in stages:
        for name in (stage.name, *stage.aliases):
            if owners.setdefault(_key(name), stage) is not stage:
                raise ValueError(f"the stage name '{name}' is repeated")
            if _key(name) in _NOT_STAGES:
                raise ValueError(f"'{name}' has another meaning in the tables, and cannot name a stage")
    measured = [(index, stage.length_mm) for index, stage in enumerate(stages) if stage.length_mm]
    for (younger, younger_mm), (older, older_mm) in pairwise(measured):
        if older_mm <= younger_mm:
            raise ValueError(
                f"its sizes are out of order: the length_mm of {stages[older].name} ({older_mm:g}) must "
                f"exceed that of {stages[younger].name} ({younger_mm:g}), since the youngest comes first"
            )
        if older > younger + 1:
            raise ValueError(
                f"{stages[younger + 1].name} needs a length_mm, as the stages around it have one"
            )


# Each of these reads one value, or raises a TypeError that says what it must be.


def _name(value: Any) -> str:
    if not (
        isinstance(value, str) and _key(value) and value.isprintable() and len(value) <= _MAX_NAME_LENGTH
    ):
        raise TypeError(f"one line of text in quotes, of up to {_MAX_NAME_LENGTH} characters")
    return value.strip()


def _number(value: Any, least: float = 0.0) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least < value < 100_000:
        raise TypeError(f"a number above {least:g} and below 100,000, with no quotes")
    return float(value)


def _range(value: Any, least: float = 0.0) -> Range:
    ends = [_number(end, least) for end in (value if isinstance(value, list) else [value])]
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise TypeError("a number, or the least and the greatest, as in [10, 14]")
    return ends[0], ends[-1]


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError("true or false, with no quotes")
    return value


def _list_of(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    return lambda value: tuple(map(read, value if isinstance(value, list) else [value]))


def _texts(value: Any) -> dict[str, str]:
    if not isinstance(value, dict) or not all(isinstance(text, str) for text in value.values()):
        raise TypeError("a table of texts in quotes")
    return dict(value)


def _stages(value: Any) -> tuple[Stage, ...]:
    if not isinstance(value, list) or len(value) > MAX_STAGES or not all(isinstance(s, dict) for s in value):
        raise TypeError(f"up to {MAX_STAGES} tables, each headed [[stages]]")
    return tuple(
        Stage(**_checked(table, _STAGE_KEYS, f" in stage {table.get('name', number)}"))
        for number, table in enumerate(value, start=1)
    )


_STAGE_KEYS: dict[str, Callable[[Any], Any]] = {
    "name": _name,
    "aliases": _list_of(_name),
    "length_mm": _number,
    "length_sd_mm": _number,
    "days": _range,
    "degree_days": _range,
    "treatable": _flag,
}
_SPECIES_KEYS: dict[str, Callable[[Any], Any]] = {
    "name": _name,
    "aliases": _list_of(_name),
    "common_name": lambda value: _texts({"en": value} if isinstance(value, str) else value),
    "threshold": _number,
    "sampling_unit": _name,
    "bands_nm": _list_of(_number),
    "stages": _stages,
    "egg_days": _range,
    "pupa_days": _range,
    "base_temperature_c": lambda value: _range(value, least=-50),
    "egg_degree_days": _range,
    "larva_degree_days": _range,
    "pupa_degree_days": _range,
    "estimates": _list_of(_name),
    "sources": _texts,
}
