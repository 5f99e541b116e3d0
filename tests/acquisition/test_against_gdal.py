"""What GDAL and Spectral Python write or open, read with the same values."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import spectral

import hsi_lab
from tests.support.makers import WRITERS, draw_tray, write_envi

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

NM = (490.5, 506, 522, 538, 554)
VALUES = np.random.default_rng(0).integers(1, 120, (37, 45, 5))
TYPES = ("uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")
OUTPUTS = [
    *(("GTiff", "a.tif", dtype, {}) for dtype in (*TYPES, "int8", "int64")),
    *(
        ("GTiff", "a.tif", "uint16", {"interleave": interleave, **options})
        for interleave in ("band", "pixel")
        for options in (
            {"compress": "lzw", "predictor": 2},
            {"compress": "zstd", "tiled": True, "blockxsize": 16, "blockysize": 32},
            {"compress": "packbits", "bigtiff": "yes", "endianness": "big"},
            {"compress": "lerc"},
            {"nbits": 12},
            {"profile": "baseline"},
        )
    ),
    ("GTiff", "a.tif", "float32", {"compress": "deflate", "predictor": 3}),
    ("GTiff", "a.tif", "float32", {"nbits": 16}),
    ("COG", "a.tif", "uint16", {"blocksize": 16}),
    *(("ENVI", "a.img", dtype, {}) for dtype in TYPES),
    *(("ENVI", "a.bin", "int16", {"interleave": each, "suffix": "add"}) for each in ("bil", "bip")),
    *(("EHdr", "a.bil", dtype, {}) for dtype in TYPES[:-1]),
    ("HFA", "a.img", "uint16", {}),
    ("ERS", "a.ers", "float32", {}),
    ("PCIDSK", "a.pix", "int16", {}),
    ("JP2OpenJPEG", "a.jp2", "uint16", {"reversible": "yes", "quality": 100}),
]


def as_gdal_reads(path):
    """Scaled, with NaN for no data, as `(rows, columns, bands)`."""
    with rasterio.open(path) as source:
        stored = np.moveaxis(source.read(masked=True).astype(np.float64).filled(np.nan), 0, 2)
        return stored * source.scales + source.offsets


def write_with_gdal(driver, name, values, options, *, nodata=7, scales=(1, 0.5, 2, 1, 1)):
    rows, columns, count = values.shape
    shape = {"height": rows, "width": columns, "count": count, "dtype": values.dtype}
    with rasterio.open(name, "w", driver=driver, nodata=nodata, **shape, **options) as target:
        target.write(np.moveaxis(values, 2, 0))
        target.descriptions = [f"{nm} Nanometers" for nm in NM[:count]]
        target.scales, target.offsets = scales[:count], (0, 0, 3, 0, -1)[:count]


@pytest.mark.parametrize(("driver", "name", "dtype", "options"), OUTPUTS, ids=str)
def test_what_gdal_writes(driver, name, dtype, options):
    write_with_gdal(driver, name, VALUES.astype(dtype), options)
    cube = hsi_lab.read_cube(".")
    np.testing.assert_allclose(cube, as_gdal_reads(name))
    assert cube.wavelengths_nm.tolist() == list(NM)


@pytest.mark.parametrize("count", [1, 3, 4])
def test_few_bands_of_bytes_are_not_taken_for_a_photo(count):
    write_with_gdal("GTiff", "a.tif", VALUES[..., :count].astype("u1"), {"alpha": "unspecified"})
    cube = hsi_lab.read_cube("a.tif")
    np.testing.assert_allclose(cube, as_gdal_reads("a.tif"))
    assert cube.wavelengths_nm.tolist() == list(NM[:count])


def test_tiles_that_gdal_leaves_out_are_no_data():
    values = VALUES.astype("i2")
    values[:16, :16] = 7
    options = {"sparse_ok": True, "tiled": True, "blockxsize": 16, "blockysize": 16}
    write_with_gdal("GTiff", "a.tif", values, options)
    np.testing.assert_allclose(hsi_lab.read_cube("a.tif"), as_gdal_reads("a.tif"))


@pytest.mark.parametrize("driver", ["GTiff", "COG", "ENVI", "EHdr"])
def test_an_envi_cube_that_gdal_translates_keeps_its_wavelengths(driver):
    write_envi("in/a.hdr", VALUES.astype("u2"), NM, wavelength_units="Nanometers", data_ignore_value=7)
    name = "b.bil" if driver.startswith("E") else "b.tif"
    rasterio.shutil.copy("in/a.img", name, driver=driver)
    cube = hsi_lab.read_cube(name)
    np.testing.assert_array_equal(cube, as_gdal_reads(name))
    assert cube.wavelengths_nm.tolist() == list(NM)


@pytest.mark.parametrize(
    "fields",
    [
        {"data_ignore_value": "", "bbl": [], "fwhm": [], "description": "{}", "map_info": []},
        {"header_offset": "", "byte_order": "", "wavelength_units": ""},
        {"interleave": "bsq", "data_ignore_value": "nan"},
        {"data_ignore_value": "7.00000000e+000", "data_gain_values": [1, 2, 0.5, 1, 1]},
        {"data_gain_values": [0, 0, 0.002, 0.002, 0.002], "data_offset_values": [0, 0, 1, 1, 1]},
        {"suffix": ".bin"},
        {"suffix": ".sli2", "offset": 100},
        {"bbl": ["1.0", "1.0", "1.0", "1.0", "0.0"]},
        {"bbl": [1, 1], "fwhm": [4]},
        {"lines": "37.0", "samples": "+45"},
    ],
    ids=str,
)
def test_headers_that_gdal_opens(fields):
    write_envi("a.hdr", VALUES.astype("u2"), NM, **fields)
    data = "a" + fields.get("suffix", ".img")
    for path in ("a.hdr", data, "."):
        np.testing.assert_allclose(hsi_lab.read_cube(path), as_gdal_reads(data), rtol=1e-6)


@pytest.mark.parametrize(
    "layout", [name for name in WRITERS if name.startswith(("envi", "tiff-i", "tiff-pl"))]
)
def test_every_layout_that_both_read(layout):
    path = Path(WRITERS[layout]("a", VALUES.astype("i2"), NM))
    data = next(each for each in Path().iterdir() if each.suffix != ".hdr")
    np.testing.assert_array_equal(hsi_lab.read_cube(path), as_gdal_reads(data))


def test_gdal_reads_what_is_converted():
    hsi_lab.convert(WRITERS["mat-5"]("a", VALUES.astype("i2"), NM), "b.hdr")
    np.testing.assert_array_equal(as_gdal_reads("b.img"), VALUES)


def test_real_cubes(real):
    for path in [*real.glob("corn-kernel/*.raw"), *real.glob("envi/*.dat"), *real.glob("envi/*7010")]:
        np.testing.assert_array_equal(hsi_lab.read_cube(path), as_gdal_reads(path))


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_erdas_lan_file_reads_as_in_spectral_python():
    header = b"HEAD74" + np.array([2, 5], "<i2").tobytes() + bytes(6) + np.array([45, 37], "<i4").tobytes()
    Path("a.lan").write_bytes(header.ljust(128, b"\0") + VALUES.transpose(0, 2, 1).astype("<i2").tobytes())
    cube = hsi_lab.read_cube("a.lan", wavelengths=NM)
    np.testing.assert_array_equal(cube, spectral.open_image("a.lan")[:, :, :])


@pytest.mark.parametrize("ignored", [0, -9999])
@pytest.mark.parametrize("interleave", ["bsq", "bil"])
def test_last_rows_that_are_declared_as_no_data_are_padding(ignored, interleave):
    counts = np.pad(10_000 * draw_tray(), ((0, 60), (0, 0), (0, 0)), constant_values=ignored).astype("i2")
    write_envi("a.hdr", counts, interleave=interleave, data_ignore_value=ignored)
    assert [shot.count for shot in hsi_lab.score("a.hdr", workspace=None).shots] == [4]


@pytest.mark.parametrize(("ignored", "rows"), [(None, 60), (0, 200)])
def test_a_copy_that_is_still_being_filled_is_not_padding(ignored, rows):
    counts = (10_000 * draw_tray()).astype("i2")
    counts[-rows:] = 0
    write_envi("a.hdr", counts, interleave="bil", data_ignore_value=ignored)
    assert "copy is unfinished" in hsi_lab.score("a.hdr", workspace=None).failures[0].message
