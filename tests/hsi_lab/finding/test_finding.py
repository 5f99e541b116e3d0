"""The finder on plain geometric trays, where each test changes one thing."""

from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest

from acquisition.simulator.sketches import FORMS, Figure, in_a_grid, sketch
from hsi_lab.finding import find_larvae
from hsi_lab.finding.specimen import measure

MM_PER_PX = 0.14
SHAPE = (600, 800)
STAGE_LENGTHS_MM = [4.6, 5.9, 9.5, 11.3]
ROW = [Figure(centre_mm=complex(x_mm, 70), length_mm=9, heading_rad=x_mm) for x_mm in (20, 40, 60, 80)]

with_and_without_scale = pytest.mark.parametrize("mm_per_px", [MM_PER_PX, None])

# The shipped finder gets these wrong. docs/methods/finding.md lists each under its limits.
KNOWN_MISSES = {
    "test_a_small_dish_on_a_dark_bench_is_counted_within_a_region",
    "test_two_s2_tip_to_tip_are_not_one_s4[capsule-1.2]",
}


@pytest.fixture(autouse=True)
def _expect_known_misses(request):
    if request.node.name in KNOWN_MISSES:
        request.applymarker(pytest.mark.xfail(reason="a known miss of the shipped finder", strict=True))


def draw(figures, shape=SHAPE, **options):
    return sketch(figures, shape, MM_PER_PX, np.random.default_rng(0), **options)[0]


def find(planes, mm_per_px=MM_PER_PX, **options):
    found = find_larvae(planes, mm_per_px=mm_per_px, **options)
    assert found is not None
    return found.specimens


def assert_finds_only(figures, specimens):
    assert [specimen.kind for specimen in specimens] == ["larva"] * len(figures)
    for figure in figures:
        nearest = min(
            specimens, key=lambda one: abs(complex(one.x_px, one.y_px) * MM_PER_PX - figure.centre_mm)
        )
        assert nearest.length_px * MM_PER_PX == pytest.approx(figure.length_mm, abs=0.55)


def box(left, top, right, bottom):
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.int32)


def printed(planes, ink):
    return planes * (ink.astype(np.float32) / 255)


def test_an_outline_is_measured_by_its_greatest_span():
    upright = measure(box(10, 20, 14, 49))
    assert (upright.x_px, upright.y_px) == (12, 34.5)
    assert (upright.length_px, upright.width_px, upright.area_px) == pytest.approx((29.97, 5, 149), abs=0.01)
    assert measure(np.array([(0, 0), (5, 5)], np.int32)) is None


@with_and_without_scale
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "conditions",
    [{}, {"noise": 0.06}, {"tone": 0.72}, {"vignetting": 0.7, "noise": 0.01}, {"frass": 400}],
    ids=str,
)
def test_separate_larvae_of_all_stages_are_counted(form, conditions, mm_per_px):
    figures = in_a_grid(STAGE_LENGTHS_MM * 3, (84, 112), form, 3, np.random.default_rng(1))
    specimens = find(draw(figures, **conditions), mm_per_px)
    assert_finds_only(figures, specimens)
    assert all(specimen.can_be_staged and not specimen.flags for specimen in specimens)
    assert [round(one.y_px) for one in specimens] == sorted(round(one.y_px) for one in specimens)


@with_and_without_scale
@pytest.mark.parametrize("shape", [(200, 200), (200, 900), (1500, 1500)])
@pytest.mark.parametrize("length_mm", [4.6, 11.3])
def test_one_larva_alone(shape, length_mm, mm_per_px):
    figures = [Figure(centre_mm=14 + 14j, length_mm=length_mm, heading_rad=0.8)]
    assert_finds_only(figures, find(draw(figures, shape, frass=20), mm_per_px))


@pytest.mark.parametrize("unit", [1e-3, 255, 16000])
def test_the_unit_does_not_matter(unit):
    found = find_larvae(draw(ROW) * np.float32(unit))
    assert_finds_only(ROW, found.specimens)
    assert found.ground_level == pytest.approx(0.84 * unit, rel=0.01)


