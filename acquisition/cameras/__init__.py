"""Cameras. Adding one takes a class that follows `protocol.Camera`, and an entry in `CAMERAS`."""

from collections.abc import Callable
from pathlib import Path

from acquisition.cameras.cuvis import CuvisCamera
from acquisition.cameras.folders import FolderCamera, ReplayCamera
from acquisition.cameras.protocol import Camera
from acquisition.cameras.simulator import SimulatedCamera
from acquisition.errors import HsiLabError, UsageError

CAMERAS: dict[str, Callable[[str], Camera]] = {
    "simulator": lambda _: SimulatedCamera(),
    "replay": lambda folder: ReplayCamera(_folder(folder)),
    "folder": lambda folder: FolderCamera(_folder(folder)),
    "cuvis": lambda folder: CuvisCamera(_folder(folder) if folder else None),
}


def camera_named(name: str) -> Camera:
    """From ``simulator``, ``replay:DIR``, ``folder:DIR``, ``cuvis`` or ``cuvis:DIR``. It is not yet open."""
    kind, _, argument = name.partition(":")
    if kind.casefold() not in CAMERAS:
        raise UsageError(f"--camera is {name}. Give simulator, replay:DIR, folder:DIR or cuvis.")
    return CAMERAS[kind.casefold()](argument)


def _folder(given: str) -> Path:
    if not given:
        raise UsageError("--camera needs a folder after a colon, as in folder:exports.")
    if not (folder := Path(given).expanduser().absolute()).is_dir():
        raise HsiLabError(f"{folder} is not a folder. Check the path given to --camera.")
    return folder
