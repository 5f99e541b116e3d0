from datetime import date, timedelta
from pathlib import Path

import openpyxl
import pytest
from pypdf import PdfReader

import hsi_lab
from hsi_lab import HsiLabError, Workspace
from tests.support.census_makers import HIGH, LOW, census_of, fronds
from tests.support.field_makers import fill_in_order

TODAY = date.today()


def ago(count):
    return TODAY - timedelta(count)


def first_round(day=TODAY):
    Path("blocks.csv").write_text("block,hectares,gang\nA,30,\nB,12.5,\nC,10,\nD,8,\n=E,4,a/b\n")
    young, old = fronds("A", HIGH, day, column="S1"), fronds("B", HIGH, day, column="S5")
    return (
        young
        + old
        + fronds("C", HIGH, day, column="S1")
        + fronds("D", LOW, day, column="S1")
        + fronds("=E", HIGH, day, column="S5")
    )


def test_page_one_gives_the_land_and_each_gang_its_sheet():
    issued = census_of(first_round(), boundaries="blocks.csv", gangs="North,South")
    assert issued.summary[1].startswith("Land to treat: 56.5 ha (16.5 ha now; 40.0 ha by ")
    assert "Land to treat: 56.5 ha" in PdfReader("out/report.pdf").pages[0].extract_text()
    assert len(PdfReader("out/work-order.pdf").pages) == 3
    book = openpyxl.load_workbook("out/work-order.xlsx")
    assert {sheet.title: [row[1:3] for row in list(sheet.values)[4:]] for sheet in book} == {
        "North": [("B", 12.5), ("C", 10)],
        "South": [("A", 30)],
        "a b": [("=E", 4)],
    }
    assert book["a b"]["B5"].data_type == "s"
    assert book["South"]["D5"].value.date() == ago(-20)


@pytest.mark.parametrize("language", ["en", "ms", "id"])
def test_it_returns_as_the_treatment_record_with_cost_and_efficacy(language, cli):
    rows = first_round(ago(10))
    census_of(rows, boundaries="blocks.csv", gangs=2, language=language)
    fill_in_order("out/work-order.xlsx", {"A": (ago(8), "mine"), "B": (ago(8), "Mine", 10)}, "back.xlsx")
    assert "Recorded 2 treatments" in cli("treatments", "back.xlsx").stdout
    Path("products.csv").write_text("Product;Price per ha\nMine;80,50\n")
    for block, count in (("A", 3), ("B", 6), ("C", 30)):
        rows += fronds(block, [count] * 10, ago(0), column="S2")
    census_of(rows, products="products.csv")
    assert list(openpyxl.load_workbook("out/census.xlsx")["products"].values)[1] == (
        "Mine",
        2,
        40,
        80.5,
        3220,
        None,
        85,
    )
    assert "3\N{NBSP}220.00" in Path("out/report.html").read_text(encoding="utf-8")


def test_an_order_filled_in_where_it_lies_is_read_and_never_replaced():
    rows = first_round(ago(3))
    census_of(rows)
    fill_in_order("out/work-order.xlsx", {"A": (ago(1), "")})
    filled = Path("out/work-order.xlsx").read_bytes()
    issued = census_of(rows)
    assert [block.name for block in issued.blocks if block.action == "treated"] == ["A"]
    assert issued.paths[-1].name == "work-order-2.xlsx"
    census_of(fronds("A", LOW, TODAY))
    assert [path.read_bytes() for path in Path("out").glob("work-order*")] == [filled]


def test_a_corrected_order_replaces_its_own_rows_and_may_be_given_to_the_census():
    census_of(first_round(ago(5)))
    for day in (ago(4), ago(2)):
        hsi_lab.record_treatments(fill_in_order("out/work-order.xlsx", {"A": (day, "")}, "back.xlsx"))
    with Workspace() as workspace:
        assert workspace.fronds.treatments() == [("", "A", ago(2))]
    issued = hsi_lab.census(["register.csv", "back.xlsx"], workspace="none")
    assert (issued.problems, issued.blocks[-2].treated_since) == ([], ago(2))


@pytest.mark.parametrize(
    ("entry", "cause"),
    [((None, "Mine"), "no date"), (("done", ""), "'done' is not a date"), ((ago(-3), ""), "in the future")],
)
def test_a_faulty_row_is_named_and_nothing_is_recorded(entry, cause):
    census_of(first_round())
    fill_in_order("out/work-order.xlsx", {"B": (TODAY, ""), "A": entry}, "back.xlsx")
    with pytest.raises(HsiLabError, match=rf"back.xlsx, row \d.*{cause}"):
        hsi_lab.record_treatments("back.xlsx")
    assert not Path("hsi-workspace").exists()


def test_a_large_estates_page_one_is_one_page_and_no_block_is_lost():
    names = [f"Block {number} of the long valley" for number in range(60)]
    census_of([row for name in names for row in fronds(name, HIGH[:5], TODAY, column="S2")], language="id")
    first, second, *_ = (page.extract_text() for page in PdfReader("out/report.pdf").pages)
    shown = first.count("Di atas")
    assert f"{60 - shown} blok lagi tercantum" in first
    assert "Blok lainnya" in second
    assert Path("out/report.html").read_text(encoding="utf-8").count('<td class="above"') == 60
