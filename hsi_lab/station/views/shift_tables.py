"""The three tables of the shift, tied to the image: fronds, larvae, and the review queue."""

from PyQt5.QtWidgets import QCheckBox, QWidget

from hsi_lab.station.controller import Station
from hsi_lab.station.frond_records import FrondRecord
from hsi_lab.station.language import tr
from hsi_lab.station.logbook import MAX_SHOTS_OF_LARVAE, ListedLarva
from hsi_lab.station.views import keyboard
from hsi_lab.station.views.table_panel import TablePanel
from hsi_lab.station.views.widgets import button
from hsi_lab.station.wording import frond_name, larvae_counted, needs_review


class ShiftTables:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._picked_count: FrondRecord | None = None
        self._selected: set[int] = set()
        logbook = station.shift.logbook
        self.remove = button(tr("Remove this count"), self._remove_count)
        self.all_shots = QCheckBox(tr("All shots listed"))
        self.all_shots.setToolTip(
            tr("Those in the table of fronds, up to {count}.", count=MAX_SHOTS_OF_LARVAE)
        )
        self.all_shots.toggled.connect(lambda is_on: setattr(logbook, "lists_all_larvae", is_on))
        keyboard.keep_keys_away(self.all_shots)
        following: QWidget = button(tr("Next (Q)"), station.review_next)
        self.fronds = TablePanel(logbook.fronds, self.open_record, self._shows_record, [self.remove])
        self.larvae = TablePanel(logbook.larvae, self._open_larva, self._shows_larva, [self.all_shots])
        self.queue = TablePanel(logbook.queue, self._open_queued, self._shows_shot, [following])
        self.remove.hide()

    def refresh(self) -> None:
        self._selected = {larva.number for larva in self._station.review.selection.larvae}
        self.remove.setVisible(self._picked_count is not None)
        self.larvae.table.is_wanted = self.larvae.is_in_view
        self.queue.table.is_wanted |= self.queue.is_in_view
        for panel in (self.fronds, self.larvae, self.queue):
            panel.refresh()

    def open_record(self, record: FrondRecord) -> None:
        """Show a shot. A count made by hand has no picture, so it is picked for removal instead."""
        station = self._station
        self._picked_count = None if record.fingerprint else record
        if record.fingerprint:
            station.do(lambda: station.review.open_shot(record.fingerprint))
        else:
            frond, larvae = frond_name(record.sample), larvae_counted(record.larvae)
            station.message.say(tr("There is no shot of {frond}: {larvae}.", frond=frond, larvae=larvae))

    def _open_queued(self, record: FrondRecord) -> None:
        self._station.do(lambda: self._station.review.open_shot(record.fingerprint, needs_review))

    def _open_larva(self, listed: ListedLarva) -> None:
        review, number = self._station.review, listed.larva.number
        self._station.do(lambda: review.open_shot(listed.fingerprint, lambda larva: larva.number == number))

    def _remove_count(self) -> None:
        picked, self._picked_count = self._picked_count, None
        if picked is not None and (number := picked.count_number) is not None:
            self._station.do(lambda: self._station.review.withdraw_count(number))

    def _shows_shot(self, subject: FrondRecord | ListedLarva) -> bool:
        shot = self._station.screen.stored_shot
        return shot is not None and shot.fingerprint == subject.fingerprint

    def _shows_record(self, record: FrondRecord) -> bool:
        return self._shows_shot(record) if self._picked_count is None else record == self._picked_count

    def _shows_larva(self, listed: ListedLarva) -> bool:
        return self._shows_shot(listed) and listed.larva.number in self._selected
