"""Exposures, wherever a vendor puts them, and the reflectance that a missed one gives."""

from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from tests.support.makers import write_envi, write_tray

LINES = {
    "Specim": "tint = {ms}",
    "Resonon": "shutter = {ms}\ngain = 0",
    "HySpex": "description = {{\n Frameperiod = 30000\n Integration time = {us}\n ID = VNIR }}",
    "Headwall": ";Lens EFL (mm) = 12\n;Exposure (ms) = {ms}\n;Frame period (ms) = 20",
    "Cubert": "description = {{Date: 8/15/2017, Integration time: {ms} ms, Serial: 14c100}}",
    "cuvis": "integration_time = {ms}",
    "in the key": "exposure time (us) = {us}",
    "camel case": "ExposureTime = {us} us",
    "a vendor's prefix": "imec integration time ms = {ms}",
    "a list of one": "integration time = {{{ms}}}",
    "one for each band": "integration time = {{{ms}, {ms}, {ms}}}",
    "a unit of its own": "exposure time = {s}\nexposure time units = s",
    "a decimal comma": "exposure = {ms},0 ms",
    "a fraction": "shutter speed = {ms}/1000",
    "a sentence": "description = {{Tray 7, taken with an exposure of {ms} ms}}",
    "beside a switch": "auto exposure = 1\nexposure mode = manual\nexposure = {ms}",
}


def write(name, counts, line, ms):
    path = write_envi(name, np.full((4, 6, 3), counts, np.uint16))
    path.write_text(path.read_text() + line.format(ms=ms, us=1000 * ms, s=ms / 1000) + "\n")
    return path


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_a_white_at_half_the_exposure_is_allowed_for(line):
    cube = hsi_lab.read_cube(write("shot.hdr", 2400, line, 8), white=write("white.hdr", 1500, line, 4))
    assert cube.capture.exposure_ms == pytest.approx(8)
    assert cube[0, 0] == pytest.approx([0.8] * 3)


def test_headwalls_settings_file_gives_the_exposure():
    for name, counts, ms in (("shot/raw_0.hdr", 2400, 8), ("white/raw_0.hdr", 1500, 4)):
        write(name, counts, "", ms).with_suffix(".img").rename(name.removesuffix(".hdr"))
        Path(name).with_name("settings.txt").write_text(f"Lens EFL (mm) = 12\nExposure (ms) = {ms}\n")
    assert hsi_lab.read_cube("shot", white="white")[0, 0] == pytest.approx([0.8] * 3)


def test_an_impossible_reflectance_is_said_by_every_command(cli):
    write("shot.hdr", 2400, "", 8)
    write("white.hdr", 1500, "", 4)
    for command in (
        "calibrate cube shot.hdr out.hdr --white white.hdr",
        "info out.hdr",
        "convert out.hdr out.h5",
    ):
        run = cli(*command.split())
        assert "reflectance is 1.6 in 100%" in " ".join((run.stdout + run.stderr).split())


def test_a_shot_with_a_wrong_scale_factor_is_flagged_and_still_counted(cli, table):
    write_tray("right.hdr", reflectance_scale_factor=1)
    write_tray("wrong.hdr", seed=1, reflectance_scale_factor=0.5)
    cli("score", ".")
    assert [(row["larvae"], row["flags"]) for row in table("shots")] == [
        ("4", ""),
        ("4", "impossible_reflectance"),
    ]
