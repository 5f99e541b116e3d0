"""A folder's files, sorted into shots."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

from acquisition.files import siblings
from acquisition.scan import find_shots

CUBERT = "A1.cue A1.hdr A1.jpg A1_PAN.tiff A1_highres.hdr A1.cub"


def make(names):
    paths = [Path(name) for name in names.split()]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def found(paths, **options):
    return " ".join(
        Path(shot.path).relative_to(Path.cwd()).as_posix() for shot in find_shots(paths, **options)
    )


@pytest.mark.parametrize(
    ("names", "shots"),
    [
        (CUBERT, "A1.hdr"),
        (f"{CUBERT} A1_highres.cue", "A1_highres.hdr"),
        ("t10.h5 t2.h5 deep/er/t1.MAT notes.txt ._t2.h5", "t2.h5 t10.h5 deep/er/t1.MAT"),
        ("a.bil a.bil.hdr a.png b b.HDR v1.2 v1.2.hdr v1.3.jpg", "a.bil.hdr b.HDR v1.2.hdr v1.3.jpg"),
        ("a.tif a.hdr b.npy b.npy.hdr", "a.tif b.npy"),
        (
            "white.hdr white.raw Dark_2.h5 x_whiteref.h5 dark_reference_crop.h5 white_tray.h5 darkroom.h5",
            "darkroom.h5 white_tray.h5",
        ),
        (
            "7/7.png 7/capture/7.hdr 7/capture/7.raw 7/capture/WHITEREF_7.hdr 7/capture/WHITEREF_7.raw "
            "7/results/REFLECTANCE_7.hdr 7/results/REFLECTANCE_7.dat 7/results/RGBSCENE_7.png",
            "7/capture/7.hdr",
        ),
        ("capture/a.h5 b.h5", "b.h5 capture/a.h5"),
        (
            "a.h5 w/workspace.sqlite w/pictures/a.jpg w/references/x/w1.h5 w/captures/c.h5",
            "a.h5 w/captures/c.h5",
        ),
        (
            "d/capture/7.h5 d/capture/WHITEREF_7.h5 d/other.h5 d/2026/a.h5 d/results/b.h5",
            "d/other.h5 d/2026/a.h5 d/capture/7.h5 d/results/b.h5",
        ),
        ("7/7.png 7/capture/7.hdr 7/capture/7.raw 7/results/REFLECTANCE_7.dat", "7/capture/7.hdr"),
        ("c.jpg c.jpeg e.hdr e.raw e_RGB.png f_preview.jpg f.jpg", "c.jpeg c.jpg e.hdr f.jpg"),
        ("dark_current.h5 white_10ms.h5 WR_0900.h5 white_panel.h5 wrap.h5", "wrap.h5"),
        ("a.h5 out/crops/.made-by-hsi-lab out/crops/S2/a.png", "a.h5"),
        ("orphan.raw lonely.hdr", "lonely.hdr orphan.raw"),
    ],
)
def test_each_shot_of_a_folder_is_found_once(names, shots):
    make(names)
    assert found(["."]) == shots


def test_a_shell_pattern_gives_the_same_shots_as_its_folder():
    assert found([*make(f"{CUBERT} A1.truth.json white.h5 b.jpg"), "."]) == "A1.hdr b.jpg"


def test_a_file_named_alone_is_kept_whatever_it_is():
    make(f"{CUBERT} white.h5")
    assert [found([name]) for name in ("A1.cue", "A1.jpg", "white.h5", "gone.h5")] == [
        "A1.hdr",
        "A1.jpg",
        "white.h5",
        "gone.h5",
    ]


def test_references_given_by_option_are_left_out():
    make("a.h5 panel.hdr panel.raw")
    assert found(["."], exclude=["panel.raw"]) == "a.h5"


def test_a_tiff_cube_is_not_another_cubes_preview():
    make("a.mat b.mat")
    tifffile.imwrite("a.tif", np.zeros((6, 8, 8), np.uint16))
    tifffile.imwrite("b.tif", np.zeros((8, 8, 3), np.uint8))
    assert found(["."]) == "a.mat a.tif b.mat"


def test_a_file_added_to_a_large_busy_folder_is_found_at_once():
    make(" ".join(f"{number}.x" for number in range(600)))
    assert siblings(Path(), ["NEW.hdr"]) == []
    make("NEW.hdr")
    Path("7.x").unlink()
    assert siblings(Path(), ["NEW.hdr", "7.x", "8.X"]) == [Path("NEW.hdr"), Path("8.x")]


def test_numbered_photos_are_each_a_shot():
    make(" ".join(f"IMG_{number:04}.tif" for number in range(450, 480)))
    assert len(find_shots(["."])) == 30


def test_a_link_to_a_parent_folder_is_followed_once():
    make("a/b.h5")
    Path("a/up").symlink_to("..")
    assert found(["."]) == "a/b.h5"


def test_the_signature_follows_every_file_of_a_shot():
    make(CUBERT)
    before = find_shots(["."])[0].signature()
    assert find_shots(["A1.cue"])[0].signature() == before
    Path("A1_PAN.tiff").write_text("more")
    assert find_shots(["."])[0].signature() != before
