"""The guided calibration, and whether the last one still holds."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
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
from hsi_lab.tools.calibrate import store_references, store_scale

Step: TypeAlias = Literal["dark", "white", "scale"]

STEPS: dict[Step, str] = {
    "dark": "Put the cap on the lens, so that no light reaches the sensor.",
    "white": "Take the cap off, and fill the view with the white panel at the height of the tray.",
    "scale": "Lay the printed target flat under the camera, with its four squares in view.",
}


@dataclass
class GuidedCalibration:
    """The steps that remain, and the dark frame that waits for its white."""

    scratch: Path
    steps: list[Step] = field(default_factory=lambda: list(STEPS))
    dark: str | None = None

    def store(self, path: str, workspace: Path) -> str:
        """Keep a shot as the present step's, and say what was kept."""
        if self.steps[0] == "dark":
            self.dark = path
            return "Dark frame recorded."
        if self.steps[0] == "white":
            store_references(workspace=workspace, white=path, dark=self.dark)
            return "References stored."
        return f"Scale stored: {store_scale(path, workspace=workspace).mm_per_px:.4f} mm per pixel."


@dataclass(frozen=True)
class Status:
    """A line about a calibration, and whether it needs the operator."""

    text: str
    needs_attention: bool = False


def reference_status(stored: Cube, calibrations: Sequence[Calibration]) -> Status:
    if stored.is_reflectance or stored.is_photo:
        return Status("References: not needed")
    setup = Setup.of(stored)
    kept = calibration_for(setup, "references", calibrations)
    if kept is None:
        return Status("References: none; the paper is the white")
    age = abs(setup.time - kept.setup.time)
    if age > STALE_AFTER:
        return Status(f"References: stale, {_spoken(age)} old. Calibrate again", needs_attention=True)
    return Status(f"References: {_spoken(age)} old")


def scale_status(shot: ScoredShot) -> Status:
    if shot.model.whole:
        return Status("Scale: not needed")
    if shot.scale is None:
        return Status("Scale: none or expired, so no stages. Calibrate", needs_attention=True)
    return Status(f"Scale: {shot.scale.mm_per_px:.4g} mm/px, from {shot.scale.source}")


def printed_target(mm_per_px: float) -> Floats:
    """The bench target as the simulator's camera would have it laid before it."""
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
    return (
        f"{minutes} min" if minutes < 120 else f"{minutes // 60} h" if minutes < 2880 else f"{age.days} days"
    )
