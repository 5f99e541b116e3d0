import json
from pathlib import Path

import pytest

import hsi_lab
from hsi_lab.estate.boundaries import read_features
from tests.support.census_makers import HIGH, LOW, census_of, fronds
from tests.support.field_makers import position_in, write_estate

ODD_NAME = "</script><img src=x>"


def placed(rows, index):
    for number, row in enumerate(rows):
        row["latitude"], row["longitude"] = position_in(
            index, 0.1 + 0.2 * (number % 5), 0.3 + 0.4 * (number // 5)
        )
    return rows


@pytest.fixture
def issued():
    rows = placed(fronds("A", HIGH, "2026-01-01"), 0) + placed(fronds("A", [1] * 9 + [19]), 0)
    rows += fronds(ODD_NAME, [0] * 10, pupae=30) + placed(fronds("C", HIGH), 2)
    return census_of(rows, boundaries=write_estate(["A", ODD_NAME, "C", "D"]))


def properties(name):
    return [each["properties"] for each in json.loads(Path("out", name).read_bytes())["features"]]


def test_the_exports_hold_statuses_and_hot_spots(issued):
    assert {each["block"]: each["status"] for each in properties("blocks.geojson")} == {
        "A": "below",
        ODD_NAME: "pupated",
        "C": "above",
    }
    palms = properties("palms.geojson")
    assert len(palms) == 20
    assert [(each["block"], each["larvae_per_frond"]) for each in palms if each["hot_spot"]] == [
        ("C", 44),
        ("A", 19),
    ]
    assert [each.attributes["name"] for each in read_features(Path("out/map.kml"))] == ["C", ODD_NAME, "A"]
    assert ODD_NAME not in Path("out/map.html").read_text(encoding="utf-8")
    hsi_lab.census(issued.archive, out="again")
    assert Path("again/map.html").read_bytes() == Path("out/map.html").read_bytes()


def test_the_map_steps_through_the_rounds_without_a_network(issued, page):
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.set_viewport_size({"width": 400, "height": 750})
    page.goto(address := Path("out/map.html").absolute().as_uri())
    assert ODD_NAME in page.locator("#marks").text_content()
    page.locator("#blocks path").nth(1).click()
    assert page.locator("#about").inner_text().startswith("A: Below. 2.8")
    assert page.locator("#marks .hot text").all_text_contents() == ["19"]
    page.click("#earlier")
    assert page.locator("#about").inner_text().startswith("A: Above. 30.0")
    assert (requests, faults) == ([address], [])


def test_positions_outside_their_block_and_unlisted_blocks_are_named():
    issued = census_of(placed(fronds("A", LOW), 1) + fronds("Z", LOW), boundaries=write_estate("AB"))
    assert "outside the boundary of block Sungai A (2, 3, " in issued.notes[0]
    assert issued.notes[1].endswith("no area or outline: Z.")


def test_a_planned_palm_without_a_position_is_drawn_where_the_plan_put_it():
    hsi_lab.plan(write_estate("A"), out="kit", palms=6)
    [planned] = hsi_lab.plan(out="kit", palms=6).blocks
    census_of([row | {"palm": palm.name} for row, palm in zip(fronds("A", LOW), planned.palms, strict=False)])
    drawn = read_features(Path("out/palms.geojson"))
    assert [each.geometry.coords[0][::-1] for each in drawn] == [palm.position for palm in planned.palms]
    assert {each.attributes["position"] for each in drawn} == {"planned"}
