"""Seeing, correcting and learning from larvae in the station's window."""

from pathlib import Path

import numpy as np
import pytest
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor

import hsi_lab
from acquisition.cameras.folders import ReplayCamera
from hsi_lab.documents.palette import SERIES_COLOURS
from tests.support.makers import centre_of, write_tray


def test_image_outlines_and_clicks_agree_on_a_non_square_frame(replaying):
    view = replaying.window.frame_view
    screen = view.viewport().grab().toImage()

    def colour_at(x_px, y_px):
        return QColor(screen.pixel(view.place_of(x_px, y_px).toPoint()))

    for number, larva in enumerate(replaying.shot.larvae, start=1):
        x_px, y_px = centre_of(number)
        assert colour_at(x_px, y_px).lightness() < 130 < 220 < colour_at(380 - x_px, y_px).lightness()
        drawn = np.median([colour_at(*point).getRgb() for point in larva.outline], axis=0)
        assert drawn == pytest.approx(QColor(SERIES_COLOURS[number - 1]).getRgb(), abs=35)
        replaying.click(x_px, y_px)
        assert [each.number for each in replaying.selection.larvae] == [number]
    assert replaying.window.status.badge.text() == ""


def test_a_correction_in_the_live_view_captures_first_and_every_tool_can_be_undone(replaying):
    def stages():
        return [larva.stage for larva in replaying.shot.larvae]

    replaying.click(*centre_of(1))
    replaying.press("6")
    assert (replaying.station.screen.is_live, stages()) == (False, ["S6", "S3", "S4", "S5"])
    replaying.press("a")
    replaying.click(200, 290)
    replaying.press("1")
    replaying.press("s")
    for shift_px in (-12, 12):
        replaying.click(centre_of(4)[0] + shift_px, centre_of(4)[1] + shift_px)
    assert stages() == ["S6", "S3", "S4", "unknown", "S1", "unknown"]
    replaying.click(*centre_of(1))
    replaying.click(*centre_of(3), Qt.ShiftModifier)
    replaying.press("m")
    replaying.click(*centre_of(2))
    replaying.press(Qt.Key_Delete)
    replaying.press(Qt.Key_2, Qt.ControlModifier)
    assert stages() == ["S2"] * 4
    for _ in range(7):
        replaying.press(Qt.Key_Z, Qt.ControlModifier)
    assert stages() == ["S2", "S3", "S4", "S5"]


def test_the_gallery_starts_with_the_least_sure_and_the_spectrum_follows(replaying):
    window = replaying.window
    replaying.press(Qt.Key_Right)
    [selected] = replaying.selection.larvae
    assert selected.confidence == min(larva.confidence for larva in replaying.shot.larvae)
    replaying.until(lambda: window.gallery.count() == 4)
    assert window.gallery.item(0).text().startswith(selected.stage)
    panel = replaying.show_tab(window.spectrum_panel)
    replaying.until(lambda: panel.title.text() == f"Larva {selected.number}")
    assert panel.curve.yData.tolist() == pytest.approx([0.11, 0.12, 0.15], abs=0.02)
    assert [mark.value() for mark in panel.marks] == [506, 538]


def test_training_from_labels_compares_and_switches(start):
    hsi_lab.score([write_tray(f"in/{number}.hdr", seed=number) for number in range(3)])
    operator = start(ReplayCamera(Path("in").absolute()))
    operator.window.jobs.train(architecture="small.random", epochs=1)
    assert "a person gave" in operator.outcome("training").text.text()
    operator.dismiss("training")
    for _ in range(3):
        operator.press(Qt.Key_PageUp)
        operator.press("c")
    operator.window.jobs.train(architecture="small.random", epochs=1)
    dialog = operator.outcome("training")
    assert "The current model, length: 100%" in dialog.text.text()
    dialog.go_on.click()
    operator.station.screen.go_live()
    operator.until(lambda: operator.window.status.model.text().startswith("Model: labels-"))
