"""Entering fronds: the fields, the scanner, the date, counts made by hand, and the ways to a command."""

from datetime import date, timedelta

import pytest
from PyQt5.QtCore import Qt

from hsi_lab.pipeline.results import Sample
from tests.support.makers import centre_of


@pytest.mark.parametrize(("name", "text"), [("palm", "5"), ("block", "B7"), ("row", "2"), ("frond", "9")])
def test_space_captures_from_a_field(replaying, name, text):
    replaying.type_in(replaying.window.sample_panel.fields[name], f"{text} ")
    assert getattr(replaying.station.captures.last.sample, name) == text


def test_space_captures_from_a_number_and_is_text_in_a_name_or_a_code(replaying):
    window, entry = replaying.window, replaying.station.entry
    fields = window.sample_panel.fields
    replaying.type_in(fields["estate"], "Ladang Utara")
    replaying.type_in(fields["block"], "PM 2015 A")
    assert (entry.sample.estate, entry.sample.block) == ("Ladang Utara", "PM 2015 A")
    for code, cursor in (("Sg Tiga/B 7/15/17\r", fields["palm"]), ("Sg Dua/B 8/16/17\t", window.frame_view)):
        cursor.setFocus()
        replaying.scan(code)
        assert "/".join([entry.sample.estate, entry.sample.block, entry.sample.palm, "17"]) == code.strip()
        assert not any(field.hasFocus() for field in fields.values())
    assert replaying.station.captures.last is None
    replaying.type_in(window.tally_panel.threshold, "3 ")
    assert (replaying.counts, replaying.station.shift.tally.threshold) == ((4,), 3)


def test_a_new_block_starts_at_its_first_palm_and_an_old_one_where_it_was_left(replaying):
    block = replaying.window.sample_panel.fields["block"]
    for _ in range(2):
        replaying.press("n")
    replaying.type_in(block, "12")
    assert replaying.palm == "1"
    replaying.type_in(block, "1")
    assert replaying.palm == "3"


def test_yesterdays_bags_are_counted_by_hand(replaying):
    panel, yesterday = replaying.window.sample_panel, date.today() - timedelta(days=1)
    panel.day.setDate(yesterday)
    replaying.type_in(panel.fields["row"], "3")
    replaying.press(Qt.Key_Return)
    replaying.press("h")
    form = replaying.window.dialogs["count"]
    form.fields["Live larvae"].setValue(14)
    form.go.click()
    replaying.activate()
    replaying.settle()
    [record] = replaying.station.shift.logbook.records
    assert record.sample == Sample(block="1", row="3", palm="1", frond="17", date=yesterday.isoformat())
    assert (replaying.counts, replaying.palm) == ((14,), "2")
    replaying.scan("1/1/17\r")
    replaying.type_in(panel.fields["row"], "3")
    replaying.type_in(panel.fields["palm"], "1")
    replaying.press(Qt.Key_Return)
    replaying.press("n")
    assert ("already" in replaying.message, replaying.counts) == (True, (14,))


def test_the_toolbar_the_right_click_menu_and_help_offer_what_the_keys_do(replaying):
    window, menus = replaying.window, replaying.window.menus
    replaying.click(*centre_of(2), button=Qt.RightButton)
    assert menus.right_click.isVisible()
    next(
        action for action in menus.right_click.actions() if action.text() == "It is not a larva\tB"
    ).trigger()
    menus.right_click.close()
    replaying.settle()
    assert replaying.counts == (3,)
    menus.toolbar.widgetForAction(menus.commands.by_key["Y"]).click()
    replaying.settle()
    assert replaying.counts == (4,)
    replaying.activate()
    replaying.press(Qt.Key_F1)
    listed = dict(window.dialogs["keys"].keys)
    assert len(listed) == len(menus.commands.by_key)
    assert (listed["Space"], listed["3"]) == ("Capture, or next tray", "Relabel as S3")
