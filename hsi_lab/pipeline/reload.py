"""Going back to a stored shot's file: for training, crops, colours and spectra."""

from collections.abc import Sequence

from acquisition.errors import HsiLabError
from calibration.stored import Calibration
from hsi_lab.pipeline.frame import Frame, read_frame
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.reading import CubeProcessor, Reader
from hsi_lab.pipeline.results import ScoredShot


def revisit(shot: ScoredShot, calibrations: Sequence[Calibration], bands_nm: Sequence[float] = ()) -> Frame:
    """The shot's frame, processed as it was for its result."""
    return reopen(shot, calibrations, bands_nm)[1]


def reopen(
    shot: ScoredShot, calibrations: Sequence[Calibration], bands_nm: Sequence[float] = ()
) -> tuple[CubeProcessor, Frame]:
    """`revisit`, for a caller that wants other bands too."""
    used = [each for each in calibrations if shot.references == f"calibration {each.number}"]
    processor = Reader(Settings.of(**shot.settings), used).open(shot.path, shot.setup.time)
    frame = read_frame(processor, bands_nm, whole=shot.model.whole)
    if frame.fingerprint != shot.fingerprint:
        raise HsiLabError(
            f"{shot.path} has changed since it was scored. Score it again, or restore the file."
        )
    return processor, frame
