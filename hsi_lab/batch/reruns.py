"""Decide whether a known shot's result still holds, and what scoring it again must keep."""

import math
from dataclasses import replace

import numpy as np

from acquisition.scan import ShotFiles
from calibration.scale import Scale
from calibration.stored import Setup, calibration_for
from hsi_lab.batch.job import Job, Task
from hsi_lab.workspace.edits import transform_box
from hsi_lab.workspace.files import KnownShot

_EARLIER_OPTION = "earlier option"


def is_current(job: Job, known: KnownShot, path: str) -> bool:
    """Tell whether scoring the shot again from `path` would give the same result."""
    setup = setup_at(job, known.setup, path)
    return known.job == job.digest(setup, simulated=known.simulated, photo=known.photo)


def setup_at(job: Job, first: Setup, path: str) -> Setup:
    """Return a known shot's setup, now that it lies at `path`. One that was moved keeps its rig."""
    here = replace(first, path=path)
    if first.path == path or calibration_for(here, "scale", job.reader.calibrations):
        return here
    return first if calibration_for(first, "scale", job.reader.calibrations) else here


def task_for(job: Job, files: ShotFiles, signature: str, known: KnownShot | None) -> Task:
    """Return the task of scoring some files, with the time, scale and region that their shot had."""
    if known is None:
        return Task(files, signature)
    setup = setup_at(job, known.setup, files.path)
    scale = None
    if setup.path != files.path and (kept := calibration_for(setup, "scale", job.reader.calibrations)):
        scale = Scale(kept.mm_per_px or 0, f"calibration {kept.number}")
    elif known.scale is not None and known.scale.source in ("option", _EARLIER_OPTION):
        scale = replace(known.scale, source=_EARLIER_OPTION)
    return Task(files, signature, first_setup=setup, earlier_scale=scale, earlier_region=known.region)


def transformed(known: KnownShot, matrix: np.ndarray) -> KnownShot:
    """Return a known shot with the scale and region that it has in a turned or resized picture."""
    scale, region = known.scale, known.region
    if scale is not None:
        zoom = math.sqrt(abs(np.linalg.det(matrix[:, :2])))
        scale = Scale(round(scale.mm_per_px / zoom, 6), scale.source)
    return replace(known, scale=scale, region=region and transform_box(region, matrix))
