"""Registers, and workspaces with chosen larvae, for the census's tests."""

import csv
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import xlsxwriter

import hsi_lab
from tests.support.makers import write_tray

HEAD = ["block", "date", "palm", "larvae"]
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


def write_table(rows, path="register.csv", encoding="utf-8", separator=","):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def write_sheets(sheets, merges=(), path="register.xlsx"):
    """`merges` are (top, left, bottom, right), and apply to every sheet."""
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for merge in merges:
                sheet.merge_range(*merge, "")
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if cell not in (None, ""):
                        sheet.write(number, column, cell)
    return path


def ago(days):
    return date.today() - timedelta(days)


def block_rows(name, day, counts, *more):
    """Rows under `HEAD`, with `more` cells after each count."""
    return [[name, day, palm, count, *more] for palm, count in enumerate(counts, start=1)]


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
