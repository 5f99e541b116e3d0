"""One capture is one shot, whatever its vendor saved beside it and whichever of its folders is named."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from acquisition.scan import find_shots, scan_paths
from tests.support.makers import draw_tray, write_envi, write_tray


def pairs(suffix, *stems):
    return [name for stem in stems for name in (stem + suffix, stem + ".hdr")]


def make(names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def found(*paths):
    return [Path(shot.path).relative_to(Path.cwd()).as_posix() for shot in find_shots(paths)]


SPECIM = pairs(".raw", "7/capture/7", "7/capture/WHITEREF_7", "7/capture/DARKREF_7")
SPECIM_IQ = [
    *SPECIM,
    *pairs(".dat", "7/results/REFLECTANCE_7"),
    *(f"7/results/{name}_7.png" for name in ("REFLECTANCE", "RGBBACKGROUND", "RGBSCENE", "RGBVIEWFINDER")),
    *("7/7.png", "7/manifest.xml", "7/metadata/7.xml"),
]
HYSPEX = "t_VNIR_1800_SN826_9998us_2026-05-02T121643_raw"
RESONON = "t-Radiance From Raw Data-Reflectance from Radiance Data and Measured Reference Spectrum"
LAYOUTS = {
    "Specim Lumo": ([*SPECIM, *pairs(".dat", "7/capture/REFLECTANCE_7"), "7/7.png"], "7/capture/7.hdr"),
    "Specim IQ": (SPECIM_IQ, "7/capture/7.hdr"),
    "Headwall airborne": (
        [*pairs("", "raw_0", "raw_0_rd", "raw_0_rd_rf", "raw_0_rd_rf_or", "darkReference"), "raw_0.png"],
        "raw_0_rd_rf.hdr",
    ),
    "Headwall bench": (
        [
            *pairs("", "t/raw", "t/data", "t/whiteReference", "t/darkReference"),
            "t/image.png",
            "t/settings.txt",
        ],
        "t/data.hdr",
    ),
    "HySpex": (
        [
            *pairs(".hyspex", HYSPEX),
            *pairs(".img", f"{HYSPEX}_rad_bsq_float32", f"{HYSPEX}_rad_REF"),
            f"{HYSPEX}.jpg",
        ],
        f"{HYSPEX}_rad_REF.hdr",
    ),
    "Resonon": (
        [
            *pairs("", "t.bil", "t-RadianceConversion.bip", f"{RESONON}.bip"),
            *("t.bil.times", "t.lcf", "t-RGB.tiff.png"),
        ],
        f"{RESONON}.bip.hdr",
    ),
    "named by form": (
        [*pairs(".img", "t/raw", "t/reflectance"), "t/rgb.png", "t/preview.jpg"],
        "t/reflectance.hdr",
    ),
    "a folder for each form": (
        [*pairs(".img", "raw/t", "reflectance/t"), "previews/t.png", "RGB/t_rgb.jpg"],
        "reflectance/t.hdr",
    ),
    "an export beside a session": (["t.cu3", *pairs("", "export/t"), "export/t.png"], "export/t.hdr"),
    "previews with a band's name": (
        [
            *pairs(".raw", "t"),
            "t_RGB.jpg",
            "t-quicklook.png",
            "t_false_colour.png",
            "preview_t.png",
            "t_ql.jpg",
        ],
        "t.hdr",
    ),
    "a cube's unnamed preview": ([*pairs(".img", "t/cube"), "t/preview.png"], "t/cube.hdr"),
    "a phone's raw and JPEG": (["IMG_1.DNG", "IMG_1.JPG"], "IMG_1.JPG"),
    "a Pixel's raw and JPEG": (
        ["PXL_1.RAW-01.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng"],
        "PXL_1.RAW-01.COVER.jpg",
    ),
    "a drive's thumbnails": (["t.jpg", "@eaDir/t.jpg/SYNOPHOTO_THUMB_XL.jpg", "__MACOSX/._t.jpg"], "t.jpg"),
}


@pytest.mark.parametrize(("names", "shot"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_vendors_files_are_one_shot(names, shot):
    make(names)
    assert found(".") == [shot]


@pytest.mark.parametrize(
    "named", [["7"], ["7/capture"], ["7/results"], ["7/metadata"], ["7/capture", "7/results"]]
)
def test_any_folder_of_a_specim_capture_is_that_capture(named):
    make(SPECIM_IQ)
    assert found(*named) == ["7/capture/7.hdr"]


@pytest.mark.parametrize(
    "names",
    [
        pairs("", "raw_0", "raw_2000"),
        pairs("", "a/raw", "b/raw"),
        pairs(".img", "raw/a", "reflectance/b"),
        pairs(".img", "tray1", "tray1_2"),
        ["1.jpg", "1.jpeg"],
        ["image.jpg", "tray.jpg"],
        pairs("", "a/data", "b/data"),
        ["tray.jpg", "tray_ref.jpg"],
        ["a.hdr", "a.img", "b.jpg"],
    ],
)
def test_two_captures_stay_two_shots(names):
    make(names)
    assert len(found(".")) == 2


def test_every_picture_and_cube_is_a_shot_or_is_named(cli, table):
    write_tray("in/t.hdr")
    write_tray("in/t_raw.hdr", seed=1)
    write_envi("in/white.hdr", np.ones((2, 2, 3), "f4"))
    for name in ("t.png", "t_preview.jpg"):
        cv2.imwrite(f"in/{name}", (255 * draw_tray()).astype("u1"))
    make(["in/scan.psd", "in/notes.txt"])
    left_out = {Path(each.path).name for each in scan_paths(["in"]).left_out}
    assert left_out == {"t_raw.hdr", "white.hdr", "t.png", "t_preview.jpg"}
    run = cli("score", "in", status=1)
    assert all(name in run.stdout + run.stderr for name in (*left_out, "scan.psd"))
    assert [(row["status"], row["larvae"]) for row in table("shots") if row["status"] == "ok"] == [
        ("ok", "4")
    ]


def test_pictures_of_one_name_are_one_shot_only_if_they_look_alike():
    for name, lengths_mm in {"a.png": [9], "a.jpg": [9], "b.png": [9], "b.jpg": [9, 5]}.items():
        cv2.imwrite(name, (255 * draw_tray(lengths_mm)).astype("u1"))
    assert found(".") == ["a.png", "b.jpg", "b.png"]
