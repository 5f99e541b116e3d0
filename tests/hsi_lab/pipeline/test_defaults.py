"""Defaults that must not give a wrong stage or count, or stop a day's work."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import hsi_lab
from hsi_lab import HsiLabError
from tests.support.makers import draw_tray, write_tray
from tests.support.training import COLOURS, train_small, write_specimen

QUICK = {"window": (96, 32), "epochs": 1, "refit": False}


def write_specimens():
    for label, (name, colour) in enumerate(COLOURS.items()):
        for number in range(2):
            write_specimen(f"data/{name}/{number}.png", colour, [label, number])


def labelled_workspace(lengths_mm, **fields):
    shots = [
        write_tray(f"in/{len(fields)}-{n}.hdr", lengths_mm, seed=[len(fields), n], **fields) for n in range(3)
    ]
    hsi_lab.score(shots, model="length")
    with hsi_lab.Workspace() as workspace:
        for shot in shots:
            workspace.corrections.confirm(shot)


def test_a_current_model_of_single_specimens_does_not_count_a_tray_as_one():
    write_specimens()
    train_small("data", "identifier", whole=True, epochs=1)
    with hsi_lab.Workspace(create=True) as workspace:
        workspace.models.use("identifier")
    cv2.imwrite("tray.png", (255 * draw_tray()).astype(np.uint8))
    cv2.imwrite("one.png", cv2.resize(cv2.imread("data/Red/0.png"), (450, 300)))
    shots = hsi_lab.score(["one.png", "tray.png"], mm_per_px=0.14).shots
    assert [(shot.model.name, shot.count) for shot in shots] == [("identifier", 1), ("length", 4)]
    assert hsi_lab.score("tray.png", model="identifier").shots[0].model.name == "identifier"
    Path("register.csv").write_text("block,date,shot\n7,2027-03-15,tray.png\n")
    with pytest.raises(HsiLabError, match="taken as one specimen"):
        hsi_lab.census("register.csv", out="census")


def test_a_model_of_young_larvae_counts_old_ones_and_gives_them_no_stage():
    labelled_workspace((4.5, 4.7, 5.8, 6.0))
    assert train_small("hsi-workspace", "young", **QUICK).model.classes == ("S2", "S3")
    [shot] = hsi_lab.score(write_tray("a.hdr", (4.6, 5.9, 9.5, 11.3)), model="young").shots
    assert [(larva.stage, larva.count, larva.flags) for larva in shot.larvae[2:]] == [
        ("unknown", 1, ("unfamiliar",))
    ] * 2


def test_practice_on_the_simulator_stays_out_of_a_training():
    labelled_workspace((4.6, 11.3), simulated="true")
    labelled_workspace((4.6, 11.3))
    for mix_simulated, shots in ((False, 2), (True, 4)):
        card = train_small("hsi-workspace", "model", mix_simulated=mix_simulated, **QUICK).model
        assert (card.simulated, len(card.training_shots)) == (mix_simulated, shots)


def test_a_model_that_cannot_be_compared_is_refused_before_training():
    write_specimens()
    tasks = []
    with pytest.raises(HsiLabError, match="starter does not take single specimens in photos"):
        train_small(
            "data", "model", whole=True, compare_with="starter", progress=lambda *step: tasks.append(step[0])
        )
    assert set(tasks) == {"Cropping"}
