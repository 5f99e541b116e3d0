"""Each species has its own row, threshold and wording."""

from dataclasses import replace
from pathlib import Path

import pytest

import hsi_lab
from classifiers.species import load_species
from tests.support.census_makers import (
    HEAD,
    HIGH,
    ago,
    block_rows,
    blocks_csv,
    census_of,
    fronds,
    restage,
    score_trays,
    write_table,
)

DAY = ago(1)
SIX = [5, 7, 6, 6, 7, 6, 5, 7, 6, 5] * 3
BORER = """
name = "Giant case-bearer"
threshold = 4
sampling_unit = "branch"
[[stages]]
name = "L3"
length_mm = 13.8
days = [4, 6]
treatable = true
[[stages]]
name = "L4"
length_mm = 17.7
"""


def outcomes(census):
    frame = census.to_dataframe()
    return {row.species: (row.mean, row.threshold, row.verdict) for row in frame.itertuples()}


@pytest.fixture
def mixed():
    rows = [*block_rows("A", DAY, SIX, "M. plana"), *block_rows("A", DAY, SIX, "mahasena")]
    return write_table([[*HEAD, "species"], *rows])


def test_each_species_is_judged_by_its_own_threshold(mixed):
    census = hsi_lab.census(mixed, out="out")
    assert outcomes(census) == {"Mahasena corbetti": (6, 4, "above"), "Metisa plana": (6, 10, "below")}
    assert census.summary == ["Treat block A (Mahasena corbetti)."]
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Mahasena corbetti 4 (an estimate); Metisa plana 10." in page


def test_a_threshold_is_for_the_census_species_unless_it_names_another(mixed, cli):
    cli("census", mixed, "--out", "out", "--threshold", "3", "--threshold", "Mahasena=20")
    assert [(row["threshold"], row["verdict"]) for row in blocks_csv()] == [
        ("20.0", "below"),
        ("3.0", "above"),
    ]
    assert "an estimate); Metisa" not in Path("out/report.html").read_text(encoding="utf-8")
    alone = write_table([[*HEAD, "species"], *block_rows("A", DAY, SIX, "Setora nitens")])
    assert outcomes(hsi_lab.census(alone, threshold=3)) == {"Setora nitens": (6, 3, "above")}


def test_a_frond_that_lists_only_other_species_has_none_of_this_one():
    rows = [
        *block_rows("A", DAY, HIGH, "Metisa"),
        *block_rows("A", DAY, [3, 2], "Pteroma"),
        ["A", DAY, 11, 0, ""],
    ]
    census = hsi_lab.census(write_table([[*HEAD, "species"], *rows]))
    assert [(each.latest.round.larvae, each.latest.round.fronds) for each in census.blocks] == [
        (300, 11),
        (5, 11),
    ]
    assert census.problems == []


def test_larvae_with_no_species_among_several_decide_nothing():
    rows = [*block_rows("A", DAY, [1] * 6, "Metisa"), *block_rows("A", DAY, [1] * 6, "Pteroma")]
    rows += [["A", DAY, palm, 60, ""] for palm in range(7, 12)]
    assert {
        each.latest.density.obstacle
        for each in hsi_lab.census(write_table([[*HEAD, "species"], *rows])).blocks
    } == {"species"}


def test_a_species_file_gives_the_stages_and_wording_and_is_kept_in_the_archive():
    Path("borer.toml").write_text(BORER)
    census = hsi_lab.census(
        write_table([[*HEAD[:3], "L3"], *block_rows("A", DAY, SIX)]), species="borer.toml", out="out"
    )
    [row] = blocks_csv()
    assert (row["species"], row["verdict"], row["raw_L3"], "raw_S1" in row) == (
        "Giant case-bearer",
        "above",
        "1.0",
        False,
    )
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Giant case-bearer census" in page
    assert "30 branches" in page
    assert "agworm" not in page
    Path("borer.toml").unlink()
    hsi_lab.census(census.archive, out="again")
    assert Path("again/report.html").read_text(encoding="utf-8") == page


def test_a_model_of_two_species_gives_a_verdict_for_each():
    names, card = score_trays(6), hsi_lab.load_model("length").card
    both = replace(card, name="both", other_species=(load_species("Pteroma"),))
    for name in names:
        restage(name, {1: {"predicted": "Pteroma pendula S2"}}, model=both)
    census = census_of(fronds("A", names, column="shot"), threshold={"Metisa": 1, "Pteroma": 5})
    assert outcomes(census) == {"Metisa plana": (3, 1, "above"), "Pteroma pendula": (1, 5, "below")}
    assert blocks_csv()[1]["raw_S2"] == "1.0"
