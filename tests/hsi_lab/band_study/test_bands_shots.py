"""Spectra from trays, patches and workspaces, and the manual's examples."""

import json
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import hsi_lab
from acquisition.simulator.camera import WAVELENGTHS_NM, expose
from acquisition.simulator.materials import Material, reflectance
from acquisition.simulator.rig import Rig
from acquisition.simulator.tray import lay_tray
from hsi_lab.band_study.shots import read_shots
from hsi_lab.band_study.spectra import clean_spectra
from hsi_lab.base.parallel import no_progress
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import CubeProcessor
from hsi_lab.pipeline.spectra import outline_means, read_spectra
from hsi_lab.pipeline.unmixing import unmix
from tests.support.makers import MM_PER_PX, draw_tray, write_envi
from tests.support.manual import blocks

GRID_NM = np.arange(490, 650, 8)
QUICK = ("--max-count", 2, "--repeats", 1)


def write_tray(name, seed, *, marked_nm=None, light=1.0, grid_nm=GRID_NM):
    """Four larvae at 0.15 of the paper, but 0.3 at `marked_nm`."""
    cover = (0.79 - draw_tray(seed=seed, noise=0)[..., 1:2]) / 0.67
    values = 0.8 * light * (1 - cover * np.where(grid_nm == marked_nm, 0.7, 0.85))
    values += np.random.default_rng(seed).normal(0, 0.004, values.shape)
    return write_envi(f"trays/{name}.hdr", values.astype(np.float32), grid_nm, mm_per_pixel=MM_PER_PX)


@pytest.fixture
def trays():
    for seed in range(8):
        write_tray(f"{'AB'[seed % 2]}/{seed}", seed, marked_nm=602 * (seed % 2), light=1 - seed / 20)
    return Path("trays")


def write_patch(name, grid_nm=GRID_NM, seed=0, change=lambda values: values):
    values = np.random.default_rng(seed).normal(grid_nm / 1000, 0.01, (16, 16, len(grid_nm)))
    write_envi(f"patches/{name}.hdr", change(values).astype(np.float32), grid_nm)


@pytest.fixture
def patches():
    for seed in range(6):
        write_patch(f"{'ab'[seed % 2]}/{seed}", seed=seed)
    return Path("patches")


def spectra_of(folder, whole=False):
    return clean_spectra(
        read_shots(LabelledSource(Path(folder), Settings.of(), whole=whole), Path("cache"), no_progress)
    )


def test_a_trays_larvae_are_relative_to_its_paper_whatever_the_light(trays):
    found = spectra_of(trays)
    expected = np.where((found.labels == "B")[:, None] & (GRID_NM == 602), 0.3, 0.15)
    np.testing.assert_allclose(found.values, expected, atol=0.01)
    assert sorted(found.lengths[:4]) == pytest.approx([4.6, 5.9, 9.5, 11.3], abs=0.3)
    assert (len(set(found.shots)), found.notes) == (8, ())


def test_paper_is_unmixed_from_small_and_large_larvae():
    rng, materials = np.random.default_rng(0), reflectance(WAVELENGTHS_NM)
    tray = lay_tray(["S2"] * 6 + ["S5"] * 6, Rig(), rng)
    tray.materials[..., 1], tray.materials[..., 2:] = tray.materials[..., 1:].sum(axis=-1), 0
    exposure = expose(tray, Rig(), rng)
    processor = CubeProcessor(exposure.spectra, pan=exposure.pan.astype(np.float32))
    outlines = [np.array(larva.outline_px, np.int32) for larva in tray.larvae]

    def rise(spectra):
        """From green to near infrared, for each stage."""
        return (spectra[:, 90:].mean(axis=1) - spectra[:, :25].mean(axis=1)).reshape(2, 6).mean(axis=1)

    paper = materials[Material.PAPER]
    truth = rise(
        np.array([tray.materials[round(each.y_px), round(each.x_px)] for each in tray.larvae])
        @ materials
        / paper
    )
    assert rise(outline_means(processor, outlines)[1:] / paper)[0] < 0.3 * truth[0]
    assert rise(read_spectra(processor, outlines).relative) == pytest.approx(truth, rel=0.2)
    assert rise(read_spectra(processor.cube, outlines).relative) == pytest.approx(truth, rel=0.25)


def test_only_new_or_damaged_entries_are_read_again(trays, monkeypatch):
    first, opened = spectra_of(trays), []
    monkeypatch.setattr("hsi_lab.pipeline.spectra.unmix", lambda *given: opened.append(1) or unmix(*given))
    np.testing.assert_array_equal(spectra_of(trays).values, first.values)
    assert not opened
    next(Path("cache").iterdir()).write_bytes(b"PK\x03\x04")
    np.testing.assert_array_equal(spectra_of(trays).values, first.values)
    write_tray("A/0", 20, marked_nm=490)
    assert spectra_of(trays).values[0, 0] == pytest.approx(0.3, abs=0.01)
    assert len(opened) == 2


