"""Each layout of a register gives the mean of its clean form, with nothing withheld."""

from datetime import date
from pathlib import Path

import pytest
import xlsxwriter

import hsi_lab
from tests.support.census_makers import HEAD, HIGH, LOW, block_rows, write_sheets, write_table

EARLIER, DAY = date(2026, 3, 13), date(2026, 3, 27)
ROWS, OLD_ROWS = block_rows("A", DAY, HIGH), block_rows("A", EARLIER, LOW)
PALMS = list(enumerate(HIGH, start=1))
NUMBERS = list(range(1, 11))


def sheet(*rows, merges=()):
    return lambda: write_sheets({"Sheet1": rows}, merges)


def text(*rows, **options):
    return lambda: write_table(rows, **options)


def split(count):
    return [count - 7, 4, 3]


LAYOUTS = {
    "a sheet per month": lambda: write_sheets({"Mar": [HEAD, *ROWS], "Feb": [HEAD, *OLD_ROWS]}),
    "a sheet per block": lambda: write_sheets({"Block A": [HEAD[1:], *(row[1:] for row in ROWS)]}),
    "a sheet per date": lambda: write_sheets(
        {
            str(day): [["Block", "Palm", "Larvae"], *(["A", *row[2:]] for row in rows)]
            for day, rows in ((DAY, ROWS), (EARLIER, OLD_ROWS))
        }
    ),
    "a summary sheet and a guide": lambda: write_sheets(
        {
            "Read me": [["Count frond 17 of every tenth palm."], ["Threshold", 10]],
            "Data": [HEAD, *ROWS],
            "Summary": [["Block", "Date", "Total larvae", "Mean"], ["A", DAY, 300, 30]],
        }
    ),
    "a list of blocks": lambda: write_sheets(
        {"Data": [HEAD, *ROWS], "Blocks": [["Block", "Ha", "Year planted", "Palms"], ["A", 31.5, 2009, 4300]]}
    ),
    "two files": lambda: [write_table([HEAD, *ROWS[:4]]), write_sheets({"s": [HEAD, *ROWS[4:]]})],
    "a table away from the corner": sheet([], [], *(["", "", *row] for row in [HEAD, *ROWS])),
    "tables side by side": sheet(
        [*HEAD, "", *HEAD], *([*old, "", *new] for old, new in zip(OLD_ROWS, ROWS, strict=True))
    ),
    "a second table in another order": text(HEAD, *OLD_ROWS, [], HEAD[::-1], *(row[::-1] for row in ROWS)),
    "a header in two languages": text(["Blok", "Tarikh", "Pokok", "Ulat hidup"], HEAD, *ROWS),
    "a rule under the header": text(HEAD, ["", "", "-", "-"], *ROWS),
    "a row of units": text(HEAD, ["", "(yyyy-mm-dd)", "(no.)", "(per frond)"], *ROWS),
    "numbered columns under the header": text(HEAD, ["(1)", "(2)", "(3)", "(4)"], *ROWS),
    "stages under a merged heading": sheet(
        HEAD,
        ["", "", "", "S1", "S2", "S3"],
        *([*row[:3], *split(row[3])] for row in ROWS),
        merges=[(0, 3, 0, 5)],
    ),
    "numbered instars": sheet(
        [*HEAD[:3], "Instar"], ["", "", "", 1, 2, 3], *([*row[:3], *split(row[3])] for row in ROWS)
    ),
    "live and dead under one heading": sheet(
        HEAD, ["", "", "", "Live", "Dead"], *([*row, 9] for row in ROWS)
    ),
    "live and dead of each size": sheet(
        [*HEAD[:3], "Hidup", "", "", "Mati", "", ""],
        ["", "", "", *["Kecil", "Sedang", "Besar"] * 2],
        *([*row[:3], *split(row[3]), 5, 5, 5] for row in ROWS),
    ),
    "sizes by their initials": text(
        [*HEAD[:3], "S", "M", "L"], *([*row[:3], *split(row[3])] for row in ROWS)
    ),
    "sizes with their lengths": text(
        [*HEAD[:3], "Small (<5 mm)", "Medium (5-10 mm)", "Large (>10 mm)"],
        *([*row[:3], *split(row[3])] for row in ROWS),
    ),
    "stage groups and their total": text(
        [*HEAD[:3], "L1-L3", "L4-L5", "L6+", "Total"], *([*row[:3], *split(row[3]), row[3]] for row in ROWS)
    ),
    "a total that includes the dead": text(
        [*HEAD[:3], "Live", "Dead", "Pupae", "Total"], *([*row, 2, 1, row[3] + 3] for row in ROWS)
    ),
    "a total under merged cells": sheet(
        HEAD, *ROWS, ["", "", "Total", 300], merges=[(1, 0, 11, 0), (1, 1, 11, 1)]
    ),
    "totals with their block and date": text(
        HEAD, *ROWS, ["A", DAY, "Sub-total", 300], ["A", DAY, "Purata", 30]
    ),
    "a total named in the notes": text([*HEAD, "notes"], *ROWS, ["A", DAY, "", 300, "block total"]),
    "a total under a word of its own": text(HEAD, *ROWS, ["A", DAY, "Keseluruhan", 300]),
    "fronds named in the heading": text(
        [*HEAD[:3], "Larvae per 3 fronds"], *([*row[:3], 3 * row[3]] for row in ROWS)
    ),
    "a total with no label": text(HEAD, *ROWS, ["", "", "", 300]),
    "a total above its palms": text(HEAD, ["A Total", "", "", 300], *ROWS),
    "a signature": sheet(HEAD, *ROWS, [], ["Checked by:", "the mandore"], ["Date:", date(2026, 3, 30)]),
    "first rows only": text(HEAD, ROWS[0], *(["", "", *row[2:]] for row in ROWS[1:])),
    "ditto marks": text(HEAD, ROWS[0], *(['"', '"', *row[2:]] for row in ROWS[1:])),
    "details above the table": sheet(["Block:", "A"], ["Date:", DAY], [], ["Palm", "Larvae"], *PALMS),
    "details with a colon of their own": sheet(
        ["Blok", ":", "A", "", "Tanggal", ":", DAY], ["Pokok", "Ulat"], *PALMS
    ),
    "details with no colon": sheet(["Block", "A"], ["Date", DAY], ["Palm", "Larvae"], *PALMS),
    "details in a title": text(["Bagworm census, Block A, 27 March 2026"], ["Palm", "Larvae"], *PALMS),
    "details under their labels": sheet(["Block", "Date"], ["A", DAY], [], ["Palm", "Larvae"], *PALMS),
    "a row that starts each block": text(
        HEAD[1:], ["Block Z"], *(row[1:] for row in OLD_ROWS), ["Block A"], *(row[1:] for row in ROWS)
    ),
    "a column per palm": sheet(
        ["Block", "Date", *(f"P{palm}" for palm in NUMBERS), "Total", "Mean"], ["A", DAY, *HIGH, 300, 30]
    ),
    "palms by their numbers": sheet(["Block", "Date", *NUMBERS], ["A", DAY, *HIGH]),
    "palms under a merged heading": sheet(["Block", "Date", "Palm"], ["", "", *NUMBERS], ["A", DAY, *HIGH]),
    "a column per palm, a row per stage": sheet(
        ["Block", "Date", "Instar", *(f"Palm {palm}" for palm in NUMBERS)],
        ["A", DAY, "S2", *(count - 5 for count in HIGH)],
        ["", "", "S3", *[5] * 10],
    ),
    "a column per date": sheet(
        ["Block", "Palm", EARLIER, DAY], *(["A", palm, 1, count] for palm, count in PALMS)
    ),
    "live and dead under each date": sheet(
        ["Block", "Palm", EARLIER, "", DAY],
        ["", "", *["Live", "Dead"] * 2],
        *(["A", palm, 1, 0, count, 8] for palm, count in PALMS),
    ),
    "a column per block": sheet(
        ["Date", "Palm", "Block A", "Block B"], *([DAY, palm, count, 1] for palm, count in PALMS)
    ),
    "a column per frond": text(
        [*HEAD[:3], "Frond 9", "Frond 17"], *([*row[:3], row[3] - 2, row[3] + 2] for row in ROWS)
    ),
    "a table on its side": sheet(*zip(HEAD, *ROWS, strict=True)),
    "day, month and year": text(
        ["Block", "Day", "Month", "Year", "Palm", "Larvae"], *(["A", 27, 3, 2026, *each] for each in PALMS)
    ),
    "palms numbered within rows": text(
        ["Blok", "Tanggal", "Baris", "Pokok", "Pelepah", "Ulat hidup"],
        *(["A", DAY, palm % 2, (palm + 1) // 2, 17, count] for palm, count in PALMS),
    ),
    "several fronds on a row": text(
        [*HEAD[:3], "Jumlah pelepah", "Jumlah ulat"], *([*row[:3], 3, 3 * row[3]] for row in ROWS)
    ),
    "larvae per frond beside the count": text(
        [*HEAD[:3], "Fronds sampled", "Larvae", "Larvae/frond"],
        *([*row[:3], 2, 2 * row[3], row[3]] for row in ROWS),
    ),
    "part of a frond": text([*HEAD, "share"], *([*row[:3], row[3], "100%"] for row in ROWS)),
    "round numbers that start again": text([*HEAD, "round"], *([*row, 1] for row in OLD_ROWS + ROWS)),
    "a row per stage": text(
        [*HEAD[:3], "Instar", "Count"],
        *(
            [*row[:3], stage, count]
            for row in ROWS
            for stage, count in zip("123", split(row[3]), strict=True)
        ),
    ),
    "a row each for live and dead": text(
        [*HEAD[:3], "Status", "Count"],
        *([*row[:3], *pair] for row in ROWS for pair in (("live", row[3]), ("dead", 40))),
    ),
    "trait and value": text(
        ["plot", "timestamp", "palm", "trait", "value"],
        *(
            ["A", f"{DAY} 09:10:00", palm, *pair]
            for palm, count in PALMS
            for pair in (("live_larvae", count), ("height", 7.5))
        ),
    ),
    "an ODK export": text(
        [
            "SubmissionDate",
            "site-block",
            "site-date",
            "tally-palm",
            "tally-larvae",
            "meta-instanceID",
            "KEY",
            "ReviewState",
        ],
        *(["2026-03-30T02:00:00.000Z", *row, f"uuid:{row[2]}", f"uuid:{row[2]}", ""] for row in ROWS),
        ["2026-03-30T02:00:00.000Z", "A", DAY, 11, 900, "uuid:0", "uuid:0", "rejected"],
    ),
    "a KoboToolbox export with a repeated group": lambda: write_sheets(
        {
            "Census": [
                ["start", "end", "site/block", "site/date", "_id", "_validation_status", "_status", "_index"],
                [DAY, DAY, "A", DAY, 501, "Approved", "submitted_via_web", 1],
                [DAY, DAY, "A", DAY, 502, "Not Approved", "submitted_via_web", 2],
            ],
            "palms": [
                [
                    "palms/palm",
                    "palms/larvae",
                    "_index",
                    "_parent_table_name",
                    "_parent_index",
                    "_submission__id",
                ],
                *([palm, count, palm, "Census", 1, 501] for palm, count in PALMS),
                [1, 900, 11, "Census", 2, 502],
            ],
        }
    ),
    "questions as headings": text(["Which block?", "Date of count", "Palm tag", "Larvae"], *ROWS),
    "dates under Day": text(["Lot", "Day", "Palm", "Larvae"], *ROWS),
    "live and dead pupae": text([*HEAD, "Live pupae", "Dead pupae"], *([*row, 0, 9] for row in ROWS)),
    "a column for each level of the crown": text(
        [*HEAD[:3], "Upper frond", "Lower frond"], *([*row[:3], row[3] - 2, row[3] + 2] for row in ROWS)
    ),
    "the fronds of each palm above the table": text(
        ["Fronds sampled:", 3], HEAD, *([*row[:3], 3 * row[3]] for row in ROWS)
    ),
    "a long table of name and value": text(
        [*HEAD[:3], "name", "value"],
        *([*row[:3], *pair] for row in ROWS for pair in (("larvae", row[3]), ("empty cases", 40))),
    ),
    "a total that counts the palms too": text(
        ["No", *HEAD], *([row[2], *row] for row in ROWS), ["Total", "", "", 10, 300]
    ),
    "a list of the blocks on another sheet": lambda: write_sheets(
        {"Data": [HEAD, *ROWS], "Blocks": [["Block", "Area", "Palms"], ["A", 25.3, 3400], ["B", 30, 4000]]}
    ),
    "an estate's sheet for each month": lambda: write_sheets(
        {"Ladang Mas Feb": [HEAD, *OLD_ROWS], "Ladang Mas Mac": [HEAD, *ROWS]}
    ),
    "rounds over their dates": sheet(
        ["Block", "Palm", "Round 1", "Round 2"],
        [None, None, EARLIER, DAY],
        *(["A", old[2], old[3], new[3]] for old, new in zip(OLD_ROWS, ROWS, strict=True)),
    ),
    "a treatment that is pending": text([*HEAD, "treated_on"], *([*row, "belum"] for row in ROWS)),
    "Excel's plain CSV": text([*HEAD, "notes"], *([*row, "32°C"] for row in ROWS), encoding="cp1252"),
    "Excel's Unicode text": text(HEAD, *ROWS, encoding="utf-16", separator="\t", path="register.txt"),
    "a column that is not understood": text(
        [*HEAD, "Gang", "Yield"], *([*row, "G7", 1.5 + row[2]] for row in ROWS)
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_read_as_its_clean_form(name):
    census = hsi_lab.census(LAYOUTS[name]())
    [latest] = [block.latest for block in census.blocks if block.name == "A"]
    assert (latest.density.mean, len(latest.round.palms), latest.round.first) == (30, 10, DAY), census.reading
    assert (latest.density.verdict, census.problems) == ("above", [])


def test_the_reading_is_stated_before_any_verdict_and_on_the_report(cli):
    rows = [
        ["Census"],
        [*HEAD[:2], "Pokok", "Ulat hidup", "Gang"],
        *([*row, "G7"] for row in ROWS),
        ["Total", "", "", 300],
    ]
    printed = cli(
        "census", write_sheets({"March": rows, "February": [HEAD, *OLD_ROWS]}), "--out", "out"
    ).stdout
    statement = printed[: printed.index("Treat block A")]
    page = Path("out/report.html").read_text(encoding="utf-8")
    for words in (
        "March (10), February (10)",
        "totals or means: rows March!13",
        "Ulat hidup → larvae",
        "--heading): Gang",
    ):
        assert words in statement
        assert words in page


def test_a_heading_is_explained_once_and_remembered(cli):
    write_table([["Kawasan", "date", "palm", "Temuan"], *ROWS])
    assert "'Kawasan', 'Temuan'" in cli("census", "register.csv", "--json", status=1).stderr
    cli("census", "register.csv", "--json", "--heading", "Kawasan=block", "--heading", "temuan=larvae")
    assert hsi_lab.census("register.csv").blocks[0].latest.density.mean == 30
    cli("census", "register.csv", "--json", "--heading", "Temuan=weight", status=2)
    with pytest.raises(hsi_lab.HsiLabError, match="Temuan"):
        hsi_lab.census("register.csv", headings={"Temuan": ""})


def test_a_stray_cell_far_away_is_named():
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet_ = book.add_worksheet()
        for number, row in enumerate([HEAD, *ROWS]):
            sheet_.write_row(number, 0, [str(cell) for cell in row])
        sheet_.write("XFD5000", "x")
    census = hsi_lab.census("far.xlsx")
    assert census.blocks[0].latest.density.mean == 30
    assert any("XFD5000" in line for line in census.reading)


def test_a_block_whose_code_reads_like_a_statistic_is_kept():
    census = hsi_lab.census(write_table([HEAD, *ROWS, *block_rows("SD", DAY, LOW)]))
    assert [block.name for block in census.blocks] == ["A", "SD"]
