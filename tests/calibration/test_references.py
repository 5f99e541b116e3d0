"""Counts to reflectance."""

import json
from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from hsi_lab import HsiLabError, read_cube
from tests.support.makers import STAGES, draw_tray, write_envi


def even(path, counts, shape=(4, 6, 3), **fields):
    return write_envi(path, np.full(shape, counts, np.uint16), **fields)


def at_506(path, **options):
    return read_cube(path, **options).band(506)


def test_counts_below_dark_do_not_wrap_and_dead_pixels_are_masked(cli):
    counts, white = np.full((2, 4, 6, 3), [[[[600]]], [[[1100]]]], np.uint16)
    counts[0, 0], white[0, 1] = 50, 100
    options = {"white": write_envi("w.hdr", white), "dark": even("d.hdr", 100)}
    assert at_506(write_envi("a.hdr", counts), **options)[0, :3].tolist() == pytest.approx(
        [0, np.nan, 0.5], nan_ok=True
    )
    facts = json.loads(cli("info", "a.hdr", "--json", "--white", "w.hdr", "--dark", "d.hdr").stdout)
    assert (facts["units"], facts["bands"][0]["missing_px"]) == ("reflectance", 1)


def test_several_references_and_a_scanners_lines_are_averaged():
    lines = np.array([900, 1100], np.uint16)[:, None, None] * np.ones((2, 6, 3), np.uint16)
    assert (
        at_506(even("a.hdr", 500), white=[even("w1.hdr", 800), even("w2.hdr", 1200)]).tolist()
        == [[0.5] * 6] * 4
    )
    assert at_506("a.hdr", white=even("line.hdr", 1000, (1, 6, 3))).tolist() == [[0.5] * 6] * 4
    assert (
        at_506(even("b.hdr", 500, interleave="bil"), white=write_envi("lines.hdr", lines)).tolist()
        == [[0.5] * 6] * 4
    )


def test_exposure_is_allowed_for_with_the_nearest_dark_for_each():
    darks = [even("d10.hdr", 100, tint=10), even("d40.hdr", 160, tint=40)]
    assert at_506(even("a.hdr", 2160, tint=40), white=even("w.hdr", 1100, tint=10), dark=darks)[0, 0] == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "nm,reflectance\n500,0.9\n512,0.96\n",
        "\ufeffPanel 42; certificate\n\nWavelength;R\n\n512;96,0 %\n500;90,0 %\n;\n",
        "0.500\t0.9\n0.512\t0.96",
        '"500,0","0,9"\r\n"512,0","0,96"\r\n',
        "  500   90  0.5\n  512   96  0.5\n",
        "456;0,92\n1 006;1,03\n",
        "Serial;1234\n\uff15\uff10\uff10;0.9\n512;0.96\nMean;0.93\n",
        "R,nm\n0.9, 500\n0.96, 512\n",
    ],
)
def test_a_panels_curve_as_people_save_it(text):
    Path("panel.csv").write_text(text, encoding="utf-8")
    assert at_506(even("a.hdr", 500), white=even("w.hdr", 1000), panel="panel.csv")[0, 0] == pytest.approx(
        0.465
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("500,0,9\n512,0,96", "decimals and separators"),
        ("500,0.9\n512,n/a", "line 2"),
        ("nm,R\n488,#N/A\n500,0.9\n512,0.96", "line 2"),
        ("nm,R\n,0.8\n500,0.9\n512,0.96", "line 2"),
        ("500,0.9\n5O6,0.5\n512,0.96", "line 2"),
        ("hello", "no table"),
        ("1,500,0.9\n2,512,0.9", "not a panel"),
    ],
)
def test_an_unclear_panel_curve_is_refused(text, cause):
    Path("panel.csv").write_text(text)
    with pytest.raises(HsiLabError, match=cause):
        read_cube(even("a.hdr", 500), white=even("w.hdr", 1000), panel="panel.csv")


@pytest.mark.parametrize("panel", [0.5, "50%", "50", "0,5"])
def test_a_panels_figure(panel):
    assert at_506(even("a.hdr", 500), white=even("w.hdr", 1000), panel=panel)[0, 0] == 0.25


@pytest.mark.parametrize(
    "white",
    [
        {"shape": (4, 5, 3)},
        {"shape": (3, 6, 3)},
        {"shape": (4, 6, 2), "wavelengths": (506, 538)},
        {"wavelengths": (500, 504, 536)},
    ],
)
def test_another_cameras_reference_is_refused_naming_both(white):
    with pytest.raises(HsiLabError, match=r"tray\.hdr.*panel\.hdr"):
        read_cube(even("tray.hdr", 500), white=even("panel.hdr", 1000, **white))


