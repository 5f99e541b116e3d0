"""How many QR codes are read, what seeking them costs, and the time of a large mapped census.

python -m benchmarks.field [codes] [cost] [estate]
"""

import contextlib
import csv
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

import hsi_lab
from benchmarks.harness import heading, row
from hsi_lab.pipeline.codes import find_codes
from tests.support import field_makers as makers
from tests.support.census_makers import write_register

BLOCKS, ROUNDS, PALMS = 500, 26, 10


def planned_codes(estate, palms):
    hsi_lab.plan(makers.write_estate(["7", "PM 2008/B"], estate=estate), out="kit", palms=palms)
    with Path("kit/plan.csv").open(encoding="utf-8") as file:
        return [frond["code"] for frond in csv.DictReader(file)]


def codes():
    """Simulated photos of the kit's pages, at WhatsApp's 1600 pixels and turned any of four ways."""
    rng = np.random.default_rng(2020)
    heading("Photos", "Read", "Misread")
    for name, palms, view in (
        ("Tilted, shadowed and a little blurred", 100, {"blur_px": 0.9}),
        ("Twice the tilt and the blur", 50, {"blur_px": 1.8, "tilt": 0.09}),
    ):
        expected, read, misread = planned_codes("Ladang Sungai Besar", palms), 0, 0
        for index, text in enumerate(expected):
            photo = makers.photographed(makers.printed("kit/pages.pdf", index), rng, **view)
            plane = makers.as_sent(np.rot90(photo, index), quality=int(rng.integers(50, 80)))
            found = {code.text for code in find_codes(plane)}
            read += text in found
            misread += bool(found - {text})
        row(name, f"{read} of {len(expected)}", misread)


def cost():
    """The processor time inside `find_codes`, over that of the rest of `score`."""
    rng = np.random.default_rng(1)
    planned_codes("Sungai", 3)
    for index in range(6):
        page = makers.with_larvae(makers.printed("kit/pages.pdf", index), [5.9] * 12, rng)
        photo = makers.photographed(page, rng)
        makers.save_photo(f"2 MP photo/{index}.jpg", photo)
        makers.save_photo(f"12 MP photo/{index}.jpg", cv2.resize(photo, (3000, 4000)), quality=92)
    hsi_lab.simulate("cube", trays=6, mixed=True, seed=1)
    spent_s = []

    def timed(plane):
        started = time.thread_time()
        found = find_codes(plane)
        spent_s.append(time.thread_time() - started)
        return found

    heading("Shot", "Seeking codes", "The rest", "Added")
    for folder in ("2 MP photo", "12 MP photo", "cube"):
        hsi_lab.score(folder, workspace=None)  # loads the networks
        spent_s.clear()
        with patch("hsi_lab.pipeline.detect.find_codes", timed):
            started = time.process_time()
            hsi_lab.score(folder, workspace=None)
            rest_s = time.process_time() - started - sum(spent_s)
        row(
            folder,
            *(f"{1000 * each / len(spent_s):.1f} ms" for each in (sum(spent_s), rest_s)),
            f"{sum(spent_s) / rest_s:.1%}",
        )


def write_large_estate():
    rng, rows = np.random.default_rng(0), []
    for block in range(BLOCKS):
        level, age = rng.lognormal(1.3, 1), rng.integers(7)
        for number in range(ROUNDS):
            day = date.today() - timedelta(14 * (ROUNDS - 1 - number))
            stage = (age + number) % 7
            column = f"S{stage + 1}" if stage < 6 else "pupae"
            for palm, count in enumerate(rng.negative_binomial(3, 3 / (3 + level), PALMS)):
                latitude, longitude = np.round(makers.position_in(block, *rng.uniform(0.05, 0.95, 2)), 6)
                frond = {
                    "block": block,
                    "date": day,
                    "palm": palm + 1,
                    "latitude": latitude,
                    "longitude": longitude,
                }
                rows.append(
                    frond | dict.fromkeys(("S1", "S2", "S3", "S4", "S5", "S6", "pupae"), 0) | {column: count}
                )
    return write_register(rows), makers.write_estate(map(str, range(BLOCKS)))


def estate():
    register, boundaries = write_large_estate()
    started = time.process_time()
    hsi_lab.census(register, out="report", boundaries=boundaries, gangs=4)
    heading("Census", "Processor time", "Target")
    row(
        f"{BLOCKS} mapped blocks, {ROUNDS} rounds of {PALMS} palms",
        f"{time.process_time() - started:.1f} s",
        "30 s",
    )


if __name__ == "__main__":
    for part in (codes, cost, estate):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                part()
