"""Doubt never decides, and nothing stray cancels a treatment."""

import zipfile
from datetime import date
from pathlib import Path

import pytest

import hsi_lab
from tests.support.census_makers import (
    HEAD,
    HIGH,
    LOW,
    NEAR,
    ago,
    block_rows,
    blocks_csv,
    write_sheets,
    write_table,
)

DAY = ago(1)
MIDDLE = [5, 7, 6, 4, 8, 6, 5, 7, 6, 5]


def text(*rows):
    return lambda: write_table(rows)


def in_rows(heading):
    rows = (
        ["A", DAY, palm, count, 17, row]
        for row in "XYZ"
        for _, _, palm, count in block_rows("A", DAY, MIDDLE)
    )
    return text([*HEAD, "frond", heading], *rows)


DOUBTS = {
    "column": in_rows("Rentis"),
    "column of further larvae": text([*HEAD, "Larvae (inner)"], *block_rows("A", DAY, MIDDLE, 9)),
    "column of observers": in_rows("Observer"),
    "label": text(HEAD, *block_rows("A", DAY, MIDDLE), ["A", DAY, "", 61]),
    "unlisted": text([*HEAD, "Palms examined"], *block_rows("A", DAY, HIGH, 60)),
    "totals of stages that overlap": text([*HEAD[:3], "L1-L3", "L3"], *block_rows("A", DAY, [7] * 10, 7)),
    "dashes": text(HEAD, *block_rows("A", DAY, ["-"] * 24 + HIGH[:6])),
    "dashes as nil": text(HEAD, *block_rows("A", DAY, ["Nil"] * 24 + HIGH[:6])),
    "blanks": text(HEAD, *block_rows("A", DAY, [""] * 24 + HIGH[:6])),
    "blanks for a whole newer round": text(
        HEAD, *block_rows("A", ago(15), HIGH), *block_rows("A", DAY, [""] * 10)
    ),
    "count": text(HEAD, *block_rows("A", DAY, [*LOW, "too many"])),
    "placeholder": text(HEAD, *block_rows("A", DAY, [*LOW, 999, 999, 999, 999])),
    "pasted": text([*HEAD, "frond"], *block_rows("A", DAY, MIDDLE, 17) * 2),
    "repeated with other counts": text(
        [*HEAD, "frond"], *block_rows("A", DAY, MIDDLE, 17), *block_rows("A", DAY, [9] * 10, 17)
    ),
    "name": text(HEAD, *block_rows("007", ago(15), LOW), *block_rows("7", DAY, HIGH)),
    "name with a hyphen": text(HEAD, *block_rows("A-1", DAY, LOW), *block_rows("A1", DAY, HIGH)),
    "date in the future": text(HEAD, *block_rows("A", DAY, HIGH), *block_rows("A", ago(-200), LOW)),
    "date of last year": text(HEAD, *block_rows("A", ago(15), LOW), *block_rows("A", ago(366), HIGH)),
    "date that is unreadable": text(HEAD, *block_rows("A", ago(15), LOW), *block_rows("A", "32/13/26", HIGH)),
    "date that Excel swapped": lambda: write_sheets(
        {"s": [HEAD, *block_rows("A", "20/03/2026", LOW), *block_rows("A", date(2026, 3, 4), HIGH)]}
    ),
    "date swapped among others": text(
        HEAD, *block_rows("A", date(2025, 11, 21), LOW), *block_rows("A", date(2025, 5, 12), HIGH)
    ),
    "date swapped in every round": text(
        HEAD, *block_rows("A", date(2025, 5, 11), LOW), *block_rows("A", date(2025, 3, 12), HIGH)
    ),
    "unread": lambda: write_sheets(
        {
            "old": [HEAD, *block_rows("A", ago(15), LOW)],
            "new": [[*HEAD[:3], "Temuan"], *block_rows("A", DAY, HIGH)],
        }
    ),
    "unread with no header": lambda: write_sheets(
        {"old": [HEAD, *block_rows("A", ago(15), LOW)], "new": block_rows("A", DAY, HIGH)}
    ),
    "column of those that are dead": text([*HEAD, "of which dead"], *block_rows("A", DAY, HIGH, 22)),
    "column of the share that is dead": text([*HEAD, "% dead"], *block_rows("A", DAY, HIGH, 80)),
    "column of recounts": text([*HEAD, "Recount"], *block_rows("A", DAY, LOW, 30)),
    "effort in a title": text(["Census, three fronds per palm"], HEAD, *block_rows("A", DAY, [18, 20] * 5)),
    "remark": text([*HEAD, "notes"], *block_rows("A", DAY, HIGH, "test entry, ignore")),
    "remark of a check": text([*HEAD, "Valid"], *block_rows("A", DAY, HIGH, "no")),
    "place in a column": text(
        [*HEAD, "Zone"], *block_rows("A", ago(8), HIGH, "North"), *block_rows("A", DAY, LOW, "South")
    ),
    "place in the names of files": lambda: [
        write_table([HEAD, *block_rows("A", ago(8), HIGH)], path="North Estate.csv"),
        write_table([HEAD, *block_rows("A", DAY, LOW)], path="South Estate.csv"),
    ],
    "threshold of a pest in the title": text(["Sensus ulat api"], HEAD, *block_rows("A", DAY, MIDDLE)),
    "place in the names of sheets": lambda: write_sheets(
        {
            "Block A": [["Block:", "A"], HEAD[1:], *(row[1:] for row in block_rows("", ago(8), HIGH))],
            "Block B": [["Block:", "A"], HEAD[1:], *(row[1:] for row in block_rows("", DAY, LOW))],
        }
    ),
    "unlisted by a detail": text(["Palms sampled:", 60], HEAD, *block_rows("A", DAY, HIGH)),
    "repeated far apart": text(
        [*HEAD, "frond", "latitude", "longitude"],
        *sorted(block_rows("A", DAY, MIDDLE, 17, 3.9, 101) + block_rows("A", DAY, [9] * 10, 17, 3.902, 101)),
    ),
    "repeated under a block that lost its name": text(
        HEAD, ["A", DAY, 1, 30], *block_rows("", "", HIGH)[1:], *block_rows("", "", LOW * 4)
    ),
    "name with a decimal": text(HEAD, *block_rows("7", ago(15), HIGH), *block_rows("7.0", DAY, LOW)),
    "date decades off": text(HEAD, *block_rows("A", "26-12-25", LOW), *block_rows("A", "26-01-03", HIGH)),
    "recount": text([*HEAD, "round"], *block_rows("A", ago(7), HIGH, 1), *block_rows("A", DAY, LOW, 1)),
    "review": text([*HEAD, "ReviewState"], *block_rows("A", DAY, HIGH, "hasIssues")),
    "totals": text([*HEAD[:3], "Total", "Dead"], *block_rows("A", DAY, HIGH, 18)),
    "threshold": text([*HEAD, "species"], *block_rows("A", DAY, HIGH, "Setora nitens")),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_a_doubt_that_could_change_the_verdict_withholds_it(name):
    census = hsi_lab.census(DOUBTS[name]())
    for block in census.blocks:
        assert (block.latest.density.verdict, block.latest.density.obstacle) == ("undecided", name.split()[0])
    assert "has no verdict" in census.problems[0]


def test_a_withheld_block_keeps_its_row_and_mean_and_the_others_their_verdicts(cli):
    rows = [*block_rows("A", DAY, ["-"] * 24 + HIGH[:6]), *block_rows("B", DAY, HIGH)]
    ran = cli("census", write_table([HEAD, *rows]), "--out", "out", status=1)
    assert [(row["mean"], row["verdict"], row["reason"]) for row in blocks_csv()] == [
        ("5.8", "undecided", "dashes"),
        ("30.0", "above", ""),
    ]
    assert "rows 2–25" in ran.stderr
    assert "Write 0, or remove the row." in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("rows", "mean"),
    [
        (block_rows("A", DAY, [*LOW[1:], "-"]), 1.4),
        (block_rows("A", DAY, HIGH) * 2, 30),
        (block_rows("A", DAY, LOW) + block_rows("A", ago(-13), [""] * 10), 1.4),
        (block_rows("A", ago(700), HIGH) + block_rows("A", ago(686), HIGH) + block_rows("A", DAY, LOW), 1.4),
    ],
)
def test_a_doubt_that_changes_nothing_withholds_nothing(rows, mean):
    census = hsi_lab.census(write_table([HEAD, *rows]))
    [block] = census.blocks
    assert (block.latest.density.mean, block.action) == (mean, "treat" if mean > 10 else "none")
    assert not any("verdict" in problem for problem in census.problems)


