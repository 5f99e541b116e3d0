"""A cube as an array, in xarray and in a notebook."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import basic_indices

import hsi_lab
from hsi_lab import Cube
from tests.support.makers import WRITERS, write_tray

NM = (470, 506, 538, 545, 630)
VALUES = np.arange(6 * 7 * 5, dtype=np.uint16).reshape(6, 7, 5)


@pytest.mark.parametrize("layout", ["envi-bip", "hdf5-chunked", "tiff-planar-tiled"])
@given(key=basic_indices(VALUES.shape, allow_newaxis=True))
def test_it_indexes_like_an_array(layout, key):
    cube = hsi_lab.read_cube(WRITERS[layout]("a", VALUES, NM))
    np.testing.assert_array_equal(cube[key], VALUES[key].astype(np.float32), strict=True)


@pytest.mark.parametrize(
    "key", [([4, 1], [0, -1]), (..., [3, 0, 3]), VALUES[..., 0] % 3 == 0, (2, ..., np.arange(5) > 2), []]
)
def test_lists_and_masks_index_it_too(key):
    np.testing.assert_array_equal(Cube.from_array(VALUES, NM)[key], VALUES[key])


@pytest.mark.parametrize("key", [6, (0, 0, 506), (0, 0, 0, 0), 1.5, "506", np.ones((2, 2), bool)])
def test_a_wrong_index_is_our_error_and_an_index_error(key):
    with pytest.raises(hsi_lab.HsiLabError, match=r"cube\.band\(nm\)") as caught:
        Cube.from_array(VALUES, NM)[key]
    assert isinstance(caught.value, IndexError)


def test_only_what_is_asked_for_is_read():
    cube, asked = hsi_lab.read_cube(WRITERS["hdf5-chunked"]("a", VALUES, NM)), []
    watched = replace(cube, read=lambda bands, rows: asked.append((bands, rows)) or cube.read(bands, rows))
    watched[2, :, [3, 1]]
    assert asked == [([1, 3], slice(2, 3))]


def test_a_sharpened_cubes_spectrum_is_that_of_its_bands(simulated):
    cube = hsi_lab.read_cube(simulated / "tray001.hdr")
    assert cube[400, 300, [14, 22]] == pytest.approx(cube.bands([506, 538])[:, 400, 300], rel=1e-5)


def test_it_goes_to_xarray_and_back():
    cube = Cube.from_array(VALUES / 300, NM, mm_per_px=0.1)
    array = cube.to_xarray()
    assert (array.dims, array.wavelength.units) == (("y", "x", "wavelength"), "nm")
    np.testing.assert_array_equal(array.sel(wavelength=538), cube.band(538))
    again = Cube.from_array(array.transpose("wavelength", "y", "x"))
    assert (again.mm_per_px, again.is_reflectance, again.wavelengths_nm.tolist()) == (0.1, True, list(NM))
    np.testing.assert_array_equal(again, cube)


@pytest.mark.parametrize(
    ("values", "wavelengths_nm", "options", "remedy"),
    [
        (VALUES, None, {}, "no wavelengths"),
        (VALUES[0], NM, {}, r"\(rows, columns, bands\)"),
        (VALUES.T, NM, {}, "bands last"),
        (VALUES, np.divide(NM, 1000), {}, "in nm"),
        ("tray.hdr", NM, {}, "Give numbers"),
        (VALUES, "s185", {}, "arrays of numbers"),
        (VALUES, NM, {"mm_per_px": "fine"}, "above 0"),
        (VALUES, NM, {"mm_per_px": -1}, "above 0"),
    ],
)
def test_what_cannot_be_a_cube_is_refused(values, wavelengths_nm, options, remedy):
    with pytest.raises(hsi_lab.HsiLabError, match=remedy):
        Cube.from_array(values, wavelengths_nm, **options)


def test_other_wrong_types_get_our_own_error():
    cube = Cube.from_array(VALUES, NM)
    for call, arguments in (
        (Cube, (VALUES, NM)),
        (cube.band, ["green"]),
        (cube.band, [None]),
        (cube.band, [NM]),
    ):
        with pytest.raises(hsi_lab.UsageError):
            call(*arguments)


def test_a_notebook_shows_it_in_colour_with_its_name_as_text():
    values = np.ones((20, 30, 5))
    values[:10, :, :4] = 0
    cube = Cube.from_array(values, NM, name="<b>tray")
    blue_green_red = cv2.imdecode(np.frombuffer(cube._repr_png_(), np.uint8), cv2.IMREAD_COLOR)
    assert blue_green_red[[0, -1], 0].tolist() == [[0, 0, 255], [255, 255, 255]]
    assert "&lt;b&gt;tray: 20 rows × 30 columns × 5 bands, 470–630 nm" in cube._repr_html_()


def test_scoring_loads_neither_pandas_nor_xarray():
    code = "import sys, hsi_lab; hsi_lab.score('a.hdr'); print({'pandas', 'xarray'} & set(sys.modules))"
    write_tray("a.hdr")
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
