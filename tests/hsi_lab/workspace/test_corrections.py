"""What people change stays changed."""

import cv2
import numpy as np
import pytest

import hsi_lab
from hsi_lab import HsiLabError
from hsi_lab.finding.specimen import measure
from hsi_lab.pipeline.results import Larva
from hsi_lab.workspace.edits import Edit, Piece
from hsi_lab.workspace.matching import apply_edits
from tests.support.makers import STAGES, centre_of, write_tray


@pytest.fixture
def workspace():
    hsi_lab.score(write_tray("tray.hdr"))
    with hsi_lab.Workspace() as opened:
        yield opened


def summary(shot):
    return [(larva.number, larva.stage, larva.state, larva.count) for larva in shot.larvae]


def test_corrections_win_in_both_tables(workspace, cli, table):
    x, y = centre_of(4)
    cli("correct", "relabel", "tray", "s3", "1", "--by", "day shift")
    cli("correct", "mark", "tray.hdr", "Dead", "2")
    cli("correct", "mark", "tray.img", "empty case", "3")
    cli("correct", "split", "tray", "4", f"{x - 12},{y - 14}", f"{x + 12},{y + 14}", "--stage", "S1")
    assert "4 larvae" in cli("correct", "add", "tray", "200,300").stdout
    assert [(row["stage"], row["predicted"], row["kind"], row["count"]) for row in table("larvae")] == [
        ("S3", "S2", "larva", "1"),
        ("S3", "S3", "larva", "0"),
        ("S4", "S4", "other", "0"),
        *[("S1", "unknown", "larva", "1")] * 2,
        ("unknown", "unknown", "larva", "1"),
    ]
    [row] = table("shots")
    columns = ("larvae", "S1", *STAGES, "unknown", "dead", "empty_cases")
    assert [int(row[name]) for name in columns] == [4, 2, 0, 1, 0, 0, 1, 1, 1]
    assert "day shift" in cli("correct", "log").stdout


def test_undo_steps_back_and_the_trail_keeps_everything(workspace):
    corrections = workspace.corrections
    states = [summary(workspace.shots["tray"])]
    states.append(summary(corrections.delete("tray", [1])))
    states.append(summary(corrections.merge("tray", [2, 4], "S5")))
    states.append(summary(corrections.mark("tray", "pupa", [3])))
    assert states[-1] == [(2, "S5", "", 1), (3, "S4", "pupa", 0)]
    assert summary(corrections.mark("tray", "unassessed", [3])) == states[-2]
    for state in reversed(states):
        corrections.undo()
        assert summary(workspace.shots["tray"]) == state
    assert [bool(entry.undone_at) for entry in corrections.log("tray")] == [True] * 4
    with pytest.raises(HsiLabError, match="no correction"):
        corrections.undo()


def test_corrections_survive_another_model_scale_numbering_and_place(workspace):
    workspace.corrections.relabel("tray", "S7", [4])
    workspace.corrections.delete("tray", [2])
    workspace.corrections.mark("tray", "dead", [3])
    moved = write_tray("elsewhere/renamed.hdr")
    [shot] = hsi_lab.score(moved, model="starter", mm_per_px=0.15, region=(0, 100, 200, 319)).shots
    assert shot.model.name == "starter"
    found = {(round(larva.x_px), round(larva.y_px)): (larva.label, larva.state) for larva in shot.larvae}
    assert found == {centre_of(4): ("S7", ""), centre_of(3): ("", "dead")}


