"""Work that is skipped changes no result."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.pansharpening import RegisteredPan
from hsi_lab.pipeline.frame import read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader
from hsi_lab.station.scene import ImageLook, Scene, drawn
from tests.support.makers import write_tray


@pytest.mark.parametrize("offset_px", [(0, 0), (3, -5)])
def test_means_without_sharpening_are_those_of_the_sharpened_planes(offset_px):
    rng = np.random.default_rng(0)
    pan, coarse = rng.random((24, 40), np.float32), rng.random((3, 6, 10), np.float32)
    coarse[1, 2, 3] = coarse[2] = np.nan
    registered = RegisteredPan(pan, rng.random((6, 10), np.float32), offset_px, 1)
    owners = rng.integers(-1, 2, pan.shape)
    expected = [registered.sharpen(coarse)[:, owners == owner].mean(axis=1) for owner in (0, 1)]
    means = registered.sharpened_means(coarse, owners, 3)
    np.testing.assert_allclose(means, [*expected, [np.nan] * 3], rtol=1e-5)


@pytest.mark.parametrize(
    "look", [ImageLook(), ImageLook(band_nm=506), ImageLook(kind="ratio"), ImageLook(kind="colour")]
)
def test_a_scene_drawn_from_its_frame_is_the_one_drawn_from_its_file(look):
    processor = Reader(Settings()).open(write_tray("a.hdr"))
    scene, frame = Scene(processor=processor), read_frame(processor)
    from_file = drawn(scene, look).picture
    assert np.array_equal(drawn(scene, look, frame).picture, from_file)
    mended = replace(frame, pixels=frame.planes[:, ::-1], masked_px=1)
    assert np.array_equal(drawn(scene, look, mended).picture, from_file)
