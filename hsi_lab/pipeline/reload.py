"""Going back to a stored shot's file: for training, crops, colours and spectra."""

from collections.abc import Mapping, Sequence
from typing import Any

from acquisition.errors import HsiLabError
from calibration.stored import Calibration
from hsi_lab.pipeline.frame import Frame, read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import CubeProcessor, Reader
from hsi_lab.pipeline.results import ScoredShot


def revisit(shot: ScoredShot, calibrations: Sequence[Calibration], bands_nm: Sequence[float] = ()) -> Frame:
    """Read a stored shot's frame, processed as it was for its result."""
    return reopen(shot, calibrations, bands_nm)[1]


def reopen(
    shot: ScoredShot, calibrations: Sequence[Calibration], bands_nm: Sequence[float] = ()
) -> tuple[CubeProcessor, Frame]:
    """Read a stored shot's frame as `revisit` does, and also return what reads its other bands."""
    if "overwritten" in shot.flags:
        raise HsiLabError(
            f"{shot.path} is gone, and only its counts remain. Score a copy of it, if you have one."
        )
    used = [each for each in calibrations if shot.references == f"calibration {each.number}"]
    processor = Reader(Settings.of(**shot.settings), used).open(shot.path, shot.setup.time)
    frame = read_frame(processor, bands_nm, whole=shot.model.whole)
    if frame.fingerprint != shot.fingerprint:
        raise HsiLabError(
            f"{shot.path} has changed since it was scored. Score it again, or restore the file."
        )
    return processor, frame


def fingerprint_of(path: str, settings: Mapping[str, Any]) -> str | None:
    """Return the fingerprint of what a file holds now; None if it cannot be read."""
    # References play no part in it, and may be gone.
    options = {name: value for name, value in settings.items() if name not in ("white", "dark", "panel")}
    try:
        return read_frame(Reader(Settings.of(**options)).open(path), whole=True).fingerprint
    except HsiLabError:
        return None
