"""Cubert's own `.cu3` and `.cu3s` files, through its cuvis SDK.

Written to the source of the SDK's Python wrapper (3.5). It has never been run against the SDK itself.
"""

import contextlib
import io
import logging
import threading
from datetime import UTC
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.cube import Cube
from acquisition.errors import HsiLabError, reading
from acquisition.extras import install_line
from acquisition.formats import arrays, fields
from acquisition.formats.cubert import REFLECTANCE_COUNTS
from acquisition.formats.options import ReadOptions

_one_at_a_time = threading.Lock()  # the SDK promises nothing about threads


def open_cuvis_files(path: Path, options: ReadOptions) -> Cube:
    """Open a measurement. In a session of several, `options.dataset` is the number of one, from 0."""
    with _one_at_a_time:
        cuvis = load_sdk(f"{path} can only be read with", "; or export the file as ENVI")
        with reading(path, cuvis.cuvis_aux.SDKException, ValueError):
            return cube_of(cuvis, _measurement(cuvis, path, options), path)


def cube_of(cuvis: Any, measurement: Any, path: Path) -> Cube:
    """A processed measurement's cube. It is a copy, since the SDK frees its buffer with the measurement."""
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
    return arrays.cube_from_array(path, "cuvis", array, described, ReadOptions())


def load_sdk(needed_by: str, alternative: str = "") -> Any:
    """The `cuvis` module, started. The arguments begin and end the message if it cannot be had."""
    try:
        return _sdk()
    except (ImportError, OSError, SystemExit, NotImplementedError) as error:
        raise HsiLabError(
            f"{needed_by} Cubert's cuvis SDK, which did not load. Install the SDK, set the CUVIS variable "
            f"to its folder and run {install_line('cuvis')}{alternative}."
        ) from error


@cache
def _sdk() -> Any:
    with contextlib.redirect_stdout(io.StringIO()):  # it prints, then exits, where CUVIS is not set
        cuvis = import_module("cuvis")
    try:
        cuvis.init(global_loglevel=logging.ERROR)
    except cuvis.cuvis_aux.SDKException as error:
        raise ImportError(error) from error
    return cuvis


def _measurement(cuvis: Any, path: Path, options: ReadOptions) -> Any:
    if path.suffix.casefold() == ".cu3":
        return cuvis.Measurement(path)
    session = cuvis.SessionFile(path)
    frame = arrays.choose_array(path, [str(number) for number in range(len(session))], options)
    measurement = session.get_measurement(int(frame))
    if measurement is None:
        raise HsiLabError(f"{path} has lost its frame {frame}. Choose another with --dataset.")
    # A stored cube may be a preview or raw counts even where the session holds its references.
    context = cuvis.ProcessingContext(session)
    calibrated = all(map(context.has_reference, (cuvis.ReferenceType.Dark, cuvis.ReferenceType.White)))
    context.processing_mode = cuvis.ProcessingMode.Reflectance if calibrated else cuvis.ProcessingMode.Raw
    return context.apply(measurement)
