"""Every format gives back what was put in, or says which option it needs."""

import os
import tempfile
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
import scipy.io
import spectral
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import hsi_lab
from hsi_lab import HsiLabError, read_cube
from tests.support.makers import ENVI_TYPES, WRITERS, draw_tray, write_envi

NM = [500, 506, 512, 538, 544]
VALUES = np.arange(7 * 9 * 5, dtype=np.uint16).reshape(7, 9, 5)


def everything(cube):
    return np.dstack(list(cube.read(range(cube.shape[2]), slice(None))))


@st.composite
def cubes(draw):
    dtype = np.dtype(draw(st.sampled_from(sorted(ENVI_TYPES))))
    shape = (draw(st.integers(6, 20)), draw(st.integers(6, 20)), len(NM))
    return draw(
        arrays(
            dtype,
            shape,
            elements={"allow_nan": False, "allow_infinity": False} if dtype.kind == "f" else None,
        )
    )


@pytest.mark.parametrize("layout", WRITERS)
@settings(max_examples=10)
@given(values=cubes(), data=st.data())
def test_any_bands_and_rows_read_back(layout, values, data):
    if layout == "tiff-interleaved-lzw" and values.itemsize == 8:
        values = values.view(np.uint32)[..., : len(NM)]
    bands = data.draw(st.lists(st.integers(0, len(NM) - 1), min_size=1, max_size=4))
    rows = slice(data.draw(st.integers(0, 3)), data.draw(st.integers(4, len(values))))
    with tempfile.TemporaryDirectory() as folder, np.errstate(over="ignore"):
        cube = read_cube(WRITERS[layout](f"{folder}/cube", values, NM))
        assert cube.shape == values.shape
        assert cube.wavelengths_nm.tolist() == NM
        np.testing.assert_array_equal(
            cube.read(bands, rows), values[rows, :, bands].transpose(2, 0, 1).astype("f4")
        )


@settings(max_examples=25)
@given(values=cubes(), layout=st.sampled_from(["envi-bil-big-endian", "mat-7.3", "npz"]))
def test_converted_cubes_are_exact_in_other_readers(values, layout):
    with tempfile.TemporaryDirectory() as folder:
        source = WRITERS[layout](f"{folder}/in", values, NM)
        hsi_lab.convert(source, f"{folder}/out.hdr")
        hsi_lab.convert(source, f"{folder}/out.h5")
        image = spectral.open_image(f"{folder}/out.hdr")
        np.testing.assert_array_equal(image.open_memmap(), values)
        assert image.bands.centers == NM
        with h5py.File(f"{folder}/out.h5") as file:
            np.testing.assert_array_equal(file["cube"][()].transpose(1, 2, 0), values)
            assert (file["cube"].chunks[0], file["cube"].compression) == (1, "gzip")


def test_one_tray_in_every_format_gives_one_table(simulated_planes, table):
    tables, model = {}, hsi_lab.load_model("starter")
    for layout, write in WRITERS.items():
        path = write(layout.replace(".", ""), simulated_planes, list(range(498, 547, 8)))
        run = hsi_lab.score(path, workspace=f"w-{layout}", model=model, mm_per_px=0.14)
        tables[layout] = (
            run.shots[0].fingerprint,
            [row | {"shot": ""} for row in table("larvae", f"w-{layout}")],
        )
    assert len(tables["envi-bsq"][1]) == 10
    assert [layout for layout, found in tables.items() if found != tables["envi-bsq"]] == []


