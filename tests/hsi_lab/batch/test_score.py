"""From cube to tables."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import hsi_lab
from hsi_lab import HsiLabError
from tests.support.makers import LENGTHS_MM, STAGES, centre_of, draw_tray, truth_of, write_envi, write_tray
from tests.support.paths import ROOT

SAMPLES = ROOT / "sample_cubes"


def test_the_sample_cubes_are_staged_as_their_truth_says(cli, table):
    assert "Simulated" in cli("score", SAMPLES, "--pictures").stdout
    rows, right = table("larvae"), 0
    for row in rows:
        place = complex(float(row["x_px"]), float(row["y_px"]))
        true = min(
            truth_of(row["shot"]), key=lambda larva: abs(complex(larva["x_px"], larva["y_px"]) - place)
        )
        assert (float(row["x_px"]), float(row["y_px"])) == pytest.approx((true["x_px"], true["y_px"]), abs=2)
        assert float(row["length_mm"]) == pytest.approx(true["length_mm"], abs=0.6)
        assert sum(float(row[f"p_{stage}"]) for stage in STAGES) == pytest.approx(1, abs=0.001)
        right += row["stage"] == true["stage"]
    assert len(rows) == sum(len(truth_of(path)) for path in SAMPLES.glob("*.cue"))
    assert right >= 0.95 * len(rows)
    assert {(row["model"], row["simulated"]) for row in rows} == {("starter", "yes")}
    pictures = list(Path("hsi-workspace/pictures").iterdir())
    assert len(pictures) == len(table("shots"))
    with Image.open(pictures[0]) as picture:
        assert np.ptp(np.asarray(picture)[60:].astype(int), axis=2).max() > 100  # coloured outlines on grey


def test_a_real_cube_gets_the_length_rule_with_x_as_the_column(table):
    [shot] = hsi_lab.score(write_tray("a.hdr")).shots
    assert shot.model.name == "length"
    assert [larva.stage for larva in shot.larvae] == STAGES
    assert [larva.length_mm for larva in shot.larvae] == pytest.approx(LENGTHS_MM, abs=0.2)
    assert (shot.larvae[0].x_px, shot.larvae[0].y_px) == pytest.approx(centre_of(1), abs=0.5)
    [row] = table("shots")
    assert [row[name] for name in ("shot", "status", "larvae", *STAGES)] == [
        str(Path("a.hdr").absolute()),
        "ok",
        "4",
        *"1111",
    ]


def test_a_simulated_current_model_never_stages_real_shots(simulated, cli):
    shutil.copytree(hsi_lab.load_model("starter").folder, "mine")
    cli("models", "import", "mine", "--name", "drawn")
    shutil.rmtree("mine")
    cli("models", "use", "drawn")
    run = hsi_lab.score([simulated / "tray001.hdr", write_tray("real.hdr")])
    assert [shot.model.name for shot in run.shots] == ["drawn", "length"]
    [shot] = hsi_lab.score("real.hdr", model="drawn").shots
    assert "untested on real ones" in shot.message


def test_without_a_scale_larvae_are_counted_in_pixels(table):
    [shot] = hsi_lab.score(write_tray("a.hdr", mm_per_pixel=None)).shots
    assert (shot.count, "--mm-per-px" in shot.message) == (4, True)
    assert {(row["stage"], row["length_mm"], row["confidence"]) for row in table("larvae")} == {("", "", "")}
    assert shot.larvae[3].length_px == pytest.approx(11.3 / 0.14, abs=1.5)


def test_cases_outside_the_known_sizes_are_counted_and_flagged():
    [shot] = hsi_lab.score(write_tray("a.hdr", (2.4, 17, 6))).shots
    assert [(larva.stage, larva.flags) for larva in shot.larvae] == [
        ("unknown", ("too_short",)),
        ("unknown", ("too_long",)),
        ("S3", ()),
    ]
    assert shot.count == 3


def test_a_larva_cut_by_the_edge_is_counted_and_not_staged():
    [shot] = hsi_lab.score(write_envi("a.hdr", draw_tray()[:, 80:]), mm_per_px=0.14).shots
    assert [(larva.stage, larva.flags) for larva in shot.larvae if larva.x_px < 100] == [("", ("edge",))] * 2
    assert shot.count == 4


def test_only_larvae_in_the_region_count(cli, table):
    cli("score", write_tray("a.hdr"), "--region", "200,0,9999,9999")
    assert [row["stage"] for row in table("larvae")] == ["S2", "S4"]


def test_an_empty_tray_is_zero(table):
    hsi_lab.simulate("empty", trays=1, larvae=0)
    hsi_lab.score(["empty", write_tray("a.hdr", ())])
    assert [(row["status"], row["larvae"]) for row in table("shots")] == [("ok", "0")] * 2


NOISE = np.random.default_rng(0).normal(size=(320, 400, 3))
UNFINISHED = draw_tray() * (np.arange(320) < 200)[:, None, None]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.zeros((320, 400, 3), np.uint16), "black"),
        ((100 + 2 * NOISE).astype(np.uint16), "black"),
        ((0.01 + 0.002 * NOISE).astype(np.float32), "black"),
        (np.full((320, 400, 3), 4095, np.uint16), "saturated"),
        ((draw_tray() * 6000).clip(0, 4095).astype(np.uint16), "saturated"),
        (np.full((320, 400, 3), 0.8, np.float32), "blank"),
        (np.full((320, 400, 3), np.nan, np.float32), "no data"),
        (cv2.resize(NOISE[:20, :25], (400, 320)).astype(np.float32) / 5 + 0.5, "no tray"),
        (UNFINISHED.astype(np.float32), "unfinished"),
        (draw_tray() * np.float32([1, 1, 0]), "unfinished"),
        ((draw_tray() * 6000).clip(0, 4000).astype(np.uint16), "saturated"),
        (draw_tray()[:30, :40], "too few"),
    ],
)
def test_zero_is_never_given_for_a_frame_that_shows_nothing(values, cause, table):
    run = hsi_lab.score(write_envi("a.hdr", values), mm_per_px=0.14)
    assert cause in run.failures[0].message
    assert [(row["status"], row["larvae"], row["S2"]) for row in table("shots")] == [("failed", "", "")]


def test_a_high_dark_level_is_told_from_dim_paper_by_its_flat_spectrum():
    noise = np.random.default_rng(0).normal(0, 12, (200, 200, 30))
    for name, spectrum in (("capped", 800), ("dim", np.linspace(500, 1500, 30))):
        write_envi(f"{name}.hdr", (noise + spectrum).astype(np.uint16), range(480, 600, 4))
    run = hsi_lab.score(".")
    assert ([shot.path.stem for shot in run.shots], "black" in run.failures[0].message) == (["dim"], True)


def test_a_cue_without_its_pan_image_fails(simulated):
    for name in ("tray001.cue", "tray001.hdr"):
        shutil.copy(simulated / name, ".")
    assert "tray001_PAN.tiff" in hsi_lab.score("tray001.cue").failures[0].message
    assert hsi_lab.read_cube("tray001.cue").shape == (50, 50, 125)


def glared():
    counts = draw_tray() * 4000
    counts[:30, :60] = 4095
    return counts.astype(np.uint16)


def with_dead_pixels():
    values = draw_tray()
    values[:, 90] = np.nan
    return values


@pytest.mark.parametrize(
    ("values", "flags", "staged"),
    [
        (draw_tray(), (), True),
        ((draw_tray() * 200).astype(np.uint8), (), True),
        (glared(), ("saturated",), True),
        (with_dead_pixels(), ("masked",), True),
        (draw_tray(noise=0.06), ("underexposed",), True),
        (draw_tray(noise=0.14), ("underexposed",), False),
        (cv2.GaussianBlur(draw_tray(), (0, 0), 1.2), (), True),
        (cv2.GaussianBlur(draw_tray(), (0, 0), 2.7), ("blurred",), True),
        (cv2.GaussianBlur(draw_tray(), (0, 0), 4.2), ("blurred",), False),
    ],
)
def test_a_poor_shot_is_flagged_and_a_very_poor_one_is_not_staged(values, flags, staged):
    [shot] = hsi_lab.score(write_envi("a.hdr", values), mm_per_px=0.14).shots
    assert (shot.flags, shot.count) == (flags, 4)
    assert [bool(larva.stage) for larva in shot.larvae] == [staged] * 4


def test_bad_files_get_one_message_each_and_the_rest_are_scored(cli, table):
    write_tray("in/good.hdr")
    os.truncate(write_tray("in/cut.hdr", seed=1).with_suffix(".img"), 1000)
    Path("notes.txt").write_text("hello")
    Path("nothing").mkdir()
    errors = cli("score", "in", "gone.hdr", "notes.txt", "nothing", status=1).stderr.splitlines()
    causes = ("truncated", "does not exist", "not a kind of file", "holds no cubes")
    assert [cause in line for cause, line in zip(causes, errors, strict=True)] == [True] * 4
    assert [row["status"] for row in table("shots")] == ["failed", "ok", "failed", "failed"]


def test_a_failed_run_overwrites_no_result(table):
    hsi_lab.score(write_tray("a.hdr"))
    larvae = table("larvae")
    os.truncate("a.img", 10)
    assert "earlier result is kept" in hsi_lab.score("a.hdr").failures[0].message
    with pytest.raises(HsiLabError, match="not a model"):
        hsi_lab.score("a.hdr", model="missing")
    assert table("larvae") == larvae
    assert [(row["status"], row["larvae"], row["flags"]) for row in table("shots")] == [
        ("ok", "4", "file_changed")
    ]


def test_a_photo_is_not_fed_to_a_network():
    cv2.imwrite("a.png", (255 * draw_tray()).astype(np.uint8))
    assert "--model length" in hsi_lab.score("a.png", model="starter", mm_per_px=0.14).failures[0].message
    assert [larva.stage for larva in hsi_lab.score("a.png", mm_per_px=0.14).shots[0].larvae] == STAGES


@pytest.mark.parametrize(
    "arguments",
    [
        ("--mm-per-px", "0"),
        ("--mm-per-px", "nan"),
        ("--mm-per-px", "14"),
        ("--region", "9,9,1,1"),
        ("--wavelengths", "green"),
        ("--no-such",),
    ],
)
def test_wrong_usage_exits_with_2_and_writes_nothing(cli, arguments):
    cli("score", write_tray("a.hdr"), *arguments, status=2)
    assert not Path("hsi-workspace").exists()


def test_scoring_loads_no_torch_and_help_no_numpy(simulated):
    def loaded(*arguments):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "hsi_lab", *arguments],
            capture_output=True,
            text=True,
            check=True,
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    while_scoring = loaded("score", simulated)
    assert "onnxruntime" in while_scoring
    assert not {"torch", "scipy", "matplotlib", "h5py"} & while_scoring
    assert "numpy" not in loaded("--help")


def test_info_draws_a_preview(simulated, cli):
    assert (
        "1000 rows × 1000 columns × 125 bands"
        in cli("info", simulated / "tray001.cue", "--preview", "p.png").stdout
    )
    assert cv2.imread("p.png").std() > 10
