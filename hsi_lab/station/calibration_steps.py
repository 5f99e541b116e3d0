"""The steps of a calibration, and whether the last one still holds."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, TypeAlias

import cv2
import numpy as np

from acquisition.cube import Cube, Floats
from acquisition.errors import HsiLabError
from acquisition.simulator.tray import SIDE_PX
from calibration.references import STALE_AFTER
from calibration.stored import Calibration, Setup, calibration_for
from calibration.target import MATS
from hsi_lab.pipeline.results import ScoredShot
from hsi_lab.station.language import decimal, tr, translatable

Step: TypeAlias = Literal["dark", "white", "scale"]

STEPS: dict[Step, tuple[str, str]] = {
    "dark": (
        translatable("dark frame"),
        translatable("Put the cap on the lens, so that no light reaches the sensor."),
    ),
    "white": (
        translatable("white panel"),
        translatable("Take the cap off, and fill the view with the white panel at the height of the tray."),
    ),
    "scale": (
        translatable("scale"),
        translatable("Lay the printed target flat under the camera, with its four squares in view."),
    ),
}
"""The name and the instruction of each."""


@dataclass(frozen=True)
class CalibrationStatus:
    """A line about a calibration, and whether it needs the operator."""

    text: str
    needs_attention: bool = False


def reference_status(stored: Cube, calibrations: Sequence[Calibration]) -> CalibrationStatus:
    """Say which references serve this raw cube, and whether they are stale."""
    if stored.is_reflectance or stored.is_photo:
        return CalibrationStatus(tr("References: not needed"))
    setup = Setup.of(stored)
    kept = calibration_for(setup, "references", calibrations)
    if kept is None:
        return CalibrationStatus(tr("References: none; the paper is the white"))
    age = abs(setup.time - kept.setup.time)
    if age > STALE_AFTER:
        text = tr("References: stale, {age} old. Calibrate again", age=_spoken(age))
        return CalibrationStatus(text, needs_attention=True)
    return CalibrationStatus(tr("References: {age} old", age=_spoken(age)))


def scale_status(shot: ScoredShot) -> CalibrationStatus:
    """Say what a shot's scale is and where it came from, or that one is missing."""
    if shot.model.whole:
        return CalibrationStatus(tr("Scale: not needed"))
    if shot.scale is None:
        return CalibrationStatus(tr("Scale: none or expired, so no stages. Calibrate"), needs_attention=True)
    size = decimal(shot.scale.mm_per_px, ".4g")
    source = " ".join(map(tr, shot.scale.source.split()))
    return CalibrationStatus(tr("Scale: {size} mm/px ({source})", size=size, source=source))


def printed_target(mm_per_px: float) -> Floats:
    """Draw the middle 1000×1000 pixels of the bench target at a scale, where 1 is paper."""
    from calibration.target_page import PNG_PX_PER_MM, write_page

    page_file = io.BytesIO()
    write_page(MATS["bench"], page_file, "png")
    page = cv2.imdecode(np.frombuffer(page_file.getvalue(), np.uint8), cv2.IMREAD_GRAYSCALE)
    if page is None:
        raise HsiLabError("The scale target could not be drawn. Reinstall matplotlib.")
    half_px = round(SIDE_PX * mm_per_px * PNG_PX_PER_MM / 2)
    middle = tuple(slice(side // 2 - half_px, side // 2 + half_px) for side in page.shape)
    return np.asarray(
        0.08 + 0.92 * cv2.resize(page[middle], (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA) / 255,
        np.float32,
    )


def _spoken(age: timedelta) -> str:
    minutes = age // timedelta(minutes=1)
    if minutes < 120:
        return tr("{count} min", count=minutes)
    return tr("{count} h", count=minutes // 60) if age.days < 2 else tr("{count} days", count=age.days)
