"""Seeing the shift: the tables, the tally's bars, the review queue, and shots checked for teaching."""

from pathlib import Path

import pytest
from PyQt5.QtCore import QPointF, Qt

import hsi_lab
from acquisition.cameras.folders import FolderCamera
from hsi_lab.pipeline.results import Sample
from hsi_lab.station.frond_records import FrondRecord, most_instructive_first, review_queue
from tests.support.makers import centre_of, write_tray
from tests.support.station_operator import cells_of


@pytest.fixture
def shift(start):
    """Palms 1, 2 and 4 have shots of so many larvae, and palm 3 was empty."""
    Path("in").mkdir()
    operator = start(FolderCamera(Path("in").absolute(), settle_s=0.05))
    for palm in range(1, 5):
        if palm == 3:
            operator.press("n")
        else:
            write_tray(f"in/{palm}.hdr", (4.6, 5.9, 9.5, 11.3)[-palm:], seed=palm)
            operator.until(lambda palm=palm: operator.palm == str(palm + 1))
    operator.settle()
    return operator


def test_the_table_of_fronds_is_sorted_and_filtered_and_opens_a_shot(shift):
    panel = shift.show_tab(shift.window.tables.fronds)
    assert cells_of(panel, "Palm", "Larvae") == [("4", "4"), ("3", "0"), ("2", "2"), ("1", "1")]
    panel.grid.horizontalHeader().sectionClicked.emit(panel.table.headings.index("Larvae"))
    shift.settle()
    assert cells_of(panel, "Palm") == [("3",), ("1",), ("2",), ("4",)]
    shift.type_in(panel.filter, "palm 2")
    shift.click_row(panel, 0)
    assert (len(panel.rows), shift.shot.sample.palm) == (1, "2")
    shift.type_in(panel.filter, "palm 3")
    shift.click_row(panel, 0)
    shift.window.tables.remove.click()
    shift.settle()
    assert (len(panel.rows), shift.counts) == (0, (1, 2, 4))


def test_the_table_of_larvae_follows_the_image_and_its_corrections(shift):
    panel = shift.show_tab(shift.window.tables.larvae)
    lengths_mm = [float(length) for (length,) in cells_of(panel, "Length, mm")]
    assert lengths_mm == pytest.approx([4.6, 5.9, 9.5, 11.3], abs=0.4)
    shift.click_row(panel, 2)
    assert [larva.number for larva in shift.selection.larvae] == [3]
    shift.press("d")
    assert cells_of(panel, "Stage") == [("S2",), ("S3",), ("dead",), ("S5",)]
    shift.window.tables.all_shots.click()
    shift.settle()
    shift.click_row(panel, 6)
    assert (len(panel.rows), shift.shot.sample.palm) == (7, "1")


def test_a_bar_of_the_tally_opens_its_palm(shift):
    panel = shift.window.tally_panel
    assert panel.block.text() == "Block 1"
    place = panel.plot.mapFromScene(panel.plot.getViewBox().mapViewToScene(QPointF(2, 1)))
    shift.qtbot.mouseClick(panel.plot.viewport(), Qt.LeftButton, pos=place)
    shift.settle()
    assert shift.shot.sample.palm == "2"


def test_shots_and_parts_of_them_are_checked_and_the_next_is_suggested(shift):
    shift.press("j")
    shift.press("o")
    first = shift.shot
    shift.press("j")
    shift.press("w")
    shift.drag((200, 20), (300, 100), (380, 300))
    assert shift.shot.checked_regions[0] == pytest.approx((200, 20, 381, 301), abs=2)
    shift.press("j")
    with hsi_lab.Workspace() as workspace:
        assert [shot.sample.palm for shot in workspace.shots.checked()] == ["2", "4"]
    assert (first.is_checked, shift.shot.sample.palm) == (True, "1")


def test_the_review_queue_leads_to_a_doubtful_object_until_a_key_settles_it(shift, start):
    shift.window.close()
    with hsi_lab.Workspace() as workspace:
        workspace.database.execute(
            "UPDATE larvae SET kind = 'other', count = 0, predicted = '', flags = 'doubtful' "
            "WHERE number = 2 AND result_id = 2"
        )
    Path("empty").mkdir()
    shift = start(FolderCamera(Path("empty").absolute()))
    shift.press("q")
    assert (shift.shot.sample.palm, shift.selection.larvae) == (
        "2",
        [shift.selection.larva_at(*centre_of(2))],
    )
    assert cells_of(shift.show_tab(shift.window.tables.queue), "Palm", "To review") == [("2", "1")]
    assert shift.counts == (1, 1, 0, 4)
    shift.press("y")
    shift.press("q")
    assert (shift.counts, shift.message) == ((1, 2, 0, 4), "There is nothing left to review.")


def record(block, larvae, doubts, day="2027-01-04", close_calls=0):
    sample = Sample(block=block, palm="1", date=day)
    counts = {"larvae": larvae, "fewest": larvae, "most": larvae + doubts, "to_review": doubts}
    return FrondRecord(
        sample=sample, simulated=False, source="", fingerprint=block + day, close_calls=close_calls, **counts
    )


def test_doubts_that_could_change_a_verdict_come_first():
    records = [
        record("far", 40, 9),
        record("old", 9, 5, "2026-10-01"),
        record("old", 2, 0),
        record("near", 9, 2),
    ]
    queue = review_queue(records, 10, is_withheld=lambda _: False)
    assert [(each.record.sample.block, each.could_change_verdict) for each in queue] == [
        ("near", True),
        ("far", False),
        ("old", False),
    ]


def test_close_calls_and_days_not_yet_checked_are_suggested_first():
    records = [
        record("a", 5, 0),
        record("b", 9, 0),
        record("c", 2, 0, "2027-01-03"),
        record("d", 1, 0, close_calls=4),
    ]
    suggested = most_instructive_first(records, checked={records[0].fingerprint})
    assert [each.sample.block for each in suggested] == ["d", "c", "b"]
