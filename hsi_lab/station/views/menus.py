"""The menus, and with them every key."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

from PyQt5.QtWidgets import QAction, QMenu

from acquisition.cameras.simulator import Fault, SimulatedCamera

if TYPE_CHECKING:
    from hsi_lab.station.views.window import StationWindow

_MARK_KEYS = {"dead": "D", "alive": "V", "unassessed": "U", "pupa": "P", "empty case": "E", "debris": "B"}


def build_menus(window: "StationWindow") -> dict[str, QAction]:
    """Returns the actions of the keys that type a character, which wait to be told from a scanner's."""
    station, review = window.station, window.review
    typed: dict[str, QAction] = {}

    def menu(title: str, parent: QMenu | None = None) -> QMenu:
        made = QMenu(title, window)
        (parent or window.menu_bar).addMenu(made)
        return made

    def add(parent: QMenu, text: str, key: str, do: Callable[[], Any]) -> None:
        action = QAction(text, window)
        action.triggered.connect(lambda: do())
        if len(key) == 1 or key == "Space":
            action.setText(f"{text}\t{key}")
            typed[" " if key == "Space" else key.casefold()] = action
        else:
            action.setShortcut(key)
        parent.addAction(action)

    file = menu("&File")
    add(file, "Open a shot…", "Ctrl+O", window.choose_file)
    add(file, "Previous stored shot", "PgUp", partial(station.step, -1))
    add(file, "Next stored shot", "PgDown", partial(station.step, 1))
    file.addSeparator()
    add(file, "Quit", "Ctrl+Q", window.close)

    capture = menu("&Capture")
    add(capture, "Capture, or next tray", "Space", station.captures.capture)
    add(capture, "Frond with no larvae", "N", station.captures.record_empty_frond)
    add(capture, "Retake", "R", station.captures.retake)
    add(capture, "Live view", "L", station.go_live)
    capture.addSeparator()
    add(capture, "Give this shot the details entered", "G", review.give_details)
    add(capture, "Stop counting this shot, or count it again", "X", review.toggle_counted)
    add(capture, "Calibrate…", "F5", window.calibrate)

    correct = menu("C&orrect")
    add(correct, "Undo", "Ctrl+Z", review.undo)
    add(correct, "Select the next larva", "Right", partial(review.select_next, 1))
    add(correct, "Select the previous larva", "Left", partial(review.select_next, -1))
    add(correct, "Cancel", "Esc", window.cancel)
    correct.addSeparator()
    relabel, whole_tray, marks = (
        menu(title, correct) for title in ("Relabel as", "Label the whole tray as", "Mark as")
    )
    for digit in (*range(1, 8), 0):
        add(relabel, f"S{digit}" if digit else "unknown", str(digit), partial(review.relabel, digit))
        if digit:
            add(whole_tray, f"S{digit}", f"Ctrl+{digit}", partial(review.relabel, digit, whole_tray=True))
    for mark, key in _MARK_KEYS.items():
        add(marks, mark, key, partial(review.mark, mark))
    add(correct, "Confirm the stages", "C", review.confirm)
    correct.addSeparator()
    add(correct, "Add a larva", "A", partial(review.use, "add"))
    add(correct, "Split", "S", partial(review.use, "split"))
    add(correct, "Merge", "M", review.merge)
    add(correct, "Delete", "Del", review.delete)

    view = menu("&View")
    add(view, "Fit the image", "F", window.frame_view.fit)
    add(view, "Reset the layout", "", window.reset_layout)
    view.addSeparator()
    view.addActions([dock.toggleViewAction() for dock in window.docks])

    model = menu("&Model")
    add(model, "Train from my labels…", "Ctrl+T", window.train)
    add(model, "Use another model…", "", window.choose_model)

    if isinstance(camera := station.camera, SimulatedCamera):
        simulator = menu("&Simulator")
        add(simulator, "Another tray", "T", partial(camera.expect, "tray"))
        simulator.addSeparator()
        for fault in get_args(Fault):
            add(simulator, f"Cause {fault}", "", partial(camera.fail, fault))
    return typed
