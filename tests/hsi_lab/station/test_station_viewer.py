"""The hyperspectral viewer: regions, stages, band maths, and the spectra that it exports."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PyQt5.QtCore import Qt

import hsi_lab
from acquisition.cameras.folders import ReplayCamera
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.station.band_maths import Formula, principal_components, spectral_angle
from hsi_lab.station.selection import inner_point
from hsi_lab.station.spectra import region_curve
from tests.support.makers import centre_of, write_envi, write_tray


def two_materials():
    """The left half is flat, in two brightnesses; the right half rises to the near infrared."""
    values = np.full((20, 40, 3), 0.4, np.float32)
    values[10:, :20] = 0.2
    values[:, 20:] = (0.1, 0.1, 0.5)
    return CubeProcessor(hsi_lab.read_cube(write_envi("a.hdr", values, (550, 670, 800))))


def test_a_region_has_its_mean_and_spread():
    curve = region_curve("", two_materials().cube, [(0, 0), (9, 0), (9, 19), (0, 19)], "")
    assert (curve.count, curve.mean.tolist()) == (200, pytest.approx([0.3] * 3))
    assert curve.spread.tolist() == pytest.approx([0.1] * 3, abs=0.001)


def test_the_spectral_angle_ignores_brightness_and_components_part_materials():
    processor = two_materials()
    angles = spectral_angle(processor, processor.cube.wavelengths_nm, np.ones(3, np.float32))
    expected_deg = np.degrees(np.arccos(0.7 / np.sqrt(3 * 0.27)))
    assert [angles[0, 0], angles[15, 0], angles[0, 30]] == pytest.approx([0, 0, expected_deg], abs=0.1)
    first, second, third = principal_components(processor, 3)
    assert first.var() > second.var() > 1e-4 > 1e-10 > third.var()


@pytest.mark.parametrize("text", ["", "NDVI", "R800 +", "abs(R800)", "R800.real", "R800" + " + 1" * 100])
def test_what_is_no_formula_is_a_message(text):
    with pytest.raises(hsi_lab.HsiLabError, match="Write it like"):
        Formula(text)


def test_a_larvas_plotted_spectrum_is_the_one_exported(start, simulated):
    operator = start(ReplayCamera(simulated, frames_per_s=2, hold_s=600))
    operator.wait_for_tray()
    operator.press(" ")
    larva = min(operator.shot.larvae, key=lambda larva: (not larva.count, larva.length_mm))
    operator.click(*inner_point(larva))
    operator.press("k")
    panel = operator.window.spectrum_panel
    operator.until(lambda: panel.kept.count() and panel.title.text() == f"Larva {larva.number}")
    [path] = hsi_lab.export(format="spectra").paths
    with path.open(encoding="utf-8-sig", newline="") as file:
        [row] = [row for row in csv.DictReader(file) if row["larva"] == str(larva.number)]
    exported = [float(value) for value in list(row.values())[-len(panel.curve.yData) :]]
    assert panel.curve.yData.tolist() == pytest.approx(exported, abs=1e-4)
    assert operator.station.spectra.kept[0].mean.tolist() == pytest.approx(exported, abs=1e-4)


def test_regions_and_stages_are_drawn_compared_and_exported(replaying):
    window, spectra = replaying.window, replaying.station.spectra
    replaying.press(" ")
    replaying.press("i")
    replaying.drag((160, 20), (200, 40), (220, 60))
    replaying.until(lambda: spectra.kept and not spectra.is_busy)
    replaying.choose("Compare the stages")
    replaying.until(lambda: window.spectrum_panel.kept.count() == 5)
    replaying.choose("Export the spectra")
    window.dialogs["spectra"].go.click()
    replaying.until(lambda: "Wrote" in replaying.message)
    with Path("hsi-workspace/exports/kept-spectra.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["spectrum"]: row for row in csv.DictReader(file) if float(row["wavelength_nm"]) == 538}
    assert list(rows) == ["Region 1", "S2", "S3", "S4", "S5"]
    assert float(rows["Region 1"]["sd"]) == pytest.approx(0.005, abs=0.001)
    assert int(rows["Region 1"]["n"]) == pytest.approx(61 * 41, rel=0.1)
    assert float(rows["S5"]["mean"]) == pytest.approx(0.15, abs=0.02)


def test_each_view_shows_the_larvae_or_says_why_it_cannot(replaying):
    bar = replaying.window.centre.look_bar

    def show(view):
        bar.view.choose(view)
        replaying.settle()
        return replaying.scene

    replaying.press(" ")
    assert "Keep a spectrum first" in show("Spectral angle").look_problem
    assert "nm" in show("Index").look_problem  # the cube has no near infrared
    replaying.type_in(bar.formula, "r538 - R506")
    replaying.click(*centre_of(4))
    replaying.press("k")
    replaying.until(lambda: replaying.station.spectra.kept)
    x_px, y_px = centre_of(4)
    for view in ("506 / 538 ratio", "Index", "Principal components", "Spectral angle"):
        scene = show(view)
        on_larva, on_paper = (
            np.median(scene.picture[y_px - 3 : y_px + 3, x - 3 : x + 3], (0, 1)) for x in (x_px, 200)
        )
        assert (scene.look_problem, np.abs(on_larva - on_paper).max() > 30) == ("", True), view


def test_a_band_study_of_the_labelled_shots_offers_to_train_on_its_bands(start, monkeypatch):
    hsi_lab.score([write_tray(f"in/{number}.hdr", seed=number) for number in range(6)])
    operator = start(ReplayCamera(Path("in").absolute(), frames_per_s=1))
    for _ in range(6):
        operator.press(Qt.Key_PageUp)
        operator.press("c")
    operator.choose("Find the best bands")
    operator.window.dialogs["bands"].go.click()
    dialog = operator.outcome("bands")
    assert dialog.heading.text().startswith("The best bands are 5"), dialog.text.text()
    asked = {}
    monkeypatch.setattr(operator.window.jobs, "train", asked.update)
    dialog.go_on.click()
    assert len(json.loads(Path(asked["bands"]).read_text())["selected_nm"]) == 2
