"""Training and evaluation follow the species, the cubes' bands and the workspace's calibrations."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from classifiers.presets import PRESETS
from classifiers.training import procedure
from hsi_lab import HsiLabError
from hsi_lab.base.parallel import no_progress
from hsi_lab.learning.band_choice import default_bands_nm
from hsi_lab.learning.dataset import read_training_set
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.learning.window_choice import with_best_window
from hsi_lab.pipeline.options import Settings
from tests.support.makers import draw_tray, write_envi, write_tray
from tests.support.training import train_small, trays

GIANT = """name = "Giant case-bearer"
[[stages]]
name = "young"
aliases = ["muda"]
length_mm = 4.6
[[stages]]
name = "grown"
length_mm = 11.3
"""


def source_of(folder, **options):
    return LabelledSource(Path(folder), Settings(), **options)


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_model_keeps_its_species_and_is_no_default_for_another(cli):
    Path("giant.toml").write_text(GIANT)
    data = trays("data", classes=("Muda", "grown"))
    card = train_small(data, "model", species="giant.toml", window=(96, 32), epochs=1).model
    assert (card.species.name, card.classes) == ("Giant case-bearer", ("young", "grown"))
    assert (
        hsi_lab.evaluate("model", trays("unseen", 1, seed=1, classes=("muda", "GROWN"))).metrics.larvae == 8
    )
    assert hsi_lab.evaluate("length", data, species="giant.toml").accuracy == 1


@pytest.mark.parametrize(
    ("folders", "species", "classes", "others"),
    [
        (("s2", "instar 5"), "Metisa plana", ["S2", "S5"], []),
        (("L1", "L2"), "Metisa plana", ["L1", "L2"], []),
        (("Pteroma/L1", "Pteroma/L2"), "Pteroma pendula", ["S1", "S2"], []),
        (
            ("P. pendula S2", "Metisa plana/S5"),
            "Metisa plana",
            ["S5", "Pteroma pendula S2"],
            ["Pteroma pendula"],
        ),
    ],
)
def test_folders_name_species_and_stages(folders, species, classes, others):
    source = source_of(trays("data", 1, classes=folders))
    assert (source.species.name, source.classes) == (species, classes)
    assert [each.name for each in source.other_species] == others


@pytest.mark.parametrize(("own_nm", "chosen_nm"), [((502, 506, 538), (506, 538)), ((550, 710), (550, 710))])
def test_cubes_without_the_species_bands_are_trained_on_their_own(own_nm, chosen_nm):
    write_envi("data/S2/a.hdr", draw_tray()[..., : len(own_nm)], own_nm, mm_per_pixel=0.14)
    assert default_bands_nm(source_of("data")) == chosen_nm


def test_folders_of_trays_take_the_workspaces_stored_scale(cli):
    data = trays("data", 1, mm_per_pixel=None)
    with pytest.raises(HsiLabError, match="no scale"):
        hsi_lab.evaluate("length", data)
    cli("calibrate", "scale", "data/S2/0.hdr", "--mm-per-px", "0.14", "--rig", "bench")
    with hsi_lab.Workspace() as workspace:
        workspace.calibrations.name_rig("bench", data.absolute())
    assert hsi_lab.evaluate("length", data).accuracy == 1


def test_a_tray_shot_again_stays_with_its_first_shot():
    for label, name in enumerate(("S2", "S5")):
        for number, (tray, seed) in enumerate([(0, 0), (1, 1), (2, 2), (0, 3)]):
            lengths_mm = 4 * 1.12 ** (6 * label + 2 * tray + np.arange(2))
            write_tray(f"data/{name}/{number}.hdr", lengths_mm, seed=[label, seed])
    labelled, _ = read_training_set(source_of("data"), PRESETS["fast"])
    trays_of = dict(zip(map(Path, labelled.larvae.files), labelled.larvae.shots, strict=True))
    first, second, _, again = (trays_of[Path(f"data/S2/{number}.hdr").absolute()] for number in range(4))
    assert again == first != second
    assert not labelled.repeats_cross_split


def test_a_class_of_one_tray_shot_twice_is_said_to_flatter():
    for label, name in enumerate(("S2", "S5")):
        for number in range(2):
            write_tray(f"data/{name}/{number}.hdr", 4 + 5 * label + np.arange(4), seed=[label, number])
    assert read_training_set(source_of("data"), PRESETS["fast"])[0].repeats_cross_split


@pytest.mark.parametrize(
    ("given_px", "shares_right", "window_px"),
    [
        ((96, 48), [], (96, 48)),
        ((32, 32), [1], (32, 32)),
        ((32, 32), [0.8, 0.85], (32, 32)),
        ((32, 32), [0.5, 0.9], (64, 64)),
    ],
)
def test_a_finer_window_is_taken_only_if_it_shows_more_and_validates_better(
    given_px, shares_right, window_px, monkeypatch
):
    def validation(data, _recipe, _device):
        return np.arange(len(data)) < shares_right.pop(0) * len(data)

    monkeypatch.setattr(procedure, "frozen_validation", validation)
    source, recipe = source_of(trays("data")), replace(PRESETS["fast"], window_px=given_px)
    _, labelled, window = with_best_window(
        source, recipe, *read_training_set(source, recipe), None, no_progress
    )
    assert ((window.width_px, window.height_px), shares_right) == (window_px, [])
    assert labelled.larvae.crops.shape[3] >= window.width_px


def test_evaluate_writes_the_very_stages_that_score_gives(cli):
    shots = hsi_lab.simulate("data", trays=4, larvae=4, intruders=1, seed=5)
    printed = json.loads(cli("evaluate", "starter", "data", "--out", "report", "--json").stdout)
    assert printed == json.loads(Path("report/metrics.json").read_text())
    rows = rows_of("report/predictions.csv")
    scored = [larva for shot in hsi_lab.score(shots).shots for larva in shot.larvae if larva.predicted]
    assert [row["stage"] for row in rows] == [larva.predicted for larva in scored]
    assert printed["accuracy"] == pytest.approx(np.mean([row["stage"] == row["label"] for row in rows]))
    assert [int(row["S2"]) for row in rows_of("report/confusion.csv")] == [
        row[0] for row in printed["confusion"]
    ]
    assert {path.stem for path in Path("report").glob("*.svg")} == {"confusion", "calibration"}


def test_evaluate_never_replaces_someones_own_file():
    Path("predictions.csv").write_text("mine")
    with pytest.raises(HsiLabError, match="--overwrite"):
        hsi_lab.evaluate("length", trays("data", 1), out=".")
    assert Path("predictions.csv").read_text() == "mine"


def test_an_assessment_shows_itself_in_a_notebook():
    assessment = hsi_lab.evaluate("length", trays("data", 1), out="report")
    frame = assessment.to_dataframe()
    assert (list(frame), list(frame.label)) == (
        list(rows_of("report/predictions.csv")[0]),
        ["S2"] * 4 + ["S5"] * 4,
    )
    assert "100.0%" in assessment._repr_html_()
