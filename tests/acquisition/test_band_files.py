"""Cubes that are saved as one picture for each band."""

import cv2
import numpy as np
import pytest
import tifffile

import hsi_lab
from acquisition.scan import find_shots
from tests.support.makers import draw_tray

MICASENSE_NM = (475, 560, 668, 842, 717)
PLANE = (50_000 * draw_tray()[..., 0]).astype(np.uint16)


def write_band(name, plane, wavelength_nm=None, *, attribute=False, tags=()):
    if wavelength_nm:
        field = f"<Camera:CentralWavelength>{wavelength_nm}</Camera:CentralWavelength>"
        if attribute:
            field = f'<rdf:Description Camera:CentralWavelength="{wavelength_nm}"/>'
        packet = f"<x:xmpmeta><rdf:RDF>{field}</rdf:RDF></x:xmpmeta>".encode()
        tags = [*tags, (700, "B", len(packet), packet, True)]
    tifffile.imwrite(name, plane, metadata=None, extratags=tags)


@pytest.mark.parametrize(
    ("names", "others"),
    [
        ([f"IMG_0042_{band}.tif" for band in range(1, 6)], []),
        ([f"DJI_001{band}.TIF" for band in range(1, 6)], ["DJI_0010.JPG"]),
        (
            [f"DJI_20260102_0001_MS_{band}.TIF" for band in ("B", "G", "R", "NIR", "RE")],
            ["DJI_20260102_0001_D.JPG"],
        ),
        (
            [f"IMG_260102_0015_{band}.TIF" for band in ("GRE", "RED", "REG", "NIR")],
            ["IMG_260102_0015_RGB.JPG"],
        ),
    ],
    ids=["MicaSense", "Phantom 4", "Mavic 3", "Sequoia"],
)
def test_a_multispectral_cameras_files_are_one_cube_in_order_of_wavelength(names, others):
    for name, wavelength_nm in zip(names, MICASENSE_NM, strict=False):
        write_band(name, np.full((8, 9), wavelength_nm, np.uint16), wavelength_nm, attribute="DJI" in name)
    for name in others:
        cv2.imwrite(name, np.zeros((8, 9, 3), np.uint8))
    assert len(find_shots(["."])) == 1
    for path in (".", names[2]):
        cube = hsi_lab.read_cube(path)
        assert cube.wavelengths_nm.tolist() == cube[4, 4].tolist() == sorted(MICASENSE_NM[: len(names)])


@pytest.mark.parametrize(
    "pattern",
    [
        "tray_{nm}nm.tif",
        "{nm} nm.png",
        "Auto_001_{nm}.tiff",
        "Auto_001_0000_{number:03}_{nm}.tiff",
        "tray_band{number}_{nm}nm.png",
        "tray_{nm}nm_raw.tif",
        "tray_{nm}.0_refl.tiff",
        "tray_wl{nm}.tif",
    ],
)
def test_wavelengths_in_the_names_make_one_cube(pattern):
    wavelengths_nm = list(range(498, 547, 8))
    for number, nm in enumerate(wavelengths_nm):
        cv2.imwrite(pattern.format(number=number, nm=nm), np.full((8, 9), nm, np.uint16))
    cube = hsi_lab.read_cube(".")
    assert cube.wavelengths_nm.tolist() == cube[4, 4].tolist() == wavelengths_nm


@pytest.mark.parametrize("pattern", ["tray_band{}.tif", "tray_ch{:02}.png", "tray_ms_{:02}.png"])
def test_numbered_bands_ask_for_their_wavelengths(pattern):
    for number in range(1, 12):
        cv2.imwrite(pattern.format(number), np.full((8, 9), number, np.uint16))
    with pytest.raises(hsi_lab.HsiLabError, match="--wavelengths"):
        hsi_lab.read_cube(".").band(506)
    assert hsi_lab.read_cube(".", wavelengths="500:600").band(590)[0, 0] == 10


def test_two_captures_in_a_folder_are_two_cubes_and_a_thermal_band_is_left_out():
    for capture in (1, 2):
        for band, nm in enumerate(MICASENSE_NM, start=1):
            write_band(f"IMG_000{capture}_{band}.tif", PLANE[:16, :16], nm)
        write_band(f"IMG_000{capture}_6.tif", PLANE[:4, :4], 11_000)
    first, _ = find_shots(["."])
    cube = hsi_lab.read_cube(first.path)
    assert cube.shape == (16, 16, 5)
    assert "IMG_0001_6.tif has another size" in cube.notes[0]


def test_numbered_grey_photos_are_not_bands():
    for number in range(1, 6):
        write_band(f"block7_{number}.tif", PLANE[:16, :16])
    assert len(find_shots(["."])) == 5


@pytest.mark.parametrize("pattern", ["plot_{}.tif", "plot_ch{}.tif"])
def test_numbered_cubes_are_not_bands(pattern, caplog):
    for number in range(1, 4):
        tifffile.imwrite(pattern.format(number), np.zeros((8, 8, 125), np.uint16), planarconfig="contig")
    assert (len(find_shots(["."])), caplog.text) == (3, "")


def test_bands_from_separate_lenses_are_aligned_and_counted_once():
    shifts_px = [(9, -6), (0, 0), (-12, 4), (5, 11), (-3, -8)]
    for band, (nm, shift_px) in enumerate(zip(MICASENSE_NM, shifts_px, strict=True), start=1):
        write_band(f"IMG_0042_{band}.tif", np.roll(PLANE, shift_px, (0, 1)), nm)
    inside = hsi_lab.read_cube(".")[20:-20, 20:-20]
    assert np.abs(inside - PLANE[20:-20, 20:-20, None]).max() < 0.1 * PLANE.max()
    assert [shot.count for shot in hsi_lab.score(".", workspace=None).shots] == [4]


def test_lenses_that_see_different_parts_of_a_close_tray():
    wide = np.pad(PLANE, ((0, 0), (0, 60)), mode="edge")
    for band, nm in enumerate(MICASENSE_NM, start=1):
        write_band(f"IMG_0042_{band}.tif", wide[:, :400] if nm == 560 else wide[:, 60:], nm)
    assert [(shot.count, shot.flags) for shot in hsi_lab.score(".", workspace=None).shots] == [
        (4, ("masked",))
    ]


def test_each_bands_own_exposure_and_black_level_are_allowed_for():
    for name, light in (("tray", 0.8), ("panel", 1)):
        for band, nm in enumerate(MICASENSE_NM, start=1):
            exposure_ms = band if name == "tray" else 2
            tags = [(33434, "2I", 1, (exposure_ms, 1000), True), (50714, "H", 4, (4800,) * 4, True)]
            counts = np.full((8, 9), 4800 + 5000 * light * exposure_ms, np.uint16)
            write_band(f"{name}_{band}.tif", counts, nm, tags=tags)
    assert hsi_lab.read_cube("tray_1.tif", white="panel_1.tif")[4, 4] == pytest.approx([0.8] * 5)
