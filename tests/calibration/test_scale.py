"""Where the scale comes from: the printed target, two points, the file, or the workspace."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import hsi_lab
from hsi_lab import HsiLabError
from tests.support.makers import LENGTHS_MM, STAGES, draw_tray, write_envi, write_tray

PAGE_PX_PER_MM = 10
PAGE_CORNERS = np.float32([(0, 0), (2100, 0), (2100, 2970), (0, 2970)])


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Each target as printed, with one larva of each stage on it."""
    printed = {}
    for size in ("bench", "a4"):
        path = tmp_path_factory.mktemp("target") / "page.png"
        hsi_lab.write_target(path, size=size)
        page = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        assert page.shape == (2970, 2100)
        reach = 1 if size == "bench" else 2.4
        for index, length_mm in enumerate(LENGTHS_MM):
            centre = (1050 + 200 * (-1) ** index, 1485 + reach * 250 * (index - 1.5))
            length_px = length_mm * PAGE_PX_PER_MM
            cv2.ellipse(page, (centre, (length_px, length_px / 3.5), 40 * index), 30, cv2.FILLED)
        printed[size] = page
    return printed


def photograph(page, corners_px, size):
    warp = cv2.getPerspectiveTransform(PAGE_CORNERS, np.float32(corners_px))
    seen = cv2.warpPerspective(cv2.GaussianBlur(page, (0, 0), 0.8), warp, size, borderValue=70)
    light = np.linspace(0.7, 0.9, size[0])
    return (seen * light + 12 + np.random.default_rng(0).normal(0, 1.5, seen.shape)).astype(np.uint8)


def bench_shot(path, page, mm_per_px, angle_deg=0, **fields):
    turn = cv2.getRotationMatrix2D((1050, 1485), angle_deg, 1 / PAGE_PX_PER_MM / mm_per_px)
    corners = cv2.transform(PAGE_CORNERS[None], turn)[0] - (550, 985)
    plane = photograph(page, corners, (1000, 1000)) * np.uint16(16)
    return write_envi(path, np.dstack([plane] * 3), **fields)


@pytest.mark.parametrize(("mm_per_px", "angle_deg"), [(0.13, 0), (0.14, 93), (0.17, 25), (0.2, 180)])
def test_a_target_in_view_gives_the_scale_within_one_percent(pages, mm_per_px, angle_deg):
    [shot] = hsi_lab.score(bench_shot("a.hdr", pages["bench"], mm_per_px, angle_deg, mm_per_pixel=0.5)).shots
    assert (shot.scale.source, shot.scale.mm_per_px) == ("target", pytest.approx(mm_per_px, rel=0.01))
    assert sorted(larva.stage for larva in shot.larvae) == STAGES


@pytest.mark.parametrize(
    "corners_px",
    [
        [(150, 150), (2150, 170), (2130, 2990), (130, 2970)],
        [(480, 400), (1850, 430), (2250, 2900), (60, 2850)],
        [(2200, 2900), (150, 2600), (200, 500), (2150, 150)],
    ],
)
def test_a_slanted_photo_is_measured_as_if_from_above(pages, corners_px):
    cv2.imwrite("phone.jpg", np.dstack([photograph(pages["a4"], corners_px, (2300, 3100))] * 3))
    [shot] = hsi_lab.score("phone.jpg").shots
    assert sorted(larva.length_mm for larva in shot.larvae) == pytest.approx(LENGTHS_MM, abs=0.25)
    assert sorted(larva.stage for larva in shot.larvae) == STAGES


def test_the_option_overrides_a_target_whose_ink_is_still_no_larva(pages):
    [shot] = hsi_lab.score(bench_shot("a.hdr", pages["bench"], 0.14), mm_per_px=0.15).shots
    assert (shot.scale.source, shot.scale.mm_per_px, shot.count) == ("option", 0.15, 4)


def test_one_square_gives_no_scale_and_says_why(pages):
    page = pages["bench"].copy()
    page[1900:] = page[800:1020, 1400:] = 255
    [shot] = hsi_lab.score(bench_shot("a.hdr", page, 0.14)).shots
    assert (shot.scale, shot.flags, shot.count) == (None, ("target_unreadable",), 4)


def test_a_scale_is_stored_from_a_target(pages, cli):
    printed = cli("calibrate", "scale", bench_shot("target.hdr", pages["bench"], 0.14)).stdout
    assert float(printed.splitlines()[1].split()[1]) == pytest.approx(0.14, rel=0.01)
    assert "--from" in cli("calibrate", "scale", write_tray("plain.hdr"), status=1).stderr


