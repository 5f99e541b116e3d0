"""The one record: its format, its shots, its models and its exports."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import openpyxl
import pytest

import hsi_lab
from hsi_lab import HsiLabError
from hsi_lab.workspace import database
from tests.support.makers import STAGES, centre_of, write_tray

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
    assert [line.split()[0] for line in cli("models", "list").stdout.splitlines()[1:]] == [
        "length",
        "starter",
    ]


def test_new_shots_are_appended_and_give_the_same_tables(two_shots):
    path = Path("hsi-workspace/larvae.csv")
    file_before = path.stat().st_ino
    hsi_lab.score(write_tray("c.hdr", seed=2))
    assert path.stat().st_ino == file_before
    hsi_lab.export(out="fresh")
    assert path.read_bytes() == Path("fresh/larvae.csv").read_bytes()


def test_a_table_that_someone_edited_is_written_afresh(two_shots, table):
    Path("hsi-workspace/shots.csv").write_text("my notes")
    hsi_lab.score("a.hdr")
    assert len(table("shots")) == 2


def test_a_table_open_in_excel_does_not_fail_the_run(two_shots, cli, table, monkeypatch):
    def locked(method):
        def call(path, *arguments, **options):
            if Path("hsi-workspace/larvae.csv").absolute() in (path, *arguments):
                raise PermissionError(13, "used by another process")
            return method(path, *arguments, **options)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", locked(Path.open))
        patch.setattr(Path, "replace", locked(Path.replace))
        assert "Excel" in cli("score", write_tray("c.hdr", seed=2)).stderr
        assert "Excel" in cli("score", "a.hdr", "--force").stderr
    cli("export")
    assert len(table("larvae")) == 10


def test_users_text_stays_text_in_a_spreadsheet(cli, table):
    cli("score", write_tray("=SUM(1).hdr"))
    cli("shots", "set", "=SUM(1)", "--estate", "=1+1", "--block", "007", "--palm", "@x")
    [row] = table("shots")
    assert [row[name] for name in ("estate", "block", "palm")] == ["'=1+1", "007", "'@x"]
    assert Path(row["shot"]).is_absolute()
    cli("export", "--format", "xlsx")
    header, cells = openpyxl.load_workbook("hsi-workspace/results.xlsx")["shots"].iter_rows()
    found = {name.value: (cell.value, cell.data_type) for name, cell in zip(header, cells, strict=True)}
    assert [found[name] for name in ("estate", "block", "larvae")] == [("=1+1", "s"), ("007", "s"), (4, "n")]


def test_a_workbook_runs_on_past_excels_last_row(two_shots, monkeypatch):
    monkeypatch.setattr("hsi_lab.documents.workbooks.EXCEL_ROWS", 5)
    book = openpyxl.load_workbook(hsi_lab.export(format="xlsx").paths[0])
    assert {sheet.title: sheet.max_row for sheet in book} == {"shots": 3, "larvae": 5, "larvae 2": 3}


def test_json_lines_hold_the_tables(two_shots, table):
    for path, name in zip(hsi_lab.export(format="jsonl").paths, ("larvae", "shots"), strict=True):
        rows = map(json.loads, path.read_text().splitlines())
        assert [
            {key: "" if value is None else str(value) for key, value in row.items()} for row in rows
        ] == table(name)


def test_coco_outlines_surround_the_larvae(two_shots):
    coco = json.loads(hsi_lab.export(format="coco").paths[0].read_text())
    stages = {category["id"]: category["name"] for category in coco["categories"]}
    assert [(image["width"], image["height"]) for image in coco["images"]] == [(400, 320)] * 2
    assert [stages[each["category_id"]] for each in coco["annotations"]] == [*STAGES, "S4", "S4"]
    x, y, width, height = coco["annotations"][2]["bbox"]
    assert (x + width / 2, y + height / 2) == pytest.approx(centre_of(3), abs=1.5)


def test_crops_go_in_a_folder_per_class_and_follow_corrections(two_shots, cli):
    def exported():
        cli("export", "--format", "crops")
        return sorted(Path("hsi-workspace/crops").glob("*/*.png"))

    assert [path.parent.name for path in exported()] == ["S2", "S3", "S4", "S4", "S4", "S5"]
    cli("correct", "relabel", "a", "S5")
    crops = exported()
    assert [path.parent.name for path in crops] == ["S4"] * 2 + ["S5"] * 4
    dark_columns = (cv2.imread(str(crops[0]), 0) < 180).any(axis=0).sum()
    assert dark_columns * 0.14 == pytest.approx(9.5, abs=0.4)


def test_spectra_and_colours_are_read_on_demand(two_shots, simulated, cli):
    hsi_lab.score(simulated / "tray001.hdr")
    with hsi_lab.Workspace() as workspace:
        drawn, brown = workspace.spectra("a"), workspace.spectra("tray001")
    assert drawn.values[3].tolist() == pytest.approx([0.11, 0.12, 0.15], abs=0.01)
    assert drawn.colours == [""] * 4
    assert all(red > blue for red, _, blue in (bytes.fromhex(colour[1:]) for colour in brown.colours))

    write_tray("b.hdr", seed=9)
    assert "has changed" in cli("export", "--format", "spectra", status=1).stderr
    for name, shape in (("spectra.csv", (5, 8)), ("spectra-2.csv", (11, 130))):
        rows = list(csv.reader(Path("hsi-workspace", name).read_text().splitlines()))
        assert (len(rows), len(rows[0])) == shape


def test_pictures_are_drawn_again_with_the_corrections(cli):
    cli("score", write_tray("a.hdr"), "--pictures")
    [path] = Path("hsi-workspace/pictures").iterdir()
    before = path.read_bytes()
    cli("correct", "add", "a", "200,300", "--stage", "S1")
    cli("export", "--format", "pictures")
    assert path.read_bytes() != before
