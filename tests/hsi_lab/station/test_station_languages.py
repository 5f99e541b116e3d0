"""The window in English, Malay and Indonesian."""

import ast
from pathlib import Path
from string import Formatter

import numpy as np
import pytest
from PyQt5.QtCore import Qt

from acquisition.cameras.folders import ReplayCamera
from hsi_lab.pipeline.results import Larva
from hsi_lab.station import language
from hsi_lab.station.language import translations_into, use_language
from hsi_lab.station.wording import caption, stages_counted, what_it_is
from tests.support.makers import write_tray


def texts_in_the_source():
    for path in Path(language.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            is_marked = isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "translatable")
            if is_marked and isinstance(node.args[0], ast.Constant):
                yield node.args[0].value


def blanks_in(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


@pytest.mark.parametrize("code", ["ms", "id"])
def test_every_text_is_translated_with_the_same_blanks(code):
    translations = translations_into(code)
    assert set(texts_in_the_source()) - translations.keys() == set()
    assert [
        text for text, translated in translations.items() if blanks_in(text) != blanks_in(translated)
    ] == []


@pytest.mark.parametrize(
    ("code", "saved"), [("en", "Saved block 1"), ("ms", "Disimpan blok 1"), ("id", "Tersimpan blok 1")]
)
def test_the_window_and_its_keys_fit_a_small_screen(start, code, saved):
    use_language(code)
    operator = start(ReplayCamera(write_tray("in/a.hdr").parent.absolute()))
    window = operator.window
    operator.wait_for_tray()
    operator.press(" ")
    assert operator.message.startswith(saved)
    window.centre.look_bar.view.choose("Index")
    operator.press(Qt.Key_F1)
    for size in (
        window.minimumSizeHint(),
        window.dialogs["keys"].minimumSizeHint(),
        window.menus.toolbar.sizeHint(),
    ):
        assert (size.width() <= 1356, size.height() <= 700) == (True, True), size


def test_a_larva_of_no_known_stage_has_one_word_everywhere():
    fly = Larva(1, 0, 0, 9, 3, 20, 1.0, "larva", 1, ("unfamiliar",), np.zeros((3, 2)), predicted="unknown")
    assert (what_it_is(fly), caption(fly), stages_counted([("unsure", 1)])) == (
        "unknown",
        "unknown ?",
        "1 unknown",
    )
