"""A census's inputs: from a register and the shots that it names, or from the station's sample details."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from hsi_lab.base.parallel import Progress
from hsi_lab.field_census.inputs import Inputs, ModelFacts
from hsi_lab.field_census.records import WHOLE, Problem, block_key
from hsi_lab.field_census.register.reader import Register
from hsi_lab.field_census.rounds import repeats_its_count
from hsi_lab.field_census.trays import empty_record, model_key, shot_record, tray_of
from hsi_lab.workspace.fronds import Contents
from hsi_lab.workspace.lookup import ShotFinder
from hsi_lab.workspace.workspace import Workspace


def gather_samples(inputs: Inputs, workspace: Workspace, progress: Progress) -> None:
    """Fill `inputs` from the details given at the station, or with ``shots set``."""
    undescribed = 0
    for shot in _read_shots(inputs, workspace, workspace.fronds.shot_ids(), progress):
        if not shot.sample.get("block"):
            undescribed += 1
        elif not shot.sample["date"]:
            inputs.problems.append(Problem(shot.path, "no_date"))
        else:
            inputs.records.append(shot_record(shot))
    inputs.records += [
        empty_record(frond) for frond in workspace.fronds.empty() if frond.sample.block and frond.sample.date
    ]
    if undescribed:
        inputs.notes.append(Problem("", "undescribed", str(undescribed)))
    # Practice on the simulator is no mistake, so it is left out without an error.
    if any(record.simulated is False for record in inputs.records):
        if practice := sum(bool(record.simulated) for record in inputs.records):
            inputs.notes.append(Problem("", "practice", str(practice)))
        inputs.records = [record for record in inputs.records if not record.simulated]
    _keep_usable(inputs)


def gather_register(
    inputs: Inputs, register: Register, folder: Path, workspace: Workspace | None, progress: Progress
) -> None:
    """Fill `inputs` from a register that lies in `folder`."""
    inputs.records, inputs.problems, inputs.notes = register.records, register.problems, register.notes
    inputs.treatments = sorted({*inputs.treatments, *register.treatments})
    if workspace is not None and any(record.shot for record in inputs.records):
        _attach_trays(inputs, ShotFinder(workspace, folder), workspace, progress)
    _keep_usable(inputs)
    inputs.problems.sort(key=lambda problem: int(problem.where))


def _attach_trays(inputs: Inputs, finder: ShotFinder, workspace: Workspace, progress: Progress) -> None:
    records, users = inputs.records, defaultdict(list)
    for index, record in enumerate(records):
        if record.shot:
            found = finder.find(record.shot)
            if isinstance(found, int):
                users[found].append(index)
            else:
                inputs.problems.append(Problem(record.where, found, record.shot))
        if not index % 1000:
            progress("Finding shots", index, len(records))
    repeats = set()
    for shot in _read_shots(inputs, workspace, list(users), progress):
        first, *others = named = users[shot.shot_id]
        # Only where the rows are of one frond is it clear whose tray it is.
        if not others or len({records[index].frond_key for index in named}) == 1:
            is_simulated = shot.simulated or bool(records[first].simulated)
            records[first], named = (
                records[first]._replace(tray=tray_of(shot), simulated=is_simulated),
                others,
            )
            repeats.update(others)
        for index in named:
            rows = ", ".join(records[each].where for each in users[shot.shot_id][:10])
            inputs.problems.append(Problem(records[index].where, "twice", f"{records[index].shot} ({rows})"))
    inputs.records = [record for index, record in enumerate(records) if index not in repeats]


def _read_shots(
    inputs: Inputs, workspace: Workspace, shot_ids: Sequence[int], progress: Progress
) -> Iterator[Contents]:
    for done, shot in enumerate(workspace.fronds.contents(shot_ids)):
        if (key := model_key(shot.model)) not in inputs.models:
            inputs.models[key] = ModelFacts.of(shot.model)
        if not done % 100:
            progress("Reading results", done, len(shot_ids))
        yield shot


def _keep_usable(inputs: Inputs) -> None:
    """Leave out what is simulated in a real census, and any frond of which a part is missing."""
    is_real = any(record.simulated is False for record in inputs.records)
    fronds = defaultdict(list)
    for record in inputs.records:
        if is_real and record.simulated:
            inputs.problems.append(Problem(record.where, "simulated"))
            record = record._replace(tray=None, larvae=None)
        elif record.tray and record.tray.other_class:
            kind = "whole" if record.tray.other_class == WHOLE else "classes"
            inputs.problems.append(Problem(record.where, kind, record.tray.other_class))
            record = record._replace(tray=None)
        fronds[record.frond_key].append(record)
    inputs.records = []
    for records in fronds.values():
        usable = [record for record in records if record.tray or record.larvae is not None]
        counted = [record.where for record in usable if record.larvae is not None]
        if len(usable) < len(records) and not counted:
            inputs.problems += [Problem(record.where, "incomplete") for record in usable]
            continue
        if len(counted) > 1:
            kind = "repeated" if repeats_its_count(usable) else "added"
            inputs.notes.append(Problem(counted[0], kind, ", ".join(counted[:10])))
        inputs.records += usable
    blocks = {block_key(record.estate, record.block) for record in inputs.records}
    blocks |= {("", name) for _, name in blocks}
    strays = {" ".join(each[:2]).strip() for each in inputs.treatments if block_key(*each[:2]) not in blocks}
    if strays:
        inputs.notes.append(Problem("", "treatment", ", ".join(sorted(strays))))
    inputs.simulated = any(record.simulated for record in inputs.records)
    used = {record.tray.model for record in inputs.records if record.tray}
    inputs.models = {key: facts for key, facts in inputs.models.items() if key in used}
