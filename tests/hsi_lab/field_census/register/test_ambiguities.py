"""A register that can be read in two ways gets its clean form's verdict, or none."""

from datetime import datetime, time

import openpyxl
import pandas as pd
import pytest

import hsi_lab
from tests.support.census_makers import (
    HEAD,
    HIGH,
    LOW,
    ago,
    block_rows,
    score_trays,
    write_sheets,
    write_table,
)

DAY = ago(1)
SIX = [5, 7, 6, 4, 8, 6, 5, 7, 6, 6]
OTHER_SIX = [7, 6, 8, 5, 6, 7, 4, 6, 5, 6]
FROND, NOTES = [*HEAD, "frond"], [*HEAD, "remarks"]


def rows_of(palms, counts, *more, block="A"):
    return [[block, DAY, palm, count, *more] for palm, count in zip(palms, counts, strict=True)]


def by_palm(*passes):
    return [row for rows in zip(*passes, strict=True) for row in rows]


def a(counts, *more, day=DAY):
    return block_rows("A", day, counts, *more)


def noted(counts, *notes):
    return [NOTES, *([*row, note] for row, note in zip(a(counts), [*notes, *[""] * 10], strict=False))]


def larva_rows(cells):
    return [["A", DAY, palm, *cells(larva)] for palm, count in enumerate(HIGH, 1) for larva in range(count)]


def outcomes(census):
    return {
        each.name: (each.latest.density.verdict, round(each.latest.density.mean, 2)) for each in census.blocks
    }


