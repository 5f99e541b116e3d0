import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsi_lab.pipeline.codes import code_text, details_in, find_codes
from tests.support.field_makers import paste_code
from tests.support.makers import draw_tray

NAMES = st.text("aB7 /|;%2F-é", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(NAMES, NAMES, NAMES)
def test_any_names_come_back_from_their_code(estate, block, palm):
    details = {"estate": estate, "block": block, "palm": palm, "frond": "17"}
    assert details_in(code_text(**details)) == details


@pytest.mark.parametrize(
    "text", ["https://example.org/a", "www.example.org/a/b", "12345", "12/03/2026", "a/b/c/d/e"]
)
def test_codes_of_other_kinds_give_no_details(text):
    assert details_in(text) == {}


@pytest.mark.parametrize("module_px", [3, 5, 9, 24])
def test_a_code_of_any_size_is_found_and_outlined(module_px):
    plane = paste_code(draw_tray((), shape=(1000, 1000))[..., 0], "Sungai/A/12/17", module_px, 70, 40)
    [code] = find_codes(plane)
    assert code.text == "Sungai/A/12/17"
    cv2.fillPoly(plane := plane.copy(), [code.polygon_px], 0.78)
    assert plane.min() > 0.7


def test_codes_side_by_side_are_both_found():
    plane = draw_tray((), shape=(1000, 1000))[..., 0]
    paste_code(paste_code(plane, "A/1/17", 5, 100, 100), "A/2/17", 5, 240, 100)
    assert sorted(code.text for code in find_codes(plane)) == ["A/1/17", "A/2/17"]


@pytest.mark.parametrize("shape", [(320, 400), (64, 64), (8, 5000)])
def test_larvae_and_noise_are_no_codes(shape):
    assert find_codes(draw_tray(shape=shape)[..., 0]) == []
    assert find_codes(np.random.default_rng(0).random(shape, np.float32)) == []
