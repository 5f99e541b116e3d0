"""The menus, the toolbar and the right-click menu, and with them every key."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QAction, QMainWindow, QMenu, QMenuBar, QToolBar

from hsi_lab.station.controller import Station
from hsi_lab.station.language import LANGUAGES, current_language, tr
from hsi_lab.station.views.commands import Commands
from hsi_lab.station.views.jobs import Jobs
from hsi_lab.station.wording import STATES, stage_name

_MARK_KEYS = {"dead": "D", "alive": "V", "pupa": "P", "empty_case": "E"}
_TOOLBAR_KEYS = (
    ("N", "H", "R", "Ctrl+Z"),
    ("PgUp", "PgDown", "Q"),
    ("C", "Y", "B", "A"),
    ("Ctrl+R",),
)
_RIGHT_CLICK_KEYS = ("C", "Y", "B", "A", "S", "M", "Del", "O", "W", "K", "I", "F", "Ctrl+Z")


class WindowCommands(NamedTuple):
    """What the menus ask of the window itself."""

    fit_image: Callable[[], None]
    reset_layout: Callable[[], None]
    show_keys: Callable[[], None]
    go_to_start_page: Callable[[], None]
    restore_backup: Callable[[], None]
    change_language: Callable[[str], None]


class Menus:
    """Builds them into a window.

    Attributes
    ----------
    view
        The menu to which the window adds its panels.
    spectrum_actions
        Those that the spectrum panel has buttons for.
    """

    def __init__(self, window: QMainWindow, station: Station, jobs: Jobs, own: WindowCommands) -> None:
        self.commands = Commands(window, station)
        self.bar = QMenuBar()
        self._window = window
        self._station = station
        self._jobs = jobs
        self._own = own
        self._labels: dict[int, str] = {}
        self._relabel = QMenu(tr("Relabel as"), window)
        self._whole_tray = QMenu(tr("Label the whole tray as"), window)
        self._marks = QMenu(tr("Mark as"), window)
        self._add_file_menu()
        self._add_capture_menu()
        self._add_correct_menu()
        self.view = self._add_view_menu()
        self.spectrum_actions = self._add_spectra_menu()
        self._add_census_menu()
        self._add_model_menu()
        self._add_practice_menu()
        self.commands.add(self._menu(tr("Help")), tr("Keys"), "F1", own.show_keys, at_once=True)
        self.refresh()
        self.toolbar = self._toolbar()
        self.right_click = QMenu(window)
        self.right_click.addMenu(self._relabel)
        self.right_click.addMenu(self._marks)
        self.right_click.addActions([self.commands.by_key[key] for key in _RIGHT_CLICK_KEYS])
        window.setMenuBar(self.bar)
        window.addToolBar(self.toolbar)

    def refresh(self) -> None:
        """Offer the stages of the species and the model that are now in use."""
        review, add = self._station.review, self.commands.add
        if (labels := review.labels()) == self._labels:
            return
        self._labels = labels
        for digit in range(10):
            self.commands.by_key.pop(str(digit), None)
        self._relabel.clear()
        self._whole_tray.clear()
        for number, stage in labels.items():
            key = str(number) if number <= 9 else ""
            add(self._relabel, stage_name(stage), key, partial(review.relabel, stage))
            if number:
                add(
                    self._whole_tray,
                    stage,
                    key and f"Ctrl+{key}",
                    partial(review.relabel, stage, whole_tray=True),
                )

    def _menu(self, title: str) -> QMenu:
        menu = QMenu(title, self._window)
        self.bar.addMenu(menu)
        return menu

    def _add_file_menu(self) -> None:
        menu, jobs = self._menu(tr("File")), self._jobs
        add = partial(self.commands.add, menu, at_once=True)
        add(tr("Open a shot…"), "Ctrl+O", jobs.open_shot)
        add(tr("Score a folder…"), "Ctrl+Shift+O", jobs.score_folder)
        add(tr("Export…"), "Ctrl+E", jobs.export)
        add(tr("Print the target…"), "", jobs.print_target)
        menu.addSeparator()
        add(tr("Another workspace, species or camera…"), "", self._own.go_to_start_page)
        add(tr("Restore a backup…"), "", self._own.restore_backup)
        add(tr("Put a launcher on the desktop"), "", jobs.make_launcher)
        menu.addSeparator()
        add(tr("Quit"), "Ctrl+Q", self._window.close)

    def _add_capture_menu(self) -> None:
        menu, station = self._menu(tr("Capture")), self._station
        captures, review = station.captures, station.review
        add = partial(self.commands.add, menu)
        add(tr("Capture, or next tray"), "Space", captures.capture)
        add(tr("Frond with no larvae"), "N", partial(captures.record_count, 0), short=tr("No larvae"))
        add(tr("Count by hand…"), "H", self._jobs.count_by_hand)
        add(tr("Retake"), "R", captures.retake)
        add(tr("Live view"), "L", captures.next_tray)
        menu.addSeparator()
        add(tr("Previous stored shot"), "PgUp", partial(review.step, -1), short=tr("Previous"))
        add(tr("Next stored shot"), "PgDown", partial(review.step, 1), short=tr("Next"))
        add(tr("Give this shot the details entered"), "G", review.give_details)
        add(tr("Stop counting this shot, or count it again"), "X", review.toggle_counted)
        menu.addSeparator()
        add(tr("Calibrate…"), "F5", self._jobs.calibrate)

    def _add_correct_menu(self) -> None:
        menu, station = self._menu(tr("Correct")), self._station
        review = station.review
        add = partial(self.commands.add, menu)
        add(tr("Undo"), "Ctrl+Z", review.undo)
        add(tr("Next object to review"), "Q", station.review_next, short=tr("Review"), at_once=True)
        add(tr("Select the next larva"), "Right", partial(review.selection.step, 1))
        add(tr("Select the previous larva"), "Left", partial(review.selection.step, -1))
        add(tr("Cancel"), "Esc", station.cancel, at_once=True)
        menu.addSeparator()
        for submenu in (self._relabel, self._whole_tray, self._marks):
            menu.addMenu(submenu)
        for state, key in _MARK_KEYS.items():
            self.commands.add(self._marks, tr(STATES[state]), key, partial(review.mark, state))
        self.commands.add(self._marks, tr("not assessed"), "U", partial(review.mark, "unassessed"))
        add(tr("Confirm as shown"), "C", review.confirm, short=tr("Confirm"))
        add(tr("It is a larva"), "Y", review.accept, short=tr("A larva"))
        add(tr("It is not a larva"), "B", partial(review.mark, "debris"), short=tr("Not a larva"))
        menu.addSeparator()
        add(tr("Add a larva"), "A", partial(review.use, "add"), short=tr("Add"))
        add(tr("Split"), "S", partial(review.use, "split"))
        add(tr("Merge"), "M", review.merge)
        add(tr("Delete"), "Del", review.delete)

    def _add_view_menu(self) -> QMenu:
        menu = self._menu(tr("View"))
        self.commands.add(menu, tr("Fit the image"), "F", self._own.fit_image, at_once=True)
        self.commands.add(menu, tr("Reset the layout"), "", self._own.reset_layout, at_once=True)
        languages = QMenu("Language / Bahasa", self._window)
        menu.addMenu(languages)
        for code, name in LANGUAGES.items():
            action = self.commands.add(
                languages, name, "", partial(self._own.change_language, code), at_once=True
            )
            action.setCheckable(True)
            action.setChecked(code == current_language())
        menu.addSeparator()
        return menu

    def _add_spectra_menu(self) -> list[QAction]:
        station = self._station
        add = partial(self.commands.add, self._menu(tr("Spectra")))
        add(tr("Keep the selected larva's spectrum"), "K", station.keep_spectrum)
        return [
            add(tr("Draw a region"), "I", partial(station.review.use, "region"), short=tr("Region")),
            add(
                tr("Compare the stages in the shots listed"),
                "",
                station.compare_stages,
                short=tr("Stages"),
                at_once=True,
            ),
            add(tr("Export the spectra…"), "", self._jobs.export_spectra, short=tr("Export…")),
            add(tr("Clear the spectra"), "", station.spectra.clear, short=tr("Clear")),
        ]

    def _add_census_menu(self) -> None:
        add = partial(self.commands.add, self._menu(tr("Census")))
        add(tr("Print the field kit…"), "", self._jobs.plan_round)
        add(tr("Record a treatment…"), "", self._jobs.record_treatment)
        add(tr("Read a filled-in work order…"), "", self._jobs.read_work_order)
        add(tr("Make the census report…"), "Ctrl+R", self._jobs.run_census, short=tr("Report…"))

    def _add_model_menu(self) -> None:
        menu, station = self._menu(tr("Model")), self._station
        add = partial(self.commands.add, menu)
        suggest = partial(station.do, station.review.next_to_check, needs_tables=True)
        add(tr("Suggest a shot to check"), "J", suggest, at_once=True)
        add(tr("Mark this shot as checked"), "O", station.review.check)
        add(tr("Mark a part of it as checked"), "W", partial(station.review.use, "check"))
        add(tr("Teach the finder…"), "Ctrl+Shift+T", self._jobs.teach)
        menu.addSeparator()
        add(tr("Train from my labels…"), "Ctrl+T", self._jobs.train)
        add(tr("Find the best bands…"), "", self._jobs.study_bands)
        add(tr("Use another model or finder…"), "", self._jobs.choose_model, at_once=True)

    def _add_practice_menu(self) -> None:
        if drills := self._station.camera.drills():
            menu = self._menu(tr("Practice"))
            self.commands.add(menu, tr("Another tray"), "T", self._station.captures.next_tray)
            for fault, cause in drills.items():
                self.commands.add(
                    menu, tr("Cause a fault: {fault}", fault=tr(fault)), "", cause, at_once=True
                )

    def _toolbar(self) -> QToolBar:
        toolbar = QToolBar(tr("Toolbar"))
        toolbar.setObjectName("Toolbar")
        toolbar.setMovable(False)
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        for index, keys in enumerate(_TOOLBAR_KEYS):
            if index:
                toolbar.addSeparator()
            toolbar.addActions([self.commands.by_key[key] for key in keys])
        return toolbar
