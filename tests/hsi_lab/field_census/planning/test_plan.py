import csv
from pathlib import Path

import numpy as np
import pytest
import shapely
from defusedxml.ElementTree import fromstring
from pypdf import PdfReader
from pyxform.xls2xform import convert

import hsi_lab
from calibration.target import find_target
from hsi_lab.estate.blocks import EstateBlock
from hsi_lab.field_census.planning.sampling import choose_palms
from hsi_lab.pipeline.codes import find_codes
from tests.support.census_makers import census_of, fronds
from tests.support.field_makers import SIDE, printed, square, write_estate


def planned_codes():
    with Path("kit/plan.csv").open(encoding="utf-8") as file:
        return [row["code"] for row in csv.DictReader(file)]


def test_palms_cover_an_l_shaped_block_and_lie_inside_it():
    squares = [shapely.Polygon(square(index)) for index in (0, 1, 25)]
    block = EstateBlock(name="A", outline=shapely.union_all(squares).buffer(SIDE / 1e6))
    palms = choose_palms(block)
    within = [sum(each.contains(shapely.Point(palm.position[::-1])) for palm in palms) for each in squares]
    assert sum(within) == len(palms) == len({palm.name for palm in palms}) == 59
    assert min(within) >= 15


def test_doubling_keeps_the_usual_palms_and_stays_within_the_planting():
    block = EstateBlock(name="A", rows=12, palms_per_row=30)
    usual, doubled = choose_palms(block), choose_palms(block, doubled=True)
    assert (len(usual), len(set(doubled))) == (10, 20)
    assert set(usual) < set(doubled)
    assert all(1 <= palm.row <= 12 and 1 <= palm.number <= 30 for palm in doubled)
    assert len(choose_palms(EstateBlock(name="A", rows=2, palms_per_row=3), doubled=True)) == 6


def test_close_and_rising_blocks_get_more_palms(cli):
    cli("plan", write_estate("ABCD"), "--out", "kit", "--palms", 5)
    assert "Why there are more" not in PdfReader("kit/walking-list.pdf").pages[0].extract_text()
    rows = (
        fronds("A", [1, 0] * 5) + fronds("B", [8, 12] * 5) + fronds("C", [4, 5] * 5) + fronds("D", [40] * 10)
    )
    census_of(rows + fronds("C", [0] * 10, "2026-01-01") + fronds("A", [8, 12] * 5, "2026-01-01"))
    for last in (None, "out"):
        kit = hsi_lab.plan(out="kit", palms=5, last=last)
        assert [(len(each.palms), each.reason) for each in kit.blocks] == [
            (5, ""),
            (10, "close"),
            (10, "rising"),
            (5, ""),
        ]
        assert "Why there are more" in PdfReader("kit/walking-list.pdf").pages[0].extract_text()


@pytest.mark.parametrize("bench", [False, True])
def test_each_page_has_its_code_and_gives_the_scale(bench):
    hsi_lab.plan(write_estate(["98/A"]), out="kit", palms=3, bench=bench)
    codes = planned_codes()
    assert len(PdfReader("kit/pages.pdf").pages) == len(codes) == 3
    page = printed("kit/pages.pdf", 2, px_per_mm=1 / 0.14) / np.float32(255)
    view = page[560:1560, 250:1250] if bench else page  # a bench camera sees the middle 140 mm
    assert [code.text for code in find_codes(view)] == [codes[2]]
    assert codes[2].startswith("Sungai/98%2FA/R")
    assert find_target(view).scale.mm_per_px == pytest.approx(0.14, rel=0.005)
    labels = printed("kit/labels.pdf") / np.float32(255)
    assert {code.text for code in find_codes(labels)} == set(codes)


@pytest.mark.parametrize("estate", ["", "Sungai Besar"])
def test_pyxform_takes_the_form_and_names_stay_text(estate):
    names = ["A 1", "${larvae}", "<b>&", "=1+1"]
    hsi_lab.plan(write_estate(names, estate=estate), out="kit", palms=1, language="ms")
    form = convert("kit/form.xlsx")
    assert form.warnings == []
    root = fromstring(form.xform)
    assert [each.text for each in root.iterfind(".//{*}instance[@id='blocks']//{*}name")] == names
    assert root.find(".//{*}output") is None
    assert len(root.findall(".//{*}translation")) == 3
    assert root.find(".//{*}translation[@default]").get("lang") == "Bahasa Melayu (ms)"
    asked = {each.get("nodeset").rpartition("/")[2] for each in root.iterfind(".//{*}bind")}
    assert asked >= {"block", "palm", "position", "larvae", "photo", "dead", "pupae", "S3"}
    assert "<b>&" in PdfReader("kit/walking-list.pdf").pages[0].extract_text()


def test_an_unknown_size_is_said_and_an_edited_kit_is_kept(cli):
    Path("blocks.csv").write_text("block\nA\n")
    assert "10 ha was assumed" in cli("plan", "blocks.csv", "--out", "kit").stderr
    Path("kit/plan.csv").write_text("mine")
    assert "--overwrite" in cli("plan", "--out", "kit", status=1).stderr
    assert Path("kit/plan.csv").read_text() == "mine"