@pytest.mark.parametrize("layout", WRITERS)
def test_a_truncated_file_is_refused(layout):
    WRITERS[layout]("cube", (draw_tray() * 10_000).astype(np.uint16), NM[:3])
    largest = max(Path().iterdir(), key=lambda path: path.stat().st_size)
    os.truncate(largest, largest.stat().st_size // 2)
    with pytest.raises(HsiLabError, match="cube"):
        everything(read_cube(largest))


def test_a_tiff_that_is_cut_between_two_strips_is_refused():
    path = WRITERS["tiff-interleaved-lzw"]("cube", (draw_tray() * 10_000).astype(np.uint16), NM[:3])
    with tifffile.TiffFile(path) as file:
        last_strip = file.pages.first.dataoffsets[-1]
    os.truncate(path, last_strip)
    with pytest.raises(HsiLabError, match="truncated"):
        everything(read_cube(path))


@pytest.mark.parametrize(
    "name", ["a.hdr", "a.h5", "a.mat", "a.npy", "a.npz", "a.tif", "a.png", "a.jpg", "a.docx"]
)
@pytest.mark.parametrize("content", [b"", b"Block,Palm\n007,12\n" * 20])
def test_a_file_of_the_wrong_kind_is_named(name, content):
    Path(name).write_bytes(content)
    with pytest.raises(HsiLabError, match=name):
        read_cube(name)


def test_large_interleaved_files_are_read_in_parts(monkeypatch):
    monkeypatch.setattr("acquisition.storage._MAPPED_AT_ONCE_BYTES", 200)
    monkeypatch.setattr("acquisition.cube._TILE_VALUES", 100)
    for layout, write in WRITERS.items():
        for suffix in (".hdr", ".h5"):
            hsi_lab.convert(write(layout, VALUES, NM), f"{layout}-copy{suffix}")
            np.testing.assert_array_equal(everything(read_cube(f"{layout}-copy{suffix}")), VALUES)


def test_conversion_keeps_the_metadata_through_both_formats():
    details = {"description": "{Tray 7, µ-scale 100%}", "block": "007", "tint": 12.5, "fwhm": [0.008] * 5}
    encoding = {"reflectance_scale_factor": 100, "data_ignore_value": 3, "bbl": [1, 1, 0, 1, 1]}
    source = write_envi("a.hdr", VALUES, [nm / 1000 for nm in NM], mm_per_pixel=0.2, **details, **encoding)
    hsi_lab.convert(source, "b.h5")
    hsi_lab.convert("b.h5", "c.hdr")
    first, last = read_cube(source), read_cube("c.hdr")
    np.testing.assert_array_equal(everything(last), everything(first))
    assert (last.metadata["description"], last.metadata["block"]) == ("Tray 7, µ-scale 100%", "007")
    assert list(map(float, last.metadata["fwhm"])) == [8] * 5
    assert (last.mm_per_px, last.bad_bands, last.is_reflectance, last.capture) == (
        0.2,
        {2},
        True,
        first.capture,
    )


def test_text_in_metadata_cannot_rewrite_a_header():
    WRITERS["hdf5-bands-last"]("a", VALUES, NM)
    with h5py.File("a.h5", "r+") as file:
        file.attrs["description"] = "x}\nreflectance scale factor = 5\n{"
        file.attrs["note"] = "{\nbyte order = 1"
    hsi_lab.convert("a.h5", "b.hdr")
    np.testing.assert_array_equal(everything(read_cube("b.hdr")), VALUES)


def test_conversion_never_overwrites_unasked_nor_its_source():
    write_envi("a.hdr", VALUES, NM, suffix=".raw")
    hsi_lab.convert("a.hdr", "a.h5")
    with pytest.raises(HsiLabError, match="--overwrite"):
        hsi_lab.convert("a.hdr", "a.h5")
    hsi_lab.convert("a.hdr", "a.h5", overwrite=True)
    with pytest.raises(HsiLabError, match="being read"):
        hsi_lab.convert("a.raw", "a.img", overwrite=True)
    with pytest.raises(HsiLabError, match="being read"):
        hsi_lab.convert("a.h5", "a.h5", overwrite=True)


def test_several_cubes_need_dataset():
    with h5py.File("a.h5", "w") as file:
        file["raw/cube"], file["raw/wavelength"] = VALUES, NM
        file["smooth/cube"], file["smooth/wavelength"] = VALUES + 1, np.add(NM, 1)
    with pytest.raises(HsiLabError, match="raw/cube, smooth/cube with --dataset"):
        read_cube("a.h5")
    cube = read_cube("a.h5", dataset="/smooth/cube")
    assert (cube.band(501)[0, 0], cube.wavelengths_nm[0]) == (1, 501)


def test_an_unclear_band_axis_needs_band_axis():
    scipy.io.savemat("a.mat", {"cube": VALUES[:5], "wl": NM})
    with pytest.raises(HsiLabError, match="--band-axis"):
        read_cube("a.mat")
    np.testing.assert_array_equal(read_cube("a.mat", band_axis=2).band(506), VALUES[:5, :, 1])


@pytest.mark.parametrize(("bands", "index_of_506"), [(125, 14), (126, 14), (138, 14), (139, 15)])
def test_the_s185_profile_gives_missing_wavelengths(bands, index_of_506):
    np.save("a.npy", np.broadcast_to(np.arange(bands), (4, 6, bands)))
    with pytest.raises(HsiLabError, match="--wavelengths s185"):
        read_cube("a.npy")
    assert read_cube("a.npy", wavelengths="S185").bands([506, 538])[:, 0, 0].tolist() == [
        index_of_506,
        index_of_506 + 8,
    ]


def test_wavelengths_as_a_range_or_a_list():
    write_envi("a.hdr", VALUES, None)
    with pytest.raises(HsiLabError, match="--wavelengths"):
        read_cube("a.hdr").band(506)
    assert read_cube("a.hdr", wavelengths="500:540").wavelengths_nm.tolist() == [500, 510, 520, 530, 540]
    assert read_cube("a.hdr", wavelengths=NM).wavelengths_nm.tolist() == NM
    with pytest.raises(HsiLabError, match="does not fit"):
        read_cube("a.hdr", wavelengths="506,538")


@pytest.mark.parametrize("scale_factor", [10_000.0, 0.0001])
def test_neon_layout_with_either_convention_for_the_scale_factor(scale_factor):
    with h5py.File("a.h5", "w") as file:
        data = file.create_dataset("SITE/Reflectance/Reflectance_Data", data=VALUES.astype("i2") - 1)
        data.attrs.update({"Scale_Factor": [scale_factor], "Data_Ignore_Value": [-1.0]})
        file["SITE/Reflectance/Metadata/Spectral_Data/Wavelength"] = NM
    assert read_cube("a.h5").band(500)[0, :2].tolist() == pytest.approx([np.nan, 0.0004], nan_ok=True)


def test_a_cf_offset_is_added_after_scaling():
    WRITERS["hdf5-bands-last"]("a", VALUES, NM)
    with h5py.File("a.h5", "r+") as file:
        file["scene/data"].attrs.update(scale_factor=0.01, add_offset=0.6)
    assert read_cube("a.h5").band(506)[0, 0] == pytest.approx(0.61)


def test_band_numbers_are_not_wavelengths():
    scipy.io.savemat("a.mat", {"cube": VALUES, "bands": [1, 2, 3, 4, 5]})
    assert read_cube("a.mat").wavelengths_nm.size == 0
    assert read_cube("a.mat", wavelengths=NM).band(506)[0, 0] == 1


def test_gdal_metadata_gives_wavelengths_and_no_data():
    items = "".join(f'<Item name="wavelength" sample="{band}">{nm}</Item>' for band, nm in enumerate(NM))
    tags = [(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>"), (42113, "s", 0, "1")]
    tifffile.imwrite("a.tif", VALUES, photometric="minisblack", planarconfig="contig", extratags=tags)
    assert read_cube("a.tif").band(506)[0, :2].tolist() == pytest.approx([np.nan, 6], nan_ok=True)


def test_a_pickle_in_a_numpy_file_is_never_loaded():
    np.save("a.npy", np.full((2, 2, 2), None), allow_pickle=True)
    with pytest.raises(HsiLabError, match="no numeric array"):
        read_cube("a.npy")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3])
def test_photos_keep_their_bit_depth(name, dtype, channels):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (6, 8, channels), dtype)
    cv2.imwrite(name, pixels)
    cube = read_cube(name)
    assert cube.is_photo
    np.testing.assert_allclose(everything(cube) * np.iinfo(dtype).max, pixels, atol=0.01)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_photos_are_turned_upright(name):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:8, :8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # shown after a quarter turn clockwise
    Image.fromarray(pixels).save(name, exif=exif)
    plane = read_cube(name).band(540)
    assert plane.shape == (32, 16)
    assert plane[2, 13] > 0.9 > 0.1 > plane[2, 2]


def test_a_truncated_jpeg_is_refused():
    cv2.imwrite("a.jpg", (255 * draw_tray()).astype(np.uint8))
    os.truncate("a.jpg", Path("a.jpg").stat().st_size // 2)
    with pytest.raises(HsiLabError, match="truncated"):
        read_cube("a.jpg")
