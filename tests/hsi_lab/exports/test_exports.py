"""The tables and the other exports."""

import csv
import json
import os
import random
import sys
from pathlib import Path

import cv2
import openpyxl
import pytest

import hsi_lab
from hsi_lab.pipeline.tables import Columns
from hsi_lab.workspace.database import Database
from tests.support.makers import STAGES, centre_of, write_tray


@pytest.fixture
def two_shots():
    hsi_lab.score([write_tray("a.hdr"), write_tray("b.hdr", (9.5, 9.5), seed=1)])


def test_new_shots_are_appended_and_give_the_same_tables(two_shots):
    path = Path("hsi-workspace/larvae.csv")
    file_before = path.stat().st_ino
    hsi_lab.score(write_tray("c.hdr", seed=2))
    assert path.stat().st_ino == file_before
    hsi_lab.export(out="fresh")
    assert path.read_bytes() == Path("fresh/larvae.csv").read_bytes()


def test_a_change_reads_only_its_own_shots_and_gives_the_same_tables(two_shots, cli, monkeypatch):
    hsi_lab.score([write_tray("c, é.hdr", seed=2), write_tray("d.hdr", seed=3)])
    cli("shots", "set", "a", "--meta", 'note=two\r\n"lines"')
    read, larva_rows = [], Columns.larva_rows
    monkeypatch.setattr(Columns, "larva_rows", lambda it, shot: read.append(shot) or larva_rows(it, shot))
    for change in (
        "correct mark b dead 1",
        "shots remove b",
        "shots separate b",
        "shots retake a b",
        "shots retake b d",
        "shots retake a b --undo",
    ):
        read.clear()
        cli(*change.split())
        assert "c, é.hdr" not in [shot.path.name for shot in read]
        hsi_lab.export(out="fresh")
        for name in ("larvae.csv", "shots.csv"):
            assert Path("hsi-workspace", name).read_bytes() == Path("fresh", name).read_bytes(), change


def test_a_stop_between_the_two_tables_is_not_taken_for_an_edit(two_shots, cli, monkeypatch):
    def stop(path, target, replace=Path.replace):
        if path.name == "shots.csv":
            raise KeyboardInterrupt
        return replace(path, target)

    with hsi_lab.Workspace() as workspace:
        workspace.shots.remove(["a"])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stop)
        with pytest.raises(KeyboardInterrupt):
            hsi_lab.export()
    cli("export")
    assert not list(Path("hsi-workspace").rglob("edited-*"))


@pytest.mark.parametrize(
    ("change", "is_edit"),
    [
        (lambda table: table, False),
        (lambda table: table[:-20], False),
        (lambda table: table + b"my notes", True),
        (lambda table: table.replace(b"a.hdr", b"z.hdr"), True),
        (lambda table: table.replace(b"c.hdr", b"z.hdr"), True),
    ],
    ids=["all rows", "half a row", "a row added", "an old row edited", "a new row edited"],
)
def test_a_kill_while_appending_is_told_from_an_edit(two_shots, cli, table, monkeypatch, change, is_edit):
    def stop(database, name, value, set_setting=Database.set):
        if name == "tables":
            raise KeyboardInterrupt
        set_setting(database, name, value)

    with monkeypatch.context() as patch:
        patch.setattr(Database, "set", stop)
        with pytest.raises(KeyboardInterrupt):
            hsi_lab.score(write_tray("c.hdr", seed=2))
    path = Path("hsi-workspace/shots.csv")
    assert b"c.hdr" in path.read_bytes()
    path.write_bytes(change(path.read_bytes()))
    assert ("not as hsi-lab left it" in cli("shots", "set", "c", "--block", "7").stderr) == is_edit
    assert len(list(Path("hsi-workspace").rglob("edited-*"))) == is_edit
    assert len(table("shots")) == 3
    assert not list(Path("hsi-workspace").glob(".partial-*"))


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


def test_the_tables_stay_right_through_any_run_of_changes(two_shots, cli):
    chance, shots = random.Random(0), ["a", "b"]
    for step in range(16):
        shot = chance.choice(shots)
        if step % 4 == 0:
            shots.append(f"é{step}")
            hsi_lab.score(write_tray(f"é{step}.hdr", seed=step + 2))
        else:
            changes = (
                ("shots", "remove", shot),
                ("shots", "separate", shot),
                ("shots", "set", shot, "--block", "line\n" * step, "--meta", f"trial {step}=x"),
                ("correct", "relabel", shot, chance.choice(["S2", "S6"]), "1"),
            )
            cli(*chance.choice(changes))
        for path in hsi_lab.export(out="afresh").paths:
            assert Path("hsi-workspace", path.name).read_bytes() == path.read_bytes()


def test_what_was_typed_into_a_table_is_kept_aside(two_shots, cli):
    with Path("hsi-workspace/shots.csv").open("a") as file:
        file.write("my notes\n")
    assert "is kept as" in cli("correct", "confirm", "a").stderr
    [kept] = Path("hsi-workspace/backups").glob("edited-*-shots.csv")
    assert kept.read_text().endswith("my notes\n")


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("csv", "larvae.csv"),
        ("xlsx", "results.xlsx"),
        ("jsonl", "larvae.jsonl"),
        ("register", "register.csv"),
        ("coco", "outlines.coco.json"),
        ("spectra", "spectra.csv"),
        ("crops", "crops/S2/mine.png"),
    ],
)
def test_an_export_replaces_its_own_files_and_nobody_elses(two_shots, cli, kind, name):
    export = ("export", "--format", kind, "--out", "out")
    cli(*export)
    cli(*export)
    Path("out", name).write_text("kept by hand")
    assert "--overwrite" in cli(*export, status=1).stderr
    assert Path("out", name).read_text() == "kept by hand"
    cli(*export, "--overwrite")
    cli(*export)


def test_a_new_workspace_spares_tables_of_the_same_name(cli):
    Path("larvae.csv").write_text("kept by hand")
    assert "did not write" in cli("score", write_tray("a.hdr"), "-w", ".", status=1).stderr
    assert Path("larvae.csv").read_text() == "kept by hand"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has names that are not Unicode")
@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl", "register", "coco", "spectra", "crops", "pictures"])
def test_latin_1_names_reach_every_export(cli, kind):
    name = os.fsdecode("pépinière/côté.hdr".encode("latin-1"))
    cli("score", write_tray(name), "--pictures")
    cli("shots", "set", name, "--block", "A")
    cli("export", "--format", kind, "--out", "out")
    written = [path for path in Path("out").rglob("[!.]*") if path.is_file() and path.stat().st_size]
    assert len(written) == {"csv": 2, "jsonl": 2, "crops": 4}.get(kind, 1)
