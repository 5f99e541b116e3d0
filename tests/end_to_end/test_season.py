"""A season on a small estate, in which nobody types a block, a palm or the date of a count.

The pages are the kit's own, but their larvae are drawn and the photos simulated.
"""

import csv
import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import openpyxl

from tests.support.census_makers import blocks_csv
from tests.support.field_makers import (
    fill_in_order,
    photographed,
    printed,
    save_photo,
    with_larvae,
    write_estate,
)

FIRST, TREATED, SECOND = (date.today() - timedelta(days) for days in (9, 7, 0))
S2_MM = 4.6


def walk_the_round(day, larvae_by_block, rng):
    """Print each page, lay that palm's larvae on it, and photograph it there."""
    with Path("kit/plan.csv").open(encoding="utf-8") as file:
        planned = list(csv.DictReader(file))
    counts = {block: iter(larvae) for block, larvae in larvae_by_block.items()}
    for index, frond in enumerate(planned):
        page = with_larvae(printed("kit/pages.pdf", index), [S2_MM] * next(counts[frond["block"]]), rng)
        position = float(frond["latitude"]), float(frond["longitude"])
        name = f"DCIM/IMG_{rng.integers(10**6)}.{'jpg' if index % 5 else 'heic'}"
        save_photo(name, photographed(page, rng), f"{day} 09:{index:02}:00", position)
    return [frond["code"] for frond in planned]


def test_a_season(cli, table):
    rng = np.random.default_rng(20)
    cli("plan", write_estate("AB"), "--out", "kit", "--palms", 5)
    codes = walk_the_round(FIRST, {"A": [28, 24, 31, 26, 29], "B": [1, 1, 0, 2, 1]}, rng)
    cli("score", "DCIM")
    read = ["/".join(row[name] for name in ("estate", "block", "palm", "frond")) for row in table("shots")]
    assert sorted(read) == sorted(codes)

    assert "Land to treat: 19.7 ha" in cli("census", "--out", "first").stdout
    assert [
        (row["block"], row["date"], row["fronds"], row["larvae"], row["verdict"])
        for row in blocks_csv("first")
    ] == [
        ("A", str(FIRST), "5", "138", "above"),
        ("B", str(FIRST), "5", "5", "below"),
    ]
    assert blocks_csv("first")[0]["hatch_start"] > blocks_csv("first")[0]["window_end"] > str(FIRST)

    cli("treatments", fill_in_order("first/work-order.xlsx", {"A": (TREATED, "Ours")}, "returned.xlsx"))
    cli("plan", "--out", "kit", "--palms", 5)
    assert walk_the_round(SECOND, {"A": [0] * 5, "B": [1, 2, 0, 1, 3]}, rng) == codes
    cli("score", "DCIM")
    Path("products.csv").write_text("product,price per ha\nOurs,100\n")
    cli("census", "--out", "second", "--products", "products.csv")

    rows = blocks_csv("second")
    assert [(row["block"], row["larvae"], row["verdict"]) for row in rows if row["date"] == str(SECOND)] == [
        ("A", "0", "below"),
        ("B", "7", "below"),
    ]
    assert rows[1]["treated_on"] == str(TREATED)
    _, product = openpyxl.load_workbook("second/census.xlsx")["products"].values
    assert product == ("Ours", 1, 19.66, 100, 1966, None, 100)
    palms = json.loads(Path("second/palms.geojson").read_bytes())["features"]
    assert [each["properties"]["position"] for each in palms] == ["measured"] * 10
    assert not Path("second/work-order.xlsx").exists()
