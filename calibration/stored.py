"""Calibrations made once and kept, and which of them a shot gets."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, Self, TypeAlias

from acquisition.cube import Cube
from acquisition.storage import Shape
from calibration.panel import PERFECT_WHITE, Panel

Kind: TypeAlias = Literal["scale", "references"]

_NO_SERIALS = ("", "n/a", "na", "none", "null", "unknown")
_MADE_AFTERWARDS = timedelta(hours=12)  # calibrating at the end of a shift is as good as at its start


@dataclass(frozen=True, slots=True)
class Setup:
    """The camera, its frame as stored, and the time of a shot.

    Attributes
    ----------
    has_serial
        Whether `camera` names one camera on a stand. A model's name does not, nor does a photo's camera.
    path
        The shot's file, whose folder may have been named as a rig's.
    """

    camera: str
    shape: Shape
    time: datetime
    has_serial: bool = False
    path: str = field(default="", compare=False)

    @classmethod
    def of(cls, stored: Cube) -> Self:
        """Return the setup of a cube as its file stores it."""
        assert stored.capture.time is not None
        camera = "simulator" if stored.simulated else stored.capture.camera
        is_a_serial = camera.casefold().strip("0 -?") not in _NO_SERIALS
        has_serial = stored.simulated or (
            is_a_serial and not stored.is_photo and not stored.capture.is_model_name
        )
        return cls(camera, stored.shape, stored.capture.time, has_serial, os.path.abspath(stored.path))

    def rig_among(self, rigs: Mapping[str, str]) -> str:
        """Return the rig of the nearest folder above the shot that `rigs` names; empty if there is none."""
        folders = [folder for folder in rigs if self.path.startswith(folder.rstrip(os.sep) + os.sep)]
        return rigs[max(folders, key=len)] if folders else ""


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A scale, or a set of references, that holds for one camera and frame size for a while."""

    number: int
    kind: Kind
    setup: Setup
    valid_hours: float
    exposure_ms: float | None = None
    any_rows: bool = False
    """For a line scanner, whose shots differ in length."""
    mm_per_px: float | None = None
    white: tuple[str, ...] = ()
    dark: tuple[str, ...] = ()
    panel: Panel = PERFECT_WHITE
    rig: str = ""
    """The named rig that a scale was measured on."""
    rigs: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    """Every folder that has been named as a rig's, with the rig's name."""

    def covers(self, shot: Setup) -> bool:
        """Tell whether it serves a shot. A scale depends on the camera's distance, and so on the rig."""
        return self.fits(shot) and (self.kind != "scale" or self._is_of_same_rig(shot))

    def _is_of_same_rig(self, shot: Setup) -> bool:
        rig = shot.rig_among(self.rigs)
        if rig and self.rig:
            return rig == self.rig
        # An unnamed rig's scale holds for the shot that it was measured in, and not for one that replaced it.
        return shot.has_serial or (shot.path, shot.time) == (self.setup.path or None, self.setup.time)

    def fits(self, shot: Setup) -> bool:
        """Tell whether a shot has the same kind of camera and frame, and falls within the period."""
        own = self.setup
        return (
            own.camera == shot.camera
            and own.shape[self.any_rows :] == shot.shape[self.any_rows :]
            and -_MADE_AFTERWARDS <= shot.time - own.time <= timedelta(hours=self.valid_hours)
        )


def calibration_for(shot: Setup, kind: Kind, calibrations: Iterable[Calibration]) -> Calibration | None:
    """Return the last calibration made before a shot, since the rig may have changed; else the next one."""
    return min(
        (each for each in calibrations if each.kind == kind and each.covers(shot)),
        key=lambda each: (each.setup.time > shot.time, abs(shot.time - each.setup.time), -each.number),
        default=None,
    )
