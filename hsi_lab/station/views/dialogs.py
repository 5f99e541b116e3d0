"""The kinds of dialog: a form, a background task's progress, and the guided calibration. None blocks."""

from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

from PyQt5.QtCore import Qt, QUrl
from PyQt5.QtGui import QDesktopServices
from PyQt5.QtWidgets import QDialog, QFormLayout, QLayout, QProgressBar, QWidget

from acquisition.errors import HsiLabError
from hsi_lab.station.background import BackgroundTask, TaskState
from hsi_lab.station.calibration_steps import STEPS
from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.views.widgets import PlainLabel, button, column, row

FollowUp: TypeAlias = tuple[str, Callable[[TaskState], object]]
"""The text of a button that goes on from a task's outcome, and what it does."""

_WIDTH_PX = 560


class Dialog(QDialog):
    """Its owner calls `refresh` several times a second."""

    def __init__(self, parent: QWidget | None, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)

    def lay_out(self, *parts: QWidget | QLayout | None) -> None:
        layout = column(*parts, margin_px=12)
        layout.setSpacing(10)
        layout.addStrut(_WIDTH_PX)
        self.setLayout(layout)

    def refresh(self) -> None:
        """Grow to fit text that has been added."""
        if (height_px := self.heightForWidth(self.width())) > self.height():
            self.resize(self.width(), height_px)


Opened = TypeVar("Opened", bound=Dialog)


class OpenDialogs(dict[str, Dialog]):
    """A window's dialogs by name, each for as long as it is open."""

    def open(self, name: str, dialog: Opened) -> Opened:
        def forget() -> None:
            if self.get(name) is dialog:
                del self[name]
            dialog.deleteLater()

        self[name] = dialog
        dialog.finished.connect(forget)
        dialog.show()
        if dialog.hasHeightForWidth():  # Qt's first guess allows for many more lines of text
            dialog.resize(dialog.width(), dialog.heightForWidth(dialog.width()))
        return dialog

    def bring_up(self, name: str) -> bool:
        """Raise a dialog if it is open, and say whether it is."""
        if name in self:
            self[name].raise_()
            self[name].activateWindow()
        return name in self

    def refresh(self) -> None:
        for dialog in list(self.values()):
            dialog.refresh()

    def close(self) -> None:
        for dialog in list(self.values()):
            dialog.reject()


class Form(Dialog):
    """Some labelled fields and a button. It stays open, and shows why, if `submit` raises `HsiLabError`."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        explanation: str,
        fields: Mapping[str, QWidget],
        verb: str,
        submit: Callable[[], object],
    ) -> None:
        super().__init__(parent, title)
        self.fields = dict(fields)
        self._submit = submit
        self.problem = PlainLabel(wraps=True)
        form = QFormLayout()
        for label, field in fields.items():
            form.addRow(PlainLabel(label), field)
        self.go = button(verb, self._go, "main")
        self.go.setDefault(True)
        buttons = row(None, button(tr("Cancel"), self.reject), self.go)
        self.lay_out(PlainLabel(explanation, wraps=True), form, self.problem, buttons)

    def _go(self) -> None:
        try:
            self._submit()
        except HsiLabError as error:
            self.problem.set(str(error), "bad")
        else:
            self.accept()


class TaskDialog(Dialog):
    """A background task's progress, and then its outcome. Closing it cancels the task."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        task: BackgroundTask,
        follow_up: FollowUp | None = None,
    ) -> None:
        super().__init__(parent, title)
        self.task = task
        self._follow_up = follow_up
        self.finished.connect(task.cancel)
        self.heading = PlainLabel(bold=True, wraps=True)
        self.text = PlainLabel(wraps=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.document = button(tr("Open"), self._open_document)
        self.leave = button(tr("Cancel"), self.reject)
        self.go_on = button(follow_up[0] if follow_up else "", self._go_on)
        self.lay_out(self.heading, self.text, self.bar, row(None, self.document, self.go_on, self.leave))
        self.refresh()

    def refresh(self) -> None:
        state = self.task.state
        self.bar.setVisible(not state.has_ended)
        self.bar.setRange(0, state.total if state.total > 1 else 0)
        self.bar.setValue(state.done)
        self.document.setVisible(bool(state.document))
        self.document.setText(tr("Open the report") if state.document.endswith(".html") else tr("Open"))
        self.go_on.setVisible(bool(self._follow_up and state.product))
        self.leave.setText(tr("Close") if state.has_ended else tr("Cancel"))
        if state.error:
            self.heading.set(tr("That did not work"), "bad")
            self.text.set(state.error)
        elif state.has_ended:
            self.heading.set(state.heading)
            self.text.set(state.summary)
        else:
            progress = f" {state.done} / {state.total}" if state.total > 1 else ""
            self.heading.set(f"{state.activity or tr('Starting')}…{progress}")
            self.text.set(tr("You can go on working meanwhile."))
        super().refresh()

    def _open_document(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self.task.state.document))

    def _go_on(self) -> None:
        assert self._follow_up is not None
        self.accept()
        self._follow_up[1](self.task.state)


class CalibrationDialog(Dialog):
    def __init__(self, parent: QWidget, station: Station) -> None:
        super().__init__(parent, tr("Calibrate"))
        self._station = station
        self.guide = guide = station.begin_calibration()
        self.finished.connect(station.end_calibration)
        self.heading = PlainLabel(bold=True)
        self.text = PlainLabel(wraps=True)
        self.outcome = PlainLabel(wraps=True)
        self.record = button(tr("Record it"), guide.record, "main")
        self.record.setDefault(True)
        others = [
            (tr("Close"), self.reject),
            (tr("Start again"), guide.start_again),
            (tr("Skip this step"), guide.skip),
        ]
        buttons = row(None, *(button(*each) for each in others), self.record)
        self.lay_out(self.heading, self.text, self.outcome, buttons)
        self.record.setVisible(station.camera.streams)
        self.refresh()

    def refresh(self) -> None:
        steps, step = self.guide.steps, self.guide.step
        if step is None:
            self.accept()
            return
        name, instruction = map(tr, STEPS[step])
        if not self._station.camera.streams:
            instruction += " " + tr("Then take a shot in the camera's software.")
        self.heading.set(
            tr("Step {number} of {count}: {name}", number=steps.index(step) + 1, count=len(steps), name=name)
        )
        self.text.set(instruction)
        self.outcome.set(self._station.message.text, self._station.message.level)
        self.record.setEnabled(not self.guide.is_waiting)
        super().refresh()