def test_a_bit_depth_in_the_scale_factor_is_not_reflectance_and_exposures_may_have_exponents():
    depth = {"reflectance_scale_factor": 4095}
    white = even("w.hdr", 1000, exposure_time="5.0e-03", **depth)
    assert at_506(even("a.hdr", 500, exposure_time="1.0e-02", **depth), white=white)[0, 0] == pytest.approx(
        0.25
    )


def test_reflectance_is_never_calibrated_twice(cli):
    even("w.hdr", 1000)
    cli("calibrate", "cube", even("a.hdr", 500), "once.hdr", "--white", "w.hdr")
    assert (
        "reflectance already"
        in cli("calibrate", "cube", "once.hdr", "twice.hdr", "--white", "w.hdr", status=1).stderr
    )
    unlabelled = write_envi("b.hdr", np.full((4, 6, 3), 0.5, np.float32))
    assert at_506("once.hdr", white="w.hdr")[0, 0] == at_506(unlabelled, white="w.hdr")[0, 0] == 0.5


def raw_tray(path, seed=0, **fields):
    """Raw counts under a lamp with stripes, which only a white reference can take out."""
    lamp = np.where(np.arange(400) // 8 % 2, 3000, 1500)[None, :, None] * np.ones((1, 1, 3))
    write_envi(path, (draw_tray(seed=seed) * lamp + 200).astype(np.uint16), mm_per_pixel=0.14, **fields)
    return (lamp + 200).astype(np.uint16), np.full((1, 400, 3), 200, np.uint16)


def test_a_specim_capture_finds_its_own_references():
    white, dark = raw_tray("7/capture/7.hdr", interleave="bil")
    write_envi("7/capture/WHITEREF_7.hdr", white.repeat(5, axis=0))
    write_envi("7/capture/DARKREF_7.hdr", dark)
    assert np.median(at_506("7")) == pytest.approx(0.79, abs=0.01)
    [shot] = hsi_lab.score(".").shots
    assert [larva.stage for larva in shot.larvae] == STAGES
    assert "WHITEREF_7" in shot.references


def test_stored_references_serve_their_own_camera_and_period(cli, table):
    def taken(camera, time):
        return {"sensorid": camera, "acquisition_time": f"2026-03-{time}:00Z", "tint": 10}

    white, dark = raw_tray("in/fresh.hdr", **taken("A", "01T09"))
    raw_tray("in/stale.hdr", 1, **taken("A", "02T09"))
    raw_tray("out/expired.hdr", 2, **taken("A", "20T09"))
    raw_tray("out/stranger.hdr", 3, **taken("B", "01T09"))
    write_envi("w.hdr", white, **taken("A", "01T08"))
    write_envi("d.hdr", dark, **taken("A", "01T08"))
    assert (
        "hardly brighter"
        in cli("calibrate", "references", "--white", "d.hdr", "--dark", "w.hdr", status=1).stderr
    )
    assert "10 ms" in cli("calibrate", "references", "--white", "w.hdr", "--dark", "d.hdr").stdout
    for name in ("w.img", "d.img"):
        Path(name).unlink()
    Path("hsi-workspace").rename("moved")
    hsi_lab.score(["in", "out"], workspace="moved")
    rows = table("shots", "moved")
    assert [row["references"] for row in rows] == ["calibration 1", "calibration 1", "", ""]
    assert [(row["larvae"], row["flags"]) for row in rows[:2]] == [("4", ""), ("4", "stale_references")]


@pytest.mark.parametrize(("gain", "dark"), [(0.05, 0), (0.4, 100), (5, 0)])
def test_without_references_the_paper_is_the_white(simulated_planes, gain, dark):
    def stages(name, planes):
        path = write_envi(name, planes, range(498, 547, 8))
        return [larva.stage for larva in hsi_lab.score(path, model="starter", mm_per_px=0.14).shots[0].larvae]

    counts = (simulated_planes * np.linspace(0.6, 1, 7) * gain + dark).astype(np.uint16)
    assert stages("counts.hdr", counts) == stages("reflectance.hdr", simulated_planes / np.float32(10_000))


def test_changed_references_mean_scoring_again():
    white, _ = raw_tray("a.hdr")
    write_envi("w.hdr", white)
    assert [hsi_lab.score("a.hdr", white="w.hdr").scored for _ in range(2)] == [1, 0]
    write_envi("w.hdr", (white + 1).astype(np.uint32))
    assert hsi_lab.score("a.hdr", white="w.hdr").scored == 1
