"""A stored scale serves only the shots of its own fixed rig."""

import pytest

import hsi_lab
from tests.support.makers import write_tray
from tests.support.photos import write_photo


def cube(path, seed=0, **fields):
    return write_tray(path, seed=seed, mm_per_pixel=None, **fields)


def scale_of(path, **options):
    scale = hsi_lab.score(path, **options).shots[0].scale
    return scale and scale.mm_per_px


def test_a_hand_held_phone_gets_no_stored_scale(cli):
    assert (
        "serves no other shot" in cli("calibrate", "scale", write_photo("a.jpg"), "--mm-per-px", 0.14).stderr
    )
    run = hsi_lab.score(write_photo("b.jpg", seed=1))
    assert run.shots[0].scale is None
    assert "calibrate rig" in run.notes[0]


@pytest.mark.parametrize(
    "fields", [{}, {"sensor_type": "S185"}, {"camera_serial": "0"}, {"camera_serial": "N/A"}]
)
def test_a_cube_without_a_serial_may_be_another_rigs(fields):
    hsi_lab.store_scale(cube("ours/a.hdr", **fields), mm_per_px=0.14)
    assert scale_of(cube("theirs/b.hdr", 1, **fields)) is None
    hsi_lab.convert("theirs/b.hdr", "theirs/b.h5")
    assert scale_of("theirs/b.h5", force=True) is None


def test_a_serial_names_its_rig():
    hsi_lab.store_scale(cube("a.hdr", camera_serial="S-17"), mm_per_px=0.14)
    assert scale_of(cube("later/b.hdr", 1, camera_serial="S-17")) == 0.14
    assert scale_of(cube("later/c.hdr", 2, camera_serial="S-18")) is None


def test_a_rig_is_named_once_for_a_folder_and_those_below_it(cli):
    cli("calibrate", "scale", cube("bench/target.hdr"), "--mm-per-px", 0.14, "--rig", "Bench")
    cli("calibrate", "scale", cube("tower/target.hdr", 1), "--mm-per-px", 0.2, "--rig", "tower")
    assert scale_of(cube("bench/monday/a.hdr", 2)) == 0.14
    assert scale_of(cube("tower/a.hdr", 3)) == 0.2
    assert scale_of(cube("bench 2/a.hdr", 4)) is None
    assert scale_of("bench 2", rig="bench") == 0.14
    assert scale_of(cube("bench 2/b.hdr", 5)) == 0.14


def test_naming_the_rig_afterwards_gives_its_shots_the_scale(cli):
    hsi_lab.store_scale(cube("bench/target.hdr"), mm_per_px=0.14)
    assert scale_of(cube("bench/a.hdr", 1)) is None
    cli("calibrate", "rig", "bench", "bench")
    assert scale_of("bench/a.hdr") == 0.14
