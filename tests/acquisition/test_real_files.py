"""Other people's files, where they are at hand."""

import json

import numpy as np
import pytest

import hsi_lab

CORN = "corn-kernel/4-22-22_right_same_B73_top_00"


@pytest.mark.parametrize(
    ("name", "shape", "stored_type"),
    [
        (f"{CORN}.raw", (31, 43, 580), "<u2"),
        ("corn-kernel/white_reference_crop.raw", (31, 43, 580), "<u2"),
        ("corn-kernel/dark_reference_crop.raw", (31, 43, 580), "<u2"),
        ("envi/Radiometric_8x2_1x1.dat", (1, 384, 363), "<f4"),
        ("envi/ang20170323t202244_rdn_7000-7010", (10, 10, 425), "<f4"),
        ("envi/Wells_rep2_20180628_16h56m_pika_gige_7_plot_611-cube-to-spec-mean.spec", (1, 1, 240), "<f4"),
    ],
)
def test_envi_files_hold_their_raw_values(real, name, shape, stored_type):
    cube = hsi_lab.read_cube(real / name)
    by_line = np.fromfile(real / name, stored_type).reshape(shape[0], shape[2], shape[1])
    assert cube.shape == shape
    np.testing.assert_array_equal(cube.band(538), by_line[:, np.abs(cube.wavelengths_nm - 538).argmin()])


@pytest.mark.parametrize(("name", "shape"), [("class", (31, 20, 72)), ("tgt_det", (36, 36, 72))])
def test_matlab_files(real, name, shape):
    import scipy.io

    path = real / "mat" / f"an_hsi_img_for_{name}_demo.mat"
    cube = hsi_lab.read_cube(path)
    assert cube.shape == shape
    np.testing.assert_array_equal(
        cube.band(cube.wavelengths_nm[20]), scipy.io.loadmat(path)["hsi_sub"][..., 20]
    )


def test_corn_calibrates_to_its_known_reflectance(real, cli):
    references = (
        "--white",
        real / "corn-kernel/white_reference_crop.hdr",
        "--dark",
        real / "corn-kernel/dark_reference_crop.hdr",
    )
    cli("calibrate", "cube", real / f"{CORN}.hdr", "corn.h5", *references)
    means = hsi_lab.read_cube("corn.h5").bands([506, 538]).mean(axis=(1, 2))
    assert means.tolist() == pytest.approx([0.169, 0.269], abs=0.0005)


def test_the_cubert_export_is_registered_and_sharpened(real, cli):
    path = real / "cubert-uhd285" / "Auto017.cue"
    facts = json.loads(cli("info", path, "--json").stdout)
    assert (facts["shape"], facts["camera"], facts["time"][:16]) == (
        [1000, 1000, 138],
        "14c100",
        "2017-08-15T17:57",
    )
    assert [band["index"] for band in facts["bands"]] == [14, 22]
    assert facts["pan"]["offset_px"] == pytest.approx([-5, 15], abs=2)
    coarse = np.fromfile(path, "<u2").reshape(138, 50, 50)[22] / 10_000
    assert hsi_lab.read_cube(path).band(538).mean() == pytest.approx(coarse.mean(), rel=0.02)


def test_a_field_plot_is_one_shot_with_no_tray(real, cli, table):
    assert "no tray" in cli("score", real / "cubert-uhd285", status=1).stderr
    assert [(row["status"], row["larvae"]) for row in table("shots")] == [("failed", "")]


def test_photos_are_counted_in_pixels_and_not_staged(real, cli, table):
    assert "--mm-per-px" in cli("score", real / "photos", "--pictures").stdout
    assert [(row["larvae"], row["flags"]) for row in table("shots")] == [("10", ""), ("20", "")]
    assert {(row["stage"], row["length_mm"]) for row in table("larvae")} == {("", "")}
