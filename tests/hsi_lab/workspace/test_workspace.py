"""The one record: its format, its shots and its models."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import hsi_lab
from hsi_lab import HsiLabError
from hsi_lab.workspace import database
from tests.support.makers import write_tray

DATABASE = Path("hsi-workspace/workspace.sqlite")


@pytest.fixture
def two_shots():
    hsi_lab.score([write_tray("a.hdr"), write_tray("b.hdr", (9.5, 9.5), seed=1)])


def pragma(text):
    with closing(sqlite3.connect(DATABASE)) as connection:
        return connection.execute(f"PRAGMA {text}").fetchall()


def test_a_newer_workspace_is_refused_untouched(two_shots):
    pragma("user_version = 99")
    before = {path: path.read_bytes() for path in DATABASE.parent.iterdir()}
    with pytest.raises(HsiLabError, match="newer"):
        hsi_lab.score("a.hdr")
    assert {path: path.read_bytes() for path in DATABASE.parent.iterdir()} == before


def test_a_migration_runs_whole_or_not_at_all_after_a_backup(two_shots, monkeypatch):
    version, step = len(database.MIGRATIONS), Path("next.sql")
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, step])
    step.write_text("DELETE FROM larvae;\nALTER TABLE missing ADD COLUMN x;\n")
    with pytest.raises(HsiLabError):
        hsi_lab.Workspace()
    assert pragma("user_version") == [(version,)]
    step.write_text("ALTER TABLE shots ADD COLUMN species TEXT;\n")
    with hsi_lab.Workspace() as workspace:
        assert [shot.count for shot in workspace.shots] == [4, 2]
    assert pragma("user_version") == [(version + 1,)]
    assert DATABASE.with_name(f"workspace.version{version}.sqlite").exists()


def test_a_damaged_or_missing_workspace_gets_a_message(two_shots, cli):
    DATABASE.write_bytes(b"not a database" * 100)
    assert "damaged" in cli("export", status=1).stderr
    assert "not a workspace" in cli("export", "-w", "nowhere", status=1).stderr


def test_a_moved_workspace_keeps_the_shots_inside_it(table):
    hsi_lab.score(write_tray("first/captures/a.hdr"), workspace="first")
    shutil.move("first", "second")
    assert hsi_lab.score("second", workspace="second").unchanged == 1
    assert table("shots", "second")[0]["shot"] == str(Path("second/captures/a.hdr").absolute())


def test_a_result_can_be_traced(cli):
    cli("score", write_tray("a.hdr"), "--mm-per-px", "0.15", "--model", "starter")
    shown = cli("shots", "show", "a").stdout
    digest = hsi_lab.load_model("starter").card.digest
    assert [
        fact in shown for fact in ("a.hdr", digest, "from option", "mm_per_px=0.15", hsi_lab.__version__)
    ] == [True] * 5


def test_a_retake_replaces_its_shot_and_takes_its_details(two_shots, cli, table):
    cli("shots", "set", "a", "--block", "007", "--date", "2026-03-01")
    cli("shots", "retake", "a", "b")
    cli("score", "a.hdr", "b.hdr", "--force")
    assert [(row["larvae"], row["block"], row["date"]) for row in table("shots")] == [
        ("2", "007", "2026-03-01")
    ]
    assert len(table("larvae")) == 2
    cli("shots", "separate", "a")
    assert len(cli("shots", "list").stdout.splitlines()) == len(table("shots")) == 2


def test_an_ambiguous_name_or_date_is_refused(cli):
    hsi_lab.score([write_tray("x/a.hdr"), write_tray("y/a.hdr", seed=1)])
    assert "full path" in cli("shots", "show", "a", status=1).stderr
    assert "year first" in cli("shots", "set", "x/a.hdr", "--date", "01/02/2026", status=2).stderr


def test_a_dot_in_a_name_is_not_a_suffix():
    hsi_lab.score([write_tray("B7.hdr"), write_tray("B7.1.hdr", (9.5,), seed=1)])
    with hsi_lab.Workspace() as workspace:
        assert [workspace.shots[name].count for name in ("B7", "B7.1")] == [4, 1]
        with pytest.raises(HsiLabError, match="no shot"):
            workspace.shots["B7.2"]


def test_two_models_are_compared_on_stored_predictions(simulated, cli):
    by_length, by_starter = (
        [larva.stage for shot in hsi_lab.score(simulated, model=model).shots for larva in shot.larvae]
        for model in ("length", "starter")
    )
    differing = [pair for pair in zip(by_length, by_starter, strict=True) if pair[0] != pair[1]]
    found = hsi_lab.compare_models("length", "starter").disagreements
    assert [(each.first.predicted, each.second.predicted) for each in found] == differing != []
    assert f"{len(differing)} of 30 larvae" in cli("models", "compare", "length", "starter").stdout
    listed = [line.split()[0] for line in cli("models", "list").stdout.splitlines() if line]
    assert listed == ["Model", "length", "starter", "Finder", "general"]
