"""The guided calibration and the training run. Neither blocks the window."""

from PyQt5.QtCore import QUrl
from PyQt5.QtGui import QDesktopServices
from PyQt5.QtWidgets import QDialog, QHBoxLayout, QProgressBar, QVBoxLayout, QWidget

from hsi_lab.station.calibration_steps import STEPS
from hsi_lab.station.controller import Station
from hsi_lab.station.tasks import Calibrating, switch_model
from hsi_lab.station.trainer import Trainer
from hsi_lab.station.views import theme


class _Task(QDialog):
    """A heading, some text and a row of buttons."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(460)
        self.heading, self.text = theme.Text(), theme.Text(wraps=True)
        font = self.heading.font()
        font.setBold(True)
        self.heading.setFont(font)
        self.column = QVBoxLayout(self)
        self.column.setSpacing(12)
        self.column.addWidget(self.heading)
        self.column.addWidget(self.text)

    def add_buttons(self, *buttons: QWidget) -> None:
        row = QHBoxLayout()
        row.addStretch()
        for button in buttons:
            row.addWidget(button)
        self.column.addLayout(row)

    def refresh(self) -> None:
        raise NotImplementedError


class CalibrationDialog(_Task):
    def __init__(self, parent: QWidget, station: Station) -> None:
        super().__init__(parent, "Calibrate")
        self._station, self.guide = station, Calibrating(station)
        self.finished.connect(self.guide.close)
        self.record = theme.button("Record", self.guide.record, "main")
        self.record.setDefault(True)
        self.outcome = theme.Text(wraps=True)
        self.column.addWidget(self.outcome)
        self.add_buttons(
            theme.button("Close", self.reject),
            theme.button("Start again", self.guide.start_again),
            theme.button("Skip this step", self.guide.skip),
            self.record,
        )
        self.record.setVisible(station.camera.streams)
        station.say("")
        self.refresh()

    def refresh(self) -> None:
        if (step := self.guide.step) is None:
            self.accept()
            return
        how = (
            "Then press Record."
            if self._station.camera.streams
            else "Then take a shot in the camera's software."
        )
        self.heading.set(f"Step {list(STEPS).index(step) + 1} of {len(STEPS)}: {step}")
        self.text.set(f"{STEPS[step]} {how}")
        self.outcome.set(self._station.message.text, self._station.message.level)
        self.record.setEnabled(not self.guide.is_waiting)


class TrainingDialog(_Task):
    def __init__(self, parent: QWidget, station: Station, trainer: Trainer) -> None:
        super().__init__(parent, "Train from my labels")
        self._station, self.trainer = station, trainer
        self.finished.connect(trainer.close)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.column.addWidget(self.bar)
        report = QUrl.fromLocalFile(str(trainer.out / "report.html"))
        self.report = theme.button("Open the report", lambda: QDesktopServices.openUrl(report))
        self.leave = theme.button("Cancel", self.reject)
        self.switch = theme.button("Use the new model", self._switch)
        self.add_buttons(self.report, self.leave, self.switch)
        self.refresh()

    def refresh(self) -> None:
        state = self.trainer.state
        self.bar.setVisible(not state.has_ended)
        self.bar.setRange(0, state.total if state.total > 1 else 0)
        self.bar.setValue(state.done)
        for button in (self.report, self.switch):
            button.setVisible(bool(state.summary))
        if state.summary:
            self.heading.set("The new model did better" if state.is_better else "The new model did no better")
            self.leave.setText("Keep the current model")
        else:
            self.heading.set(
                "Training failed" if state.error else f"{state.task}…", "bad" * bool(state.error)
            )
            self.leave.setText("Close" if state.error else "Cancel")
        self.text.set(state.error or state.summary or "You can go on working meanwhile.")

    def _switch(self) -> None:
        switch_model(self._station, self.trainer.out)
        self.accept()