@pytest.mark.parametrize(
    "sheets",
    [
        {"Afdeling I": [HEAD, *block_rows("A", ago(8), HIGH)], "Afd. II": [HEAD, *block_rows("A", DAY, LOW)]},
        {"s": [HEAD, ["Div 1"], *block_rows("A", ago(8), HIGH), ["Div 2"], *block_rows("A", DAY, LOW)]},
    ],
)
def test_one_division_does_not_cancel_the_treatment_of_its_namesake_in_another(sheets):
    census = hsi_lab.census(write_sheets(sheets))
    assert ([block.action for block in census.blocks], census.problems) == (["treat", "none"], [])


STRAYS = {
    "a mistyped year": [["A", ago(-9000), 11, 30]],
    "an empty frond next week": [["A", ago(0), 1, 0]],
    "two more palms": block_rows("A", DAY, [25, 25]),
    "five more palms with none": block_rows("A", DAY, [0] * 5),
    "seven other palms with none": [["A", DAY, palm, 0] for palm in range(11, 18)],
    "an unreadable later row": [["A", DAY, 1, "?"]],
    "a planned treatment": [["A", ago(6), 11, 25, ago(-3)]],
    "a row under another spelling": [["Block A", DAY, 1, 2]],
}


@pytest.mark.parametrize("name", STRAYS)
def test_nothing_stray_cancels_a_treatment(name):
    rows = [[*HEAD, "treated_on"], *block_rows("A", ago(6), HIGH), *STRAYS[name]]
    block = hsi_lab.census(write_table(rows)).blocks[0]
    assert (block.name, block.action, block.latest.round.first) == ("A", "treat", ago(6))


