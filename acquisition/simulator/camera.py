"""What an S185 makes of a tray: 50×50 spectra under a 1000×1000 pan image."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube, Floats
from acquisition.formats.options import S185_FIRST_NM, S185_STEP_NM
from acquisition.simulator.materials import Material, reflectance
from acquisition.simulator.rig import Rig
from acquisition.simulator.tray import SIDE_PX, Tray

SPECTRAL_SIDE_PX = 50
WAVELENGTHS_NM = S185_FIRST_NM + S185_STEP_NM * np.arange(125, dtype=np.float64)
_PAN_WHITE_COUNTS = 240
_SPECTRAL_BLUR_PX = 0.3
# An assumed silicon response under a halogen lamp. Spectra are noisier where it is low.
_RESPONSE = np.exp(-(((WAVELENGTHS_NM - 620) / 190) ** 2)).astype(np.float32)


@dataclass(frozen=True)
class Exposure:
    """The two images of one shot."""

    spectra: Cube
    """50×50×125 reflectance, in memory."""
    pan: NDArray[np.uint8]


def expose(tray: Tray, rig: Rig, rng: np.random.Generator) -> Exposure:
    """Photograph a tray with the rig's uneven light, blur and noise."""
    light = _light(rig, rng)
    lamp = 1 + rig.lamp_tint * (WAVELENGTHS_NM - WAVELENGTHS_NM[0]) / np.ptp(WAVELENGTHS_NM)
    spectra = reflectance(WAVELENGTHS_NM) * lamp.astype(np.float32)

    pan = (tray.materials @ (spectra @ _RESPONSE / _RESPONSE.sum())) * light
    pan = _with_noise(cv2.GaussianBlur(pan, (0, 0), rig.blur_px), np.float32(rig.noise), rng)

    coarse = np.stack([_spectral_view(tray.materials[..., material] * light, rig) for material in Material])
    band_noise = 0.4 * rig.noise / np.sqrt(_RESPONSE)[:, None, None]
    planes = _with_noise(np.tensordot(spectra.T, coarse, 1), band_noise, rng)
    cube = Cube(
        path=Path("simulator"),
        format="simulated",
        shape=(SPECTRAL_SIDE_PX, SPECTRAL_SIDE_PX, len(WAVELENGTHS_NM)),
        wavelengths_nm=WAVELENGTHS_NM,
        read=lambda indices, rows: planes[list(indices), rows],
        stored_type=planes.dtype,
        is_reflectance=True,
        simulated=True,
        mm_per_px=rig.mm_per_px * SIDE_PX / SPECTRAL_SIDE_PX,
        needs_pan=True,
    )
    return Exposure(cube, np.rint(pan * _PAN_WHITE_COUNTS).clip(0, 255).astype(np.uint8))


def _light(rig: Rig, rng: np.random.Generator) -> Floats:
    axis = np.linspace(-1, 1, SIDE_PX, dtype=np.float32)
    x = axis[None, :] - np.float32(0.25 * np.cos(rig.light_direction_rad))
    y = axis[:, None] - np.float32(0.25 * np.sin(rig.light_direction_rad))
    level = rig.light_level * rng.uniform(0.97, 1.03)
    return np.asarray(level * (1 - rig.light_falloff * (x**2 + y**2) / 2), np.float32)


def _spectral_view(plane: Floats, rig: Rig) -> Floats:
    x_px, y_px = rig.pan_offset_px
    shift = np.array([[1, 0, -x_px], [0, 1, -y_px]], np.float32)
    shifted = cv2.warpAffine(
        plane, shift, plane.shape, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
    coarse = cv2.resize(shifted, (SPECTRAL_SIDE_PX, SPECTRAL_SIDE_PX), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(coarse, (3, 3), _SPECTRAL_BLUR_PX), np.float32)


def _with_noise(
    signal: np.ndarray, noise_on_white: np.ndarray | np.float32, rng: np.random.Generator
) -> Floats:
    # Photon noise grows with the root of the signal, above a floor of read noise.
    spread = noise_on_white * np.sqrt(signal.clip(0) + 0.05)
    return np.asarray(signal + spread * rng.standard_normal(signal.shape, np.float32), np.float32)
