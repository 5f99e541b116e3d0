"""Photos as phones save them."""

import io
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

import hsi_lab
from tests.support.makers import draw_tray

RGB = (255 * draw_tray() * (1, 0.9, 0.7)).astype(np.uint8)


def as_rgb(path):
    return 255 * hsi_lab.read_cube(path)[..., ::-1]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.webp", "WEBP"), ("a.BMP", "BMP"), ("a.jfif", "JPEG"), ("a.avif", "AVIF"), ("a.jpg", "PNG")],
)
def test_each_format_gives_its_colours(name, kind):
    Image.fromarray(RGB).save(name, kind, quality=95)
    assert np.abs(as_rgb(name) - RGB).mean() < 2


@pytest.mark.parametrize("name", ["a.HEIC", "a.jpg"])
def test_heic_under_any_name(name):
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(name, quality=90)
    assert np.abs(as_rgb(name) - RGB).mean() < 2
    Path(name).write_bytes(Path(name).read_bytes()[:-2000])
    with pytest.raises(hsi_lab.HsiLabError, match=name):
        hsi_lab.read_cube(name)


@pytest.mark.parametrize("mode", ["CMYK", "L"])
def test_a_jpeg_of_other_colours(mode):
    Image.fromarray(RGB).convert(mode).save("a.jpg", quality=95)
    assert np.abs(as_rgb("a.jpg") - np.asarray(Image.open("a.jpg").convert("RGB"))).mean() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_is_undone(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save("a.jpg", exif=exif)
    with Image.open("a.jpg") as image:
        upright = np.asarray(ImageOps.exif_transpose(image))
    assert np.abs(as_rgb("a.jpg") - upright).max() < 3
    assert np.abs(255 * hsi_lab.read_cube("a.jpg")[5:9, 30:90:2, ::-1] - upright[5:9, 30:90:2]).max() < 3


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_else(progressive):
    saved = io.BytesIO()
    Image.fromarray(RGB).save(saved, "JPEG", quality=92, progressive=progressive)
    whole = saved.getvalue()
    Path("whole.jpg").write_bytes(whole)
    for content in (whole[:-2], whole[:-1], whole + b"a motion photo's video"):
        Path("a.jpg").write_bytes(content)
        np.testing.assert_array_equal(as_rgb("a.jpg"), as_rgb("whole.jpg"))
    half = len(whole) // 2
    for content in (whole[:-40], whole[:half], whole[:half] + bytes(half)):
        Path("a.jpg").write_bytes(content)
        with pytest.raises(hsi_lab.HsiLabError, match="truncated"):
            hsi_lab.read_cube("a.jpg")


def test_a_phones_dng_is_counted():
    tags = [
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion
        (50708, "s", 0, "Test phone"),
        (33421, "H", 2, (2, 2)),  # the colour filter's pattern
        (33422, "B", 4, (0, 1, 1, 2)),
        (50714, "H", 1, 64),  # black and white levels
        (50717, "H", 1, 1023),
        (50721, "2i", 9, [value for entry in np.eye(3, dtype=int).ravel() for value in (entry, 1)]),
        (50728, "2I", 3, (1, 1, 1, 1, 1, 1)),  # AsShotNeutral
    ]
    counts = (64 + 800 * draw_tray()[..., 0]).astype(np.uint16)
    tifffile.imwrite("a.dng", counts, photometric="cfa", metadata=None, extratags=tags)
    assert [shot.count for shot in hsi_lab.score("a.dng", workspace=None).shots] == [4]


def test_200_megapixels_are_within_the_limit_and_more_are_refused_unread():
    Image.new("L", (16320, 12240), 200).save("a.jpg")
    assert hsi_lab.read_cube("a.jpg")[-1, -1] == pytest.approx([200 / 255])
    size = (12240).to_bytes(2) + (16320).to_bytes(2)
    Path("b.jpg").write_bytes(Path("a.jpg").read_bytes().replace(size, (20_000).to_bytes(2) * 2, 1))
    with pytest.raises(hsi_lab.HsiLabError, match="250 megapixels"):
        hsi_lab.read_cube("b.jpg")
