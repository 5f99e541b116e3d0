"""What follows from the records so far: the block's tally, the logbook, and the workspace's CSV tables."""

import math
import time
from pathlib import Path

from hsi_lab.exports.tables import update_tables
from hsi_lab.field_census.records import block_key, palm_name
from hsi_lab.field_census.tally import Tally, tally_of
from hsi_lab.pipeline.results import Sample, ScoredShot
from hsi_lab.station.entry import Entry
from hsi_lab.station.frond_records import FrondRecord
from hsi_lab.station.logbook import Logbook
from hsi_lab.station.messages import MessageLine
from hsi_lab.station.threads import Worker
from hsi_lab.workspace.names import name_key
from hsi_lab.workspace.workspace import Workspace

_TABLES_AFTER_S = 3.0


class Shift:
    """Reads the workspace on threads of its own, so that a capture never waits for a tally.

    Attributes
    ----------
    tally, tallied
        The round so far, and its estate, block and date. They follow the entry.
    is_simulated
        Whether the frames are. Simulated fronds are tallied apart from real ones.
    """

    def __init__(self, workspace: Path, entry: Entry, message: MessageLine, *, is_simulated: bool) -> None:
        self.tally = Tally()
        self.tallied = Sample()
        self.is_simulated = is_simulated
        self.logbook = Logbook(workspace, message.warn)
        self._workspace = workspace
        self._entry = entry
        self._message = message
        self._tallier = Worker("tally", message.warn)
        self._exporter = Worker("tables", message.warn)
        self._asked: tuple[Sample, bool] | None = None
        self._tables_due_s = math.inf

    @property
    def is_tallying(self) -> bool:
        return self._tallier.is_busy or self._asked != self._wanted()

    @property
    def is_busy(self) -> bool:
        return self.is_tallying or self.logbook.is_busy

    def note_change(self) -> None:
        """Follow a change that the station has made to the records."""
        self.read_again()
        self._tables_due_s = time.monotonic() + _TABLES_AFTER_S  # when the operator pauses

    def read_again(self) -> None:
        """Follow changes that another process has made."""
        self._asked = None
        self.logbook.note_change()

    def record_of_palm(self, index: int) -> FrondRecord | None:
        """Return the latest record of one of the tally's palms."""
        block, name = self.tallied, name_key(self.tally.palm_names[index])
        for record in self.logbook.records:
            sample = record.sample
            is_of_block = block_key(sample.estate, sample.block) == block_key(block.estate, block.block)
            if (
                is_of_block
                and record.simulated == self.is_simulated
                and name_key(palm_name(sample.row, sample.palm)) == name
            ):
                return record
        return None

    def poll(self, shown_shot: ScoredShot | None) -> None:
        self._tallier.poll()
        self._exporter.poll()
        self.logbook.poll(shown_shot)
        if not self._tallier.is_busy and self._asked != self._wanted():
            self._asked = self._wanted()
            self._refresh_tally(*self._asked)
        if time.monotonic() > self._tables_due_s and not self._exporter.is_busy:
            self._tables_due_s = math.inf
            self._exporter.run(self._write_tables, self._pass_on)

    def close(self) -> None:
        self._exporter.run(self._write_tables)
        for part in (self._tallier, self.logbook, self._exporter):
            part.close()

    def _wanted(self) -> tuple[Sample, bool]:
        sample = self._entry.dated
        return Sample(estate=sample.estate, block=sample.block, date=sample.date), self.is_simulated

    def _refresh_tally(self, block: Sample, simulated: bool) -> None:
        def work() -> Tally:
            with Workspace(self._workspace) as workspace:
                return tally_of(workspace, block, simulated=simulated)

        def show(tally: Tally) -> None:
            self.tally, self.tallied = tally, block

        def show_nothing(cause: str) -> None:
            show(Tally(self.tally.threshold))
            self._message.warn(cause)

        self._tallier.run(work, show, show_nothing)

    def _write_tables(self) -> list[str]:
        with Workspace(self._workspace) as workspace:
            return list(update_tables(workspace))

    def _pass_on(self, notes: list[str]) -> None:
        if notes:
            self._message.warn(" ".join(notes))