WITHHELD = {
    "second_pass: palms in rows, sorted": [FROND, *by_palm(a(SIX, 17), a(OTHER_SIX, 17))],
    "second_pass: three palms in each row": [HEAD, *rows_of([1, 2, 3] * 3, HIGH[:9])],
    "second_pass: three empty palms in each row": [HEAD, *rows_of([1, 2, 3] * 4, [0] * 12)],
    "second_pass: a row each day": [HEAD, *a(HIGH[:3], day=ago(2)), *a(HIGH[3:7])],
    "second_pass: two rounds": [HEAD, *a([60] * 5 + [70] * 5), *a(SIX)],
    "second_pass: two rounds at two times": [
        HEAD,
        *by_palm(a(HIGH, day=datetime.combine(DAY, time(8))), a(SIX, day=datetime.combine(DAY, time(15)))),
    ],
    "same_palm: three palms in each row, sorted": [HEAD, *rows_of(sorted([1, 2, 3] * 3), HIGH[:9])],
    "same_day: by a column": [[*HEAD, "round"], *a(HIGH, 1), *a(LOW, 2)],
    "same_day: the later one first": [[*HEAD, "round"], *a(HIGH, 2), *a(LOW, 1)],
    "same_day: by headings": [
        [*HEAD[:3], "Round 1", "Round 2"],
        *([*row, count] for row, count in zip(a(HIGH), LOW, strict=True)),
    ],
    "swapped: palm and count": [HEAD, *rows_of(HIGH, range(1, 11))],
    "swapped: every tenth palm": [HEAD, *rows_of(LOW, range(10, 101, 10))],
    "swapped: uneven palms": [HEAD, *rows_of(SIX, [12, 19, 23, 31, 38, 44, 47, 58, 63, 70])],
    "swapped: a few palms, one missing": [HEAD, *rows_of(HIGH[:6], [1, 2, 4, 5, 6, 7])],
    "swapped: fronds and count": [[*HEAD[:3], "No. of fronds", "larvae"], *a(HIGH, 2)],
    "swapped: shuffled palms": [HEAD, *rows_of(HIGH, [3, 9, 1, 7, 5, 10, 2, 8, 4, 6])],
    "swapped: palms in both columns": [HEAD, *a(range(1, 11))],
    "swapped: frond and count": [[*HEAD[:3], "frond", "larvae"], *a(LOW, 17)],
    "swapped: frond and palm": [["block", "date", "frond", "larvae", "palm"], *a(HIGH, 17)],
    "swapped: row and count": [
        [*HEAD[:3], "row", "larvae"],
        *([*row, 1 + at // 3] for at, row in enumerate(a(HIGH[:9]))),
    ],
    "swapped: block and count": [["larvae", "date", "palm", "block"], *block_rows(12, DAY, [0] * 5 + SIX)],
    "swapped: block and palm": [["palm", "date", "block", "larvae"], *a(HIGH)],
    "unit: in a column": [[*HEAD, "unit"], *a(LOW, "per leaflet")],
    "unit: in Indonesian": [[*HEAD, "Satuan"], *a(LOW, "ekor/anak daun")],
    "unit: a bare leaflet": [[*HEAD, "Sampling unit"], *a(LOW, "leaflet")],
    "unit: the whole palm": [[*HEAD, "unit"], *a(HIGH, "larvae/palm")],
    "unit: in a title": [["Bagworm census (one side only)"], HEAD, *a(SIX)],
    "unit: in a footnote": [HEAD, *a(SIX), ["Nota: kiraan separuh pelepah"]],
    "unit: beside a detail": [["Estate: North", "Leaflets examined:", 20], HEAD, *a(SIX)],
    "unit: in notes": [NOTES, *a(SIX, "half frond")],
    "unit: leaflets in a column": [[*HEAD, "No. of leaflets"], *a(LOW, 10)],
    "unit: in a long table": [
        [*HEAD[:3], "trait", "value", "unit"],
        *(
            [*row[:3], *cells]
            for row in a(LOW)
            for cells in (("height", 7, "m"), ("larvae", row[3], "per leaflet"))
        ),
    ],
    "which_frond: Pelepah sampel": [[*HEAD, "Pelepah sampel"], *a([3 * count for count in SIX], 3)],
    "larva_rows: each counted as 1": [HEAD, *larva_rows(lambda larva: [1])],
    "larva_rows: with its instar": [[*HEAD, "instar"], *larva_rows(lambda larva: [1, 2 + larva % 3])],
    "larva_rows: numbered": [[*HEAD[:3], "Larva no."], *larva_rows(lambda larva: [larva + 1])],
    "larva_rows: numbered through": [FROND, *rows_of(sorted([*range(1, 11)] * 4), range(1, 41), 17)],
    "larva_rows: ticked": [[*HEAD[:3], "S2", "S3"], *larva_rows(lambda larva: [larva % 2, 1 - larva % 2])],
    "larva_rows: with no palm": [["block", "date", "larvae"], *[["A", DAY, 1]] * 40],
    "other_species: on every row": [NOTES, *a(SIX, "Mahasena corbetti")],
    "other_species: within the count": [NOTES, *a(HIGH, "Metisa + Pteroma")],
    "other_species: with its own counts": noted(LOW, "also 25 M. corbetti", "", "Mahasena 30"),
    "other_species: in numbers": noted(LOW, "banyak ulat api"),
    "other_species: in a footnote": [HEAD, *a(HIGH), ["Note: counts include Pteroma pendula"]],
}


@pytest.mark.parametrize("name", WITHHELD)
def test_what_may_change_the_verdict_withholds_it_and_names_the_file(name):
    census = hsi_lab.census(write_table(WITHHELD[name]))
    found = {(each.latest.density.verdict, each.latest.density.obstacle) for each in census.blocks}
    assert found == {("undecided", name.partition(":")[0])}
    assert "register.csv" in census.problems[0]


READ = {
    "palms in rows, high however read": (30, [HEAD, *a(HIGH), *a(HIGH[::-1])]),
    "two fronds of each palm": (6, [HEAD, *by_palm(a(SIX), a(OTHER_SIX))]),
    "numbered trays": (31.4, [[*FROND, "tray"], *by_palm(a(HIGH, 17, 1), a(LOW, 17, 2))]),
    "two rounds that agree": (30, [[*HEAD, "round"], *a(HIGH[::-1], 1), *a(HIGH, 2)]),
    "sorted by count": (30, [HEAD, *sorted(a(HIGH), key=lambda row: row[3])]),
    "sorted by counts of 1 to 5": (3, [HEAD, *rows_of([4, 2, 5, 1, 3], range(1, 6))]),
    "counts that happen to rise": (24.5, [HEAD, *a(range(20, 30))]),
    "17 on frond 17": (17, [FROND, *a([17] * 10, 17)]),
    "one larva on each palm": (1, [HEAD, *a([1] * 12)]),
    "few larvae on three fronds": (0.67, [HEAD, *by_palm(a([1] * 10), a([0] * 10), a([1] * 10))]),
    "a unit of the frond": (6, [[*HEAD, "unit"], *a(SIX, "larvae/frond")]),
    "damaged leaflets": (6, [[*HEAD, "Damaged leaflets"], *a(SIX, 4)]),
    "a form for several pests": (
        6,
        [["Sensus ulat api dan ulat kantong"], [*HEAD[:3], "Ulat kantong"], *a(SIX)],
    ),
    "a unit of the estate": (6, [[*HEAD, "Unit"], *a(SIX, "Palm Grove")]),
    "a title of whole fronds": (6, [["Count every leaflet, on both sides of the frond"], HEAD, *a(SIX)]),
    "one side, with its share": (60, [["One side only"], [*HEAD, "share"], *a(HIGH, "50%")]),
    "notes on damage": (6, noted(SIX, "damage on one side", "3 leaflets eaten", "sebelah jalan")),
    "one half frond": (30, noted(HIGH, "one side only")),
    "the sample frond": (30, [[*HEAD, "Pelepah sampel"], *a(HIGH, 17)]),
    "numbered sample fronds": (6, [[*HEAD, "Pelepah sampel"], *by_palm(a(SIX, 1), a(OTHER_SIX, 2))]),
    "three sample fronds": (30, [[*HEAD, "Pelepah sampel"], *a([3 * count for count in HIGH], 3)]),
    "its own species in notes": (6, [NOTES, *a(SIX, "M. plana")]),
    "a species that is absent": (6, [NOTES, *a(SIX, "no Mahasena")]),
    "a stray pest": (1.4, noted(LOW, "1 nettle caterpillar")),
    "a stray pest in an outbreak": (30, noted(HIGH, "ulat api seen")),
    "thresholds in a footnote": (6, [HEAD, *a(SIX), ["Thresholds: Metisa 10, Mahasena 4"]]),
}


@pytest.mark.parametrize("name", READ)
def test_an_ordinary_register_keeps_its_verdict(name):
    mean, rows = READ[name]
    census = hsi_lab.census(write_table(rows))
    assert (outcomes(census), census.problems) == ({"A": ("above" if mean > 10 else "below", mean)}, [])


@pytest.mark.parametrize(
    ("name", "headings", "expected"),
    [
        ("swapped: palm and count", {"palm": "larvae", "larvae": "palm"}, ("above", 30)),
        ("swapped: palms in both columns", {"larvae": "larvae"}, ("below", 5.5)),
        ("which_frond: Pelepah sampel", {"Pelepah sampel": "fronds"}, ("below", 6)),
        ("which_frond: Pelepah sampel", {"Pelepah sampel": "frond"}, ("above", 18)),
    ],
)
def test_explaining_a_heading_gives_the_verdict(name, headings, expected):
    assert outcomes(hsi_lab.census(write_table(WITHHELD[name]), headings=headings)) == {"A": expected}


@pytest.mark.parametrize("name", ["second_pass: palms in rows, sorted", "same_day: by a column"])
def test_the_archive_withholds_it_again(name):
    first = hsi_lab.census(write_table(WITHHELD[name]), out="out")
    assert hsi_lab.census(first.archive).problems == first.problems != []


def test_shots_of_palms_numbered_within_rows_are_not_added():
    rows = rows_of([1, 2, 3] * 2, score_trays(6), 17)
    [block] = hsi_lab.census(write_table([[*HEAD[:3], "shot", "frond"], *rows])).blocks
    assert block.latest.density.obstacle == "repeated"


def test_a_guide_sheet_speaks_for_the_whole_workbook():
    path = write_sheets({"Read me": [["Count one side of the frond."]], "Data": [HEAD, *a(SIX)]})
    assert hsi_lab.census(path).blocks[0].latest.density.obstacle == "unit"


def test_a_footnote_on_another_species_leaves_other_blocks_alone():
    rows = [HEAD, *a(LOW), *block_rows("B", DAY, LOW), ["Mahasena is spreading in block B"]]
    assert outcomes(hsi_lab.census(write_table(rows))) == {"A": ("below", 1.4), "B": ("undecided", 1.4)}


def first_rows_only(rows, mark=""):
    return [rows[0], *([mark, *row[1:]] for row in rows[1:])]


@pytest.mark.parametrize("name", ["DO", "Sama"])
@pytest.mark.parametrize(
    "arrange",
    [
        lambda low, high: low + high,
        lambda low, high: high + low,
        lambda low, high: low + [[row[0], ago(0), *row[2:]] for row in high],
        lambda low, high: first_rows_only(low) + first_rows_only(high),
        lambda low, high: first_rows_only(low, '"') + first_rows_only(high, '"'),
        by_palm,
    ],
)
def test_a_block_may_be_named_like_a_ditto(name, arrange):
    census = hsi_lab.census(write_table([HEAD, *arrange(a(LOW), block_rows(name, DAY, HIGH))]))
    assert (outcomes(census), census.problems) == ({"A": ("below", 1.4), name: ("above", 30)}, [])


def test_a_block_on_one_row_may_be_named_like_a_ditto():
    rows = [["block", "date", *(f"P{palm}" for palm in range(1, 11))], ["A", DAY, *LOW], ["DO", DAY, *HIGH]]
    assert outcomes(hsi_lab.census(write_table(rows))) == {"A": ("below", 1.4), "DO": ("above", 30)}


@pytest.mark.parametrize("mark", ["do", "DO", "Sama", "-do-"])
def test_a_word_after_a_name_written_once_is_a_ditto(mark):
    rows = [HEAD, *first_rows_only(a(LOW), mark), *first_rows_only(block_rows("B", DAY, HIGH), mark)]
    assert outcomes(hsi_lab.census(write_table(rows))) == {"A": ("below", 1.4), "B": ("above", 30)}


def test_a_word_that_may_be_a_name_or_a_ditto_is_refused():
    path = write_table([HEAD, *a(LOW), *rows_of(range(11, 21), HIGH, block="DO")])
    with pytest.raises(hsi_lab.HsiLabError, match=r"register\.csv, row 12: 'DO' may be .* 'Block DO'"):
        hsi_lab.census(path)
    path = write_table([HEAD, *a(LOW), *rows_of(range(11, 21), HIGH, block="Block DO")])
    assert outcomes(hsi_lab.census(path))["Block DO"] == ("above", 30)


def with_no_values(sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("register.xlsx")
    return "register.xlsx"


@pytest.mark.parametrize("write", [with_no_values, write_sheets])
@pytest.mark.parametrize(
    ("rows", "place"),
    [
        ([HEAD, *a([f"={count}+0" for count in HIGH])], "D2"),
        ([HEAD, *a([*LOW[:5], *["=40+40"] * 5])], "D7"),
        ([[*HEAD[:3], "S2", "S3"], *a(LOW, "=15+15")], "E2"),
        ([[*HEAD, "fronds"], *a(HIGH, "=2+3")], "E2"),
        ([HEAD, *a(HIGH, day=ago(15)), *a(LOW, day="=B2+14")], "B12"),
        ([["Date:", "=TODAY()"], ["block", "palm", "larvae"], *(["A", *row[2:]] for row in a(LOW))], "date"),
    ],
)
def test_a_formula_that_was_never_calculated_is_refused(write, rows, place):
    with pytest.raises(hsi_lab.HsiLabError, match=rf"register\.xlsx.*{place}.* never calculated\. Open"):
        hsi_lab.census(write({"s": rows}))


@pytest.mark.parametrize("write", [with_no_values, write_sheets])
def test_formulas_that_only_sum_up_need_no_values(write):
    rows = [[*HEAD[:3], "S2", "S3", "Total", "Action"], *a(HIGH, 1, "=D2+E2", '=IF(F2>10,"treat","")')]
    summary = [["Block", "Date", "Total larvae", "Mean"], ["A", DAY, "=s!F12", "=C2/10"]]
    census = hsi_lab.census(write({"s": [*rows, ["Total", None, None, "=SUM(D2:D11)"]], "Summary": summary}))
    assert (outcomes(census), census.problems) == ({"A": ("above", 31)}, [])


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pd.DataFrame.convert_dtypes])
def test_a_dataframe_needs_no_workspace_and_writes_nothing(convert, tmp_path):
    frame = pd.DataFrame([*block_rows("007", DAY, HIGH, None), *block_rows("B", DAY, LOW, 2)])
    frame = frame.set_axis([*HEAD, "dead"], axis=1).astype({"block": "category", "date": "datetime64[ns]"})
    census = hsi_lab.census(convert(frame), workspace=None)
    assert (outcomes(census), census.problems) == ({"007": ("above", 30), "B": ("below", 1.4)}, [])
    assert (len(census.to_dataframe()), list(tmp_path.iterdir())) == (2, [])
