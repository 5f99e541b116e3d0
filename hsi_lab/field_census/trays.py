"""Sort a shot's objects into those that count toward density, the doubtful, and those tallied apart."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from datetime import date
from functools import lru_cache, partial
from pathlib import PureWindowsPath

from classifiers.card import ModelCard
from classifiers.model import UNKNOWN
from classifiers.species import Species, identify, shipped_species
from hsi_lab.field_census.records import APART, NO_DATE, WHOLE, Record, TrayCounts, palm_name
from hsi_lab.field_census.rules import stage_place, stages_of
from hsi_lab.field_census.statistics.finder_error import MeasuredFinder
from hsi_lab.workspace.fronds import Contents, EmptyFrond
from hsi_lab.workspace.workspace import Workspace

_APART_AS = {"dead": "dead", "pupa": "pupae", "empty_case": "empty_cases"}
_DOUBTFUL_FLAGS = ("doubtful", "foreign", "unfamiliar")
_CLUMP_ERROR = 0.5


def model_key(card: ModelCard) -> str:
    """Return a text that tells apart two models, even of one name."""
    return f"{card.name} {card.digest}"


def is_doubtful(flags: str) -> bool:
    """Tell whether the finder or the model doubts that an object is a larva, and no person has looked."""
    return any(flag in flags for flag in _DOUBTFUL_FLAGS) and "corrected" not in flags


def species_on(shot: Contents) -> list[Species]:
    """Return the species that a shot's model tells, and then any others that a person has named on it."""
    told = shot.model.all_species
    identity_of = _identifier(told)
    named = (identity_of(each.label or each.predicted) for each in shot.objects if each.larvae)
    return list({each.name: each for each in (*told, *(pair[0] for pair in named if pair))}.values())


def tray_of(shot: Contents, species: Species | None = None) -> TrayCounts:
    """Count a shot's larvae of one species, by default its model's own.

    Where the shot has not been sorted for `species`, its model's own larvae are taken for it, unstaged.
    """
    told = shot.model.all_species
    species = species or told[0]
    is_sorted = species.name == told[0].name or any(map(species.is_same, species_on(shot)))
    counted_name = species.name if is_sorted else told[0].name
    identity_of, place_of = _identifier(told), _placer(species)
    stage_count = len(stages_of(species))
    known, predicted, apart = [0] * stage_count, [0] * stage_count, [0] * len(APART)
    live = fewest = most = seen_alive = 0
    other_class = WHOLE if shot.model.whole else ""
    for kind, guess, flags, label, state, objects, larvae in shot.objects:
        least, greatest = (0, objects) if is_doubtful(flags) else (larvae, larvae)
        if kind == "clump" and "corrected" not in flags:
            least = 0 if "doubtful" in flags else math.ceil(larvae * (1 - _CLUMP_ERROR))
            greatest = math.ceil(larvae * (1 + _CLUMP_ERROR))
        identity = identity_of(label or guess)
        if not identity and len(told) > 1:  # it may be of any species that the model tells
            least = 0
            most += greatest if counted_name != told[0].name else 0
        if (identity[0] if identity else told[0]).name != counted_name:
            continue
        live += larvae
        fewest += least
        most += greatest
        if state == "alive":
            seen_alive += least
        if not larvae:
            apart[APART.index(_APART_AS.get(state, "other"))] += objects
        elif not identity and (label or guess) not in ("", UNKNOWN):
            other_class = other_class or label or guess
        elif is_sorted and identity and identity[1]:
            if (place := place_of(identity[1])) is not None:
                (known if label else predicted)[place] += larvae
        elif is_sorted and not label and (place := _place_by_length(flags, shot.model, species)) is not None:
            known[place] += larvae
    is_checked = bool(shot.objects) and all("corrected" in each.flags for each in shot.objects)
    return TrayCounts(
        path=portable(shot.path),
        fingerprint=shot.fingerprint,
        simulated=shot.simulated,
        model=model_key(shot.model),
        live=live,
        fewest=fewest,
        most=most,
        seen_alive=seen_alive,
        known=known,
        predicted=predicted,
        apart=apart,
        other_class=other_class,
        finder="" if is_checked else shot.finder,
    )


def shot_record(shot: Contents, species: Species) -> Record:
    """Make a record from the details that a shot was given."""
    tray = tray_of(shot, species)
    record = _record(tray.path, shot.sample, species.name)
    return record._replace(tray=tray, simulated=shot.simulated, shot=tray.path, place=shot.position)


def empty_record(frond: EmptyFrond, species_name: str) -> Record:
    """Make the record of a frond that has no shot: it was empty, or was counted by hand."""
    record = _record(f"empty frond {frond.number}", asdict(frond.sample), species_name)
    return record._replace(larvae=frond.larvae, simulated=frond.simulated)


def measured_finders(workspace: Workspace, records: Iterable[Record]) -> dict[str, MeasuredFinder]:
    """Return, by identity, those of the records' finders that were tested on held-out pictures."""
    used = {record.tray.finder for record in records if record.tray}
    return {
        finder.identity: MeasuredFinder(finder.card.name, finder.card.errors)
        for finder in (workspace.finders.all() if used else ())
        if finder.identity in used and finder.card.errors
    }


def portable(path: str) -> str:
    """Cut an absolute path down to its folder and name, since an issued census is passed on to others."""
    is_absolute = path.startswith(("/", "\\")) or path[1:3] in (":\\", ":/")
    return "/".join(PureWindowsPath(path).parts[1:][-2:]) if is_absolute else path


# These two look a species up once for a shot: comparing species for every object would be most of the work.
@lru_cache(maxsize=64)
def _identifier(told: tuple[Species, ...]) -> Callable[[str], tuple[Species, str | None] | None]:
    return lru_cache(lambda label: identify(label, [*told, *shipped_species()]) if label else None)


@lru_cache(maxsize=64)
def _placer(species: Species) -> Callable[[str], int | None]:
    return lru_cache(partial(stage_place, species))


def _place_by_length(flags: str, model: ModelCard, species: Species) -> int | None:
    """A case too short or too long for the model is of the nearest stage beyond the model's."""
    if "too_short" not in flags and "too_long" not in flags:
        return None
    younger, older = species.stages_beyond(model.classes)
    beyond = younger[-1:] if "too_short" in flags else older[:1]
    return stage_place(species, beyond[0]) if beyond else None


def _record(where: str, sample: Mapping[str, str], species_name: str) -> Record:
    return Record(
        where=where,
        estate=sample["estate"],
        block=sample["block"],
        day=date.fromisoformat(sample["date"]) if sample["date"] else NO_DATE,
        palm=palm_name(sample.get("row", ""), sample["palm"]),
        frond=sample["frond"],
        species=species_name,
    )
