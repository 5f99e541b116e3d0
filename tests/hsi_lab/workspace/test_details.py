"""Details that were entered or read from a picture, free metadata, and the species."""

from dataclasses import replace
from pathlib import Path

import pytest

import hsi_lab
from hsi_lab import Sample
from hsi_lab.pipeline.results import DETAILS_CONFLICT
from tests.support.makers import write_tray

READ = Sample(block="A", palm="3", date="2027-01-02")


@pytest.fixture
def workspace():
    hsi_lab.score([write_tray("a.hdr"), write_tray("b.hdr", seed=1)])
    with hsi_lab.Workspace() as opened:
        read(opened, read_sample=READ, position=(3.1, 101.7))
        yield opened


def read(workspace, **given):
    blank = replace(workspace.shots["a"], read_sample=Sample(), position=None)
    with workspace.database.transaction():
        workspace.files.record_details(workspace.shots.id_of("a"), replace(blank, **given))


def test_details_read_from_a_picture_reach_the_tables_and_the_census(workspace, table):
    hsi_lab.export()
    assert [table("shots")[0][name] for name in ("block", "palm", "latitude")] == ["A", "3", "3.1"]
    [(shot_id, day)], _ = workspace.fronds.of_block("", "a")
    [contents] = workspace.fronds.contents([shot_id])
    assert (day, Sample(**contents.sample), contents.position) == (READ.date, READ, (3.1, 101.7))


def test_what_a_person_entered_wins_and_the_conflict_is_named(workspace):
    workspace.shots.describe(["a"], block="B", palm="3")
    read(workspace, read_sample=READ)
    shot = workspace.shots["a"]
    assert shot.sample == replace(READ, block="B")
    assert shot.message == "The picture gives block A, but B was entered and counts."
    workspace.shots.describe(["a"], block="")
    assert workspace.shots["a"].sample == READ


def test_a_reading_that_lacks_a_detail_erases_it_only_in_a_conflict(workspace):
    read(workspace, read_sample=Sample(palm="4"))
    assert workspace.shots["a"].sample == replace(READ, palm="4")
    read(workspace, read_sample=Sample(palm="4"), flags=(DETAILS_CONFLICT,))
    assert workspace.shots["a"].sample == Sample(palm="4")


def test_a_shot_with_a_read_block_outlives_its_file(workspace):
    hsi_lab.score(write_tray("a.hdr", seed=2))
    assert sorted(shot.sample.block for shot in workspace.shots) == ["", "", "A"]


def test_metadata_becomes_columns_of_both_tables(workspace, cli, table):
    cli("shots", "set", "a", "--meta", "diet=frond 17", "--meta", "note==1+1")
    cli("shots", "set", "b", "--meta", "Diet=agar")
    cli("score", "a.hdr", "--force")
    assert [(row["diet"], row["note"]) for row in table("shots")] == [("frond 17", "'=1+1"), ("agar", "")]
    assert [row["diet"] for row in table("larvae")] == ["frond 17"] * 4 + ["agar"] * 4
    cli("shots", "set", "a", "--meta", "note=")
    assert "note" not in table("shots")[0]


@pytest.mark.parametrize("given", ["diet", "=x", "Block=A", "length_mm=3", "s2=1", "p_S2=1"])
def test_metadata_cannot_take_a_columns_name(workspace, cli, given):
    cli("shots", "set", "a", "--palm", 9, "--meta", given, status=2)
    assert (workspace.shots["a"].metadata, workspace.shots["a"].sample) == ({}, READ)


def test_a_retake_takes_over_read_details_and_metadata(workspace):
    workspace.shots.annotate(["a"], {"replicate": 2})
    workspace.shots.retake("a", "b")
    assert (workspace.shots["b"].sample, workspace.shots["b"].metadata) == (READ, {"replicate": "2"})


def test_the_workspace_keeps_its_species_without_the_file(cli, table):
    stages = "".join(f'[[stages]]\nname = "L{n}"\nlength_mm = {mm}\n' for n, mm in ((1, 5), (2, 10)))
    Path("pest.toml").write_text(f'name = "Case-bearer"\nthreshold = 4\n{stages}')
    cli("score", write_tray("a.hdr"), "--species", "pest.toml")
    Path("pest.toml").unlink()
    cli("score", write_tray("b.hdr", seed=1))
    assert [(row["L1"], row["L2"]) for row in table("shots")] == [("2", "2")] * 2
    assert "is not a stage" in cli("correct", "relabel", "a", "L9", status=2).stderr
    with hsi_lab.Workspace() as workspace:
        assert (workspace.species.name, workspace.fronds.threshold) == ("Case-bearer", 4)
