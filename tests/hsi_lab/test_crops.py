"""Crops keep their millimetres, and hold one larva on clean paper."""

import cv2
import numpy as np
import pytest

from acquisition.simulator.sketches import Figure, sketch
from classifiers.card import Window
from hsi_lab.crops import cut_crops
from hsi_lab.finding import find_larvae
from hsi_lab.finding.specimen import measure

WINDOW = Window(height_px=64, width_px=128, mm_per_px=0.14, aligned=True)
HOST = Figure(centre_mm=40 + 30j, length_mm=10)


def first_crop(figures, mm_per_px=0.14, **conditions):
    """The crop of the topmost larva, cut without telling of any other."""
    shape = (round(80 / mm_per_px),) * 2
    planes, _ = sketch(figures, shape, mm_per_px, np.random.default_rng(0), **conditions)
    specimens = find_larvae(planes, mm_per_px=mm_per_px).specimens
    return cut_crops(planes, specimens[:1], WINDOW, mm_per_px)[0]


@pytest.mark.parametrize("mm_per_px", [0.05, 0.14, 0.2])
@pytest.mark.parametrize("heading_rad", [0, 1, 2.5])
def test_a_crop_is_level_centred_and_to_scale(mm_per_px, heading_rad):
    crop = first_crop([Figure(centre_mm=40 + 30j, length_mm=10, heading_rad=heading_rad)], mm_per_px)
    rows, columns = np.nonzero(crop[0] < 0.6)
    assert np.ptp(columns) + 1 == pytest.approx((10 + mm_per_px) / 0.14, abs=2)  # drawing adds a pixel
    assert np.ptp(rows) + 1 == pytest.approx((10 / 3.6 + mm_per_px) / 0.14, abs=2)
    assert (rows.mean(), columns.mean()) == pytest.approx((31.5, 63.5), abs=1)


def test_a_crop_is_relative_to_the_paper_beside_it():
    crop = first_crop([Figure(centre_mm=15 + 15j, length_mm=10)], vignetting=0.5, tone=0.3)
    assert crop[:, 32, 64] == pytest.approx(0.3, abs=0.02)
    assert (crop[:, :15] == 1).all()


@pytest.mark.parametrize(
    "neighbour",
    [
        Figure(centre_mm=41 + 32.65j, length_mm=10),
        Figure(centre_mm=41 + 33j, length_mm=10),
        Figure(centre_mm=40 + 34.1j, length_mm=5.9, heading_rad=np.pi / 2),
    ],
    ids=["side by side", "a hair apart", "tip to flank"],
)
def test_a_neighbour_does_not_leak_in(neighbour):
    alone, crowded = first_crop([HOST])[0], first_crop([HOST, neighbour])[0]
    assert np.count_nonzero(alone - crowded > 0.5) <= 5
    assert (crowded < 0.6).sum() > 0.95 * (alone < 0.6).sum()


def test_a_larva_on_a_leaf_is_cropped_as_on_paper():
    on_paper, _ = sketch([HOST], (570, 570), 0.14, np.random.default_rng(0), tone=0.3)
    cover = ((0.79 - on_paper[0]) / (0.79 * 0.7)).clip(0, 1)
    on_leaf = on_paper.copy()
    on_leaf[:, 100:400] += (1 - cover[100:400]) * np.float32([0.05 - 0.79, 0.11 - 0.84])[:, None, None]
    paper_crop, leaf_crop = (
        cut_crops(planes, find_larvae(planes, mm_per_px=0.14).specimens, WINDOW, 0.14)[0]
        for planes in (on_paper, on_leaf)
    )
    assert leaf_crop[:, 32, 64] == pytest.approx(paper_crop[:, 32, 64], abs=0.02)
    assert np.abs(leaf_crop - paper_crop).mean() < 0.02


def test_no_specimens_give_no_crops():
    assert cut_crops(np.ones((2, 100, 100), np.float32), [], WINDOW, 0.14).shape == (0, 2, 64, 128)


@pytest.mark.parametrize(
    ("size_px", "shown_px"), [((40, 10), (88, 22)), ((80, 20), (88, 22)), ((40, 30), (56, 42))]
)
def test_an_enlarged_larva_fills_the_crop_as_far_as_its_width_allows(size_px, shown_px):
    window = Window(
        width_px=96, height_px=48, mm_per_px=0.2, aligned=True, enlargement=1, full_size_mm=(17.6, 8.4)
    )
    body = cv2.ellipse(np.zeros((200, 200), np.uint8), ((100, 100), size_px, 30), 1, cv2.FILLED)
    outline = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0][:, 0]
    [[crop]] = cut_crops(np.float32([0.8 - 0.7 * body]), [measure(outline)], window, 0.14)
    assert cv2.boundingRect(np.uint8(crop < 0.55))[2:] == pytest.approx(shown_px, abs=3)
