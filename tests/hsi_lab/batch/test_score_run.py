"""Scoring from a notebook or another program."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hsi_lab
from tests.support.makers import BANDS_NM, MM_PER_PX, STAGES, draw_tray, write_tray


def in_memory(seed=0, name="array"):
    return hsi_lab.Cube.from_array(draw_tray(seed=seed), BANDS_NM, mm_per_px=MM_PER_PX, name=name)


def test_without_a_workspace_nothing_is_written(tmp_path):
    path = write_tray("a.hdr", seed=2)
    before = set(tmp_path.rglob("*"))
    run = hsi_lab.score([in_memory(), in_memory(1), path], workspace=None)
    assert list(run.to_dataframe()["stage"]) == STAGES * 3
    assert list(run.to_dataframe("shots")["shot"]) == [str(path.absolute()), "array", "array-2"]
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ["larvae", "shots"])
def test_a_dataframe_is_its_table(name):
    run = hsi_lab.score([write_tray("a.hdr"), write_tray("b.hdr", seed=1, mm_per_pixel=None), "gone.hdr"])
    frame, written = run.to_dataframe(name), pd.read_csv(f"hsi-workspace/{name}.csv")
    assert list(frame) == list(written)
    for column in ("length_mm", "p_S2", "count") if name == "larvae" else ("larvae", "S2", "mm_per_px"):
        np.testing.assert_array_equal(frame[column].to_numpy(float), written[column])


def test_a_cube_in_memory_is_kept_once_and_can_be_corrected():
    for _ in range(2):
        [shot] = hsi_lab.score(in_memory()).shots
    assert list(Path("hsi-workspace/captures").rglob("*.h5")) == [Path(shot.path).relative_to(Path.cwd())]
    with hsi_lab.Workspace() as workspace:
        assert workspace.corrections.mark(shot, "dead", [1]).count == 3
        assert workspace.spectra(shot).values.shape == (4, 3)


def test_a_cube_that_was_read_is_the_shot_of_its_file():
    path = write_tray("a.hdr")
    assert hsi_lab.score(hsi_lab.read_cube(path)).shots[0].path == path.absolute()
    assert hsi_lab.score(path).unchanged == 1


@pytest.mark.parametrize("workspace", [None, "study"])
def test_a_shot_shows_its_outlines_and_text_stays_text(workspace):
    run = hsi_lab.score([in_memory(name="<b>"), in_memory(1)], workspace=workspace)
    assert "data:image/jpeg" in run.shots[0]._repr_html_()
    for shown in (run._repr_html_(), run.shots[0]._repr_html_()):
        assert "1 S2" in shown
        assert "<b>" not in shown


@pytest.mark.parametrize(
    "arguments",
    [
        {"paths": np.ones((99, 99, 3))},
        {"paths": None},
        {"paths": [7]},
        {"paths": pd.DataFrame({"a": [1]})},
        {"workspace": 7},
        {"mm_per_px": "fine"},
        {"mm_per_pixel": 0.14},
        {"region": 7},
        {"white": 7},
        {"model": 7},
        {"species": 7},
    ],
    ids=str,
)
def test_a_wrong_type_gets_our_own_error(arguments):
    with pytest.raises(hsi_lab.HsiLabError):
        hsi_lab.score(**{"paths": write_tray("a.hdr")} | arguments)


def test_json_is_all_that_standard_output_holds(cli, table):
    printed = json.loads(cli("score", write_tray("é.hdr"), "gone.hdr", "--json", status=1).stdout)
    assert (printed["scored"], printed["failed"]) == (1, 1)
    assert [row["stage"] for row in printed["larvae"]] == STAGES
    assert [list(row) for row in printed["shots"]] == [list(row) for row in table("shots")]
