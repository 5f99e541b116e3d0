"""Registers, and workspaces with chosen larvae, for the census's tests."""

import csv
from dataclasses import replace
from pathlib import Path

import hsi_lab
from tests.support.makers import write_tray

HIGH = [31, 22, 40, 27, 35, 19, 28, 44, 25, 29]
LOW = [0, 2, 1, 0, 3, 1, 0, 4, 2, 1]
NEAR = [14, 3, 9, 21, 6, 12, 2, 17, 25, 11]


def fronds(block, counts, date="2026-01-15", column="larvae", **others):
    return [
        {"block": block, "date": date, "palm": palm, "frond": 17, column: count} | others
        for palm, count in enumerate(counts, start=1)
    ]


def write_register(rows, path="register.csv"):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        table.writeheader()
        table.writerows(rows)
    return path


def census_of(rows, **options):
    return hsi_lab.census(write_register(rows), out="out", **options)


def blocks_csv(folder="out"):
    with Path(folder, "blocks.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def score_trays(count):
    """Real shots t0, t1 ... of four larvae, S2 to S5."""
    hsi_lab.score([write_tray(f"t{number}.hdr", seed=number) for number in range(count)])
    return [f"t{number}" for number in range(count)]


def restage(name, larvae=None, **changes):
    """Store another result for a shot: `larvae` maps a larva's number to its new fields."""
    with hsi_lab.Workspace() as workspace, workspace.database.transaction():
        shot = workspace.shots[name]
        changed = [replace(larva, **(larvae or {}).get(larva.number, {})) for larva in shot.larvae]
        workspace.files.record_result(replace(shot, larvae=changed, **changes), "test")