def test_a_broken_shot_is_named_a_copy_counted_and_the_output_is_no_class(trays, cli):
    Path("trays/A/broken.hdr").write_text("ENVI\n")
    for suffix in (".hdr", ".img"):
        shutil.copy(f"trays/A/0{suffix}", f"trays/A/copy{suffix}")
    assert "broken.hdr" in cli("bands", trays, "--out", "trays/out", *QUICK, status=1).stderr
    found = json.loads(Path("trays/out/bands.json").read_text())
    assert (found["selected_nm"], found["specimens"], found["set_aside"]) == ([602], 32, {"copies": 4})
    assert LabelledSource(trays, Settings.of()).classes == ["A", "B"]
    assert cli("bands", "trays/out/spectra.csv", "--out", "again", *QUICK).stdout.startswith("602 nm: better")
    assert "holds the shots" in cli("bands", trays, "--out", "trays/A", status=2).stderr


def test_a_workspace_gives_peoples_labels(trays, cli):
    cli("score", trays)
    for seed in range(6):
        cli("correct", "relabel", f"{seed}.hdr", f"S{2 + seed % 2}")
    found = spectra_of("hsi-workspace")
    assert (found.classes, len(found.labels)) == (["S2", "S3"], 24)


def test_blank_patches_and_empty_pixels_are_left_out(patches):
    write_patch("a/blank", change=np.zeros_like)
    write_patch("a/half", seed=9, change=lambda values: values * (np.arange(16) < 8)[:, None, None])
    found = spectra_of(patches, whole=True)
    assert (found.set_aside, found.failures, found.lengths) == ({"blank": 1}, (), None)
    np.testing.assert_allclose(found.values, np.tile(GRID_NM / 1000, (7, 1)), atol=0.005)


def test_a_patch_of_a_larva_on_paper_gives_the_larva_and_its_length():
    for seed, half_px in enumerate((12, 14, 24, 26)):
        cover = cv2.ellipse(np.zeros((64, 64)), (32, 32), (half_px, half_px // 3), 0, 0, 360, 1, -1)[
            ..., None
        ]
        values = np.random.default_rng(seed).normal(0.8 + cover * (GRID_NM / 4000 - 0.8), 0.002)
        write_envi(f"patches/{'ab'[seed // 2]}/{seed}.hdr", values.astype(np.float32), GRID_NM)
    found = spectra_of("patches", whole=True)
    np.testing.assert_allclose(found.values, np.tile(GRID_NM / 4000, (4, 1)), atol=0.005)
    assert found.lengths == pytest.approx([25, 29, 49, 53], abs=1)


def test_a_band_that_is_stuck_in_the_cubes_is_dead():
    for seed in range(4):
        write_patch(
            f"{'ab'[seed % 2]}/{seed}",
            seed=seed,
            change=lambda values, seed=seed: np.where(GRID_NM == 642, seed, values),
        )
    found = spectra_of("patches", whole=True)
    assert (found.set_aside, found.wavelengths_nm[-1]) == ({"dead_bands": 1}, 634)


def test_another_grid_is_resampled_or_refused_by_name(patches):
    write_patch("a/shifted", GRID_NM + 3, seed=9)
    found = spectra_of(patches, whole=True)
    np.testing.assert_allclose(found.values, np.tile(GRID_NM[1:] / 1000, (7, 1)), atol=0.0025)
    assert "shifted.hdr" in found.notes[0]
    write_patch("b/short", GRID_NM[:10], seed=10)
    with pytest.raises(hsi_lab.HsiLabError, match=r"short\.hdr has 10 bands from 490 to 562 nm"):
        spectra_of(patches, whole=True)


def test_a_class_in_one_shot_is_refused_by_name(patches):
    write_patch("rare/only", seed=9)
    with pytest.raises(hsi_lab.HsiLabError, match=r"Class rare .* only one shot, .*only\.hdr"):
        spectra_of(patches, whole=True)


@pytest.mark.slow
def test_networks_confirm_the_best_set_and_the_published_pair(trays, cli, weights):
    printed = cli("bands", trays, "--out", "out", *QUICK, "--confirm", 1, "--epochs", 1, "--weights", weights)
    assert "DenseNet121, 602 nm" in printed.stdout
    confirmations = json.loads(Path("out/bands.json").read_text())["confirmations"]
    assert [hsi_lab.load_model(each["model"]).card.bands_nm for each in confirmations] == [(602,), (506, 538)]


def test_the_manuals_page(trays, cli, weights):
    for line in "".join(blocks("bands.md", "sh")).splitlines():
        arguments = shlex.split(line, comments=True)[1:]
        cli(
            *arguments,
            *(("--epochs", 1, "--no-refit", "--weights", weights) if "train" in arguments else QUICK),
        )
    assert hsi_lab.load_model("my-model").card.bands_nm == (602,)
    names = {}
    exec(blocks("bands.md", "python")[0], names)
    assert 602 in names["study"].selected_nm
    assert names["scores"].mean() > 0.9
