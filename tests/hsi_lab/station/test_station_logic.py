"""The station's parts that need no window."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import hsi_lab
from hsi_lab.finding.specimen import measure
from hsi_lab.pipeline.results import Larva, Sample
from hsi_lab.station.entry import advanced, scanned
from hsi_lab.station.movement import moved_larvae
from hsi_lab.station.scanner import KeyBuffer
from hsi_lab.station.threads import Newest
from tests.support.makers import write_tray


def test_entries_advance_and_codes_fill_them():
    assert [advanced(Sample(palm=palm), "palm").palm for palm in ("9", "099", "12a", "x")] == [
        "10",
        "100",
        "13a",
        "",
    ]
    assert scanned(Sample(frond="17"), "B-7|012") == Sample(block="B-7", palm="012", frond="17")
    assert scanned(Sample(block="7"), "0042") == Sample(block="7", palm="0042")


@pytest.mark.parametrize(
    ("typed", "gap_s", "expected"),
    [
        ("7/12\r", 0.01, [("7/12", True)]),
        ("3\r", 0.01, [("3", True)]),
        ("32", 0.2, [("3", False), ("2", False)]),
    ],
)
def test_a_scanners_digits_are_not_a_persons(typed, gap_s, expected):
    keys = KeyBuffer()
    for index, key in enumerate(typed):  # a busy machine delivers them all at once
        keys.add(key, 1 + index * gap_s)
    assert [each for now_s in (7, 8, 9) for each in keys.take(now_s)] == expected


def test_a_code_that_stalls_stays_whole_and_a_key_after_its_end_is_a_key():
    keys, typed, now_s = KeyBuffer(), [], 1.0
    for key, gap_s in zip("Blok 7/12\r ", [0.01] * 4 + [0.3, 0.3] + [0.01] * 4 + [0.2], strict=True):
        typed += keys.take(now_s) + keys.take(now_s + gap_s) + keys.take(now_s + gap_s)
        now_s += gap_s
        keys.add(key, now_s)
    typed += [each for now_s in (7, 8, 9) for each in keys.take(now_s)]
    assert typed == [("Blok 7/12", True), (" ", False)]


def test_the_preview_gets_the_newest_frame_and_the_rest_are_counted():
    frames = Newest()
    for number in range(3):
        frames.put(number)
    assert (frames.take(), frames.take(), frames.replaced) == (2, None, 2)


@pytest.mark.parametrize(("knock_px", "knock_deg"), [(0, 0), (6, 0), (2, 2)])
def test_a_knock_to_the_tray_brings_no_larva_to_life(knock_px, knock_deg):
    [shot] = hsi_lab.score(write_tray("a.hdr")).shots
    knock = cv2.getRotationMatrix2D((200, 160), knock_deg, 1) + np.array([[0, 0, knock_px], [0, 0, 0]])
    larvae = []
    for larva in shot.larvae:
        outline = cv2.transform(larva.outline[None].astype(float), knock)[0] + 5 * (larva.number == 3)
        larvae.append(Larva.of(larva.number, measure(np.rint(outline).astype(np.int32)), shot.scale))
    later = replace(shot, larvae=larvae)
    assert moved_larvae(shot, [later, later]) == ([] if knock_px else [3])
    assert moved_larvae(shot, [shot, later, shot]) == []
