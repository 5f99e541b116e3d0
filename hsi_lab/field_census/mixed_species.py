"""Give each species the fronds on which it was looked for and not found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hsi_lab.field_census.records import SAME_PALM, SECOND_PASS, Doubt, Record, block_key, uncounted
from hsi_lab.field_census.rounds import MIN_PALMS, round_starts
from hsi_lab.workspace.names import name_key


def with_absent_species(records: list[Record], own_species: str) -> list[Record]:
    """Return the records with a species on each, and a 0 wherever a frond lists only other species.

    Parameters
    ----------
    records
        Some may name no species.
    own_species
        That of a block in which no record names one.
    """
    names = {record.species for record in records}
    if len(names) == 1 and "" not in names:
        return records
    blocks = defaultdict(list)
    for record in records:
        blocks[block_key(record.estate, record.block)].append(record)
    completed: list[Record] = []
    for own in blocks.values():
        starts, rounds = round_starts((record.day for record in own), ()), defaultdict(list)
        for record in own:
            rounds[starts[record.day]].append(record)
        in_block = _species_in(own) or [own_species]
        for in_round in rounds.values():
            completed += _completed(in_round, _species_in(in_round) or in_block)
    return completed


def _completed(records: Sequence[Record], species: Sequence[str]) -> Iterator[Record]:
    """Yield one round's records, and its zeros."""
    fronds = defaultdict(list)
    for record in records:
        fronds[(name_key(record.palm), name_key(record.frond)) if record.palm else record.where].append(
            record
        )
        if record.species:
            yield record
        elif len(species) == 1:
            yield record._replace(species=species[0])
        else:
            yield from _of_any_species(record, species)
    for name in species:
        with_it = [rows for rows in fronds.values() if any(row.species == name for row in rows)]
        # Where its own rows have zeros, or its palms are a sample of their own, it may not have been sought.
        has_zeros = any(row.larvae == 0 for row in records if row.species == name)
        is_apart = len(with_it) >= MIN_PALMS and all(row.species == name for rows in with_it for row in rows)
        doubt = Doubt("absent", name, (None,)) if has_zeros or is_apart else None
        for rows in fronds.values():
            seen = next((row for row in rows if row.is_counted), None)
            if seen and seen.palm and all(row.species not in (name, "") for row in rows):
                yield seen._replace(
                    species=name,
                    larvae=0,
                    stages=None,
                    dead=None,
                    pupae=None,
                    tray=None,
                    shot="",
                    doubt=_if_no_frond(seen.doubt) or doubt,
                )


def _if_no_frond(doubt: Doubt | None) -> Doubt | None:
    """A row that may be no frond, or of one of several palms, gives the other species no sure 0."""
    if doubt and doubt.kind in (SAME_PALM, SECOND_PASS):
        return doubt._replace(otherwise=())
    return doubt._replace(otherwise=(None,)) if doubt and None in doubt.otherwise else None


def _of_any_species(record: Record, species: Sequence[str]) -> Iterator[Record]:
    """An empty frond is empty of them all. Larvae with no name may be of any."""
    count = record.live
    for name in species:
        if count:
            yield uncounted(record._replace(species=name), Doubt("species", "", (0, count)))
        else:
            yield record._replace(species=name)


def _species_in(records: Sequence[Record]) -> list[str]:
    return [name for name in dict.fromkeys(record.species for record in records) if name]
