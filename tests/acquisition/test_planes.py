"""A photo's lazy planes give what its whole array would."""

import cv2
import numpy as np
import pytest
from PIL import Image

from acquisition.planes import LazyPlanes, cropped, halved, resized, shrunk
from hsi_lab.pipeline.frame import read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import Reader

RGB = np.random.default_rng(0).integers(0, 256, (141, 203, 3), np.uint8)


@pytest.fixture(params=[(mode, turn) for mode in ("RGB", "L") for turn in (1, 2, 3, 6, 7, 8)], ids=str)
def processor(request):
    mode, orientation = request.param
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).convert(mode).save("a.jpg", exif=exif)
    return Reader(Settings()).open("a.jpg")


def test_a_lazy_frame_has_the_values_and_the_fingerprint_of_a_whole_one(processor):
    lazy = read_frame(processor, (610, 540, 465))
    object.__setattr__(processor.cube, "format", "any other")
    whole = read_frame(processor, (610, 540, 465))
    assert (type(lazy.pixels), type(whole.pixels)) == (LazyPlanes, np.ndarray)
    assert (lazy.fingerprint, lazy.saturated_share) == (whole.fingerprint, whole.saturated_share)
    np.testing.assert_array_equal(lazy.planes, whole.planes, strict=True)
    np.testing.assert_array_equal(lazy.model_pixels[:, 5:9, ::7], whole.model_pixels[:, 5:9, ::7])


def test_smaller_copies_differ_only_by_rounding(processor):
    frame = read_frame(processor)
    for change in (
        halved,
        lambda planes: halved(cropped(planes, slice(3, 90), slice(10, 131))),
        lambda planes: resized(planes, (100, 90), cv2.INTER_LINEAR),
        lambda planes: shrunk(planes, (20, 30)),
    ):
        np.testing.assert_allclose(change(frame.pixels), change(frame.planes), atol=1.5 / 255)
