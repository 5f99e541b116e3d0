"""Calibrations made once and kept, and which of them a shot gets."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, Self, TypeAlias

from acquisition.cube import Cube
from acquisition.storage import Shape
from calibration.panel import PERFECT_WHITE, Panel

Kind: TypeAlias = Literal["scale", "references"]

_MADE_AFTERWARDS = timedelta(hours=12)  # calibrating at the end of a shift is as good as at its start


@dataclass(frozen=True, slots=True)
class Setup:
    """The camera, its frame as stored, and the time of a shot."""

    camera: str
    shape: Shape
    time: datetime

    @classmethod
    def of(cls, stored: Cube) -> Self:
        assert stored.capture.time is not None
        return cls(
            "simulator" if stored.simulated else stored.capture.camera, stored.shape, stored.capture.time
        )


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

    def covers(self, shot: Setup) -> bool:
        own = self.setup
        return (
            own.camera == shot.camera
            and own.shape[self.any_rows :] == shot.shape[self.any_rows :]
            and -_MADE_AFTERWARDS <= shot.time - own.time <= timedelta(hours=self.valid_hours)
        )


def calibration_for(shot: Setup, kind: Kind, calibrations: Iterable[Calibration]) -> Calibration | None:
    """The last made before the shot, since the rig may have changed after it; else the first after."""
    return min(
        (each for each in calibrations if each.kind == kind and each.covers(shot)),
        key=lambda each: (each.setup.time > shot.time, abs(shot.time - each.setup.time), -each.number),
        default=None,
    )
