"""List what a reader of the census should check: unusable records, withheld verdicts and assumptions."""

from collections import defaultdict
from collections.abc import Sequence

from hsi_lab.field_census.blocks import Assessed, Block
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.records import Record, row_of
from hsi_lab.field_census.register.account import row_runs

_MAX_PLACES_NAMED = 4
_NAMED_AS_PROBLEMS = ("count", "stages", "share", "fronds", "blanks", "shot", "date")


def reading_lines(inputs: Inputs, say: Phrases) -> list[str]:
    """Return the statement of how the register was read."""
    return [say(f"reading.{line.kind}", detail=line.detail) for line in inputs.reading]


def problem_lines(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[str]:
    """Return a line for each withheld verdict, and then for each record that could not be used."""
    withheld = [
        say("check.withheld", block=block_title(block, inputs), day=each.round.first, why=why)
        for block in blocks
        for each in block.rounds
        if (why := why_withheld(block, each, say, inputs.register))
    ]
    return withheld + [say.problem(problem, "problem") for problem in inputs.problems]


def note_lines(inputs: Inputs, blocks: Sequence[Block], say: Phrases) -> list[str]:
    """Return a line for each thing that was assumed, and each kind of doubt that changed no verdict."""
    harmless = defaultdict(list)
    for block in blocks:
        for each in block.rounds:
            for record in () if each.density.doubted else each.round.doubted:
                if record.doubt and record.doubt.kind not in _NAMED_AS_PROBLEMS:
                    harmless[record.doubt.kind].append(record)
    return [say.problem(note, "note") for note in inputs.notes] + [
        say("check.harmless", doubt=_doubt_text(records, say)) for records in harmless.values()
    ]


def why_withheld(block: Block, assessed: Assessed, say: Phrases, register: str = "") -> str:
    """Return the cause and the remedy of a withheld verdict, with the `register`'s name if it is given."""
    if assessed.density.obstacle == "threshold":
        return say("doubt.threshold", detail=block.species.name)
    return _doubt_text(assessed.density.doubted, say, register) if assessed.density.doubted else ""


def block_title(block: Block, inputs: Inputs) -> str:
    """Name a block in full, with its species unless that is the census's own."""
    name = f"{block.estate} {block.name}".strip()
    return name if block.species == inputs.rules.species[0] else f"{name} ({block.species.name})"


def _doubt_text(records: Sequence[Record], say: Phrases, register: str = "") -> str:
    doubt = records[0].doubt
    assert doubt is not None
    rows: dict[str, list[int]] = defaultdict(list)
    for sheet, number in (row_of(record.where) for record in records):
        rows[sheet] += [number] if number else []
    places = [
        f"{sheet} {say('format.rows', numbers=row_runs(numbers))}".strip() if numbers else sheet
        for sheet, numbers in list(rows.items())[:_MAX_PLACES_NAMED]
    ]
    if len(rows) > len(places):
        places.append("…")
    if not places[0].startswith(tuple(register.split(", "))):  # among several files, each row names its own
        places.insert(0, register)
    return say(f"doubt.{doubt.kind}", detail=doubt.detail, where=", ".join(places))
