"""A simulated S185 that gives raw counts of a tray on which most larvae move."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import cv2
import numpy as np

from acquisition.cameras.protocol import Camera, CameraFrame, Pacer, Subject
from acquisition.cube import Cube, Floats
from acquisition.errors import HsiLabError
from acquisition.formats import arrays, fields
from acquisition.formats.options import ReadOptions
from acquisition.simulator.camera import SPECTRAL_SIDE_PX, WAVELENGTHS_NM, expose
from acquisition.simulator.cases import STAGES
from acquisition.simulator.materials import Material
from acquisition.simulator.rig import Rig
from acquisition.simulator.tray import SIDE_PX, Tray, TrueLarva, lay_tray

Fault: TypeAlias = Literal["saturation", "dropped frames", "disconnection", "blank frames"]

_GOOD_EXPOSURE_MS = 10.0
_EXPOSURE_RANGE_MS = (0.5, 100.0)
_FULL_SCALE, _DARK_LEVEL, _WHITE_COUNTS = 4095, 100, 3400
_WHITE_PANEL = 1.18  # times the paper
_RESTING_SHARE = 0.25
_SWAY_PX = 3.0
_NOISE_PLANES = 4


@dataclass(frozen=True)
class _Mover:
    """A larva whose front end sways from side to side."""

    window: tuple[slice, slice]
    grid: Floats
    sway: Floats
    """`(rows, columns, 2)`: how far each pixel of the window moves at the end of a sway."""
    period_s: float
    phase_rad: float


class SimulatedCamera(Camera):
    """A camera to practise on. A seed gives the same trays in the same order, however many frames are taken.

    Attributes
    ----------
    truth, moving
        The larvae on the tray in view, and those of them that move.
    """

    name = "simulator"
    exposure_range_ms: tuple[float, float] | None = _EXPOSURE_RANGE_MS
    has_auto_exposure = True
    gives_simulated_frames = True

    def __init__(
        self, *, seed: int | None = None, larvae: int | None = None, frames_per_s: float = 25
    ) -> None:
        self.rig = replace(Rig(), noise=0.0)
        self.truth: list[TrueLarva] = []
        self.moving: list[TrueLarva] = []
        self._tray_rng, self._noise_rng = np.random.default_rng(seed).spawn(2)
        self._larvae = larvae
        self._pacer = Pacer(frames_per_s)
        self._noise = Rig().noise * self._noise_rng.standard_normal(
            (SIDE_PX + _NOISE_PLANES * 16, SIDE_PX), np.float32
        )
        self._exposure_ms = _GOOD_EXPOSURE_MS
        self._automatic = False
        self._is_open = False
        self._number = 0
        self._faults_end_s: dict[Fault, float] = {}
        # A deque, so that a subject announced while the last is being laid out is not lost.
        self._expected: deque[Subject] = deque(["tray"], maxlen=1)
        self._scene: tuple[Floats, Floats, list[_Mover]]

    def open(self) -> None:
        self._check_connected()
        self._is_open = True

    def close(self) -> None:
        self._is_open = False

    def set_exposure(self, exposure_ms: float | None) -> None:
        self._automatic = exposure_ms is None
        self._exposure_ms = exposure_ms or self._exposure_ms

    def expect(self, subject: Subject) -> None:
        """Lay a new tray, the lens cap, the white panel or a 1000×1000 print (1 is paper) before the lens."""
        self._expected.append(subject)

    def drills(self) -> Mapping[str, Callable[[], None]]:
        return {fault: partial(self.fail, fault) for fault in get_args(Fault)}

    def fail(self, fault: Fault, duration_s: float = 3) -> None:
        """Have a fault from now on, for so long."""
        self._faults_end_s[fault] = time.monotonic() + duration_s

    def grab(self, timeout_s: float) -> CameraFrame | None:
        self._check_connected()
        if not self._is_open:
            raise HsiLabError("The simulator is closed. Open it first.")
        if not self._pacer.wait(timeout_s):
            return None
        taken_s = time.monotonic()
        if self._expected:
            self._scene = self._arrange(self._expected.pop())
        self._number += 4 if self._has("dropped frames") else 1
        spectra, pan, movers = self._scene
        gain = self._exposure_ms / _GOOD_EXPOSURE_MS * (3 if self._has("saturation") else 1)
        if self._has("blank frames"):
            gain = 0
        pan_counts = self._pan_counts(_moved(pan, movers), gain)
        counts = (
            spectra * (gain * _WHITE_COUNTS)
            + _DARK_LEVEL
            + 6 * self._noise_rng.standard_normal(spectra.shape, np.float32)
        )
        cube = self._cube(counts.clip(0, _FULL_SCALE).astype(np.uint16))
        if self._automatic:
            brightest = max(float(pan_counts[::20, ::20].max()), 8)
            step = 0.6 if brightest >= 255 else (215 / brightest) ** 0.5
            self._exposure_ms = float(np.clip(round(self._exposure_ms * step, 2), *_EXPOSURE_RANGE_MS))
        return CameraFrame(number=self._number, cube=cube, pan=pan_counts, taken_s=taken_s)

    def _has(self, fault: Fault) -> bool:
        return time.monotonic() < self._faults_end_s.get(fault, 0)

    def _check_connected(self) -> None:
        if self._has("disconnection"):
            raise HsiLabError("The simulated camera is unplugged. It will be back in a moment.")

    def _arrange(self, what: Subject) -> tuple[Floats, Floats, list[_Mover]]:
        if what == "tray":
            count = int(self._tray_rng.integers(5, 15)) if self._larvae is None else self._larvae
            tray = lay_tray(self._tray_rng.choice(list(STAGES), count).tolist(), self.rig, self._tray_rng)
        else:
            tray = Tray(np.zeros((SIDE_PX, SIDE_PX, len(Material)), np.float32), [])
            tray.materials[..., Material.PAPER] = (
                {"dark": 0, "white": _WHITE_PANEL}[what]
                if isinstance(what, str)
                else what(self.rig.mm_per_px)
            )
        exposure = expose(tray, self.rig, self._tray_rng)
        self.truth = tray.larvae
        self.moving = [larva for larva in tray.larvae if self._tray_rng.random() > _RESTING_SHARE]
        spectra = exposure.spectra.read(range(len(WAVELENGTHS_NM)), slice(None))
        return (
            spectra,
            exposure.pan.astype(np.float32),
            [_mover(larva, self._tray_rng) for larva in self.moving],
        )

    def _pan_counts(self, pan: Floats, gain: float) -> np.ndarray:
        # Drawing a million normal values would take longer than scoring the frame.
        top = int(self._noise_rng.integers(len(self._noise) - SIDE_PX))
        return cv2.addWeighted(
            pan, gain, self._noise[top : top + SIDE_PX], 200 * max(gain, 0.05) ** 0.5, 0, dtype=cv2.CV_8U
        )

    def _cube(self, counts: np.ndarray) -> Cube:
        described = {
            "wavelength": WAVELENGTHS_NM,
            fields.SIMULATED_FIELD: "true",
            fields.MM_PER_PX_FIELD: self.rig.mm_per_px * SIDE_PX / SPECTRAL_SIDE_PX,
            fields.EXPOSURE_FIELD: self._exposure_ms,
            fields.TIME_FIELD: datetime.now().astimezone().isoformat(),
        }
        array = arrays.Array.viewed(counts.shape, counts.view, band_axis=0)
        return replace(
            arrays.cube_from_array(Path("The frame"), "simulated", array, described, ReadOptions()),
            needs_pan=True,
        )


def _mover(larva: TrueLarva, rng: np.random.Generator) -> _Mover:
    outline = np.array(larva.outline_px, np.int32)
    x, y, width, height = cv2.boundingRect(outline)
    left, top = max(x - 12, 0), max(y - 12, 0)
    right, bottom = min(x + width + 12, SIDE_PX), min(y + height + 12, SIDE_PX)
    grid = np.dstack(np.meshgrid(np.arange(right - left), np.arange(bottom - top))).astype(np.float32)
    body = cv2.fillPoly(np.zeros(grid.shape[:2], np.uint8), [outline - (left, top)], 1)
    # Whole near the case, and gone before it could reach a neighbour.
    hold = (2 - cv2.distanceTransform(1 - body, cv2.DIST_L2, 3) / 4).clip(0, 1)
    centre = np.array([larva.x_px - left, larva.y_px - top])
    tail = max(outline - (left, top), key=lambda point: float(np.linalg.norm(point - centre)))
    arm = grid - tail
    sway = arm[..., ::-1] * (-1, 1) * hold[..., None] * _SWAY_PX / max(width, height)
    return _Mover(
        (slice(top, bottom), slice(left, right)),
        grid,
        sway.astype(np.float32),
        rng.uniform(1, 2),
        rng.uniform(0, 6),
    )


def _moved(pan: Floats, movers: list[_Mover]) -> Floats:
    moved, now_s = pan.copy(), time.monotonic()
    for mover in movers:
        share = np.float32(np.sin(2 * np.pi * now_s / mover.period_s + mover.phase_rad))
        source = moved[mover.window]
        source[:] = cv2.remap(
            source, mover.grid + share * mover.sway, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
    return moved
