"""What a station is opened with: a workspace, a species, a camera, and the options for scoring."""

from dataclasses import dataclass, field
from pathlib import Path

from acquisition.cameras.names import camera_named
from classifiers.species import load_species
from hsi_lab.pipeline.options import Settings
from hsi_lab.station.controller import Station


@dataclass(frozen=True, kw_only=True)
class Bench:
    """The choices of the command line or the start page.

    Attributes
    ----------
    camera
        A name that `camera_named` takes.
    species
        A name or a file; None for the workspace's own.
    """

    workspace: Path
    camera: str = "simulator"
    species: str | None = None
    model: str | None = None
    settings: Settings = field(default_factory=Settings)

    def open(self) -> Station:
        """Open the workspace, making it if need be, and start the camera."""
        species = None if self.species is None else load_species(self.species)
        return Station(camera_named(self.camera), self.workspace, self.model, self.settings, species=species)
