"""Recording the day on which a block was treated."""

from PyQt5.QtWidgets import QFormLayout, QLineEdit, QListWidget, QWidget

from hsi_lab.station.controller import Station
from hsi_lab.station.language import tr
from hsi_lab.station.views.dialogs import Dialog
from hsi_lab.station.views.widgets import DayField, PlainLabel, button, row
from hsi_lab.workspace.fronds import Treatment


class TreatmentDialog(Dialog):
    def __init__(self, parent: QWidget, station: Station) -> None:
        super().__init__(parent, tr("Treatments"))
        self._station = station
        self._treatments: list[Treatment] = []
        self._listed: list[Treatment] = []
        self.estate = QLineEdit(station.entry.sample.estate)
        self.block = QLineEdit(station.entry.sample.block)
        self.day = DayField()
        self.list = QListWidget()
        self.record = button(tr("Record it"), self._record, "main")
        self.record.setDefault(True)
        self.withdraw = button(tr("Remove the selected one"), self._withdraw)
        form = QFormLayout()
        form.addRow(tr("Estate"), self.estate)
        form.addRow(tr("Block"), self.block)
        form.addRow(tr("Treated on"), self.day)
        explanation = PlainLabel(
            tr("The census compares the rounds before and after a treatment."), wraps=True
        )
        self.lay_out(
            explanation,
            form,
            self.list,
            row(self.withdraw, None, button(tr("Close"), self.reject), self.record),
        )
        station.record_treatment(None, self._take)

    def refresh(self) -> None:
        if self._listed != self._treatments:
            self._listed = self._treatments
            self.list.clear()
            for estate, block, day in self._listed:
                self.list.addItem(f"{day}   {tr('Block {name}', name=block)}   {estate}")
        self.record.setEnabled(bool(self.block.text().strip()))
        self.withdraw.setEnabled(bool(self.list.selectedItems()))

    def _take(self, treatments: list[Treatment]) -> None:
        self._treatments = sorted(treatments, key=lambda treatment: treatment.day, reverse=True)

    def _record(self) -> None:
        treatment = Treatment(self.estate.text().strip(), self.block.text().strip(), self.day.day)
        self._station.record_treatment(treatment, self._take)

    def _withdraw(self) -> None:
        self._station.record_treatment(self._listed[self.list.currentRow()], self._take, withdraw=True)
