"""Commands find the workspace that their inputs belong to."""

from pathlib import Path

import pytest

import hsi_lab
from tests.support.makers import write_tray


@pytest.fixture
def estate(tmp_path, monkeypatch, cli):
    """A folder in which a shot was scored and corrected."""
    write_tray("estate/trays/a.hdr")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("estate")
    cli("score", "trays")
    cli("correct", "mark", "a", "dead", 1)
    return tmp_path / "estate"


def workspaces(root):
    return [path.parent for path in root.rglob("workspace.sqlite")]


@pytest.mark.parametrize("place", ["..", "../elsewhere", "trays", "hsi-workspace"])
def test_from_any_folder_a_shot_keeps_its_corrections(estate, monkeypatch, cli, place):
    monkeypatch.chdir(place)
    assert hsi_lab.score(estate / "trays").shots[0].count == 3
    assert "2 larvae" in cli("correct", "mark", estate / "trays/a.hdr", "dead", 2).stdout
    assert workspaces(estate.parent) == [estate / "hsi-workspace"]


def test_the_workspace_that_holds_the_shots_comes_before_the_one_here(estate, monkeypatch):
    monkeypatch.chdir("../elsewhere")
    hsi_lab.score(write_tray("other.hdr", seed=1))
    assert hsi_lab.score(estate / "trays").workspace == estate / "hsi-workspace"


def test_a_named_workspace_is_final(estate, monkeypatch, cli):
    monkeypatch.chdir("../elsewhere")
    assert "4 larvae" in cli("score", estate / "trays", "-w", "hsi-workspace").stdout


def test_a_command_without_inputs_looks_in_the_folders_above(estate, monkeypatch, cli):
    monkeypatch.chdir("trays")
    assert "3 larvae" in cli("shots", "list").stdout


def test_a_workspace_of_another_name_that_holds_the_shots_is_pointed_out(cli):
    cli("score", write_tray("trays/a.hdr"), "-w", "january")
    cli("correct", "mark", "a", "dead", 1, "-w", "january")
    assert "january" in cli("shots", "list", status=1).stderr
    assert "january" in cli("score", "trays").stderr