def blob(number, x, length, kind="larva", count=1):
    outline = cv2.ellipse2Poly((x, 50), (length // 2, 8), 0, 0, 360, 10).astype(np.int32)
    larva = Larva.of(number, measure(outline), None)
    larva.kind, larva.count = kind, count
    return larva


def test_an_added_larva_is_not_counted_twice_once_a_model_finds_it():
    [larva] = apply_edits([blob(1, 100, 40)], [Edit([Piece([[110, 50]])], label="S3")], None)
    assert (larva.label, round(larva.length_px)) == ("S3", 41)


def test_a_corrected_larva_is_not_counted_again_in_a_clump():
    edit = Edit([Piece.of(blob(1, 70, 40))], state="dead")
    assert [
        (each.kind, each.count) for each in apply_edits([blob(1, 110, 130, "clump", 3)], [edit], None)
    ] == [("clump", 2), ("larva", 0)]


def test_a_correction_of_a_part_reaches_the_whole_larva_unless_it_removes_a_scrap():
    def after(edit):
        return [(each.label, each.count) for each in apply_edits([blob(1, 100, 80)], [edit], None)]

    half, scrap = [Piece.of(blob(1, 84, 34))], [Piece.of(blob(1, 100, 12))]
    assert after(Edit(scrap, label="S3")) == [("S3", 1)]
    assert after(Edit(half, state="dead")) == [("", 0)]
    assert after(Edit(scrap, state="debris")) == after(Edit(scrap, becomes=[])) == [("", 1)]


def test_two_larvae_that_a_person_saw_stay_two_when_a_model_joins_them():
    edits = [
        Edit([Piece([[x, 50]])], label=label)
        for x, label in ((80, "S2"), (120, "S3"), (80, "S4"), (120, "S5"))
    ]
    assert [each.label for each in apply_edits([blob(1, 100, 80)], edits, None)] == ["S4", "S5"]


def test_a_whole_trays_label_brings_back_nothing_that_is_no_longer_found(workspace):
    workspace.corrections.relabel("tray", "S3")
    assert [larva.stage for larva in hsi_lab.score("tray.hdr", region=(0, 0, 200, 319)).shots[0].larvae] == [
        "S3"
    ] * 2


def test_a_split_holds_when_a_model_splits_it_otherwise():
    edit = Edit([Piece.of(blob(1, 100, 90))], [Piece.of(blob(0, x, 28)) for x in (70, 100, 130)])
    assert [round(each.x_px) for each in apply_edits([blob(1, 80, 40), blob(2, 120, 40)], [edit], None)] == [
        70,
        100,
        130,
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("relabel", "tray", "S33"), 2, "not a stage"),
        (("relabel", "tray", "S3", "9"), 1, "no larva 9"),
        (("relabel", "other", "S3"), 1, "no shot"),
        (("mark", "tray", "asleep", "1"), 2, "not a mark"),
        (("add", "tray", "900,10"), 1, "400 wide"),
        (("add", "tray", "{},{}".format(*centre_of(1))), 1, "split it"),
        (("add", "tray", "left"), 2, "not a point"),
        (("split", "tray", "1", "5,5", "9,9"), 1, "not on #1"),
        (("merge", "tray", "1"), 2, "two or more"),
    ],
)
def test_a_mistaken_correction_changes_nothing(workspace, cli, arguments, status, cause):
    assert cause in cli("correct", *arguments, status=status).stderr
    assert workspace.corrections.log() == []


def test_one_correction_makes_a_rejected_object_a_larva():
    rejected = blob(1, 100, 40, "other", 0)
    [larva] = apply_edits([rejected], [Edit([Piece.of(rejected)], accepts=True)], None)
    assert (larva.kind, larva.count) == ("larva", 1)


def test_a_larva_added_with_an_outline_is_measured(workspace):
    outline = cv2.ellipse2Poly((200, 300), (25, 7), 0, 0, 360, 10)
    added = workspace.corrections.add("tray", 200, 300, outline=outline).larvae[-1]
    assert added.length_mm == pytest.approx(7.1, abs=0.3)


def test_a_checked_region_keeps_its_count_under_another_finder():
    seen = [blob(1, 40, 40), blob(2, 100, 40), blob(3, 160, 40)]
    check = Edit(list(map(Piece.of, seen)), checked=(0, 0, 260, 100))
    # It shifts the first, rejects the second, misses the third, and finds a new one inside and outside.
    found = [blob(1, 42, 38), blob(2, 100, 40, "other", 0), blob(3, 220, 30), blob(4, 300, 40)]
    larvae = apply_edits(found, [check], None)
    assert [(round(each.x_px), each.count) for each in larvae] == [
        *[(42, 1), (100, 1), (220, 0)],
        *[(300, 1), (160, 1)],
    ]


def test_checking_changes_no_larva_and_teaching_can_list_it(workspace, cli):
    workspace.corrections.mark("tray", "pupa", [1])
    workspace.corrections.relabel("tray", "S5", [2])
    before = summary(workspace.corrections.add("tray", 200, 300))
    assert list(workspace.shots.checked()) == []
    cli("correct", "check", "tray", "--region", "0,0,200,999")
    [shot] = workspace.shots.checked()
    assert (shot.checked_regions, shot.is_checked) == (((0, 0, 200, 320),), False)
    shot = workspace.corrections.check("tray")
    assert (summary(shot), shot.is_checked) == (before, True)
    assert workspace.corrections.add("tray", 200, 20).count == shot.count + 1
    for _ in range(3):
        workspace.corrections.undo()
    assert list(workspace.shots.checked()) == []
    assert "within it" in cli("correct", "check", "tray", "--region", "500,0,600,50", status=1).stderr


def test_an_empty_tray_can_be_checked():
    hsi_lab.score(write_tray("empty.hdr", ()))
    with hsi_lab.Workspace() as workspace:
        assert workspace.corrections.check("empty").is_checked
