"""A whole day through the real windows, with no terminal."""

import configparser
import csv
import shlex
import sys
import threading
from datetime import date, timedelta
from pathlib import Path

import cv2
import pytest
from PyQt5.QtCore import QSettings, Qt
from PyQt5.QtGui import QDesktopServices

import hsi_lab
from hsi_lab.station.launcher import write_launcher
from hsi_lab.station.views.application import Desk
from hsi_lab.station.views.start_page import StartPage
from hsi_lab.station.views.theme import apply_theme
from hsi_lab.station.views.window import StationWindow
from tests.support.makers import MM_PER_PX, write_tray
from tests.support.station_operator import WAIT_MS, Operator
from tests.support.videos import tray_picture


@pytest.fixture
def desk(qtbot, qapp, tmp_path):
    QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, str(tmp_path / "settings"))
    apply_theme(qapp)
    desk = Desk("en")
    yield desk
    desk.shown.close()
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("station")] == []


@pytest.fixture
def opened(monkeypatch):
    """The documents that were handed to the desktop."""
    paths = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: paths.append(Path(url.toLocalFile())))
    return paths


def at_the_station(qtbot, desk):
    qtbot.waitUntil(lambda: isinstance(desk.shown, StationWindow), timeout=WAIT_MS)
    return Operator(qtbot, desk.shown)


def finish(operator, name):
    """Start a form's task, open what it makes, and return the outcome's heading."""
    operator.window.dialogs[name].go.click()
    dialog = operator.outcome(name)
    assert not dialog.task.state.error
    heading = dialog.heading.text()
    if dialog.document.isVisible():
        dialog.document.click()
    operator.dismiss(name)
    return heading


def test_a_whole_day(qtbot, desk, opened):
    Path("camera").mkdir()
    Path("phone").mkdir()
    for number in range(1, 4):
        cv2.imwrite(f"phone/IMG_{number}.png", tray_picture(lengths_mm=(9.5,) * number, seed=number))
    Path("blocks.csv").write_text("block\n7\n8\n")

    page = desk.show_start_page(desk.last_bench())
    page.workspace.line.setText("Ladang Utara")
    page.species.choose("Metisa plana")
    page.camera.choose("folder")
    page.camera_path.line.setText("camera")
    page.start.click()
    operator = at_the_station(qtbot, desk)
    window = operator.window

    operator.choose("Print the target")
    finish(operator, "target")
    operator.choose("Print the field kit")
    window.dialogs["kit"].fields["Table or map of blocks"].line.setText("blocks.csv")
    assert finish(operator, "kit").endswith("Blocks: 2")

    operator.scan("7/1/17\r")
    for palm in range(1, 4):
        write_tray(f"camera/{palm}.hdr", seed=palm)
        operator.until(lambda palm=palm: operator.palm == str(palm + 1))
    operator.press("n")
    operator.press("h")
    window.dialogs["count"].fields["Live larvae"].setValue(8)
    window.dialogs["count"].go.click()
    operator.activate()
    operator.settle()
    assert operator.counts == (4, 4, 4, 0, 8)

    operator.type_in(window.sample_panel.fields["block"], "8")
    operator.choose("Score a folder")
    fields = window.dialogs["score"].fields
    fields["Folder"].line.setText("phone")
    fields["mm per pixel"].setValue(MM_PER_PX)
    fields["Shots"].click()
    assert finish(operator, "score") == "Shots: 3, with 6 larvae. Failed: 0"
    operator.until(lambda: operator.counts == (1, 2, 3))

    operator.choose("Record a treatment")
    treatments = window.dialogs["treatments"]
    treatments.day.setDate(date.today() - timedelta(days=200))
    treatments.record.click()
    operator.until(treatments.list.count)
    operator.dismiss("treatments")

    operator.press(Qt.Key_R, Qt.ControlModifier)
    finish(operator, "census")
    operator.press(Qt.Key_E, Qt.ControlModifier)
    finish(operator, "export")
    target, kit, report, exports = opened
    assert [path.read_bytes()[:4] for path in (target, kit / "labels.pdf")] == [b"%PDF"] * 2
    assert (report.name, len(list(exports.glob("*.xlsx")))) == ("report.html", 1)
    with report.with_name("blocks.csv").open(encoding="utf-8-sig", newline="") as file:
        blocks = {row["block"]: (row["fronds"], float(row["mean"])) for row in csv.DictReader(file)}
    assert blocks == {"7": ("5", 4), "8": ("3", 2)}
    Path("order.csv").write_text(f"block,treated_on\n7,{date.today()}\n")
    operator.choose("Read a filled-in work order")
    window.dialogs["work order"].fields["File"].line.setText("order.csv")
    assert finish(operator, "work order") == "Treatments recorded: 1"

    operator.choose("Bahasa Melayu")
    operator = at_the_station(qtbot, desk)
    operator.scan("9/1/17\r")
    operator.press("n")  # a slip, which the backup from before it undoes
    operator.window.restore_wanted.emit()
    page = desk.shown
    form = page.dialogs["restore"]
    form.fields["Sandaran"].setCurrentIndex(1)
    form.go.click()
    qtbot.waitUntil(
        lambda: page.dialogs["restore"].heading.text() == "Sandaran telah dipulihkan", timeout=WAIT_MS
    )
    with hsi_lab.Workspace("Ladang Utara") as workspace:
        assert (len(workspace.fronds.shot_ids()), len(workspace.fronds.empty())) == (6, 2)
        assert {treatment.block for treatment in workspace.fronds.treatments()} == {"7", "8"}
    assert Desk().last_bench().workspace.name == "Ladang Utara"


def test_the_start_page_says_what_is_wrong_and_stays(qtbot, desk):
    page = desk.show_start_page(desk.last_bench())
    page.workspace.line.setText("records")
    page.camera.choose("video")
    page.start.click()
    assert "Choose a folder or file" in page.problem.text()
    page.camera_path.line.setText("absent.mp4")
    page.start.click()
    qtbot.waitUntil(lambda: "absent.mp4 does not exist" in page.problem.text(), timeout=WAIT_MS)
    page.restore_backup()
    assert ("has no backups" in page.problem.text(), isinstance(desk.shown, StartPage)) == (True, True)


def test_a_task_can_be_cancelled_and_a_failed_one_says_why(replaying):
    replaying.choose("Score a folder")
    form = replaying.window.dialogs["score"]
    form.go.click()
    assert "Choose a folder" in form.problem.text()
    form.fields["Folder"].line.setText("in")
    form.go.click()
    task = replaying.window.dialogs["score"].task
    replaying.window.dialogs["score"].leave.click()
    replaying.until(lambda: not task.is_running)
    replaying.settle()
    assert (task.state.heading, replaying.station.shift.logbook.records) == ("", [])
    replaying.choose("Print the field kit")
    replaying.window.dialogs["kit"].go.click()
    assert "blocks" in replaying.outcome("kit").text.text()


@pytest.mark.skipif(sys.platform != "linux", reason="reads a desktop entry")
def test_the_launcher_runs_the_start_page_with_this_python():
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(write_launcher(Path("Desktop"), python="/opt/hsi lab/bin/python"))
    assert shlex.split(entry["Desktop Entry"]["Exec"]) == [
        "/opt/hsi lab/bin/python",
        "-m",
        "hsi_lab",
        "station",
        "--start-page",
    ]
