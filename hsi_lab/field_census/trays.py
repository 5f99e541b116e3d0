"""Which of a shot's objects count toward density, which are doubtful, and which are tallied apart."""

import math
import re
from datetime import date
from functools import cache

from classifiers.card import ModelCard
from classifiers.model import UNKNOWN
from hsi_lab.field_census.records import APART, STAGES, WHOLE, Record, Tray
from hsi_lab.workspace.fronds import Contents, EmptyFrond

_INSTAR = re.compile(r"(?:s|l|instar)?[ _-]?([1-7])\+?", re.IGNORECASE)
_APART_AS = {"dead": "dead", "pupa": "pupae", "empty_case": "empty_cases"}
_CLUMP_ERROR = 0.5


@cache
def stage_index(name: str) -> int | None:
    """A class's place in `STAGES`; None if it is no instar."""
    match = _INSTAR.fullmatch(name)
    return min(int(match[1]), len(STAGES)) - 1 if match else None


def model_key(card: ModelCard) -> str:
    return f"{card.name} {card.digest}"


def is_doubtful(flags: str) -> bool:
    """Whether the model doubts that it is a bagworm, and no person has looked."""
    return ("foreign" in flags or "unfamiliar" in flags) and "corrected" not in flags


def tray_of(shot: Contents) -> Tray:
    known, predicted, apart = [0] * len(STAGES), [0] * len(STAGES), [0] * len(APART)
    live = fewest = most = seen_alive = 0
    other_class = ""
    for kind, guess, flags, label, state, objects, larvae in shot.objects:
        least, greatest = (0, objects) if is_doubtful(flags) else (larvae, larvae)
        if kind == "clump" and "corrected" not in flags:
            least, greatest = math.ceil(larvae * (1 - _CLUMP_ERROR)), math.ceil(larvae * (1 + _CLUMP_ERROR))
        live, fewest, most = live + larvae, fewest + least, most + greatest
        seen_alive += least * (state == "alive")
        stage = label or guess
        if not larvae:
            apart[APART.index(_APART_AS.get(state, "other"))] += objects
        elif (index := stage_index(stage)) is not None:
            (known if label else predicted)[index] += larvae
        elif stage not in ("", UNKNOWN):
            other_class = stage
        elif not label and "too_short" in flags:
            known[0] += larvae
        elif not label and "too_long" in flags:
            known[-1] += larvae
    if shot.model.whole:
        other_class = WHOLE
    counts = live, fewest, most, seen_alive, known, predicted, apart
    return Tray(shot.path, shot.fingerprint, shot.simulated, model_key(shot.model), *counts, other_class)


def shot_record(shot: Contents) -> Record:
    """From the details that the shot was given, which must include a date."""
    return _record(shot.path, shot.sample)._replace(
        tray=tray_of(shot), simulated=shot.simulated, shot=shot.path
    )


def empty_record(frond: EmptyFrond) -> Record:
    details = {name: getattr(frond.sample, name) for name in ("estate", "block", "date", "palm", "frond")}
    return _record(f"empty frond {frond.number}", details)._replace(larvae=0, simulated=frond.simulated)


def _record(where: str, sample: dict[str, str]) -> Record:
    day = date.fromisoformat(sample["date"])
    return Record(where, sample["estate"], sample["block"], day, sample["palm"], sample["frond"])
