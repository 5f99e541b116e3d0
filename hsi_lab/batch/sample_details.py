"""The options of `score` that say where and when its shots were taken."""

import datetime
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from acquisition.errors import UsageError
from hsi_lab.base.defaults import ESTATE_FILE
from hsi_lab.base.paths import AnyPath
from hsi_lab.base.wording import counted
from hsi_lab.estate.details import DetailSources, folder_pattern
from hsi_lab.workspace.workspace import Workspace

_PATTERNS_SETTING = "folder patterns"


@dataclass(frozen=True)
class DetailOptions:
    """The options of `score` with these names. A wrong one raises `UsageError` at once."""

    boundaries: AnyPath | None = None
    estate: str | None = None
    folders: str | None = None
    date: datetime.date | str | None = None

    def __post_init__(self) -> None:
        if self.folders is not None:
            folder_pattern(self.folders)
        try:
            if self.date is not None:
                datetime.date.fromisoformat(str(self.date))
        except ValueError as error:
            raise UsageError(f"--date is {self.date}. Write it year first, as in 2027-01-31.") from error

    def sources(self, workspace: Workspace, inputs: Sequence[Path]) -> DetailSources:
        """Return the sources of details for a run. The workspace keeps the boundaries and the pattern."""
        estate, database = (self.estate or "").strip(), workspace.database
        patterns = database.setting(_PATTERNS_SETTING) or {}
        if self.folders is not None:
            roots = (path if os.path.isdir(path) else path.parent for path in inputs)
            patterns |= dict.fromkeys(map(database.stored_path, roots), folder_pattern(self.folders))
            database.set(_PATTERNS_SETTING, patterns)
        blocks = None
        if self.boundaries is not None or (workspace.folder / ESTATE_FILE).exists():
            from hsi_lab.estate.reading import blocks_for

            blocks = blocks_for(None if workspace.is_in_memory else workspace.folder, self.boundaries, estate)
        return DetailSources(
            blocks, estate, {database.full_path(root): names for root, names in patterns.items()}
        )

    def date_shots(self, workspace: Workspace, shot_ids: Sequence[int]) -> list[str]:
        """Give `date` to the shots that have none, or else return a note that says how to."""
        undated = workspace.fronds.undated(shot_ids, with_block=self.date is None)
        if self.date is not None:
            workspace.shots.describe(list(workspace.shots.by_id(undated)), date=str(self.date))
        elif undated:
            return [
                f"No date is known for {counted(len(undated), 'shot')}; WhatsApp removes it from photos. "
                "Give the day of the count: score them again with --date YYYY-MM-DD."
            ]
        return []
