"""Simulated shots, and sharpening them."""

from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from acquisition.simulator.camera import expose
from acquisition.simulator.painting import draw_case
from acquisition.simulator.rig import Rig
from acquisition.simulator.tray import lay_tray
from calibration.pansharpening import register
from classifiers.length_rule import PUBLISHED_LENGTHS_MM
from hsi_lab import HsiLabError
from tests.support.makers import STAGES, truth_of, write_tray


def test_a_seed_gives_the_same_shots_in_a_folder_per_stage():
    first, again, other = (
        hsi_lab.simulate(name, trays=4, larvae=2, seed=seed)
        for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert [path.parent.name for path in first] == [truth_of(path)[0]["stage"] for path in first] == STAGES
    data = [paths[3].with_suffix(".cue").read_bytes() for paths in (first, again, other)]
    assert data[0] == data[1] != data[2]


def test_lengths_follow_the_paper_and_overlap():
    rng = np.random.default_rng(0)
    lengths_mm = {stage: [draw_case(stage, Rig(), 0, rng).length_mm for _ in range(40)] for stage in STAGES}
    assert {stage: np.mean(each) for stage, each in lengths_mm.items()} == pytest.approx(
        PUBLISHED_LENGTHS_MM, abs=0.35
    )
    assert max(lengths_mm["S2"]) > min(lengths_mm["S3"])
    assert max(lengths_mm["S4"]) > min(lengths_mm["S5"])


def test_every_layout_holds_the_same_marked_shot():
    cubes = [
        hsi_lab.read_cube(hsi_lab.simulate(layout, trays=1, layout=layout)[0])
        for layout in ("cue", "envi", "hdf5")
    ]
    for cube in cubes:
        assert (cube.shape, cube.simulated, cube.mm_per_px) == ((1000, 1000, 125), True, pytest.approx(0.14))
        np.testing.assert_allclose(cube.band(506), cubes[0].band(506), atol=0.001)
    assert np.median(cubes[0].band(506)) / np.median(cubes[0].band(538)) == pytest.approx(
        0.787 / 0.835, abs=0.005
    )
    Path(cubes[1].path).with_suffix(".img").unlink()


def test_a_real_shot_is_never_overwritten():
    write_tray("tray001.hdr")
    with pytest.raises(HsiLabError, match="was not simulated"):
        hsi_lab.simulate(".", mixed=True)


def test_too_many_larvae_for_the_view_are_refused():
    with pytest.raises(HsiLabError, match="fit on a tray"):
        hsi_lab.simulate("a", trays=1, larvae=500, mixed=True, mm_per_px=0.04)


@pytest.mark.parametrize("offset_px", [(0, 0), (-6, 15), (27, -22)])
def test_registration_finds_the_sensors_offset_and_keeps_the_spectra(offset_px):
    rig, rng = Rig(pan_offset_px=offset_px), np.random.default_rng(0)
    exposure = expose(lay_tray(STAGES * 2, rig, rng), rig, rng)
    coarse = exposure.spectra.bands([506, 700])
    registered = register(exposure.pan.astype(np.float32), coarse.mean(axis=0))
    assert registered.offset_px == pytest.approx(offset_px, abs=1)
    sharp = registered.sharpen(coarse)
    assert sharp.mean(axis=(1, 2)).tolist() == pytest.approx(coarse.mean(axis=(1, 2)).tolist(), rel=0.005)
    assert np.corrcoef(sharp[0].ravel(), exposure.pan.ravel())[0, 1] > 0.97


def test_a_featureless_scene_is_not_shifted():
    rig, rng = Rig(), np.random.default_rng(0)
    pan = np.float32(200) + rng.standard_normal((1000, 1000), np.float32)
    assert register(pan, expose(lay_tray([], rig, rng, frass=0), rig, rng).spectra.band(600)).offset_px == (
        0,
        0,
    )
