"""What one call of `score` did, as objects, as a DataFrame and as JSON."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acquisition.scan import LeftOut
from hsi_lab.base.paths import as_unicode
from hsi_lab.base.wording import counted, stages_listed
from hsi_lab.pipeline.results import Failure
from hsi_lab.pipeline.tables import Columns, TableName
from hsi_lab.workspace.stored_shot import StoredShot
from hsi_lab.workspace.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_MAX_SHOTS_SHOWN = 40


@dataclass
class ScoreRun:
    """What one call of `score` did. The workspace's tables also hold its earlier runs.

    Attributes
    ----------
    workspace
        The folder that it was recorded in; None if nothing was written.
    scored, unchanged
        How many files were scored, and how many had a result that still held.
    copies
        How many files held the same shot as another of this run, and are counted once.
    notes
        Anything else that the user should know.
    left_out
        Each picture or cube that the search of a folder took for no shot, with the reason.
    """

    workspace: Path | None
    scored: int = 0
    unchanged: int = 0
    copies: int = 0
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list, repr=False)
    shot_ids: list[int] = field(default_factory=list, repr=False)
    columns: Columns = field(default=Columns((), ()), repr=False)
    unrecorded: list[StoredShot] = field(default_factory=list, repr=False)
    """The shots of a run without a workspace."""

    @cached_property
    def shots(self) -> list[StoredShot]:
        """The run's shots with their corrections, unchanged ones included."""
        return list(self.iter_shots())

    def iter_shots(self) -> Iterator[StoredShot]:
        """Yield `shots` one at a time, for a run too large to hold."""
        if self.workspace is None:
            yield from self.unrecorded
            return
        with Workspace(self.workspace) as workspace:
            yield from (shot for shot in workspace.shots.by_id(self.shot_ids) if shot.counted)

    def to_dataframe(self, table: TableName = "larvae") -> "pd.DataFrame":
        """Return the run's rows of `larvae.csv`, or with ``"shots"`` those of `shots.csv`."""
        return self.columns.dataframe(table, [*self.iter_shots(), *self.failures])

    def to_dict(self) -> dict[str, Any]:
        """Return what ``score --json`` prints: the counts of files, the notes and the rows of both tables."""
        shots: list[StoredShot | Failure] = [*self.iter_shots(), *self.failures]
        return {
            "workspace": self.workspace and as_unicode(str(self.workspace)),
            "scored": self.scored,
            "unchanged": self.unchanged,
            "copies": self.copies,
            "failed": len(self.failures),
            "notes": list(map(as_unicode, self.notes)),
            "left_out": [{"path": as_unicode(each.path), "reason": each.reason} for each in self.left_out],
            "shots": self.columns.records("shots", shots),
            "larvae": self.columns.records("larvae", shots),
        }

    def _repr_html_(self) -> str:
        shots = list(islice(self.iter_shots(), _MAX_SHOTS_SHOWN))
        if len(shots) == 1 and not self.failures and not self.notes:
            return shots[0]._repr_html_()
        rows: list[tuple[object, ...]] = [
            (
                shot.path.name,
                shot.count,
                stages_listed(shot.stage_counts.items()),
                shot.model.name,
                shot.message,
            )
            for shot in shots
        ]
        rows += [
            (each.path.name, "failed", "", "", each.message) for each in self.failures[:_MAX_SHOTS_SHOWN]
        ]
        lines = [f"{counted(len(self.shot_ids), 'shot')}; {len(self.failures)} failed.", *self.notes]
        if any(shot.simulated for shot in shots):
            lines.append("Simulated, not real larvae.")
        header = _html_row("th", ("Shot", "Larvae", "Stages", "Model", "Message"))
        body = "".join(_html_row("td", row) for row in rows)
        return f"<table>{header}{body}</table>" + "".join(f"<p>{_escaped(line)}</p>" for line in lines)


def _html_row(tag: str, cells: tuple[object, ...]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in cells) + "</tr>"


def _escaped(value: object) -> str:
    return html.escape(as_unicode(str(value)))
