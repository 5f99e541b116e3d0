"""How long a census takes, from the command's start to its four files.

python -m benchmarks.census [usual] [register] [large]
"""

import csv
import json
import shutil
import sys
import tempfile
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import numpy as np

import hsi_lab
from benchmarks.harness import HSI_LAB, heading, machine, row, run

SAMPLES = Path(__file__).parents[1] / "sample_cubes"
ESTATES = {
    "usual": (50, 1, 5),
    "register": (200, 25, 4),
    "large": (500, 26, 60),
}  # blocks, rounds, and the target in seconds
COUNTED_PALMS, IMAGED_PALMS = 20, 10
CHANGED = {  # the columns in which a copy differs from its original
    "shots": {
        "id": "copies.id",
        "fingerprint": "printf('%032x', copies.id)",
        "sample": "copies.sample",
        "tray": "copies.id",
    },
    "files": {
        "id": "copies.id",
        "path": "'captures/' || copies.id || '.hdr'",
        "name": "copies.id",
        "shot_id": "copies.id",
        "fingerprint": "printf('%032x', copies.id)",
    },
    "results": {"id": "copies.id", "shot_id": "copies.id"},
    "larvae": {"result_id": "copies.id"},
}


def fronds(blocks, rounds, palms):
    for block, round_, palm in product(range(blocks), range(rounds), range(palms)):
        day = date(2026, 1, 5) + timedelta(14 * round_ + block % 5)
        yield {"estate": "", "block": f"{block:03}", "date": str(day), "palm": str(palm), "frond": "17"}


def write_register(path, rows):
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)
    return path


def field_counts(path, blocks, rounds):
    """By instar, with coordinates, controls and a treatment of every fourth block."""
    rng, rows = np.random.default_rng(0), list(fronds(blocks, rounds, COUNTED_PALMS))
    means = rng.lognormal(1.8, 0.8, blocks * rounds).repeat(COUNTED_PALMS)
    stages = rng.multinomial(rng.negative_binomial(1.5, 1.5 / (1.5 + means)), [0.1, 0.3, 0.3, 0.2, 0.1])
    for frond, counts in zip(rows, stages.tolist(), strict=True):
        block = int(frond["block"])
        frond |= {f"S{number}": count for number, count in enumerate(counts, start=1)}
        frond |= {
            "treated_on": "2026-11-30" * (block % 4 == 0 and rounds > 1),
            "control": "yes" * (block % 50 == 1),
        }
        frond |= {
            "latitude": round(3.9 + block // 25 / 200, 4),
            "longitude": round(101 + block % 25 / 200, 4),
        }
    return write_register(path, rows)


def imaged(folder, blocks, rounds):
    """A workspace with a shot for each frond, all copies of the samples' results, and their register."""
    hsi_lab.score(SAMPLES, workspace=folder)
    rows = list(fronds(blocks, rounds, IMAGED_PALMS))
    with hsi_lab.Workspace(folder) as workspace, workspace.database.transaction():
        execute, originals = workspace.database.execute, len(workspace.shots)
        execute("CREATE TEMP TABLE copies (id, original, sample)")
        workspace.database.execute_many(
            "INSERT INTO copies VALUES (?, ?, ?)",
            [(100 + index, 1 + index % originals, json.dumps(each)) for index, each in enumerate(rows)],
        )
        for table, changed in CHANGED.items():
            names = [column[1] for column in execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changed.get(name, f"{table}.{name}") for name in names)
            key = {"shots": "shots.id", "larvae": "result_id"}.get(table, "shot_id")
            source = f"copies CROSS JOIN {table} ON {key} = original"
            execute(f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {source}")
    named = [each | {"shot": 100 + index} for index, each in enumerate(rows)]
    return write_register(folder.with_suffix(".csv"), named)


def main(names):
    machine()
    heading("Blocks", "Rounds", "From", "Fronds", "Seconds", "Target", "Peak MB")
    for blocks, rounds, target_s in map(ESTATES.get, names):
        with tempfile.TemporaryDirectory() as scratch:
            workspace, out = Path(scratch, "workspace"), Path(scratch, "out")
            for source, palms, arguments in (
                ("Field counts", COUNTED_PALMS, [field_counts(Path(scratch, "counts.csv"), blocks, rounds)]),
                ("A register of shots", IMAGED_PALMS, [imaged(workspace, blocks, rounds)]),
                ("The station's details", IMAGED_PALMS, []),
            ):
                ran = run(*HSI_LAB, "census", *arguments, "-w", workspace, "--out", out)
                assert len((out / "blocks.csv").read_text().splitlines()) == blocks * rounds + 1
                shutil.rmtree(out)
                count = f"{blocks * rounds * palms:,}"
                row(
                    blocks,
                    rounds,
                    source,
                    count,
                    f"{ran.seconds:.1f}",
                    f"under {target_s}",
                    round(ran.peak_mb),
                )


if __name__ == "__main__":
    main(sys.argv[1:] or ESTATES)
