"""A workspace backs itself up, notices loss and damage, and is restored by one command."""

import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import hsi_lab
from hsi_lab.workspace import backups
from hsi_lab.workspace.locate import backups_in
from tests.support.make_stored import STORED
from tests.support.makers import write_tray

FOLDER = Path("hsi-workspace")
DATABASE = FOLDER / "workspace.sqlite"


@pytest.fixture
def corrected(cli):
    cli("score", write_tray("a.hdr"))
    cli("shots", "set", "a", "--block", "North-12", "--meta", "diet=frond")
    cli("correct", "mark", "a", "dead", 1, 2)


def run_sql(statement):
    with closing(sqlite3.connect(DATABASE)) as connection, connection:
        connection.execute(statement)


def change_bytes(old, new):
    assert old in DATABASE.read_bytes()
    DATABASE.write_bytes(DATABASE.read_bytes().replace(old, new))


DAMAGE = {
    "deleted": DATABASE.unlink,
    "emptied": lambda: DATABASE.write_bytes(b""),
    "cut short": lambda: os.truncate(DATABASE, 20_000),
    "overwritten": lambda: DATABASE.write_bytes(b"not a database" * 999),
    "a detail changed": lambda: change_bytes(b"North-12", b"North-13"),
    "metadata changed": lambda: change_bytes(b'"diet": "frond"', b'"diet": "front"'),
    "a mark changed": lambda: change_bytes(b'"state":"dead"', b'"state":"pupa"'),
    "a correction lost": lambda: run_sql("DELETE FROM corrections"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_never_taken_for_a_new_workspace_and_one_command_mends_it(corrected, cli, table, damage):
    before = table("larvae")
    DAMAGE[damage]()
    assert "hsi-lab restore" in cli("score", "a.hdr", status=1).stderr
    assert table("larvae") == before
    assert "1 correction" in cli("restore").stdout
    cli("score", "a.hdr", "--force")
    assert table("larvae") == before
    assert table("shots")[0]["block"] == "North-12"


@pytest.mark.parametrize("lost", ["shots.csv", "larvae.csv"])
def test_without_backups_the_last_table_is_still_left_alone(corrected, cli, lost):
    shutil.rmtree(FOLDER / "backups")
    DATABASE.unlink()
    (FOLDER / lost).unlink()
    assert "it is missing" in cli("score", "a.hdr", status=1).stderr
    assert "no sound backup" in cli("restore", status=1).stderr


def test_doctor_finds_a_changed_detail(corrected, monkeypatch):
    monkeypatch.setattr("hsi_lab.tools.doctor.has_extra", lambda _extra: False)
    monkeypatch.setattr("hsi_lab.tools.doctor.has_display", lambda: False)
    DAMAGE["a detail changed"]()
    check = hsi_lab.doctor()[-1]
    assert check.status == "fault"
    assert "sample details" in check.detail


def test_a_sound_database_is_restored_only_from_a_named_backup(corrected, cli, table):
    assert "is sound" in cli("restore", status=1).stderr
    oldest = cli("restore", "--list").stdout.splitlines()[-1].split()[0]
    assert "is kept as" in cli("restore", oldest).stdout
    assert table("shots")[0]["dead"] == "0"


def test_a_restore_that_stops_at_its_last_step_leaves_the_database(corrected, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    before = DATABASE.read_bytes()
    monkeypatch.setattr(Path, "replace", stop)
    with pytest.raises(KeyboardInterrupt):
        hsi_lab.restore(FOLDER, backups_in(FOLDER)[-1])
    assert DATABASE.read_bytes() == before


def test_a_stopped_restore_never_leaves_a_database_without_its_journal(corrected, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    backup = backups_in(FOLDER)[-1]
    Path(f"{DATABASE}-journal").touch()
    monkeypatch.setattr(Path, "replace", stop)
    with pytest.raises(KeyboardInterrupt):
        hsi_lab.restore(FOLDER, backup)
    assert DATABASE.exists() == Path(f"{DATABASE}-journal").exists()


def test_a_damaged_backup_is_passed_over(corrected, cli, table):
    cli("shots", "set", "a", "--palm", 3)
    os.truncate(backups_in(FOLDER)[0], 9000)
    DATABASE.unlink()
    cli("restore")
    assert (table("shots")[0]["dead"], table("shots")[0]["palm"]) == ("2", "")


def test_a_change_made_with_another_program_can_be_kept(corrected, cli, table):
    run_sql("UPDATE shots SET sample = json_set(sample, '$.block', 'South')")
    cli("shots", "list", status=1)
    cli("restore", "--keep")
    assert table("shots")[0]["block"] == "South"


def test_scoring_alone_makes_no_backup():
    hsi_lab.score(write_tray("a.hdr"))
    assert backups_in(FOLDER) == []


def test_a_workspace_that_stays_open_is_backed_up(monkeypatch):
    monkeypatch.setattr(backups, "DELAY_S", 0)
    with hsi_lab.Workspace(create=True) as workspace:
        workspace.fronds.threshold = 5
        workspace._backups._timer.join()
        assert len(backups_in(FOLDER)) == 1


def test_backups_are_few_and_reach_back_weeks(monkeypatch):
    start = datetime.now(UTC) - timedelta(days=30)
    for hours in range(0, 30 * 24, 18):
        stamp = (start + timedelta(hours=hours)).strftime("%Y%m%dT%H%M%S.%fZ")
        monkeypatch.setattr(backups, "time_stamp", lambda stamp=stamp: stamp)
        with hsi_lab.Workspace(create=True) as workspace:
            workspace.fronds.threshold = hours + 1
    kept = list(map(backups.made_at, backups_in(FOLDER)))
    assert 3 < len(kept) <= 9
    assert kept[0] - kept[-1] > timedelta(days=7)


def test_a_write_protected_workspace_of_the_first_release_is_read_and_left_as_it_is(monkeypatch):
    shutil.copytree(STORED / "workspace1-model1-cube1-census1" / "workspace", FOLDER)
    before = {path: path.read_bytes() for path in FOLDER.rglob("*") if path.is_file()}
    monkeypatch.setattr(os, "access", lambda _path, mode: mode != os.W_OK)  # root may write anywhere
    with hsi_lab.Workspace() as workspace:
        [shot] = workspace.shots
        assert shot.sample.block == "007"
        with pytest.raises(hsi_lab.HsiLabError, match="permissions"):
            workspace.corrections.mark(shot, "dead", [1])
    assert {path: path.read_bytes() for path in FOLDER.rglob("*") if path.is_file()} == before
