"""The tables of fronds, of larvae and of shots to review, kept up to date on a thread of their own."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hsi_lab.field_census.tally import tally_of
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.station.frond_records import FrondRecord, review_queue
from hsi_lab.station.language import tr, translatable
from hsi_lab.station.tables import ShownTable, TableRow, arranged, sorted_by
from hsi_lab.station.threads import Worker
from hsi_lab.station.wording import STATES, frond_name, remarks, what_it_is
from hsi_lab.workspace.workspace import Workspace

MAX_SHOTS_OF_LARVAE = 500

_FROND_HEADINGS = (
    translatable("Date"),
    translatable("Block"),
    translatable("Row"),
    translatable("Palm"),
    translatable("Frond"),
    translatable("Larvae"),
    translatable("To review"),
    translatable("Stages"),
    translatable("Estate"),
    translatable("Operator"),
    translatable("Record"),
)
_DATE_TO_FROND = range(5)
_LARVA_HEADINGS = (
    "#",
    translatable("Stage"),
    translatable("Confidence"),
    translatable("Length, mm"),
    translatable("Width, mm"),
    translatable("Area, mm²"),
    translatable("Length, px"),
    translatable("State"),
    translatable("Remarks"),
    translatable("Shot"),
)
_QUEUE_HEADINGS = (
    translatable("Verdict"),
    translatable("Block"),
    translatable("Palm"),
    translatable("To review"),
    translatable("Larvae"),
    translatable("Date"),
    translatable("Record"),
)


class ListedLarva(NamedTuple):
    fingerprint: str
    larva: Larva


class Logbook:
    """Reads the workspace once, and after that only the shots that are new or have changed.

    Attributes
    ----------
    lists_all_larvae
        Whether the table of larvae covers the shots that the table of fronds lists, or the one on screen.
    """

    def __init__(self, workspace: Path, on_error: Callable[[str], None]) -> None:
        self.fronds: ShownTable[FrondRecord] = ShownTable(_FROND_HEADINGS, is_wanted=True)
        self.larvae: ShownTable[ListedLarva] = ShownTable(_LARVA_HEADINGS)
        self.queue: ShownTable[FrondRecord] = ShownTable(_QUEUE_HEADINGS)
        self.lists_all_larvae = False
        self._workspace = workspace
        self._worker = Worker("logbook", on_error)
        self._shown_shot: ScoredShot | None = None
        self._revision = 0
        self._made_from: dict[str, object] = {}
        self._is_closing = False
        # These are used only on the worker's thread.
        self._read_revision = 0
        self._shot_rows: dict[int, TableRow[FrondRecord]] = {}
        self._rows: list[TableRow[FrondRecord]] = []
        self._withheld: dict[object, bool] = {}

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy or self._next_step() is not None

    @property
    def records(self) -> list[FrondRecord]:
        """All of them, newest first, whatever the tables' filters."""
        return [row.subject for row in self._rows]

    def listed_fingerprints(self) -> list[str]:
        return [row.subject.fingerprint for row in self.fronds.shown if row.subject.fingerprint]

    def note_change(self) -> None:
        """Have the records read again. The workspace knows which have changed."""
        self._revision += 1

    def poll(self, shown_shot: ScoredShot | None) -> None:
        self._shown_shot = shown_shot
        self._worker.poll()
        if not self._worker.is_busy and (step := self._next_step()) is not None:
            name, inputs, start = step
            self._made_from[name] = inputs
            start()

    def close(self) -> None:
        self._is_closing = True
        self._worker.close()

    def _next_step(self) -> tuple[str, object, Callable[[], None]] | None:
        """Find the first thing that is wanted, and whose inputs have changed since it was made."""
        revision, shot = self._revision, self._shown_shot
        source = (
            (revision, self.fronds.query) if self.lists_all_larvae else shot and (shot.fingerprint, revision)
        )
        steps = (
            ("records", True, revision, self._read_records),
            ("fronds", self.fronds.is_wanted, (revision, self.fronds.query), self._list_fronds),
            ("larvae", self.larvae.is_wanted, (source, self.larvae.query), self._list_larvae),
            ("queue", self.queue.is_wanted, (revision, self.queue.query), self._list_queue),
        )
        for name, is_wanted, inputs, start in steps:
            if is_wanted and self._made_from.get(name) != inputs:
                return name, inputs, start
        return None

    def _fill(self, table: ShownTable[Any], rows: Callable[[], Sequence[TableRow[Any]]]) -> None:
        query = table.query
        self._worker.run(
            lambda: arranged(rows(), table.headings, query), lambda shown: setattr(table, "shown", shown)
        )

    def _read_records(self) -> None:
        def work() -> None:
            with Workspace(self._workspace) as workspace:
                revision = workspace.files.last_revision()
                counted = set(workspace.fronds.shot_ids())
                unchanged = counted - set(workspace.files.changed_since(self._read_revision).values())
                rows = {shot_id: row for shot_id, row in self._shot_rows.items() if shot_id in unchanged}
                for shot in workspace.fronds.contents(sorted(counted - rows.keys())):
                    if self._is_closing:
                        return
                    rows[shot.shot_id] = _frond_row(FrondRecord.of_shot(shot))
                counts = [_frond_row(FrondRecord.of_count(count)) for count in workspace.fronds.empty()]
            self._shot_rows, self._read_revision = rows, revision
            self._rows = sorted_by([*rows.values(), *counts], _DATE_TO_FROND, descending=True)

        self._worker.run(work)

    def _list_fronds(self) -> None:
        self._fill(self.fronds, lambda: self._rows)

    def _list_larvae(self) -> None:
        shown = self._shown_shot
        fingerprints = self.listed_fingerprints()[:MAX_SHOTS_OF_LARVAE] if self.lists_all_larvae else None

        def rows() -> list[TableRow[ListedLarva]]:
            if fingerprints is None:
                return [] if shown is None else _larva_rows(shown)
            with Workspace(self._workspace) as workspace:
                return [row for each in fingerprints for row in _larva_rows(workspace.shots[each])]

        self._fill(self.larvae, rows)

    def _list_queue(self) -> None:
        def rows() -> list[TableRow[FrondRecord]]:
            with Workspace(self._workspace) as workspace:
                threshold = workspace.fronds.threshold

                def is_withheld(records: list[FrondRecord]) -> bool:
                    key, latest = (threshold, *records), records[0]
                    if key not in self._withheld and not self._is_closing:
                        tally = tally_of(workspace, latest.sample, simulated=latest.simulated)
                        self._withheld[key] = tally.advice_key == "doubtful"
                    return self._withheld.get(key, False)

                return [_queue_row(*queued) for queued in review_queue(self.records, threshold, is_withheld)]

        self._fill(self.queue, rows)


