"""A result records its finder, a change of finder redoes it, and corrections survive."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import hsi_lab
from classifiers.finder.card import FinderErrors
from classifiers.finder.network import Finder, load_finder
from tests.support.makers import write_tray

ERRORS = FinderErrors(found=90, false=10, missed=30)


@pytest.fixture
def strict():
    """The folder of a finder that is never sure enough to count anything."""
    shipped = load_finder()
    card = replace(shipped.card, name="strict", threshold=1.01, errors=ERRORS)
    Finder(card, shipped.network).save(Path("taught").absolute())
    return "taught"


def finders_and_counts(table):
    return [(row["finder"].split()[0], int(row["larvae"])) for row in table("shots")]


def test_the_finder_is_recorded_and_decides_reruns(strict, table):
    hsi_lab.score(write_tray("a.hdr"))
    assert finders_and_counts(table) == [("general", 4)]
    assert [hsi_lab.score("a.hdr", finder=strict).scored for _ in range(2)] == [1, 0]
    assert finders_and_counts(table) == [("strict", 0)]
    assert hsi_lab.score("a.hdr").scored == 1


def test_corrections_and_checks_survive_another_finder(strict, cli, table):
    cli("score", write_tray("a.hdr"), write_tray("b.hdr", seed=1))
    cli("correct", "relabel", "a", "S5", 1)
    cli("correct", "check", "b")
    cli("score", "a.hdr", "b.hdr", "--finder", strict)
    assert finders_and_counts(table) == [("strict", 1), ("strict", 4)]
    assert table("shots")[0]["S5"] == "1"


def test_one_correction_counts_what_the_finder_turned_down(strict, cli, table):
    cli("score", write_tray("a.hdr"), "--finder", strict)
    assert [row["kind"] for row in table("larvae")] == ["other"] * 4
    cli("correct", "accept", "a", 2)
    assert [row["count"] for row in table("larvae")] == ["0", "1", "0", "0"]


def test_a_workspace_keeps_a_finder_and_its_errors_without_its_folder(strict, cli, table):
    assert "--finder" in cli("models", "import", strict, "--name", "bench").stdout
    shutil.rmtree(strict)
    cli("score", write_tray("a.hdr"))
    assert finders_and_counts(table) == [("general", 4)]
    assert "current finder" in cli("models", "use", "bench").stdout
    Path("hsi-workspace").rename("moved")
    [shot] = hsi_lab.score("a.hdr", workspace="moved").shots
    with hsi_lab.Workspace("moved") as workspace:
        assert (shot.count, workspace.finders.errors(shot.finder)) == (0, ERRORS)
    assert "current 90.0% 75.0% 1" in " ".join(cli("models", "list", "-w", "moved").stdout.split())
    cli("models", "use", "general", "-w", "moved")
    assert hsi_lab.score("a.hdr", workspace="moved").shots[0].count == 4


def test_watching_takes_up_a_new_finder(strict, cli):
    runs = hsi_lab.watch(write_tray("in/a.hdr").parent, settle_s=0)
    assert next(run for run in runs if run.scored).shots[0].count == 4
    cli("models", "use", strict)
    write_tray("in/b.hdr", seed=1)
    assert next(run for run in runs if run.scored).shots[0].count == 0
    runs.close()


def test_a_missing_or_damaged_finder_is_one_error(strict, cli):
    write_tray("a.hdr")
    assert "is not a finder" in cli("score", "a.hdr", "--finder", "none", status=1).stderr
    cli("models", "use", strict)
    [network] = Path("hsi-workspace/finders").glob("*/*.onnx")
    network.write_bytes(b"")
    assert "is damaged" in cli("score", "a.hdr", status=1).stderr
    cli("models", "use", strict)
    cli("score", "a.hdr")


def test_a_clusters_workers_are_sent_the_finder(strict, cluster):
    finder = load_finder(strict)
    shutil.rmtree(strict)
    [shot] = hsi_lab.score(write_tray("a.hdr"), finder=finder, scheduler=cluster[0]).shots
    assert (shot.finder, shot.count) == (finder.identity, 0)
