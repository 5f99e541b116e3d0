"""`info`: what a cube holds, from its header and two of its bands."""

from contextlib import suppress
from typing import Any

import numpy as np

from acquisition.cube import ALL_ROWS
from acquisition.errors import HsiLabError
from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.reading import Developer


def cube_facts(developer: Developer) -> dict[str, Any]:
    """Facts about a developed cube, as plain JSON values."""
    stored, cube = developer.stored, developer.cube
    indices = list(range(cube.shape[2])) if cube.is_photo else [cube.shape[2] // 2]
    if not cube.is_photo:
        with suppress(HsiLabError):
            indices = list(dict.fromkeys(cube.band_indices(PUBLISHED_BANDS_NM)))
    stored_planes = stored.read(indices, ALL_ROWS)
    planes = developer.develop(indices, stored_planes)
    wavelengths_nm = cube.wavelengths_nm.tolist()
    pan = None
    if stored.pan_path is not None:
        registered = developer.registered_pan
        pan = {
            "path": str(stored.pan_path),
            "offset_px": registered.offset_px,
            "correlation": round(registered.correlation, 3),
        }
    return {
        "path": str(cube.path),
        "format": cube.format,
        "shape": cube.shape,
        "stored_shape": stored.shape,
        "stored_type": stored.stored_type.name,
        "wavelengths_nm": wavelengths_nm,
        "bad_bands": sorted(cube.bad_bands),
        "units": "reflectance" if cube.is_reflectance else "brightness" if cube.is_photo else "as stored",
        "mm_per_px": cube.mm_per_px and round(cube.mm_per_px, 9),
        "simulated": cube.simulated,
        "pan": pan,
        "pan_missing": cube.needs_pan,
        "saturated_share": developer.saturated_share(stored_planes),
        "bands": [
            {"index": index, "wavelength_nm": wavelengths_nm[index] if wavelengths_nm else None}
            | _levels(plane)
            for index, plane in zip(indices, planes, strict=True)
        ],
    }


def _levels(plane: np.ndarray) -> dict[str, Any]:
    known = plane[np.isfinite(plane)]
    levels = (known.min(), known.mean(dtype=np.float64), known.max()) if known.size else (None,) * 3
    return {
        name: None if level is None else float(f"{level:.6g}")
        for name, level in zip(("min", "mean", "max"), levels, strict=True)
    } | {"missing_px": plane.size - known.size}
