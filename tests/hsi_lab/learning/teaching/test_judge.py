"""The judge, which gives a second opinion on what a taught finder sees."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from classifiers.finder.network import load_finder
from classifiers.training import finder_teaching
from hsi_lab import HsiLabError
from hsi_lab.finding.view import View
from hsi_lab.learning.teaching import networks
from tests.support.traps import write_trap


def test_a_judge_turns_down_what_the_finder_takes_for_a_specimen_and_stays_with_it(monkeypatch):
    for seed in range(6):
        write_trap("traps", seed)
    write_trap("new", 10)
    monkeypatch.setattr(finder_teaching, "fit_finder", lambda *_, **__: None)  # so it still counts the blue
    monkeypatch.setattr(networks, "_FEWEST_FINDS_OF_A_KIND", 10)
    finder = hsi_lab.teach("traps", out="reds", steps=200).finder
    with hsi_lab.Workspace(create=True) as workspace:
        workspace.finders.use("reds")

    def count(**options):
        return hsi_lab.score("new", force=True, **options).shots[0].count

    assert count() == count(finder=pickle.loads(pickle.dumps(finder))) == 6
    assert count(finder=type(finder)(finder.card, finder.network)) > 9
    Path(f"reds/network-{finder.card.judge_digest}.onnx").write_bytes(b"cut short")
    with pytest.raises(HsiLabError, match="is damaged"):
        load_finder("reds")


@pytest.mark.parametrize("zoom", [0.25, 1, 2])
def test_a_close_up_is_a_part_of_the_whole_picture(zoom):
    rows, columns = np.indices((600, 800))
    view = View(np.float32([rows / 600, columns / 800, rows * columns / 480_000]))
    top, left = round(320 * zoom) - 32, round(400 * zoom) - 32
    whole = view.picture(zoom)[:, top : top + 64, left : left + 64]
    assert view.close_up(399.5, 319.5, zoom, 64) == pytest.approx(whole, abs=1e-3)
    assert view.close_up(0, 599, zoom, 64).shape == (3, 64, 64)
