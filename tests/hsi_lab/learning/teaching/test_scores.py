"""Choosing a taught finder's threshold."""

from pathlib import Path

import numpy as np

from hsi_lab.finding.specimen import Specimen
from hsi_lab.learning.teaching.marks import Mark, MarkedPicture
from hsi_lab.learning.teaching.scores import best_threshold


def test_of_equally_good_thresholds_the_middle_one_is_taken():
    marks, regions = [Mark.of_box(10, 10, 20, 20)], [(0, 0, 50, 50)]
    picture = MarkedPicture(path=Path("a.png"), open=None, shape_px=(50, 50), marks=marks, regions=regions)
    sizes = {"length_px": 20, "width_px": 20, "area_px": 400}
    found = Specimen(outline=np.zeros((1, 2)), x_px=20, y_px=20, angle_rad=0, chance=0.99, **sizes)
    assert best_threshold([picture], [[found]], reach_px=5) == 0.5
