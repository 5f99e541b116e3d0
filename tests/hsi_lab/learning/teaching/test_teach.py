"""Teaching a finder, and using it."""

import errno
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import hsi_lab
from acquisition.outputs import WRITTEN_LIST
from classifiers.finder.network import load_finder
from hsi_lab import HsiLabError
from hsi_lab.learning.teaching.lessons import lesson_of, taught_size
from hsi_lab.learning.teaching.sources import read_marked
from hsi_lab.pipeline.detect import planes_for_finder
from hsi_lab.pipeline.options import Settings
from tests.support.makers import centre_of, write_tray
from tests.support.traps import write_trap


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teaching")
    for seed in range(6):
        write_trap(folder / "traps", seed)
    return hsi_lab.teach(folder / "traps", out=folder / "reds", steps=60), folder / "reds"


def test_a_taught_finder_learns_what_counts_and_reports_it(taught):
    assessment, folder = taught
    assert assessment.is_better
    assert (assessment.score.errors.f1, assessment.shipped.errors.recall) == (1, 1)
    assert assessment.shipped.errors.false > 3
    assert load_finder(folder).card.errors == assessment.score.errors
    assert json.loads((folder / "metrics.json").read_text())["count_error"] == 0
    assert "reds finds 100.0% of the specimens" in (folder / "report.html").read_text(encoding="utf-8")


def test_it_scores_new_pictures_and_resized_ones(taught):
    write_trap("new", 10)
    write_trap("new", 11)
    cv2.imwrite("new/11.png", cv2.resize(cv2.imread("new/11.png"), None, fx=4, fy=4))
    assert min(shot.count for shot in hsi_lab.score("new").shots) > 6
    shots = hsi_lab.score("new", finder=taught[1]).shots
    assert [(shot.count, shot.finder) for shot in shots] == [(6, taught[0].finder.identity)] * 2


def test_evaluate_takes_a_finder_and_shows_its_errors(taught, cli):
    write_trap("new", 10)
    Path("new/10.txt").write_text("\n".join(Path("new/10.txt").read_text().splitlines()[1:]))
    printed = cli("evaluate", taught[1], "new", "--out", "checked").stdout
    assert printed.splitlines()[1].split() == ["reds", "83.3%", "100.0%", "0.909", "20.0%"]
    assert "5 found, 1 false, 0 missed" in Path("checked/report.html").read_text(encoding="utf-8")


def test_a_failed_run_leaves_the_finder_as_it_was(taught, cli):
    write_trap("few", 0)
    before = {file.name: file.read_bytes() for file in taught[1].iterdir()}
    assert "only 6 labelled specimens" in cli("teach", "few", "--out", taught[1], status=1).stderr
    assert {file.name: file.read_bytes() for file in taught[1].iterdir()} == before


@pytest.mark.parametrize("unwritable", ["finder.json", "metrics.json"])
def test_a_failed_write_leaves_the_finder_and_its_report(taught, monkeypatch, unwritable):
    def write_text(path, *arguments, write=Path.write_text, **options):
        if path.name == unwritable:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, *arguments, **options)

    def contents():
        return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != WRITTEN_LIST}

    folder = Path(shutil.copytree(taught[1], "finder"))
    before = contents()
    monkeypatch.setattr(Path, "write_text", write_text)
    monkeypatch.setattr(
        "hsi_lab.learning.teaching.networks.taught_finder",
        lambda *_: taught[0].finder.described_as(name="new"),
    )
    with pytest.raises(HsiLabError, match="cannot be written"):
        hsi_lab.teach(taught[1].with_name("traps"), out=folder)
    assert contents() == before


def test_of_a_workspace_only_what_a_person_checked_is_learnt(cli):
    write_tray("a.hdr")
    write_tray("b.hdr", seed=1)
    hsi_lab.score(".")
    with pytest.raises(HsiLabError, match="no shot that is marked as checked"):
        hsi_lab.teach("hsi-workspace", out="finder")
    x_px, y_px = map(round, centre_of(1))
    cli("correct", "check", "a.hdr", "--region", f"0,0,{x_px + 45},{y_px + 40}")
    [picture] = read_marked(Path("hsi-workspace"), Settings.of(), unlabelled_are_empty=False).pictures
    [mark] = picture.covered_marks
    assert (picture.path.name, mark.kind) == ("a.hdr", "outline")
    size = taught_size([picture], ())
    lesson = lesson_of(picture, size, ())
    areas_px = np.bincount(lesson.contents[lesson.objects].ravel())
    assert areas_px[1] == pytest.approx(size.working_px**2, rel=0.25)
    assert areas_px[-1] / lesson.objects.size == pytest.approx(
        1 - (x_px + 45) * (y_px + 40) / 320 / 400, abs=0.01
    )


def test_two_bands_reach_the_network_apart():
    cube = hsi_lab.read_cube(write_tray("a.hdr"))
    bands_nm = cube.wavelengths_nm[[2, 0]].tolist()
    assert np.array_equal(planes_for_finder(cube, bands_nm), cube.bands([*bands_nm, bands_nm[1]]))
