"""The start page: the workspace, the species and the camera; and restoring a backup."""

from dataclasses import replace
from pathlib import Path

from PyQt5.QtCore import QTimer, pyqtSignal
from PyQt5.QtWidgets import QFormLayout, QSpinBox

from classifiers.species import shipped_species
from hsi_lab.station.background import BackgroundTask
from hsi_lab.station.controller import Station
from hsi_lab.station.language import LANGUAGES, current_language, tr
from hsi_lab.station.opening import Bench
from hsi_lab.station.threads import Worker
from hsi_lab.station.views.dialogs import Dialog, Form, OpenDialogs, TaskDialog
from hsi_lab.station.views.widgets import Choice, PathField, PlainLabel, button, row
from hsi_lab.workspace.backups import made_at
from hsi_lab.workspace.locate import backups_in

_REFRESH_MS = 50
_FROM_FILE = "file"
_CAMERAS_WITH_FOLDER = ("folder", "replay")
_CAMERAS_WITH_FILE = ("cuvis", "video")


class StartPage(Dialog):
    """Opens a station off the window's thread, and hands it over through `opened`."""

    opened = pyqtSignal(Bench, Station)
    language_wanted = pyqtSignal(str)

    def __init__(self, bench: Bench) -> None:
        super().__init__(None, tr("hsi-lab station"))
        self.dialogs = OpenDialogs()
        self._bench = bench
        self._opener = Worker("opener", lambda text: self.problem.set(text, "bad"))
        self._restoring: BackgroundTask | None = None
        self._is_closing = False
        self.workspace = PathField("folder", bench.workspace.absolute())
        shipped = {species.name: species.name for species in shipped_species()}
        self.species = Choice(
            {"": tr("The workspace's own")} | shipped | {_FROM_FILE: tr("From a species file")}
        )
        self.species_file = PathField("file")
        kind, _, argument = bench.camera.partition(":")
        cameras = {
            "simulator": tr("Simulator, for practice"),
            "usb": tr("USB camera or microscope"),
            "folder": tr("A folder that the camera's software saves in"),
            "cuvis": tr("Cubert camera, with its calibration file"),
            "video": tr("A video file"),
            "replay": tr("Replay a folder of shots"),
        }
        self.camera = Choice(cameras, kind)
        self.camera_path = PathField("folder", "" if kind == "usb" else argument)
        self.camera_number = QSpinBox()
        self.camera_number.setValue(int(argument) if kind == "usb" and argument.isdecimal() else 0)
        self.language = Choice(LANGUAGES, current_language())
        self.language.currentIndexChanged.connect(lambda: self.language_wanted.emit(self.language.value))
        self.problem = PlainLabel(wraps=True)
        self.start = button(tr("Start"), self._start, "main")
        self.start.setDefault(True)
        self.restore = button(tr("Restore a backup…"), self.restore_backup)

        form = QFormLayout()
        form.addRow("Language / Bahasa", self.language)
        form.addRow(tr("Workspace"), self.workspace)
        form.addRow(
            "", PlainLabel(tr("It holds all the records. A new or empty folder becomes one."), "quiet")
        )
        form.addRow(tr("Species"), row(self.species, self.species_file))
        form.addRow(tr("Camera"), row(self.camera, self.camera_number))
        form.addRow("", self.camera_path)
        self.lay_out(
            form, self.problem, None, row(self.restore, None, button(tr("Quit"), self.reject), self.start)
        )
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_REFRESH_MS)
        self.finished.connect(self._finish)
        self.refresh()

    @property
    def bench(self) -> Bench:
        """The choices as they stand."""
        kind = self.camera.value
        argument = self.camera_number.value() if kind == "usb" else self.camera_path.path
        has_argument = argument is not None and kind != "simulator"
        species = self.species_file.path if self.species.value == _FROM_FILE else self.species.value
        return replace(
            self._bench,
            workspace=self.workspace.path or self._bench.workspace,
            camera=f"{kind}:{argument}" if has_argument else kind,
            species=str(species) if species else None,
        )

    def refresh(self) -> None:
        kind = self.camera.value
        self.species_file.setVisible(self.species.value == _FROM_FILE)
        self.camera_number.setVisible(kind == "usb")
        self.camera_path.setEnabled(kind in _CAMERAS_WITH_FOLDER + _CAMERAS_WITH_FILE)
        self.camera_path.kind = "file" if kind in _CAMERAS_WITH_FILE else "folder"
        is_restoring = self._restoring is not None and self._restoring.is_running
        is_free = not (self._opener.is_busy or self.dialogs or is_restoring)
        self.language.setEnabled(is_free)
        self.restore.setEnabled(is_free and self.workspace.path is not None)
        self.start.setEnabled(self.restore.isEnabled())
        self.dialogs.refresh()
        super().refresh()
        self._opener.poll()

    def restore_backup(self) -> None:
        workspace = self.bench.workspace
        backups = {
            str(path): f"{made_at(path).astimezone():%Y-%m-%d %H:%M:%S}" for path in backups_in(workspace)
        }
        if not backups:
            self.problem.set(tr("{path} has no backups.", path=workspace), "bad")
            return
        title, chosen = tr("Restore a backup"), Choice(backups)

        def start() -> None:
            task = BackgroundTask("restore_backup", workspace=workspace, backup=Path(chosen.value))
            self._restoring = task
            self.dialogs.open("restore", TaskDialog(self, title, task))

        explanation = tr("What was entered since then is set aside, and not deleted.")
        self.problem.set("")
        self.dialogs.open(
            "restore", Form(self, title, explanation, {tr("Backup"): chosen}, tr("Restore"), start)
        )

    def _start(self) -> None:
        bench = self.bench
        lacks_species = self.species.value == _FROM_FILE and bench.species is None
        if lacks_species or bench.camera in (*_CAMERAS_WITH_FOLDER, "video"):
            self.problem.set(tr("Choose a folder or file first."), "bad")
            return

        def hand_over(station: Station) -> None:
            if self._is_closing:
                station.close()
            else:
                self.opened.emit(bench, station)

        self.problem.set(tr("Opening…"), "quiet")
        self._opener.run(bench.open, hand_over)

    def _finish(self) -> None:
        self._is_closing = True
        self._timer.stop()
        self.dialogs.close()
        if self._restoring is not None:
            self._restoring.close()
        self._opener.close()
        self._opener.poll()