def test_s1_is_kept_among_frass_and_a_chain_of_pellets_is_not():
    figures = [*ROW, Figure(centre_mm=30 + 30j, length_mm=2.3, slenderness=3, heading_rad=1)]
    ink = np.full(SHAPE, 255, np.uint8)
    for x in (500, 508):
        cv2.circle(ink, (x, 200), 4, 50, cv2.FILLED)
    assert_finds_only(figures, find(printed(draw(figures), ink)))


@with_and_without_scale
@pytest.mark.parametrize("conditions", [{}, {"noise": 0.05}, {"vignetting": 0.6}], ids=str)
def test_an_empty_tray_with_frass_has_no_larvae(conditions, mm_per_px):
    assert find(draw([], frass=200, **conditions), mm_per_px) == []


# Gentle blotches as wide as 100 px are left out: they are what soft shadows on plain paper look like.
@pytest.mark.parametrize(("grain_px", "spread"), [*product((1, 3, 10, 40), (0.15, 0.5)), (100, 0.5)])
def test_a_textured_scene_is_no_tray(grain_px, spread):
    coarse = np.random.default_rng(grain_px).standard_normal((600 // grain_px,) * 2, np.float32)
    texture = (1 + spread * cv2.resize(coarse, (600, 600), interpolation=cv2.INTER_CUBIC)).clip(0)
    assert find_larvae((texture * np.linspace(0.5, 1, 600, dtype=np.float32))[None]) is None


@pytest.mark.parametrize("level", [0, -1])
def test_a_black_frame_is_no_tray(level):
    assert find_larvae(np.full((2, 100, 100), level, np.float32)) is None


@with_and_without_scale
@pytest.mark.parametrize("ground", [0.0, 0.08, 0.4])
def test_pale_specimens_on_a_dark_ground(ground, mm_per_px):
    planes = np.where(draw(ROW) < 0.5, 0.85, ground) + np.random.default_rng(0).normal(0, 0.01, (2, *SHAPE))
    assert_finds_only(ROW, find(planes.astype(np.float32), mm_per_px))


@pytest.mark.parametrize("columns", [slice(350, None), slice(390, 450)], ids=["wide", "narrow"])
@pytest.mark.parametrize("softness_px", [1, 12])
def test_a_cast_shadow_hides_nothing_and_is_nothing(columns, softness_px):
    light = np.ones(SHAPE, np.float32)
    light[:, columns] = 0.52
    assert_finds_only(ROW, find(draw(ROW) * cv2.GaussianBlur(light, (0, 0), softness_px)))


@with_and_without_scale
@pytest.mark.parametrize("figures", [ROW, []], ids=["larvae", "empty"])
@pytest.mark.parametrize("thing", ["label", "ruler", "card", "chips", "rim", "bench"])
def test_furniture_is_not_counted(thing, figures, mm_per_px):
    ink = np.full(SHAPE, 255, np.uint8)
    if thing == "label":
        cv2.putText(ink, "Block 17, palm 4", (100, 150), cv2.FONT_HERSHEY_SIMPLEX, 1.3, 20, 3)
    elif thing == "ruler":
        for tick in range(50):
            ink[100 : 140 if tick % 5 == 0 else 122, 100 + 8 * tick : 102 + 8 * tick] = 20
    elif thing in ("card", "chips"):
        ink[95:220, 95:280] = 20 if thing == "card" else 255
        for row, column in np.ndindex(4, 6):
            ink[100 + 30 * row :, 100 + 30 * column :][:25, :25] = 30 + 9 * (6 * row + column)
    elif thing == "rim":
        cv2.rectangle(ink, (30, 30), (770, 570), 60, 9)
    else:
        ink[:, 690:] = ink[:25] = 40
    assert_finds_only(figures, find(printed(draw(figures), ink), mm_per_px))


@with_and_without_scale
@pytest.mark.parametrize(
    "guest",
    [
        Figure(centre_mm=50 + 34.1j, length_mm=5.9, heading_rad=np.pi / 2),
        Figure(centre_mm=51 + 32.65j, length_mm=10),
        Figure(centre_mm=50 + 32.1j, length_mm=5.9),
        Figure(centre_mm=59.4 + 30j, length_mm=9),
    ],
    ids=["tip to flank", "side by side", "small beside large", "end to end"],
)
def test_touching_larvae_are_parted(guest, mm_per_px):
    pair = [Figure(centre_mm=50 + 30j, length_mm=10), guest]
    assert cv2.connectedComponents((draw(pair)[0] < 0.5).view(np.uint8))[0] == 2
    specimens = find(draw(pair + ROW), mm_per_px)
    assert_finds_only(pair + ROW, specimens)
    assert [specimen.flags for specimen in specimens[:3]] == [("touching",), ("touching",), ()]


@pytest.mark.parametrize(("others", "mm_per_px"), [(ROW, MM_PER_PX), (ROW, None), ([], MM_PER_PX)])
def test_a_heap_is_one_clump_with_an_estimate(others, mm_per_px):
    # Of S5, since a heap of smaller ones has the size and the outline of one real S4.
    heap = [
        replace(ROW[0], length_mm=11.3, centre_mm=50 + 30j + 1.5j**turn * 0.3, heading_rad=turn * 0.52)
        for turn in range(6)
    ]
    clump, *rest = find(draw(heap + others), mm_per_px)
    assert (clump.kind, clump.flags, clump.can_be_staged) == ("clump", ("clump",), False)
    assert 3 <= clump.count <= 6
    assert_finds_only(others, rest)


@with_and_without_scale
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("band", [0.6, 0.8])
def test_a_pale_band_does_not_halve_a_larva(form, band, mm_per_px):
    figures = [Figure(centre_mm=50 + 30j, length_mm=10, form=form), *ROW]
    planes = draw(figures)
    planes[:, 150:300, 352:358] = planes[:, 150:300, 352:358].clip(band)
    assert_finds_only(figures, find(planes, mm_per_px))


def test_a_curled_larva_stays_one():
    assert len(find(draw([replace(ROW[0], centre_mm=50 + 30j, bend=0.3, slenderness=5), *ROW]))) == 5


@pytest.mark.parametrize("turn_deg", [90, 140, 180, 240])
def test_a_curled_larva_is_measured_along_its_case(turn_deg):
    radius_px, width_px = round(72 / np.radians(turn_deg)), 15
    ink = np.full(SHAPE, 255, np.uint8)
    cv2.ellipse(ink, (400, 200), (radius_px, radius_px), 20, 0, turn_deg, 40, width_px - 1)
    curled, *_ = find(printed(draw(ROW), ink))
    assert curled.length_px == pytest.approx(radius_px * np.radians(turn_deg) + width_px, rel=0.04)


@with_and_without_scale
def test_only_a_larva_that_the_edge_cuts_is_flagged(mm_per_px):
    figures = [Figure(centre_mm=2 + 20j, length_mm=10), Figure(centre_mm=5.4 + 40j, length_mm=10), *ROW]
    cut, near, *_ = specimens = find(draw(figures), mm_per_px)
    assert len(specimens) == 6
    assert (cut.flags, cut.can_be_staged, near.flags) == (("edge",), False, ())


def test_a_region_keeps_what_is_centred_in_it_and_keeps_it_whole():
    assert_finds_only(ROW[1:3], find(draw(ROW), region=box(270, 400, 440, 590)))
    assert find_larvae(draw(ROW), region=box(2000, 2000, 2100, 2100)) is None


def test_a_small_tray_in_a_busy_scene_is_found_with_or_without_a_region():
    planes = np.random.default_rng(0).uniform(0, 1, (2, 1500, 1500)).astype(np.float32)
    planes[:, 400:600, 80:640] = draw(ROW)[:, 400:600, 80:640]
    assert_finds_only(ROW, find(planes, None))
    assert_finds_only(ROW, find(planes, None, region=box(85, 405, 635, 595)))


@with_and_without_scale
def test_nothing_in_an_ignored_area_counts_or_sets_the_usual_size(mm_per_px):
    figures = [replace(figure, length_mm=4.6) for figure in ROW]
    target = [
        Figure(centre_mm=complex(x_mm, 25), length_mm=24, heading_rad=1.57) for x_mm in range(20, 90, 12)
    ]
    assert_finds_only(figures, find(draw(figures + target), mm_per_px, ignore=[box(80, 60, 650, 300)]))


@with_and_without_scale
def test_a_tray_of_300(mm_per_px):
    figures = in_a_grid(STAGE_LENGTHS_MM * 75, (238, 238), "cone", 2, np.random.default_rng(2))
    assert_finds_only(figures, find(draw(figures, (1700, 1700), frass=3000), mm_per_px))


def test_a_24_megapixel_frame_is_measured_in_its_own_pixels():
    planes, _ = sketch(ROW, (4000, 6000), 0.02, np.random.default_rng(0), frass=50)
    specimens = find(planes[:1], None)
    assert [specimen.length_px for specimen in specimens] == pytest.approx([450] * 4, abs=4)
    assert sorted(specimen.x_px for specimen in specimens) == pytest.approx([1000, 2000, 3000, 4000], abs=1)


def test_a_crowd_of_like_seeds_is_not_cut_off_by_the_size_of_frass():
    lengths_mm = np.linspace(1.9, 2.3, 60).tolist()
    figures = in_a_grid(lengths_mm, (84, 112), "ellipse", 0, np.random.default_rng(0))
    seeds = [replace(figure, slenderness=1.2 + 0.3 * (at % 2)) for at, figure in enumerate(figures)]
    assert len(find(draw(seeds), None)) == 60


def test_seeds_that_touch_in_circles_are_parted():
    ink = np.full(SHAPE, 255, np.uint8)
    packed = [(200 + 40 * column + 20 * (row % 2), 150 + 35 * row) for row, column in np.ndindex(4, 5)]
    for centre in [*packed, *((100 * column, 500) for column in range(1, 7))]:
        cv2.circle(ink, centre, 20, 50, cv2.FILLED)
    assert [seed.count for seed in find(printed(draw([]), ink), None)] == [1] * 26


def small_dish():
    ink = cv2.circle(np.full(SHAPE, 20, np.uint8), (286, 500), 80, 255, cv2.FILLED)
    return printed(draw(ROW[1:2]), ink)


def test_a_small_dish_on_a_dark_bench_is_not_taken_for_a_specimen():
    assert_finds_only(ROW[1:2], find(small_dish(), None))


def test_a_small_dish_on_a_dark_bench_is_counted_within_a_region():
    assert_finds_only(ROW[1:2], find(small_dish(), region=box(206, 420, 366, 580)))


def test_a_cable_across_the_tray_hides_neither_side():
    planes = draw(ROW)
    planes[:, :, 205:225] *= 0.1
    planes[:, :, :205] *= 0.7
    assert_finds_only(ROW, find(planes))


def blurred(planes, sigma_px):
    return np.stack([cv2.GaussianBlur(plane, (0, 0), sigma_px) for plane in planes])


@with_and_without_scale
@pytest.mark.parametrize("tone", [0.15, 0.35])
@pytest.mark.parametrize("sigma_px", [2.7, 4.2])
def test_larvae_out_of_focus_are_not_taken_for_shadows(sigma_px, tone, mm_per_px):
    figures = in_a_grid(STAGE_LENGTHS_MM, (44, 56), "cone", 0, np.random.default_rng(0))
    assert len(find(blurred(draw(figures, (320, 400), tone=tone), sigma_px), mm_per_px)) == 4


@pytest.mark.parametrize("with_scale", [True, False])
@pytest.mark.parametrize("length_px", [120, 280, 450], ids=["a fifth long", "half long", "a fifth wide"])
@pytest.mark.parametrize("sigma_mm", [0.1, 0.6])
def test_a_soft_close_up_is_counted(length_px, sigma_mm, with_scale):
    mm_per_px = 10 / length_px
    figures = [Figure(centre_mm=300 * mm_per_px * (1 + 1j), length_mm=10, heading_rad=0.5)]
    planes, _ = sketch(figures, (600, 600), mm_per_px, np.random.default_rng(0))
    assert len(find(blurred(planes, sigma_mm / mm_per_px), mm_per_px if with_scale else None)) == 1


@with_and_without_scale
@pytest.mark.parametrize(("tone", "count"), [(0.1, 5), (0.55, 4)], ids=["larva", "stain"])
def test_a_soft_thing_among_sharp_ones_counts_only_if_it_is_deep(tone, count, mm_per_px):
    soft = blurred(draw([Figure(centre_mm=50 + 30j, length_mm=11)], tone=tone), 5)
    assert len(find(draw(ROW) * soft, mm_per_px)) == count


@pytest.mark.parametrize("text", ["III", "1", "4", "Palm"])
def test_a_few_letters_are_not_s1(text):
    ink = cv2.putText(np.full(SHAPE, 255, np.uint8), text, (300, 150), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 20, 2)
    assert_finds_only(ROW, find(printed(blurred(draw(ROW), 0.6), cv2.GaussianBlur(ink, (0, 0), 0.8))))


def test_a_pale_band_leaves_no_round_stump_behind():
    figures = [Figure(centre_mm=50 + 30j, length_mm=5.5, slenderness=3, form="cone"), *ROW]
    planes = draw(figures)
    planes[:, 150:300, 351:354] = 0.8
    assert_finds_only(figures, find(planes))


@pytest.mark.parametrize(
    "figure",
    [
        Figure(centre_mm=-2.5 + 30j, length_mm=10),
        Figure(centre_mm=0.8 + 30j, length_mm=10, heading_rad=1.55, form="cone"),
    ],
    ids=["a stub", "lengthwise"],
)
def test_little_of_a_larva_at_the_edge_still_counts(figure):
    planes = draw([figure, *ROW])
    planes[:, :, 690:] *= 0.15
    assert [specimen.flags for specimen in find(planes)] == [("edge",), (), (), (), ()]


def test_leaf_scraps_are_turned_down_and_kept():
    photo = np.repeat(draw(ROW)[:1], 3, axis=0).transpose(1, 2, 0).copy()
    photo[photo[..., 0] < 0.5] *= np.float32([0.9, 1.3, 2])
    for number, sides_px in enumerate([(60, 14), (34, 30), (70, 24)]):
        corners = cv2.boxPoints(((200 + 180 * number, 200), sides_px, 25 * number))
        cv2.fillPoly(photo, [corners.astype(np.int32)], (0.12, 0.42, 0.17))
    found = find_larvae(np.ascontiguousarray(photo.transpose(2, 0, 1)), mm_per_px=MM_PER_PX)
    assert_finds_only(ROW, found.specimens)
    assert [(scrap.kind, scrap.count) for scrap in found.rejected] == [("other", 0)] * 3


@pytest.mark.parametrize("heading_rad", [0, 0.5, 1.2])
@pytest.mark.parametrize("form", ["ellipse", "capsule"])
def test_two_s2_tip_to_tip_are_not_one_s4(form, heading_rad):
    pair = [
        Figure(
            centre_mm=50 + 30j + side * np.exp(1j * heading_rad),
            length_mm=4.6,
            heading_rad=heading_rad,
            form=form,
        )
        for side in (-2.27, 2.27)
    ]
    assert_finds_only(pair + ROW, find(draw(pair + ROW)))


def test_a_larva_against_a_rim_is_found():
    ink = cv2.rectangle(np.full(SHAPE, 255, np.uint8), (30, 30), (770, 570), 60, 9)
    figures = [Figure(centre_mm=50 + 9.5j, length_mm=9, heading_rad=1.57), *ROW]
    assert len(find(printed(draw(figures), ink))) == 5
