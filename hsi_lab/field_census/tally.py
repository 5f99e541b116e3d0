"""The station's running tally of a block's round, and whether sampling can stop."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np

from acquisition.scan import natural_order
from classifiers.species import Species
from hsi_lab.field_census.records import Record, block_key, treatment_days
from hsi_lab.field_census.rounds import MIN_PALMS, ROUND_GAP_DAYS, Round, round_starts, rounds_of
from hsi_lab.field_census.rules import Tails, stages_of
from hsi_lab.field_census.statistics.finder_error import MeasuredFinder, fronds_seen
from hsi_lab.field_census.trays import empty_record, measured_finders, shot_record
from hsi_lab.pipeline.results import Sample
from hsi_lab.workspace.fronds import DEFAULT_THRESHOLD
from hsi_lab.workspace.workspace import Workspace

MIN_PALMS_TO_STOP = 10
_PALMS_AHEAD = 10
_LINE_POINTS = 12
_ADVICE = {
    "": "",
    "few": f"Keep sampling: a stop needs {MIN_PALMS_TO_STOP} palms or more.",
    "other_classes": "No verdict: this model's classes are not instars.",
    "above": "Stop: this block is above the threshold.",
    "below": "Stop: this block is below the threshold.",
    "close": "Keep sampling the planned palms.",
    "doubtful": "Review the doubtful objects. They could change the verdict.",
    "life": "This block was treated, and dead cases look alive. Mark the larvae alive (V) or dead (D).",
}


class StopLine(NamedTuple):
    """With this many palms, sampling stops at a mean under `below` or over `above`."""

    palms: float
    below: float
    above: float


@dataclass(frozen=True)
class Tally:
    """The fronds that the report will take as one round, in the order of their palms' numbers."""

    threshold: float = DEFAULT_THRESHOLD
    fronds: tuple[tuple[str, str], ...] = ()
    """The palm and frond of those examined today."""
    larvae_per_frond: tuple[int, ...] = ()
    stages: tuple[tuple[str, int], ...] = ()
    palm_names: tuple[str, ...] = ()
    palm_means: tuple[float, ...] = ()
    running_means: tuple[float, ...] = ()
    stop_lines: tuple[StopLine, ...] = ()
    stop: str = ""
    """``above`` or ``below``, once sampling can stop."""
    advice_key: str = ""
    """``few``, ``above``, ``below``, ``close``, ``doubtful``, ``life``, ``other_classes``, or nothing."""

    @property
    def advice(self) -> str:
        return _ADVICE[self.advice_key]

    @property
    def mean(self) -> float | None:
        return self.running_means[-1] if self.running_means else None


def tally_of(workspace: Workspace, sample: Sample, *, simulated: bool) -> Tally:
    """Tally the round of the sample's estate, block and date. Simulated and real fronds never mix."""
    key, today = block_key(sample.estate, sample.block), date.fromisoformat(sample.date)
    treatments = treatment_days(workspace.fronds.treatments())(key)
    species = workspace.species
    records = _recent_records(workspace, sample, species, simulated)
    starts = round_starts([today, *(record.day for record in records)], treatments)
    tally = Tally(workspace.fronds.threshold)
    if not (records := [record for record in records if starts[record.day] == starts[today]]):
        return tally
    [round_] = rounds_of(records, treatments, len(stages_of(species)), None)
    larvae = [palm.live for palm in round_.palms]
    finders = measured_finders(workspace, records)
    fronds = [fronds_seen(palm, finders) for palm in round_.palms]
    stages = np.sum([round_.known, *round_.predicted.values()], axis=0).round().astype(int).tolist()
    tally = replace(
        tally,
        fronds=tuple((record.palm, record.frond) for record in records if record.day == today),
        larvae_per_frond=tuple(live for _, live in round_.frond_counts),
        stages=(*zip(stages_of(species), stages, strict=True), ("unsure", round_.unsure)),
        palm_names=tuple(palm.name for palm in round_.palms),
        palm_means=tuple(np.divide(larvae, fronds).tolist()),
        running_means=tuple((np.cumsum(larvae) / np.cumsum(fronds)).tolist()),
        advice_key="few",
    )
    if any(record.tray and record.tray.other_class for record in records):
        return replace(tally, advice_key="other_classes")
    return tally if len(round_.palms) < MIN_PALMS else _judged(tally, round_, finders)


def _recent_records(workspace: Workspace, sample: Sample, species: Species, simulated: bool) -> list[Record]:
    """Return the block's records of a species, back to a pause that is sure to have ended a round."""
    shots, empty = workspace.fronds.of_block(sample.estate, sample.block)
    since = date.fromisoformat(sample.date)
    for day in sorted({day for _, day in shots} | {frond.sample.date for frond in empty}, reverse=True):
        if 0 < (since - date.fromisoformat(day)).days <= ROUND_GAP_DAYS:
            since = date.fromisoformat(day)
    recent = workspace.fronds.contents(shot_id for shot_id, day in shots if day >= since.isoformat())
    records = [
        shot_record(shot, species) for shot in recent if any(map(species.is_same, shot.model.all_species))
    ]
    records += [empty_record(frond, species.name) for frond in empty]
    return sorted(
        (record for record in records if record.simulated == simulated and record.day >= since),
        key=lambda record: (natural_order(record.palm), natural_order(record.frond)),
    )


def _judged(tally: Tally, round_: Round, finders: Mapping[str, MeasuredFinder]) -> Tally:
    # Imported here, since SciPy would slow the station's start.
    from hsi_lab.field_census.statistics.density import STOP_TAIL
    from hsi_lab.field_census.statistics.verdicts import Judge

    judge = Judge(tally.threshold, Tails(STOP_TAIL, STOP_TAIL), finders)
    estimate, palms = judge.estimate([round_]), len(round_.palms)
    ahead = np.linspace(MIN_PALMS_TO_STOP, palms + _PALMS_AHEAD, _LINE_POINTS)
    lines = np.column_stack([ahead, *estimate.stop_lines(tally.threshold, ahead / palms)])
    tally = replace(tally, stop_lines=tuple(map(StopLine._make, lines.tolist())))
    if palms < MIN_PALMS_TO_STOP:
        return tally
    [(verdict, obstacle, _)] = judge.judgements([round_], estimate)
    return replace(tally, stop="" if obstacle else verdict, advice_key=obstacle or verdict)
