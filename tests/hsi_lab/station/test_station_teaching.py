"""The loop that teaches the finder: add, turn down, mark as checked, teach, and switch."""

from pathlib import Path

import pytest
from PyQt5.QtCore import Qt

import hsi_lab
from acquisition.cameras.folders import ReplayCamera
from classifiers.finder.network import load_finder
from tests.support.makers import centre_of, write_tray


def test_one_click_adds_a_missed_larva_with_its_outline(replaying):
    replaying.press(" ")
    replaying.click(*centre_of(3))
    replaying.press(Qt.Key_Delete)
    assert replaying.counts == (3,)
    replaying.press("a")
    replaying.click(centre_of(3)[0] + 4, centre_of(3)[1] + 2)
    [added] = replaying.selection.larvae
    assert (added.x_px, added.y_px) == pytest.approx(centre_of(3), abs=1.5)
    assert (added.length_mm, replaying.counts) == (pytest.approx(9.5, abs=0.4), (4,))


def test_teaching_shows_before_and_after_and_offers_to_switch(start):
    hsi_lab.score([write_tray(f"in/{number}.hdr", seed=number) for number in range(7)])
    operator = start(ReplayCamera(Path("in").absolute(), frames_per_s=2))
    for _ in range(7):
        operator.press("j")
        operator.press("o")
    operator.window.jobs.teach(steps=3)
    dialog = operator.outcome("teaching")
    assert "Before (the shipped finder): 4 found, 0 missed, 0 false\nAfter: " in dialog.text.text()
    assert dialog.heading.text() == "The taught finder did no better"
    dialog.go_on.click()
    operator.settle()
    operator.activate()
    operator.press("l")
    operator.wait_for_tray()
    assert operator.shot.finder == load_finder(dialog.task.state.product).identity
    assert "Finder: finder-" in operator.window.status.model.text()
