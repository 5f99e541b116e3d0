"""Cameras by name. Adding one takes a class that follows `protocol.Camera`, and an entry in `CAMERAS`."""

from collections.abc import Callable
from pathlib import Path

from acquisition.cameras.cuvis import CuvisCamera
from acquisition.cameras.folders import FolderCamera, ReplayCamera
from acquisition.cameras.opencv import UsbCamera, VideoCamera
from acquisition.cameras.protocol import Camera
from acquisition.cameras.simulator import SimulatedCamera
from acquisition.errors import HsiLabError, UsageError

CAMERAS: dict[str, Callable[[str], Camera]] = {
    "simulator": lambda _: SimulatedCamera(),
    "usb": lambda number: UsbCamera(_device_number(number)),
    "cuvis": lambda calibration: CuvisCamera(_existing(calibration) if calibration else None),
    "folder": lambda folder: FolderCamera(_folder(folder)),
    "replay": lambda folder: ReplayCamera(_folder(folder)),
    "video": lambda file: VideoCamera(_existing(file)),
}


def camera_named(name: str) -> Camera:
    """Make a camera, not yet open, from a name such as ``simulator``, ``usb:1`` or ``folder:exports``."""
    kind, _, argument = name.partition(":")
    if kind.casefold() not in CAMERAS:
        raise UsageError(
            f"--camera is {name}. Give simulator, usb, usb:N, cuvis:FILE, folder:DIR, replay:DIR "
            "or video:FILE."
        )
    return CAMERAS[kind.casefold()](argument)


def _device_number(given: str) -> int:
    if given and not (given.isdecimal() and len(given) <= 2):
        raise UsageError(f"--camera is usb:{given}. Give usb for the first camera, or usb:1 for the second.")
    return int(given or 0)


def _existing(given: str) -> Path:
    if not given:
        raise UsageError("--camera needs a path after a colon, as in folder:exports or video:tray.mp4.")
    path = Path(given).expanduser().absolute()
    if not path.exists():
        raise HsiLabError(f"{path} does not exist. Check the path given to --camera.")
    return path


def _folder(given: str) -> Path:
    folder = _existing(given)
    if not folder.is_dir():
        raise HsiLabError(f"{folder} is not a folder. Check the path given to --camera.")
    return folder
