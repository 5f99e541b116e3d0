"""Raw frames of snapshot mosaic sensors."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import hsi_lab
from tests.support.makers import draw_tray, write_envi


def pattern(side):
    return np.random.default_rng(side).permutation(np.arange(side**2) * 10.0 + 466).reshape(side, side)


def frame_of(scene, side):
    """Each filter passes as many counts as its wavelength."""
    rows, columns = scene.shape
    return np.rint(scene * np.tile(pattern(side), (rows, columns))[:rows, :columns]).astype(np.uint16)


WRITERS = {
    "a.tif": cv2.imwrite,
    "a.png": cv2.imwrite,
    "a.pgm": cv2.imwrite,
    "a.npy": np.save,
    "a.hdr": lambda name, frame: write_envi(name, frame[..., None], None),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("side", [4, 5])
def test_each_filter_becomes_a_band(side, name):
    WRITERS[name](name, frame_of(np.ones((43, 61)), side))
    cube = hsi_lab.read_cube(name, wavelengths=pattern(side).ravel().tolist())
    assert cube.wavelengths_nm.tolist() == sorted(pattern(side).ravel())
    np.testing.assert_array_equal(cube, np.broadcast_to(cube.wavelengths_nm, (43, 61, side**2)))


def test_bands_lie_in_register_and_rows_read_as_in_the_whole():
    ramp = np.add.outer(np.arange(40), np.arange(48)) / 2 + 1
    cv2.imwrite("a.tif", frame_of(ramp, 4))
    cube = hsi_lab.read_cube("a.tif", wavelengths=pattern(4).ravel().tolist())
    scene = np.asarray(cube) / cube.wavelengths_nm
    assert np.abs(scene - ramp[..., None])[4:-4, 4:-4].max() < 0.01
    np.testing.assert_array_equal(cube[13:22], np.asarray(cube)[13:22])


def test_the_sensors_calibration_file_gives_the_pattern_and_its_place():
    bands = "".join(
        f'<band index="{index}"><peaks>'
        f"<peak><wavelength_nm>{2 * nm}</wavelength_nm><contribution>0.1</contribution></peak>"
        f"<peak><wavelength_nm>{nm}</wavelength_nm><contribution>0.9</contribution></peak></peaks></band>"
        for index, nm in enumerate(pattern(5).ravel())
    )
    sizes = {"pattern_width": 5, "pattern_height": 5, "filter_width": 1, "filter_height": 1}
    area = {"offset_x": 0, "offset_y": 3, "width": 30, "height": 20}
    sizes_xml, area_xml = ("".join(f"<{k}>{v}</{k}>" for k, v in each.items()) for each in (sizes, area))
    Path("sensor.xml").write_text(f"<zone><filter_area>{area_xml}</filter_area>{sizes_xml}{bands}</zone>")
    cv2.imwrite("a.tif", np.pad(frame_of(np.ones((20, 30)), 5), ((3, 5), (0, 2))))
    cube = hsi_lab.read_cube("a.tif", wavelengths="sensor.xml")
    np.testing.assert_array_equal(cube, np.broadcast_to(np.sort(pattern(5), None), (20, 30, 25)))


def test_a_tray_is_counted_with_its_white_frame(cli, table):
    scene = cv2.resize(draw_tray()[..., 0], None, fx=2, fy=2)
    cv2.imwrite("tray.tif", frame_of(scene, 4))
    cv2.imwrite("white.tif", frame_of(np.ones_like(scene), 4))
    cli("score", "tray.tif", "--white", "white.tif", "--wavelengths", ",".join(map(str, pattern(4).ravel())))
    assert table("shots")[0]["larvae"] == "4"