@pytest.mark.parametrize(
    ("age_days", "counts", "stage", "advice"),
    [
        (1, HIGH, "S2", "Treat by"),
        (12, HIGH, "S2", "Treat now: overdue."),
        (1, LOW, "S2", "No treatment needed."),
        (40, LOW, "S2", "Count again now: overdue."),
        (1, NEAR, "S2", "Count about"),
        (9, NEAR, "S2", "Count the block again."),
    ],
)
def test_advice_is_dated_against_the_day_of_issue(age_days, counts, stage, advice):
    census = hsi_lab.census(write_table([[*HEAD[:3], stage], *block_rows("A", ago(age_days), counts)]))
    [row] = census.ranking()
    assert row["What to do"].startswith(advice)
    assert (row["Verdict"], census.problems) == (
        {30: "above", 1.4: "below", 12: "undecided"}[sum(counts) / 10],
        [],
    )


def test_a_withheld_verdict_is_withheld_again_from_the_archive():
    first = hsi_lab.census(DOUBTS["dashes"](), out="out")
    again = hsi_lab.census(first.archive, out="again")
    assert (again.problems, again.reading) == (first.problems, first.reading)
    with zipfile.ZipFile(first.archive) as archive:
        assert Path("again/blocks.csv").read_bytes() == archive.read("blocks.csv")


def test_a_control_block_may_be_named_1():
    rows = [*block_rows("1", ago(10), HIGH), *block_rows("1", DAY, HIGH)]
    rows += [*block_rows("2", ago(10), [20] * 10, ago(8), "1"), *block_rows("2", DAY, [5] * 10, "", "1")]
    frame = hsi_lab.census(write_table([[*HEAD, "treated_on", "control"], *rows])).to_dataframe()
    assert frame["efficacy_percent"].dropna().tolist() == [75]
