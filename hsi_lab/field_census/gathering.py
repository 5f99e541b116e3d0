"""Gather a census's records: from a register and the shots that it names, or from the station's details."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from hsi_lab.base.parallel import Progress
from hsi_lab.field_census.doubts import add_doubts, plots_of
from hsi_lab.field_census.inputs import Inputs, ModelFacts
from hsi_lab.field_census.mixed_species import with_absent_species
from hsi_lab.field_census.records import (
    ANY_COUNT,
    WHOLE,
    Doubt,
    Problem,
    Record,
    block_key,
    row_of,
    treatment_days,
    uncounted,
    with_doubt,
)
from hsi_lab.field_census.recounts import doubt_recounts
from hsi_lab.field_census.register.reader import Register
from hsi_lab.field_census.rounds import repeats_its_count
from hsi_lab.field_census.shot_details import boundary_notes, disagreements, join_coded_trays, placed
from hsi_lab.field_census.trays import (
    empty_record,
    measured_finders,
    model_key,
    portable,
    shot_record,
    species_on,
    tray_of,
)
from hsi_lab.workspace.fronds import Contents
from hsi_lab.workspace.lookup import Mention, ShotFinder
from hsi_lab.workspace.names import name_key
from hsi_lab.workspace.workspace import Workspace

_MAX_ROWS_NAMED = 10


def gather_samples(inputs: Inputs, workspace: Workspace, progress: Progress) -> None:
    """Fill `inputs` from the details given at the station, or with ``shots set``."""
    shots = [
        placed(shot, inputs) for shot in _read_shots(inputs, workspace, workspace.fronds.shot_ids(), progress)
    ]
    own, undescribed = inputs.rules.species[0], 0
    has_own = any(shot.model.species.is_same(own) for shot in shots)
    for shot in shots:
        if not shot.sample.get("block"):
            undescribed += 1
            continue
        if not shot.sample["date"]:  # its record stays, as a doubt about its block's rounds
            inputs.problems.append(Problem(portable(shot.path), "no_date"))
        found = [inputs.rules.species_named(each.name) for each in species_on(shot)]
        inputs.records += [shot_record(shot, each) for each in (found if has_own or own in found else [own])]
        inputs.notes += disagreements(inputs.records[-1], shot)
    inputs.records += [
        empty_record(frond, own.name if frond.larvae else "")
        for frond in workspace.fronds.empty()
        if frond.sample.block and frond.sample.date
    ]
    join_coded_trays(inputs, shots)
    if undescribed:
        inputs.notes.append(Problem("", "undescribed", str(undescribed)))
    # Practice on the simulator is no mistake, so it is left out without an error.
    if any(record.simulated is False for record in inputs.records):
        if practice := sum(bool(record.simulated) for record in inputs.records):
            inputs.notes.append(Problem("", "practice", str(practice)))
        inputs.records = [record for record in inputs.records if not record.simulated]
    inputs.finders = measured_finders(workspace, inputs.records)
    _settle(inputs, Register())


def gather_register(
    inputs: Inputs, register: Register, workspace: Workspace | None, progress: Progress
) -> None:
    """Fill `inputs` from a register, and from the workspace that holds any shots that it names."""
    inputs.records = register.records
    inputs.problems += register.problems
    inputs.notes += register.notes
    inputs.reading = register.reading
    inputs.treatments = sorted({*inputs.treatments, *register.treatments})
    if workspace is not None and any(record.shot for record in inputs.records):
        _attach_trays(inputs, register, workspace, progress)
        inputs.finders = measured_finders(workspace, inputs.records)
    _settle(inputs, register)
    inputs.problems.sort(key=lambda problem: row_of(problem.where))


def _attach_trays(inputs: Inputs, register: Register, workspace: Workspace, progress: Progress) -> None:
    records, users = inputs.records, defaultdict(list)
    for folder, indices in register.shots_by_folder().items():
        progress("Finding shots", 0, 1)
        finder = ShotFinder(workspace, folder)
        for index, found in zip(
            indices, finder.find_all([_mention(records[at]) for at in indices]), strict=True
        ):
            record = records[index] = records[index]._replace(shot=portable(records[index].shot))
            if isinstance(found, int):
                users[found].append(index)
            else:
                inputs.problems.append(Problem(record.where, found, record.shot))
                records[index] = record if found == "removed" else _without_its_shot(record)
        inputs.notes += [Problem("", "new_picture", portable(name)) for name in finder.notes]
    shots = _read_shots(inputs, workspace, list(users), progress)
    keeps_species = not register.names_species and any(
        shot.model.species.is_same(inputs.rules.species[0]) for shot in shots
    )
    repeats = set()
    for shot in shots:
        named = users[shot.shot_id]
        firsts = {records[index].species: index for index in reversed(named)}
        # Only where the rows are of one frond is it clear whose tray it is.
        is_one_frond = len({(_mention(records[at]).frond, records[at].frond_key) for at in named}) == 1
        rows = ", ".join(records[index].where for index in named[:_MAX_ROWS_NAMED])
        for index in named:
            record = records[index]
            if is_one_frond and index in firsts.values():
                records[index], *others = _with_trays(record, shot, inputs, firsts.keys(), keeps_species)
                records += others
                inputs.notes += disagreements(record, shot)
                continue
            inputs.problems.append(Problem(record.where, "twice", f"{record.shot} ({rows})"))
            records[index] = _without_its_shot(record)
            if is_one_frond:
                repeats.add(index)
    inputs.records = [record for index, record in enumerate(records) if index not in repeats]


def _with_trays(
    record: Record, shot: Contents, inputs: Inputs, listed: Collection[str], keeps_species: bool
) -> list[Record]:
    """Return the row with its tray, and a record for each further species on the shot that no row lists."""
    rules = inputs.rules
    on_shot = [rules.species_named(each.name) for each in species_on(shot)]
    is_unnamed = not record.species or (keeps_species and record.larvae is None)
    species = on_shot[0] if is_unnamed else rules.species_named(record.species)
    if species not in on_shot and len(listed) > 1:  # the shot does not say which larvae are this row's
        return [_without_its_shot(record)]
    record = record._replace(
        simulated=shot.simulated or bool(record.simulated), place=record.place or shot.position
    )
    records = [record._replace(tray=tray_of(shot, species), species=species.name)]
    for other in on_shot if species in on_shot else on_shot[1:]:
        if other is not species and other.name not in listed:
            tray = tray_of(shot, other)
            extra = record._replace(
                larvae=None, stages=None, dead=None, pupae=None, tray=tray, species=other.name
            )
            if record.larvae and tray.live and keeps_species:  # the field count may be of them all
                extra = with_doubt(extra, Doubt("species", "", (record.larvae,)))
                own_share = (
                    records[0].tray.live / (records[0].tray.live + tray.live) if records[0].tray else 0
                )
                records[0] = with_doubt(records[0], Doubt("species", "", (round(record.larvae * own_share),)))
            records.append(extra)
    return records


def _mention(record: Record) -> Mention:
    frond = [*block_key(record.estate, record.block), str(record.day), record.palm, record.frond]
    return Mention(record.shot, "|".join(map(name_key, frond)), record.day, record.block)


def _without_its_shot(record: Record) -> Record:
    if record.larvae is not None:
        return record._replace(tray=None)
    return uncounted(record, Doubt("shot", record.shot, ANY_COUNT))


def _read_shots(
    inputs: Inputs, workspace: Workspace, shot_ids: Sequence[int], progress: Progress
) -> list[Contents]:
    shots: list[Contents] = []
    for shot in workspace.fronds.contents(shot_ids):
        if (key := model_key(shot.model)) not in inputs.models:
            inputs.models[key] = ModelFacts.of(shot.model)
            known = inputs.rules.species
            further = [each for each in shot.model.all_species if not any(map(each.is_same, known))]
            inputs.rules = replace(inputs.rules, species=(*known, *further))
        if not len(shots) % 100:
            progress("Reading results", len(shots), len(shot_ids))
        shots.append(shot)
    return shots


def _settle(inputs: Inputs, register: Register) -> None:
    """Leave out what cannot be used, add the doubts, and keep only the models and species that are needed."""
    records = [record for record in _usable(inputs) if record.block and (record.is_counted or record.doubt)]
    plots = plots_of(with_absent_species(records, inputs.rules.species[0].name))
    for own in plots.values():
        own[:] = _whole_fronds(own, inputs)
    add_doubts(inputs, plots, register.swapped_days, register.unread)
    days_treated = treatment_days(inputs.treatments)
    for (estate, block, _), own in plots.items() if register.records else ():
        doubt_recounts(own, days_treated((estate, block)))
    inputs.records = [
        record for own in plots.values() if any(each.is_counted for each in own) for record in own
    ]
    inputs.problems = list(dict.fromkeys(inputs.problems))
    inputs.notes += boundary_notes(inputs.records, inputs.estate.blocks)
    _settle_treatments(inputs, {(estate, block) for estate, block, _ in plots})
    inputs.simulated = any(record.simulated for record in inputs.records)
    used = {record.tray.model for record in inputs.records if record.tray}
    inputs.models = {key: facts for key, facts in inputs.models.items() if key in used}
    counted = map(inputs.rules.species_named, dict.fromkeys(species for _, _, species in plots))
    inputs.rules = replace(inputs.rules, species=tuple(dict.fromkeys([*inputs.rules.species, *counted])))


def _usable(inputs: Inputs) -> Iterator[Record]:
    """Yield the records, without what is simulated in a real census, and without trays that are no count."""
    is_real = any(record.simulated is False for record in inputs.records)
    for record in inputs.records:
        if is_real and record.simulated:
            inputs.problems.append(Problem(record.where, "simulated"))
        elif record.tray and record.tray.other_class:
            kind = "whole" if record.tray.other_class == WHOLE else "classes"
            inputs.problems.append(Problem(record.where, kind, record.tray.other_class))
            yield _without_its_shot(record)
        else:
            yield record


def _whole_fronds(records: list[Record], inputs: Inputs) -> list[Record]:
    """Return one block's records. A frond of which a tray is missing no longer counts."""
    fronds = defaultdict(list)
    for record in records:
        fronds[record.frond_key].append(record)
    if len(fronds) == len(records):
        return records
    kept = []
    for rows in fronds.values():
        counts = [record.where for record in rows if record.larvae is not None]
        lost = next((each.doubt for each in rows if not each.is_counted), None)
        if lost and not counts:
            inputs.problems += [Problem(record.where, "incomplete") for record in rows if record.tray]
            kept.append(uncounted(rows[0], lost))
            continue
        if len(counts) > 1:
            kind = "repeated" if repeats_its_count([each for each in rows if each.is_counted]) else "added"
            inputs.notes.append(Problem(counts[0], kind, ", ".join(counts[:_MAX_ROWS_NAMED])))
        # A field count stands for its whole frond, whatever became of its trays.
        kept += [each for each in rows if each.is_counted or (each.doubt and each.doubt.kind != "shot")]
    return kept


def _settle_treatments(inputs: Inputs, blocks: set[tuple[str, str]]) -> None:
    """Leave out the treatments that are only planned, and name those of blocks that have no counts."""
    planned = [each for each in inputs.treatments if each.day > inputs.issued]
    if planned:
        inputs.notes.append(
            Problem("", "planned", ", ".join(f"{each.block} ({each.day})" for each in planned))
        )
    inputs.treatments = [each for each in inputs.treatments if each.day <= inputs.issued]
    blocks = blocks | {("", name) for _, name in blocks}
    strays = {
        f"{each.estate} {each.block}".strip()
        for each in inputs.treatments
        if block_key(each.estate, each.block) not in blocks
    }
    if strays:
        inputs.notes.append(Problem("", "treatment", ", ".join(sorted(strays))))
