"""Outlining what a person clicked."""

import numpy as np
import pytest

from acquisition.simulator.sketches import Figure, sketch
from hsi_lab.finding.clicks import specimen_at


def tray(length_mm):
    figures = [Figure(centre_mm=x_mm + 20j, length_mm=length_mm, heading_rad=1.2) for x_mm in (20, 35)]
    return sketch(figures, (400, 500), 0.1, np.random.default_rng(0))[0]


@pytest.mark.parametrize("length_mm", [2.5, 6, 20])
def test_a_click_off_the_middle_outlines_that_larva_whole(length_mm):
    specimen = specimen_at(tray(length_mm), 200 + length_mm, 200 + 2.5 * length_mm)
    assert (specimen.x_px, specimen.y_px) == pytest.approx((200, 200), abs=2)
    assert specimen.length_px == pytest.approx(10 * length_mm, abs=4)


@pytest.mark.parametrize("point", [(275, 200), (0, 0), (499, 399)])
def test_a_click_on_bare_paper_outlines_nothing(point):
    assert specimen_at(tray(6), *point) is None
