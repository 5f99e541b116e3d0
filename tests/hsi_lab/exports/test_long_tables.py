"""The short cuts that long tables take give the same bytes as the long way round."""

import random
import zipfile
from pathlib import Path

import pytest

import hsi_lab
from hsi_lab.documents.workbooks import Sheets, new_workbook
from hsi_lab.exports import tables
from hsi_lab.exports.columns import Columns
from tests.support.makers import write_tray


@pytest.fixture
def remade(monkeypatch):
    """The ranges of files whose rows were read from the database. Five shots are scored, in three parts."""
    ranges, make = [], tables._part
    monkeypatch.setattr(tables, "_FILES_PER_PART", 2)
    hsi_lab.score([write_tray(f"é{number}.hdr", seed=number) for number in range(5)])
    monkeypatch.setattr(tables, "_part", lambda *given: ranges.append(given[2]) or make(*given))
    return ranges


def assert_as_if_written_afresh():
    for path in hsi_lab.export(out="afresh").paths:
        assert Path("hsi-workspace", path.name).read_bytes() == path.read_bytes()


def test_a_correction_remakes_only_its_own_part(remade, cli):
    cli("correct", "delete", "é2", "1")
    assert remade == [range(2, 4)]
    assert_as_if_written_afresh()


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("saved by a spreadsheet")])
def test_no_part_is_kept_of_a_table_that_someone_changed(remade, cli, damage):
    damage(Path("hsi-workspace/shots.csv"))
    cli("correct", "delete", "é2", "1")
    assert_as_if_written_afresh()


def test_the_tables_stay_right_through_any_run_of_changes(remade, cli):
    chance, count = random.Random(0), 5
    for step in range(24):
        shot = f"é{chance.randrange(count)}"
        if step % 4 == 0:
            hsi_lab.score(write_tray(f"é{count}.hdr", seed=count))
            count += 1
        else:
            changes = (
                ("shots", "remove", shot),
                ("shots", "separate", shot),
                ("shots", "set", shot, "--block", "line\n" * step),
                ("correct", "relabel", shot, chance.choice(["S2", "S6"]), "1"),
            )
            cli(*chance.choice(changes))
        assert_as_if_written_afresh()


def test_a_workbooks_rows_are_what_xlsxwriter_would_write():
    hsi_lab.score([write_tray("a.hdr"), write_tray("b.hdr", seed=1), "gone.hdr"])
    with hsi_lab.Workspace() as workspace:
        workspace.shots.describe(
            ["a"], estate='<b>&"é', block="\0\x1f\uffff_x0041_", palm="a\r\nb", frond="=1"
        )
        workspace.shots.describe(["b"], estate="x" * 32_766 + " too long")
        columns, shots = Columns.of(workspace), list(workspace.shots.rows())
    with new_workbook(Path("plain.xlsx").absolute()) as book:
        shot_sheets = Sheets(book, "shots", columns.shot_names)
        larva_sheets = Sheets(book, "larvae", columns.larva_names)
        for shot in shots:
            shot_sheets.append(columns.shot_row(shot))
            for row in columns.larva_rows(shot):
                larva_sheets.append(row)
    [path] = hsi_lab.export(format="xlsx", out="out").paths
    with zipfile.ZipFile(path) as ours, zipfile.ZipFile("plain.xlsx") as theirs:
        assert ours.namelist() == theirs.namelist()
        for name in set(ours.namelist()) - {"docProps/core.xml"}:  # which holds the time
            assert ours.read(name) == theirs.read(name), name
    assert list(Path("out").iterdir()) == [Path("out/results.xlsx")]
