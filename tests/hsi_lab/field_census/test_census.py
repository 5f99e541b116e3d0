"""What counts in a census, and what follows from it."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from hsi_lab import Workspace
from hsi_lab.workspace.fronds import Treatment
from tests.support.census_makers import HIGH, LOW, NEAR, blocks_csv, census_of, fronds, restage, score_trays
from tests.support.makers import write_envi, write_tray

FOREIGN = {"kind": "other", "count": 0, "predicted": "", "flags": ("foreign",)}
UNFAMILIAR = {"predicted": "unknown", "flags": ("unfamiliar",)}


def column(name):
    return [row[name] for row in blocks_csv()]


def test_blocks_are_ranked_by_what_must_be_done_first():
    rows = fronds("low", LOW) + fronds("near", NEAR) + fronds("few", HIGH[:3])
    rows += (
        fronds("young", HIGH, column="S2")
        + fronds("old", HIGH, column="S5")
        + fronds("due", HIGH, column="S3")
    )
    rows += fronds("sprayed", HIGH, treated_on="2026-01-16")
    blocks = census_of(rows).blocks
    assert [(block.name, block.action, block.latest.density.verdict) for block in blocks] == [
        ("due", "treat", "above"),
        ("young", "treat", "above"),
        ("old", "late", "above"),
        ("few", "sample", "undecided"),
        ("near", "sample", "undecided"),
        ("sprayed", "treated", "above"),
        ("low", "none", "below"),
    ]
    assert (blocks[1].treat_by, blocks[1].latest.window.latest) == (date(2026, 1, 25), date(2026, 2, 12))
    assert (blocks[3].latest.density.more_fronds, blocks[4].latest.density.more_fronds > 10) == (2, True)
    assert [block.latest.next_census.day for block in blocks[-2:]] == [23, 29]
    assert not Path("hsi-workspace").exists()
    assert census_of(fronds("near", NEAR), threshold=5).blocks[0].action == "treat"


def test_a_block_is_one_however_its_name_is_typed_and_a_stray_treatment_is_named():
    rows = fronds("B 1", LOW)
    rows[0]["estate"], rows[1]["estate"], rows[2]["block"] = "North", "NORTH.", "b\N{NBSP} 1"
    with Workspace(create=True) as workspace:
        for name in ("b 1", "B 7"):
            workspace.fronds.record_treatment(Treatment("", name, date(2026, 1, 2)))
    [note] = census_of(rows).notes
    assert (column("estate"), column("fronds"), column("treated_on")) == (["North"], ["10"], ["2026-01-02"])
    assert note.endswith("spelling: B 7.")


def test_the_palm_is_the_replicate():
    same_palms = [row for frond in (9, 17, 25) for row in fronds("palms", NEAR, frond=frond)]
    census_of(
        same_palms
        + fronds("fronds", NEAR * 3)
        + [
            {"block": "uneven", "date": "2026-01-15", "palm": palm, "larvae": count}
            for palm, count in ((1, 2), (1, 4), (2, 9))
        ]
    )
    by_fronds, by_palms, uneven = blocks_csv()
    assert (by_palms["fronds"], by_palms["palms"], by_palms["mean"]) == ("30", "10", by_fronds["mean"])
    assert float(by_palms["high"]) - float(by_palms["low"]) > 1.6 * (
        float(by_fronds["high"]) - float(by_fronds["low"])
    )
    assert (uneven["fronds"], uneven["mean"]) == ("3", "5.0")


def test_rounds_come_from_near_dates_or_their_column_and_give_a_trend():
    rows = fronds("a", LOW[:5], "2026-01-01") + fronds("A", LOW, "2026-01-03")[5:]
    rows += fronds("A", HIGH, "2026-01-15") + fronds("A", HIGH[::-1], "2026-01-29")
    rows += fronds("B", LOW, "2026-01-01", round="1") + fronds("B", LOW, "2026-01-09", round="1")
    rows += fronds("C", HIGH, "2026-01-01", treated_on="2026-01-01") + fronds("C", LOW, "2026-01-04")
    census_of(rows)
    assert [(row["block"], row["date"][5:], row["fronds"], row["trend"]) for row in blocks_csv()] == [
        ("a", "01-01", "10", ""),
        ("a", "01-15", "10", "rising"),
        ("a", "01-29", "10", "steady"),
        ("B", "01-01", "20", ""),
        ("C", "01-01", "10", ""),
        ("C", "01-04", "10", "falling"),
    ]


@pytest.mark.parametrize(
    ("control", "own", "expected"),
    [
        ({"block": "U", "control": "ya"}, "", ("87.5", "")),
        ({"block": "U"}, "u", ("87.5", "")),
        ({"block": "T", "control": "yes", "frond": 9}, "", ("87.5", "")),
        ({"block": "U"}, "", ("", "75.0")),
        ({"block": "U", "control": "yes", "treated_on": "2026-01-05"}, "", ("", "75.0")),
        ({"block": "U", "control": "yes", "estate": "Other"}, "", ("", "75.0")),
    ],
)
def test_efficacy_allows_for_untreated_controls(control, own, expected):
    rows = fronds("T", [20] * 5, "2026-01-01") + fronds("T", [5] * 5, treated_on="2026-01-02", control=own)
    rows += [row | control for row in fronds("", [10] * 5, "2026-01-01") + fronds("", [20] * 5)]
    census_of(rows)
    after = [row for row in blocks_csv() if row["block"] == "T"][-1]
    assert (after["efficacy_percent"], after["reduction_percent"]) == expected


def test_trays_make_a_frond_and_a_field_count_gives_the_density():
    score_trays(5)
    two_trays = [row | {"palm": 1} for row in fronds("A", ["t0", "t1.hdr"], column="shot")]
    repeated = [row | {"palm": 1} for row in fronds("C", ["t3", "t4"], column="shot", larvae=30)]
    census_of(
        [*two_trays, *fronds("A", [0], palm=2), *fronds("B", ["t2"], column="shot", larvae=40), *repeated]
    )
    assert [(row["fronds"], row["mean"], row["raw_S2"]) for row in blocks_csv()] == [
        ("2", "4.0", "0.25"),
        ("1", "40.0", "0.25"),
        ("1", "30.0", "0.25"),
    ]


def test_a_shot_that_cannot_be_used_is_named_by_its_row():
    score_trays(6)
    hsi_lab.score(write_envi("black.hdr", np.zeros((320, 400, 3), np.uint16)))
    write_tray("new.hdr", seed=99)
    with Workspace() as workspace:
        workspace.shots.remove(["t2"])
        workspace.shots.retake("t3", "t4")
        workspace.corrections.delete("t4", [1])
    rows = fronds("A", ["t0", "gone", "black", "new.hdr", "t1", "t1.hdr", "t2", "t3"], column="shot")
    withheld, *problems = census_of([*rows, rows[1] | {"shot": "t5"}, rows[0]]).problems
    assert "no verdict" in withheld
    causes = ["not in the", "failed", "not been scored", "twice", "twice", "removed", "another tray", "twice"]
    assert [problem.split(":")[0] for problem in problems] == [
        f"Row {row}" for row in (3, 4, 5, 6, 7, 8, 10, 11)
    ]
    assert all(cause in problem for cause, problem in zip(causes, problems, strict=True))
    assert (column("fronds"), column("mean")) == (["2"], ["3.5"])
    census_of(rows[3:4], score=True)
    assert column("mean") == ["4.0"]


def test_a_name_in_two_folders_needs_its_folder():
    hsi_lab.score([write_tray(f"{folder}/t.hdr", seed=seed) for seed, folder in enumerate("ab")])
    census = census_of(fronds("A", ["t", "b\\t.hdr"], column="shot"))
    assert (census.problems, column("fronds")) == (
        ["Row 2: several shots are named t. Give its folder too."],
        ["1"],
    )


def test_what_counts_and_what_is_tallied_apart():
    names = score_trays(2)
    unknown = {"predicted": "unknown"}
    restage("t0", {1: unknown | {"flags": ("too_short",)}, 2: unknown | {"flags": ("too_long",)}, 3: unknown})
    with Workspace() as workspace:
        workspace.corrections.relabel("t0", "S7", [4])
        for number, mark in enumerate(("dead", "pupa", "empty-case", "debris"), start=1):
            workspace.corrections.mark("t1", mark, [number])
    census_of(fronds("A", names, column="shot"))
    [row] = blocks_csv()
    names = ("larvae", "unsure", "dead", "pupae", "empty_cases", "other", "raw_S1", "raw_S6+")
    assert [row[name] for name in names] == ["4", "1", "1", "1", "1", "1", "0.3333", "0.6667"]


@pytest.mark.parametrize(
    ("doubt", "threshold", "mark", "verdict"),
    [(UNFAMILIAR, 2, "alive", "above"), (FOREIGN, 3, "debris", "below"), (FOREIGN, 2, "alive", "above")],
)
def test_doubtful_objects_leave_a_verdict_open_until_they_are_reviewed(doubt, threshold, mark, verdict):
    rows = fronds("A", names := score_trays(8), column="shot")
    for name in names:
        restage(name, dict.fromkeys((1, 2, 3), doubt))
    with Workspace() as workspace:
        workspace.corrections.confirm("t0", [4])  # says nothing about the others
    census_of(rows, threshold=threshold)
    assert (column("verdict"), column("doubtful")) == (["undecided"], ["24"])
    census_of(rows, threshold=20)
    assert column("verdict") == ["below"]
    with Workspace() as workspace:
        for name in names:
            workspace.corrections.mark(name, mark, [1, 2, 3])
    census_of(rows, threshold=threshold)
    assert (column("verdict"), column("doubtful")) == ([verdict], ["0"])


def test_after_a_treatment_only_larvae_known_to_live_give_above_or_an_efficacy():
    def outcome(threshold=2, **columns):
        after = fronds("A", names, column="shot", treated_on="2026-01-08", **columns)
        census_of(fronds("A", [16] * 8, "2026-01-07") + after, threshold=threshold)
        return [blocks_csv()[-1][name] for name in ("verdict", "reason", "reduction_percent")]

    names = score_trays(8)
    assert outcome() == ["undecided", "life", ""]
    assert outcome(threshold=10) == ["below", "", ""]
    assert outcome(life_checked="yes") == outcome(larvae=4) == ["above", "", "75.0"]
    with Workspace() as workspace:
        for name in names:
            workspace.corrections.mark(name, "alive", [1, 2, 3, 4])
    assert outcome() == ["above", "", "75.0"]


def test_only_a_validated_models_own_stages_are_corrected():
    rows = fronds("A", score_trays(1), column="shot")
    assert census_of(rows).blocks[0].latest.mix.corrected is None
    confusion = [[50, 50, 0, 0, 0], [0, 100, 0, 0, 0], [0, 0, 100, 0, 0], [0, 0, 0, 100, 0]]
    validation = {"larvae": 400, "accuracy": 0.875, "accuracy_interval": [0.8, 0.9], "confusion": confusion}
    card = replace(hsi_lab.load_model("length").card, name="mine", validation=validation)
    restage("t0", model=card)
    assert census_of(rows).blocks[0].latest.mix.corrected[1:3] == pytest.approx([0.5, 0], abs=0.04)
    assert "87.5% of 400" in Path("out/report.html").read_text(encoding="utf-8")
    restage("t0", model=replace(card, name="drawn", simulated=True))
    assert census_of(rows).blocks[0].latest.mix.corrected is None
    restage("t0", model=card)
    with Workspace() as workspace:
        workspace.corrections.confirm("t0")
    mix = census_of(rows).blocks[0].latest.mix
    assert (mix.raw[1:3], mix.corrected) == ([0.25, 0.25], None)


def test_simulated_shots_and_other_classes_stay_out_of_a_real_census():
    rows = fronds("A", score_trays(3), column="shot")
    restage("t1", simulated=True)
    restage("t2", {1: {"predicted": "beetle"}})
    census = census_of(rows)
    assert (census.simulated, column("fronds")) == (False, ["1"])
    assert "Row 3: it is simulated" in census.problems[-2]
    assert "'beetle', which is not an instar" in census.problems[-1]
    assert census_of(rows[1:2]).simulated


@pytest.mark.parametrize(
    "option",
    [
        *("--threshold=0", "--threshold=nan", "--language=fr", "--instar-days=14-10"),
        *("--last-treatable=S9", "--interval-days=0", "--dates=us"),
    ],
)
def test_a_wrong_option_is_named(cli, option):
    assert option.replace("=", " is ") in cli("census", "--out", "out", option, status=2).stderr
