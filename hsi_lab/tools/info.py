"""`info`: what a cube holds, from its header and two of its bands."""

from typing import Any

import numpy as np

from acquisition.cube import ALL_ROWS, Cube
from hsi_lab.pipeline.frame import shown_bands
from hsi_lab.pipeline.reading import CubeProcessor, checked_cube


def cube_facts(processor: CubeProcessor) -> dict[str, Any]:
    """Gather the facts about a processed cube, as plain JSON values."""
    stored, cube = processor.stored, checked_cube(processor)
    indices = shown_bands(cube)
    stored_planes = stored.read(indices, ALL_ROWS)
    planes = processor.process(indices, stored_planes)
    wavelengths_nm = cube.wavelengths_nm.tolist()
    pan = None
    if stored.pan_path is not None:
        registered = processor.registered_pan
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
        "units": _units(cube),
        "mm_per_px": cube.mm_per_px and round(cube.mm_per_px, 9),
        "simulated": cube.simulated,
        "camera": cube.capture.camera,
        "time": cube.capture.time and cube.capture.time.isoformat(),
        "exposure_ms": cube.capture.exposure_ms,
        "references": [str(frame.path) for frame in processor.references.frames]
        if processor.references
        else [],
        "notes": cube.notes,
        "pan": pan,
        "pan_missing": cube.needs_pan,
        "saturated_share": processor.saturated_share(stored_planes),
        "bands": [
            {"index": index, "wavelength_nm": wavelengths_nm[index] if wavelengths_nm else None}
            | _levels(plane)
            for index, plane in zip(indices, planes, strict=True)
        ],
    }


def _units(cube: Cube) -> str:
    if cube.is_reflectance:
        return "reflectance"
    return "brightness" if cube.is_photo else "as stored"


def _levels(plane: np.ndarray) -> dict[str, Any]:
    known = plane[np.isfinite(plane)]
    levels = (known.min(), known.mean(dtype=np.float64), known.max()) if known.size else (None,) * 3
    return {
        name: None if level is None else float(f"{level:.6g}")
        for name, level in zip(("min", "mean", "max"), levels, strict=True)
    } | {"missing_px": plane.size - known.size}
