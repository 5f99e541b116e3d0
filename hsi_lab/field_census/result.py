"""What `census` returns."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hsi_lab.documents.pages import notebook_html
from hsi_lab.field_census.blocks import Block
from hsi_lab.field_census.inputs import Inputs
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.decision import advice, block_names, density_text, summary, title
from hsi_lab.field_census.report.tables import block_columns, block_rows
from hsi_lab.field_census.rules import Rules

if TYPE_CHECKING:
    from pandas import DataFrame

_MAX_SHOWN = 50
_DATE_COLUMNS = (
    "date",
    "last_date",
    "window_start",
    "window_end",
    "next_census",
    "treated_on",
    "hatch_start",
    "hatch_end",
    "treat_hatch_by",
)


@dataclass(frozen=True)
class Census:
    """An issued census. A notebook shows it as its ranking.

    Attributes
    ----------
    blocks
        One for each block and species, the most urgent first.
    reading
        A few lines that state how the register was read.
    problems
        The rows and shots that could not be used, and the verdicts that were withheld.
    notes
        What was assumed, where it changes no verdict.
    paths
        The files that were written.
    archive
        Those files and their inputs, or None. Give it in place of the register to make the report again.
    """

    blocks: list[Block]
    inputs: Inputs = field(repr=False)
    reading: list[str]
    problems: list[str]
    notes: list[str]
    paths: list[Path] = field(default_factory=list)
    archive: Path | None = None

    @property
    def rules(self) -> Rules:
        return self.inputs.rules

    @property
    def simulated(self) -> bool:
        return self.inputs.simulated

    @property
    def summary(self) -> list[str]:
        """A sentence on the blocks to treat, and one for each other kind. A warning leads, if simulated."""
        sentences = summary(self.inputs, self.blocks, self._say)
        return [self._say("top.simulated"), *sentences] if self.simulated else sentences

    def ranking(self, count: int | None = None) -> list[dict[str, str]]:
        """Return the `count` most urgent blocks, or all, as page one words them in English."""
        say = self._say
        return [
            {
                "Block": name,
                f"Larvae per {say('format.frond')}": density_text(block.latest, say),
                "Verdict": block.latest.status,
                "What to do": advice(block, say)[0].replace("\N{NBSP}", " "),
            }
            for block, name in zip(self.blocks[:count], block_names(self.blocks), strict=False)
        ]

    def to_dataframe(self) -> "DataFrame":
        """Return the rows and columns of `blocks.csv`: a row for each block, species and round."""
        import pandas as pd

        frame = pd.DataFrame(block_rows(self.inputs, self.blocks), columns=block_columns(self.blocks))
        dates = [name for name in frame if name in _DATE_COLUMNS]
        return frame.assign(**{name: pd.to_datetime(frame[name]) for name in dates})

    def to_dict(self) -> dict[str, Any]:
        """Return what ``census --json`` prints. Its `blocks` are the rows of `blocks.csv`."""
        columns = block_columns(self.blocks)
        rows = block_rows(self.inputs, self.blocks)
        plain = ([str(cell) if isinstance(cell, date) else cell for cell in row] for row in rows)
        return {
            "issued": str(self.inputs.issued),
            "simulated": self.simulated,
            "summary": self.summary,
            "blocks": [dict(zip(columns, row, strict=True)) for row in plain],
            "reading": self.reading,
            "problems": self.problems,
            "notes": self.notes,
            "paths": list(map(str, self.paths)),
            "archive": self.archive and str(self.archive),
        }

    @property
    def _say(self) -> Phrases:
        return Phrases("en", self.rules.species[0])

    def _repr_html_(self) -> str:
        notes = [*self.summary, *self.reading, *self.problems[:_MAX_SHOWN]]
        return notebook_html(title(self.blocks, self._say), self.ranking(_MAX_SHOWN), notes)