def test_a_slanted_shot_cannot_be_stored_as_a_scale(pages):
    cv2.imwrite(
        "phone.png",
        photograph(pages["a4"], [(480, 400), (1850, 430), (2250, 2900), (60, 2850)], (2300, 3100)),
    )
    with pytest.raises(HsiLabError, match="slant"):
        hsi_lab.store_scale("phone.png")


def test_a_stored_scale_serves_its_camera_frame_and_period(cli, table):
    def shot(name, seed, day, camera="A", **fields):
        facts = {"sensorid": camera, "acquisition_time": f"2026-03-{day:02}T09:00Z", "mm_per_pixel": None}
        return write_tray(f"shots/{name}.hdr", seed=seed, **facts | fields)

    shot("1-same", 1, 2)
    shot("2-own-scale", 2, 2, mm_per_pixel=0.2)
    shot("3-other-camera", 3, 2, "B")
    shot("4-too-late", 4, 20)
    write_envi(
        "shots/5-other-frame.hdr",
        draw_tray(shape=(330, 400)),
        sensorid="A",
        acquisition_time="2026-03-02T09:00Z",
    )
    cli("score", "shots")
    assert [row["unstaged"] for row in table("shots")] == ["4", "0", "4", "4", "4"]

    cli("calibrate", "scale", "shots/1-same.hdr", "--from", "20,20", "--to", "140,180", "--length-mm", "28")
    assert "1 scored earlier" not in cli("score", "shots").stdout
    sources = [(row["mm_per_px"], row["scale_source"]) for row in table("shots")]
    assert sources == [("0.14", "calibration 1"), ("0.2", "file"), *[("", "")] * 3]

    cli("calibrate", "withdraw", "1")
    cli("score", "shots")
    assert table("shots")[0]["scale_source"] == ""


def test_a_later_calibration_leaves_earlier_shots_alone():
    first = write_tray("first.hdr", mm_per_pixel=None, acquisition_time="2026-03-01T09:00Z")
    later = write_tray("later.hdr", seed=1, mm_per_pixel=None, acquisition_time="2026-03-01T15:00Z")
    hsi_lab.store_scale(first, mm_per_px=0.14)
    hsi_lab.score(first)
    hsi_lab.store_scale(later, mm_per_px=0.2)
    run = hsi_lab.score([first, later])
    assert (run.unchanged, [shot.scale.mm_per_px for shot in run.shots]) == (1, [0.14, 0.2])


def test_two_points_too_close_for_one_percent_are_refused(cli):
    arguments = ("--from", "20,20", "--to", "50,20", "--length-mm", "4")
    assert "too close" in cli("calibrate", "scale", write_tray("a.hdr"), *arguments, status=2).stderr


def test_the_pdf_is_an_a4_page(cli):
    cli("calibrate", "target")
    assert b"/MediaBox [ 0 0 595.27" in Path("scale-target.pdf").read_bytes()


PHONE_CORNERS = [(150, 150), (1350, 160), (1400, 1880), (110, 1870)]


def score_by_phone(page, change=lambda photo: photo):
    photo = photograph(page, PHONE_CORNERS, (1500, 2000)).astype(np.float32)
    cv2.imwrite("phone.jpg", np.dstack([change(photo).clip(0, 255).astype(np.uint8)] * 3))
    [shot] = hsi_lab.score("phone.jpg").shots
    return shot


@pytest.mark.parametrize("pitch_px", [130, 410])
def test_a_target_under_striped_shadows_gives_its_scale_and_its_larvae(pages, pitch_px):
    y, x = np.indices((2000, 1500))
    light = np.where((x + 0.6 * y) % pitch_px < pitch_px / 2, 0.4, 1).astype(np.float32)
    shot = score_by_phone(pages["a4"], lambda photo: photo * cv2.GaussianBlur(light, (0, 0), 5))
    assert shot.scale.source == "target"
    assert sorted(larva.stage for larva in shot.larvae if larva.count) == STAGES


def test_what_lies_beside_the_page_does_not_count(pages):
    def with_crumbs_on_the_bench(photo):
        for y_px in range(300, 1800, 200):
            cv2.ellipse(photo, ((60, y_px), (50, 15), y_px), 220, cv2.FILLED)
        return photo

    assert len(score_by_phone(pages["a4"], with_crumbs_on_the_bench).larvae) == 4


def test_blown_out_paper_is_no_fault_in_a_photo(pages):
    shot = score_by_phone(pages["a4"], lambda photo: 1.6 * photo)
    assert (shot.count, shot.flags) == (4, ())
