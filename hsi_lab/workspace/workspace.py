"""The workspace: one folder with the database, models, references, pictures and tables."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Self

from acquisition.errors import HsiLabError, writing
from acquisition.files import absolute
from acquisition.outputs import is_replaceable
from classifiers.species import Species
from hsi_lab.base import error_log
from hsi_lab.base.defaults import TABLE_FILES, WORKSPACE_FOLDER
from hsi_lab.base.paths import AnyPath, as_path, as_unicode
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.spectra import Spectra, read_spectra
from hsi_lab.pipeline.tables import Columns
from hsi_lab.workspace.backups import BackupSchedule
from hsi_lab.workspace.calibrations import Calibrations
from hsi_lab.workspace.corrections import Corrections
from hsi_lab.workspace.database import Database
from hsi_lab.workspace.files import Files
from hsi_lab.workspace.finders import Finders
from hsi_lab.workspace.fronds import Fronds
from hsi_lab.workspace.locate import (
    find_existing_workspace,
    find_workspace,
    workspaces_beside,
    workspaces_with_entries,
)
from hsi_lab.workspace.locate import is_workspace as is_workspace
from hsi_lab.workspace.models import Models
from hsi_lab.workspace.shots import ShotName, Shots
from hsi_lab.workspace.thumbnails import Thumbnails

DEFAULT_FOLDER = WORKSPACE_FOLDER
PICTURES_FOLDER = "pictures"


class Workspace:
    """An open workspace, to use in a ``with`` block and from one thread. Several may be open at once.

    Parameters
    ----------
    folder
        By default the one that `near` or the current folder belongs to, else ``hsi-workspace``.
        None, with `create`, gives one in memory, of which nothing is kept.
    create
        Make it if there is none. One whose database is lost is never made anew.
    near
        The shots, folders or registers that it is opened for.

    Attributes
    ----------
    shots
        Results with their corrections applied; sample details, retakes and bursts.
    corrections
        What people changed, with undo and an audit trail.
    fronds
        Those without a shot; the treatments and the threshold that a census uses.
    models, finders, calibrations
        Those kept in the workspace.
    is_read_only
        Whether its folder or database is write-protected. It can then be read, and changes are refused.
    notes
        What the user should be told of the work done in it.
    """

    def __init__(
        self, folder: AnyPath | None = DEFAULT_FOLDER, *, create: bool = False, near: Iterable[AnyPath] = ()
    ) -> None:
        self.is_in_memory = folder is None and create
        self.notes: list[str] = []
        if self.is_in_memory:
            self.folder = absolute(Path("workspace in memory"))
        else:
            self._open_folder(as_path(folder, "workspace"), list(near), create=create)
            error_log.use_folder(self.folder)
        self._backups = BackupSchedule(self.folder)
        self.database = Database(self.folder, None if self.is_in_memory else self._backups.note_entry)
        self._is_open = True
        self.is_read_only = self.database.is_read_only
        if self.database.was_migrated:
            self._backups.note_entry()
        self.models = Models(self.database)
        self.finders = Finders(self.database)
        self.calibrations = Calibrations(self.database)
        self.files = Files(self.database, self.models)
        self.thumbnails = Thumbnails(self.database)
        self.shots = Shots(self.database, self.models, self.files)
        self.fronds = Fronds(self.database, self.shots, self.models)
        self.corrections = Corrections(self.database, self.shots, self.models)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the database, and back it up if anything was entered."""
        if self._is_open:
            self._is_open = False
            has_written = self.database.has_written
            self.database.close()
            self._backups.finish(has_written=has_written)

    @property
    def species(self) -> Species:
        """The pest that shots are scored for: *Metisa plana*, until another is set."""
        return self.models.species

    @species.setter
    def species(self, species: Species) -> None:
        if species != self.species:
            self.database.set("species", species.to_dict())

    def columns(self, text: Callable[[str], str] = as_unicode) -> Columns:
        """Return the columns of its two tables. `text` is applied to whatever a user may have typed."""
        models, labels = self.models.with_results(), self.corrections.labels()
        return Columns.of(models, labels, self.species, text, self.shots.metadata_names())

    def spectra(self, shot: ShotName) -> Spectra:
        """Read the mean spectrum and colour of each of a shot's larvae from its file.

        Returns
        -------
        Spectra
            With a row of `values` for each of the shot's `larvae`.
        """
        scored = self.shots[shot]
        return read_spectra(
            reopen(scored, self.calibrations.all(withdrawn=True))[0],
            [larva.outline for larva in scored.larvae],
        )

    def picture_path(self, shot_path: AnyPath, fingerprint: str) -> Path:
        """Return where a shot's annotated picture goes. The fingerprint keeps namesakes apart."""
        return self.folder / PICTURES_FOLDER / f"{Path(shot_path).stem[:60]}-{fingerprint[:8]}.jpg"

    def _open_folder(self, given: Path, near: Sequence[AnyPath], *, create: bool) -> None:
        self.folder = absolute(
            find_workspace(given, near) if create else find_existing_workspace(given, near)
        )
        if is_workspace(self.folder):
            return
        if not create:
            raise _not_a_workspace(given)
        if given == Path(DEFAULT_FOLDER):
            self.notes += [
                f"{other} holds corrections or details of shots from these folders, and this new workspace "
                f'does not. To go on with them, add: -w "{other}"'
                for other in workspaces_with_entries(near)
            ]
        _make_folder(self.folder)


def _not_a_workspace(folder: Path) -> HsiLabError:
    others = ", ".join(other.name for other in workspaces_beside(absolute(folder)))
    hint = f" Beside it: {others}." if others else ""
    return HsiLabError(f"{folder} is not a workspace. Run 'hsi-lab score' first, or name one with -w.{hint}")


def _make_folder(folder: Path) -> None:
    for table in (folder / name for name in TABLE_FILES):
        if os.path.exists(table) and not is_replaceable(table):
            raise HsiLabError(
                f"A workspace in {folder} would replace {table.name}, which hsi-lab did not write. "
                "Move that file, or name another folder with -w."
            )
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