def _frond_row(record: FrondRecord) -> TableRow[FrondRecord]:
    sample = record.sample
    source = f"{record.source} ({tr('simulated')})" if record.simulated else record.source
    place = (sample.date, sample.block, sample.row, sample.palm, sample.frond)
    counts = (record.larvae, record.to_review or None, record.stages)
    return TableRow((*place, *counts, sample.estate, sample.operator, source), record)


def _queue_row(record: FrondRecord, could_change_verdict: bool) -> TableRow[FrondRecord]:
    sample = record.sample
    verdict = tr("could change") if could_change_verdict else ""
    cells = (verdict, sample.block, sample.palm, record.to_review, record.larvae, sample.date, record.source)
    return TableRow(cells, record)


def _larva_rows(shot: ScoredShot) -> list[TableRow[ListedLarva]]:
    name = frond_name(shot.sample) if shot.sample.block else shot.path.name
    mm_per_px = shot.scale.mm_per_px if shot.scale else None
    return [
        TableRow(
            (
                larva.number,
                what_it_is(larva),
                larva.confidence if larva.stage in larva.probabilities and not larva.label else None,
                larva.length_mm,
                larva.width_px * mm_per_px if larva.width_px and mm_per_px else None,
                larva.area_px * mm_per_px**2 if larva.area_px and mm_per_px else None,
                round(larva.length_px) if larva.length_px else None,
                tr(STATES[larva.state]) if larva.state else "",
                remarks(larva),
                name,
            ),
            ListedLarva(shot.fingerprint, larva),
        )
        for larva in shot.larvae
    ]
