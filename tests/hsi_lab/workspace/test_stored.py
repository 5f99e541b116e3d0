"""What each release stored must open whole in every later one. `make_stored.py` adds a release's files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from tests.support.make_stored import (
    PRESENT,
    STORED,
    answers,
    larvae_of,
    later_records,
    records,
    verdicts,
    write_raw,
)
from tests.support.makers import LENGTHS_MM, STAGES, draw_tray
from tests.support.photos import resave


@pytest.fixture(params=sorted(STORED.glob("*/expected.json")), ids=lambda path: path.parent.name)
def expected(request, _in_an_empty_folder):
    shutil.copytree(request.param.with_name("workspace"), "hsi-workspace")
    return json.loads(request.param.read_text(encoding="utf-8"))


def test_the_present_format_versions_are_among_them():
    assert PRESENT.is_dir(), "A format version has risen. Run: python -m tests.support.make_stored"


def test_a_workspace_holds_all_that_it_held(expected):
    with hsi_lab.Workspace() as workspace:
        workspace.database.check_whole()
        assert records(workspace) == expected["workspace"]
        if "since version 2" in expected:
            assert later_records(workspace) == expected["since version 2"]


def test_opening_a_workspace_again_changes_nothing(expected):
    hsi_lab.Workspace().close()
    stored = Path("hsi-workspace/workspace.sqlite").read_bytes()
    hsi_lab.Workspace().close()
    assert Path("hsi-workspace/workspace.sqlite").read_bytes() == stored


def test_a_turned_photo_is_still_its_shot():
    shutil.copytree(PRESENT / "workspace", "hsi-workspace")
    path = "hsi-workspace/card/IMG_0001.jpg"
    [shot] = hsi_lab.score(resave(path, path, lambda photo: photo.rotate(90, expand=True))).shots
    assert (shot.sample.palm, shot.count, shot.position) == ("5", 2, (3.1, 101.7))


def test_a_model_answers_as_it_did(expected):
    [folder] = Path("hsi-workspace/models").iterdir()
    np.testing.assert_allclose(answers(hsi_lab.load_model(folder)), expected["model"], atol=0.002)


def test_a_capture_scores_again_and_keeps_its_corrections(expected):
    [stored] = (shot for path, shot in expected["workspace"]["shots"].items() if path.startswith("captures"))
    [shot] = hsi_lab.score("hsi-workspace/captures", model="length", force=True).shots
    assert (shot.fingerprint, shot.model.name) == (stored["fingerprint"], "length")
    assert [larva[4:] for larva in larvae_of(shot)] == [larva[4:] for larva in stored["larvae"]]


def test_the_calibrations_and_the_kept_model_serve_a_new_shot(expected):
    [shot] = hsi_lab.score(write_raw("new.hdr", draw_tray(seed=99))).shots
    assert (shot.references, shot.model.digest) == ("calibration 1", expected["workspace"]["current model"])
    assert [larva.length_mm for larva in shot.larvae] == pytest.approx(LENGTHS_MM, abs=0.3)
    assert [max(it.probabilities, key=it.probabilities.get) for it in shot.larvae] == STAGES


def test_a_retake_can_be_undone_and_both_cubes_give_their_reflectance(expected):
    with hsi_lab.Workspace() as workspace:
        workspace.shots.separate("first")
        darkest = [
            workspace.spectra(shot).values[0].tolist() for shot in workspace.shots if not shot.is_photo
        ]
    np.testing.assert_allclose(darkest, [[0.12, 0.15]] * 2, atol=0.03)


def test_a_census_is_made_again_from_its_archive_and_from_the_workspace(expected):
    [archive] = Path("hsi-workspace/reports").iterdir()
    for source in (archive, None):
        assert verdicts(hsi_lab.census(source, out="again")) == expected["census"]
