"""A census in notebooks and programs, and what it may write."""

import json
import shutil
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import hsi_lab
from tests.support.census_makers import HIGH, LOW, blocks_csv, census_of, fronds, score_trays, write_register
from tests.support.makers import write_tray
from tests.support.paths import ROOT


def test_a_dataframe_gives_the_table_that_its_file_gives_and_writes_nothing():
    rows = fronds("007", HIGH) + fronds("<b>", LOW)
    frame = pd.DataFrame(rows).assign(date=lambda table: pd.to_datetime(table["date"]))
    census = hsi_lab.census(frame.set_index(["block", "palm"]), workspace=None, headings={"frond": "ignore"})
    assert list(Path().iterdir()) == []
    census_of(rows)
    table = census.to_dataframe()
    assert list(table) == list(blocks_csv()[0])
    assert table[["block", "mean"]].astype(str).to_numpy().tolist() == [
        [row["block"], row["mean"]] for row in blocks_csv()
    ]
    assert table["date"].dt.date.tolist() == [date(2026, 1, 15)] * 2
    assert "Treat 1 of 2 blocks: 007." in census._repr_html_()
    assert "&lt;b&gt;" in census._repr_html_()


@pytest.mark.parametrize("register", [5, {"block": ["A"]}, [], [None]])
def test_a_register_of_the_wrong_type_is_our_own_error(register):
    with pytest.raises(hsi_lab.HsiLabError, match="register"):
        hsi_lab.census(register)


def test_json_is_all_that_is_printed(cli):
    printed = json.loads(cli("census", write_register(fronds("A", [*HIGH, "?"])), "--json", status=1).stdout)
    [row] = printed["blocks"]
    assert (row["date"], row["mean"], row["verdict"], len(printed["problems"])) == (
        "2026-01-15",
        30,
        "above",
        1,
    )


def test_a_users_file_is_replaced_only_on_request(cli):
    Path("out").mkdir()
    Path("out/blocks.csv").write_text("my own list of blocks")
    register = write_register(fronds("A", HIGH))
    assert "--overwrite" in cli("census", register, "--out", "out", status=1).stderr
    assert [path.read_text() for path in Path("out").iterdir()] == ["my own list of blocks"]
    cli("census", register, "--out", "out", "--overwrite")
    cli("census", register, "--out", "out")


def test_a_workspace_that_cannot_be_written_to_does_not_hide_the_verdict():
    rows = fronds("A", score_trays(1), column="shot")
    Path("hsi-workspace/reports").write_text("in the way")
    census = census_of(rows)
    assert (blocks_csv()[0]["mean"], census.problems) == ("4.0", [])
    assert "keeps no copy" in census.notes[-1]


@pytest.mark.parametrize(("shot", "name"), [("estate/t.hdr", "t.hdr"), ("estate/in/t.hdr", "../in/t.hdr")])
def test_the_registers_own_workspace_is_found_from_another_folder(shot, name):
    hsi_lab.score(write_tray(shot), workspace="estate/lab")
    with hsi_lab.Workspace("estate/lab") as workspace:
        workspace.corrections.mark("t", "dead", [1, 2, 3])
    folder = Path("estate/registers" if name.startswith("..") else "estate")
    folder.mkdir(exist_ok=True)
    register = write_register(fronds("A", [name], column="shot"), folder / "register.csv")
    assert hsi_lab.census(register, score=True).blocks[0].latest.density.mean == 1
    assert not Path("hsi-workspace").exists()


@pytest.mark.parametrize("has_register", [True, False])
def test_an_archive_holds_no_absolute_path(has_register, tmp_path):
    shots = [write_tray(tmp_path / "cards" / f"t{number}.hdr", seed=number) for number in range(2)]
    hsi_lab.score(shots)
    with hsi_lab.Workspace() as workspace:
        workspace.shots.describe(["t0"], block="A", date="2026-01-15")
        workspace.shots.describe(["t1"], block="A")
    rows = fronds("A", [tmp_path / "cards/t0.hdr", tmp_path / "gone.hdr"], column="shot")
    census = hsi_lab.census(Path(write_register(rows)).absolute() if has_register else None, out="out")
    with zipfile.ZipFile(census.archive) as archive:
        assert b"cards/t0.hdr" in archive.read("inputs.json")
        for name in ("inputs.json", "report.html", "blocks.csv"):
            assert str(tmp_path).encode() not in archive.read(name)


def test_an_archive_of_format_1_keeps_its_figures_and_its_folder_can_be_used_again():
    [stored] = ROOT.glob("tests/stored/*census1/workspace/reports/*.zip")
    Path("out/issued").mkdir(parents=True)
    with zipfile.ZipFile(shutil.copy(stored, "out/issued")) as archive:
        archive.extractall("out", ["blocks.csv", "report.html"])
    issued = blocks_csv()
    hsi_lab.census(stored, out="out")
    kept = ("block", "date", "fronds", "mean", "low", "high", "verdict", "threshold", "raw_S2", "window_end")
    assert [[row[name] for name in kept] for row in blocks_csv()] == [
        [row[name] for name in kept] for row in issued
    ]


def test_a_round_of_undated_shots_withholds_the_verdict_of_the_one_before():
    shots = score_trays(10)
    with hsi_lab.Workspace() as workspace:
        for palm, shot in enumerate(shots):
            workspace.shots.describe(
                [shot], block="A", palm=str(palm % 5), date="2026-01-15" if palm < 5 else ""
            )
    density = hsi_lab.census(threshold=40).blocks[0].latest.density
    assert (density.mean, density.verdict, density.obstacle) == (4, "undecided", "date")


def test_a_workspace_that_moved_with_its_shots_wins_over_the_one_here():
    hsi_lab.score(write_tray("old/cards/t.hdr"), workspace="old/hsi-workspace")
    with hsi_lab.Workspace("old/hsi-workspace") as workspace:
        workspace.corrections.mark("t", "dead", [1, 2, 3])
    write_register(fronds("A", ["cards/t.hdr"], column="shot"), "old/register.csv")
    Path("old").rename("new")
    hsi_lab.score(write_tray("other.hdr", seed=1), workspace=Path("hsi-workspace").absolute())
    assert hsi_lab.census("new/register.csv", score=True).blocks[0].latest.density.mean == 1
