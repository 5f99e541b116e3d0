"""The finder on simulated bagworms and on real pictures."""

from functools import cache

import cv2
import numpy as np
import pytest

from acquisition.simulator.camera import expose
from acquisition.simulator.rig import numbered_rig
from acquisition.simulator.tray import lay_tray
from hsi_lab import evaluate_finder, read_cube
from hsi_lab.finding import find_larvae
from hsi_lab.pipeline.reading import CubeProcessor
from tests.support.real_data import real_data

STAGES = ["S2", "S3", "S4", "S5"]


def shoot(stages, rig_number, rng=None, **options):
    rig, rng = numbered_rig(rig_number), rng or np.random.default_rng(rig_number)
    tray = lay_tray(stages, rig, rng, **options)
    exposure = expose(tray, rig, rng)
    cube = CubeProcessor(exposure.spectra, pan=exposure.pan.astype(np.float32)).cube
    return cube.bands([506, 538]), tray.larvae, rig.mm_per_px


def nearest(specimens, larva):
    return min(specimens, key=lambda one: np.hypot(one.x_px - larva.x_px, one.y_px - larva.y_px))


@pytest.mark.parametrize("rig_number", range(0, 31, 3))
def test_separate_larvae_are_counted_exactly_and_measured(rig_number):
    planes, larvae, mm_per_px = shoot(STAGES * 5, rig_number)
    for scale in (mm_per_px, None):
        specimens = find_larvae(planes, mm_per_px=scale).specimens
        assert [specimen.can_be_staged for specimen in specimens] == [True] * 20
        errors_mm = [nearest(specimens, larva).length_px * mm_per_px - larva.length_mm for larva in larvae]
        assert np.abs(errors_mm).mean() < 0.25


@pytest.mark.parametrize("rig_number", [2, 16, 17, 20])
def test_lumpy_larvae_that_lie_in_line_are_not_joined(rig_number):
    rng = np.random.default_rng([rig_number, 212])
    planes, _, mm_per_px = shoot([str(rng.choice(["S3", "S4"])) for _ in range(40)], rig_number, rng)
    assert len(find_larvae(planes, mm_per_px=mm_per_px).specimens) == 40


@pytest.mark.parametrize("rig_number", range(4))
def test_an_empty_tray_has_none(rig_number):
    planes, _, mm_per_px = shoot([], rig_number, frass=200)
    assert find_larvae(planes, mm_per_px=mm_per_px).specimens == find_larvae(planes).specimens == []


@cache
def f1_on_hard_trays():
    matched = total = 0
    for rig_number in range(6):
        planes, larvae, mm_per_px = shoot(STAGES * 8, rig_number, touching=0.2, hard=True, frass=300)
        specimens = find_larvae(planes, mm_per_px=mm_per_px).specimens
        pairs = [(nearest(specimens, larva), larva) for larva in larvae]
        matched += len(
            {one for one, larva in pairs if np.hypot(one.x_px - larva.x_px, one.y_px - larva.y_px) < 6}
        )
        total += len(specimens) + len(larvae)
    return 2 * matched / total


def test_hard_trays_are_mostly_right():
    assert f1_on_hard_trays() > 0.94


@pytest.mark.xfail(reason="small cases that lie against large spiky ones are not parted", strict=True)
def test_hard_trays_are_nearly_all_right():
    assert f1_on_hard_trays() > 0.96


@pytest.mark.parametrize(("touching", "in_contact"), [(0, 0), (0.2, 4), (1, 20)])
def test_the_asked_share_of_simulated_larvae_is_really_in_contact(touching, in_contact):
    larvae = lay_tray(STAGES * 5, numbered_rig(0), np.random.default_rng(0), touching=touching).larvae
    mask = np.zeros((1000, 1000), np.uint8)
    for larva in larvae:
        cv2.fillPoly(mask, [np.array(larva.outline_px, np.int32)], 1)
    _, labels = cv2.connectedComponents(mask)
    group_sizes = np.bincount([labels[round(larva.y_px), round(larva.x_px)] for larva in larvae])
    assert group_sizes[group_sizes > 1].sum() == in_contact


@pytest.mark.parametrize(("name", "count"), [("isopods", 20), ("beans", 10)])
@pytest.mark.parametrize(
    "change",
    [
        lambda photo: photo,
        np.rot90,
        lambda photo: photo // 2,
        lambda photo: cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    ],
    ids=["as taken", "turned", "darkened", "halved"],
)
def test_real_photos_are_counted_exactly(name, count, change):
    photo = change(cv2.imread(str(real_data("photos") / f"{name}.jpg")))
    specimens = find_larvae(np.ascontiguousarray(photo.transpose(2, 0, 1), np.float32) / 255).specimens
    assert [specimen.can_be_staged for specimen in specimens] == [True] * count


@pytest.mark.parametrize(("suffix", "bands_nm"), [("hdr", [506, 538]), ("jpg", [540])])
def test_a_field_plot_is_no_tray(suffix, bands_nm):
    assert find_larvae(read_cube(real_data("cubert-uhd285") / f"Auto017.{suffix}").bands(bands_nm)) is None


def test_real_cases_keep_their_stalks():
    errors = evaluate_finder(None, real_data("metisa/test"), mm_per_px=0.14).score.errors
    assert (errors.found, errors.false, errors.missed) == (200, 0, 0)
