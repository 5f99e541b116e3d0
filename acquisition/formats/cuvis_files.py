"""Cubert's own `.cu3` and `.cu3s` files, through its cuvis SDK.

Written to the source of the SDK's Python wrapper (3.5). It has never been run against the SDK itself.
"""

import atexit
import contextlib
import gc
import io
import logging
import threading
from dataclasses import replace
from datetime import UTC
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from acquisition.extras import install_line
from acquisition.formats import arrays, fields
from acquisition.formats.cubert import COARSE_SIDE_PX, REFLECTANCE_COUNTS
from acquisition.formats.options import ReadOptions

_one_at_a_time = threading.Lock()  # the SDK promises nothing about threads


def open_cuvis_files(path: Path, options: ReadOptions) -> Cube:
    """Open a measurement. In a session of several, `options.dataset` is the number of one, from 0."""
    with _one_at_a_time:
        cuvis = load_sdk(f"{path} can only be read with", "; or export the file as ENVI")
        with reading(path, cuvis.cuvis_aux.SDKException, ValueError):
            cube, pan = cube_of(cuvis, _processed_measurement(cuvis, path, options), path)
    return replace(cube, pan=pan)


def count_measurements(path: Path) -> int:
    """Count the measurements in a `.cu3s` session. It is 1 if that fails, so that opening it explains why."""
    with _one_at_a_time, contextlib.suppress(HsiLabError):
        cuvis = load_sdk(f"{path} needs")
        with reading(path, cuvis.cuvis_aux.SDKException):
            return max(len(cuvis.SessionFile(path)), 1)
    return 1


def cube_of(cuvis: Any, measurement: Any, path: Path) -> tuple[Cube, NDArray[Any] | None]:
    """Copy a processed measurement out of the SDK, which frees its buffers with the measurement.

    Returns
    -------
    cube
        Reflectance if it was processed as such, and else counts.
    pan
        The `(rows, columns)` pan image of a cube that is too coarse to use alone; else None.
    """
    image = measurement.cube
    values = np.array(image.array)
    described = {
        "wavelength": image.wavelength or [],
        fields.EXPOSURE_FIELD: measurement.integration_time,
        fields.CAMERA_FIELD: measurement.serial_number,
        fields.TIME_FIELD: measurement.capture_time.replace(tzinfo=UTC).isoformat(),
    }
    if measurement.processing_mode == cuvis.ProcessingMode.Reflectance:
        described[fields.SCALE_FACTOR_FIELD] = REFLECTANCE_COUNTS
    array = arrays.Array.viewed(values.shape, values.view, band_axis=2)
    cube = arrays.cube_from_array(path, "cuvis", array, described, ReadOptions())
    if max(cube.shape[:2]) > COARSE_SIDE_PX:
        return cube, None
    pan = measurement.data.get("pan")
    return replace(cube, needs_pan=True), None if pan is None else np.array(np.atleast_3d(pan.array)[..., 0])


def load_sdk(needed_by: str, alternative: str = "") -> Any:
    """Return the `cuvis` module, started. The arguments begin and end the message if it cannot be had."""
    try:
        return _sdk()
    except (ImportError, OSError, NotImplementedError, AttributeError) as error:
        raise HsiLabError(
            f"{needed_by} Cubert's cuvis SDK, which did not load ({error}). Install the SDK, set the CUVIS "
            f"variable to its folder and run {install_line('cuvis')}. The versions of the SDK and of the "
            f"cuvis package must match exactly{alternative}."
        ) from error


@cache
def _sdk() -> Any:
    """Import and start the SDK, which allows that once in a process."""
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            cuvis = import_module("cuvis")
    except SystemExit as error:  # it prints the cause and exits where CUVIS is not set
        raise ImportError(printed.getvalue().strip()) from error
    # Each of the wrapper's exceptions logs a traceback as it is made.
    logging.getLogger().addFilter(_is_not_from_the_wrapper)
    try:
        cuvis.init(global_loglevel=logging.ERROR)  # it finds its settings by CUVIS_SETTINGS
    except cuvis.cuvis_aux.SDKException as error:
        raise ImportError(error) from error
    atexit.register(_shut_down, cuvis)
    return cuvis


def _is_not_from_the_wrapper(record: logging.LogRecord) -> bool:
    return record.module != "cuvis_aux"


def _shut_down(cuvis: Any) -> None:
    gc.collect()  # handles must be freed while the SDK still runs
    cuvis.shutdown()


def _processed_measurement(cuvis: Any, path: Path, options: ReadOptions) -> Any:
    """Load a measurement with its cube, as reflectance where it has its references."""
    if path.suffix.casefold() == ".cu3":
        source = measurement = cuvis.Measurement(path)
    else:
        source = cuvis.SessionFile(path)
        number = arrays.choose_array(path, [str(number) for number in range(len(source))], options)
        measurement = source.get_measurement(int(number))
        if measurement is None:
            raise HsiLabError(f"{path} has lost its measurement {number}. Copy the file again.")
    has_cube = "cube" in measurement.data
    if has_cube and measurement.processing_mode == cuvis.ProcessingMode.Reflectance:
        return measurement
    try:
        context = cuvis.ProcessingContext(source)
        references = (cuvis.ReferenceType.Dark, cuvis.ReferenceType.White)
        modes = cuvis.ProcessingMode
        context.processing_mode = (
            modes.Reflectance if all(map(context.has_reference, references)) else modes.Raw
        )
        return context.apply(measurement)
    except cuvis.cuvis_aux.SDKException:
        if has_cube:  # saved without its sensor data or its calibration
            return measurement
        raise
