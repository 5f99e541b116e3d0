"""ENVI files as vendors and people write them."""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hsi_lab import HsiLabError, read_cube
from tests.support.makers import write_envi

VALUES = np.arange(4 * 6 * 3, dtype=np.uint16).reshape(4, 6, 3)


def edited(old, new, encoding="utf-8", **fields):
    path = write_envi("cube.hdr", VALUES, **{"interleave": "bil"} | fields)
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_bytes(text.replace(old, new).encode(encoding))
    return path


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("byte order = 0\n", "", "utf-8"),
        ("header offset = 0\n", "", "utf-8"),
        ("= bil", "= Bil", "utf-8"),
        ("ENVI", "\n\nENVI", "utf-8-sig"),
        ("ENVI\n", "ENVI\nwavelength units = µm\n", "latin-1"),
        ("ENVI\n", "ENVI\n" + "; note\n" * 3000 + "description = {µ}\n", "latin-1"),
        ("538}", "538, }", "utf-8"),
        ("502, 506, 538", "0.502\t,0.506\t,0.538", "utf-8"),
        ("{502, 506, 538}", "{\n502\n,506\n; lamp = on\n,538\n}", "utf-8"),
        ("\n", "\r\n", "utf-8"),
        ("wavelength", "Wavelength", "utf-8"),
        ("data type", "  DATA  TYPE", "utf-8"),
        ("ENVI\n", "ENVI\ndescription = {\nlines = 99\n50% {nested}}\n", "utf-8"),
        ("ENVI\n", "ENVI\n波長 = 1\n12 = 3\n", "utf-8"),
    ],
)
def test_ordinary_variants_read_alike(old, new, encoding):
    cube = read_cube(edited(old, new, encoding))
    assert cube.wavelengths_nm.tolist() == [502, 506, 538]
    np.testing.assert_array_equal(cube.band(538), VALUES[..., 2])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("byte order = 0", "byte order = 2", "byte order"),
        ("= bil", "= bli", "interleave"),
        ("interleave = bil\n", "", "interleave"),
        ("502, ", "", "3 bands but 2 values"),
        ("506", "five", "wavelength"),
        ("538}", "538} nm", "text after"),
        ("538}", "538", "no closing"),
        ("ENVI\n", "ENVI\ndescription = {open\n", "no closing"),
        ("data type = 12", "data type = 7", "data type"),
        ("data type = 12", "data type = 6", "data type"),
        ("header offset = 0", "header offset = x", "header offset"),
        ("lines = 4", "lines = -4", "lines"),
        ("lines = 4", "lines = 0", "no data"),
        ("lines = 4", "lines = 5", "truncated: it has 144 bytes where cube.hdr describes 180"),
        ("data type = 12", "data type = 1", "too long"),
        ("samples = 6", "samples = 5", "too long"),
        ("ENVI\n", "ENVI\nreflectance scale factor = 0\n", "scale factor"),
        ("ENVI\n", "ENVI\nfile compression = 2\n", "compression"),
        ("ENVI\n", "ENVI\nwavelength units = Wavenumber\n", "--wavelengths"),
        ("ENVI\n", "ENVI\nhsi lab format version = 2\n", "newer"),
    ],
)
def test_what_would_be_misread_is_refused(old, new, cause):
    with pytest.raises(HsiLabError, match=f"cube.*{cause}"):
        read_cube(edited(old, new))


def test_utf_16_is_refused_with_the_remedy():
    with pytest.raises(HsiLabError, match="UTF-8"):
        read_cube(edited("ENVI", "ENVI", "utf-16"))


def test_assumptions_are_noted():
    path = edited("byte order = 0\n", "", wavelength_units="nm")
    with path.with_suffix(".img").open("ab") as data:
        data.write(b"END")
    assert ["byte order" in note or "147 bytes" in note for note in read_cube(path).notes] == [True, True]


def test_one_wavelength_without_braces():
    assert read_cube(write_envi("a.hdr", VALUES[..., :1], 506)).wavelengths_nm.tolist() == [506]


@pytest.mark.parametrize(
    ("header", "data"),
    [("a.HDR", "a.Raw"), ("a.bil.hdr", "a.bil"), ("a.hdr", "a"), ("a.hdr", "A.hyspex"), ("v1.2.hdr", "v1.2")],
)
def test_either_file_opens_the_cube(header, data):
    write_envi("x.hdr", VALUES).rename(header)
    Path("x.img").rename(data)
    assert read_cube(header).shape == read_cube(data).shape == VALUES.shape


def test_two_data_files_need_the_users_choice():
    write_envi("a.hdr", VALUES)
    write_envi("a.hdr", VALUES + 1, suffix=".raw")
    with pytest.raises(HsiLabError, match=r"a\.raw and a\.img"):
        read_cube("a.hdr")
    assert read_cube("a.raw").band(502)[0, 0] == 1


def test_values_are_masked_then_gained_offset_and_divided_once():
    encoding = {"data_gain_values": [1, 2, 1], "data_offset_values": [0, 10, 0], "data_ignore_value": 1}
    plane = read_cube(write_envi("a.hdr", VALUES, reflectance_scale_factor=100, **encoding)).band(506)
    assert plane.dtype == np.float32
    assert plane[0, :2].tolist() == pytest.approx([np.nan, (4 * 2 + 10) / 100], nan_ok=True)


def test_a_wavelength_is_the_nearest_good_band_within_one_spacing():
    cube = read_cube(write_envi("a.hdr", VALUES, [502, 506, 510], bbl=[1, 0, 1]))
    assert cube.band_indices([505, 514]) == [0, 2]
    with pytest.raises(HsiLabError, match="no band at 515 nm"):
        cube.band(515)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
def test_a_header_that_claims_terabytes_is_refused_under_a_memory_cap():
    write_envi("a.hdr", VALUES, lines=2_000_000, samples=2_000_000)
    capped = "from resource import *; setrlimit(RLIMIT_DATA, (2**30,) * 2); "
    capped += "from hsi_lab.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", capped, "info", "a.hdr"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "past the limit of 250 megapixels" in done.stderr


KEYS = [
    *(
        "lines",
        "samples",
        "bands",
        "header offset",
        "data type",
        "interleave",
        "byte order",
        "wavelength",
        "bbl",
    ),
    *(
        "wavelength units",
        "reflectance scale factor",
        "data gain values",
        "data offset values",
        "description",
    ),
    *("data ignore value", "mm per pixel", "acquisition time", "tint", "file compression", "photo"),
]
WORDS = st.sampled_from(
    ["{", "}", ",", "=", ";", "\n", " ", "0", "1", "3", "-1", "1e40", "nan", "9" * 30, "%", "{1,0,1}"]
)
TEXTS = st.lists(WORDS | st.text(max_size=3), max_size=6).map("".join)


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(KEYS), TEXTS, max_size=3), st.integers(0, 200), TEXTS, st.booleans())
def test_only_our_own_error_escapes_the_header_layer(fields, place, inserted, as_cubert):
    with tempfile.TemporaryDirectory() as folder:
        path = write_envi(f"{folder}/a.hdr", VALUES, suffix=".cue" if as_cubert else ".img")
        text = path.read_text() + "".join(f"{key} = {value}\n" for key, value in fields.items())
        path.write_text(text[:place] + inserted + text[place:], encoding="utf-8", errors="replace")
        with contextlib.suppress(HsiLabError):
            cube = read_cube(path)
            assert cube.band(506).shape == cube.shape[:2]
