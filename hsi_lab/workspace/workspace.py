"""The workspace: one folder with the database, models, references, pictures and tables."""

from pathlib import Path
from typing import Self

from acquisition.errors import HsiLabError, writing
from acquisition.files import absolute
from hsi_lab.base.defaults import WORKSPACE_FOLDER
from hsi_lab.base.paths import AnyPath
from hsi_lab.pipeline.reload import reopen
from hsi_lab.pipeline.spectra import Spectra, read_spectra
from hsi_lab.workspace.calibrations import Calibrations
from hsi_lab.workspace.corrections import Corrections
from hsi_lab.workspace.database import DATABASE_FILE, Database
from hsi_lab.workspace.files import Files
from hsi_lab.workspace.fronds import Fronds
from hsi_lab.workspace.models import Models
from hsi_lab.workspace.shots import ShotName, Shots

DEFAULT_FOLDER = WORKSPACE_FOLDER
PICTURES_FOLDER = "pictures"


class Workspace:
    """An open workspace, to use in a ``with`` block and from one thread. Several may be open at once.

    Attributes
    ----------
    shots
        Results with their corrections applied; sample details, retakes and bursts.
    corrections
        What people changed, with undo and an audit trail.
    fronds
        Those examined and found empty; the treatments and the threshold that a census uses.
    models, calibrations
        Those kept in the workspace.
    """

    def __init__(self, folder: AnyPath = DEFAULT_FOLDER, *, create: bool = False) -> None:
        self.folder = absolute(Path(folder))
        with writing(self.folder):
            if not create and not is_workspace(self.folder):
                raise HsiLabError(
                    f"{folder} is not a workspace. Run 'hsi-lab score' first, or name one with -w."
                )
            self.folder.mkdir(parents=True, exist_ok=True)
        self.database = Database(self.folder)
        self.models = Models(self.database)
        self.calibrations = Calibrations(self.database)
        self.files = Files(self.database, self.models)
        self.shots = Shots(self.database, self.models)
        self.fronds = Fronds(self.database, self.shots, self.models)
        self.corrections = Corrections(self.database, self.shots)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def spectra(self, shot: ShotName) -> Spectra:
        """The mean spectrum and colour of each of a shot's larvae, read from its file now."""
        scored = self.shots[shot]
        return read_spectra(
            reopen(scored, self.calibrations.all(withdrawn=True))[0],
            [larva.outline for larva in scored.larvae],
        )

    def picture_path(self, shot_path: AnyPath, fingerprint: str) -> Path:
        """The fingerprint keeps apart two shots with one name."""
        return self.folder / PICTURES_FOLDER / f"{Path(shot_path).stem[:60]}-{fingerprint[:8]}.jpg"


def is_workspace(folder: Path) -> bool:
    return (folder / DATABASE_FILE).is_file()
