"""`calibrate`: keep scales and references in the workspace, and write the printed target."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from acquisition.cube import ALL_ROWS
from acquisition.errors import HsiLabError, UsageError
from acquisition.outputs import replacing_own
from calibration.quality import sample, saturated_share
from calibration.scale import check_mm_per_px, mm_per_px_between
from calibration.stored import Calibration
from calibration.target import MATS, find_target
from hsi_lab.base.paths import AnyPath
from hsi_lab.finding import find_larvae
from hsi_lab.pipeline.frame import MIN_SIDE_PX, finding_bands, read_frame
from hsi_lab.pipeline.options import CubeOptions, Settings
from hsi_lab.pipeline.reading import CubeProcessor, Reader
from hsi_lab.workspace.workspace import DEFAULT_FOLDER, Workspace

_MAX_SATURATED_SHARE = 0.02
_MAX_SCALE_SPREAD = 0.02


def store_references(
    *, workspace: AnyPath = DEFAULT_FOLDER, valid_days: float = 7, **options: Unpack[CubeOptions]
) -> Calibration:
    """Keep references in the workspace, for the raw shots that their camera takes from now on.

    Parameters
    ----------
    valid_days
        How long they are used for.
    **options
        `white`, and any `dark` and `panel`.

    Returns
    -------
    Calibration
        What was stored.
    """
    references = Reader(Settings.of(**options)).named
    if references is None:
        raise UsageError("No reference was given. Name one with --white, and another with --dark.")
    for white in references.whites:
        bands = finding_bands(white)
        planes = white.read(bands, ALL_ROWS)
        if saturated_share(planes, white.value_per_count) > _MAX_SATURATED_SHARE:
            raise HsiLabError(f"{white.path} is saturated. Record the white with a shorter exposure.")
        seen = planes if white.pan_path is None else CubeProcessor(white).cube.read(bands, ALL_ROWS)
        if (
            min(seen.shape[1:]) >= MIN_SIDE_PX
            and (found := find_larvae(np.nan_to_num(seen)))
            and found.specimens
        ):
            raise HsiLabError(f"{white.path} shows objects. Record the white with nothing on the panel.")
        for dark in references.darks:
            if not (sample(planes).mean() > 1.5 * sample(dark.read(bands, ALL_ROWS)).mean()):
                raise HsiLabError(
                    f"{white.path} is hardly brighter than {dark.path}. Check which is which, and the lamp."
                )
    near = [frame.path for frame in references.frames]
    with Workspace(workspace, create=True, near=near) as opened:
        return opened.calibrations.add_references(references, 24 * valid_days)


def store_scale(
    shot: AnyPath,
    *,
    workspace: AnyPath = DEFAULT_FOLDER,
    points: Sequence[tuple[float, float]] | None = None,
    length_mm: float | None = None,
    mm_per_px: float | None = None,
    valid_days: float | None = None,
    rig: str | None = None,
    **options: Unpack[CubeOptions],
) -> Calibration:
    """Keep a scale in the workspace, for the shots that this shot's fixed rig takes from now on.

    Parameters
    ----------
    shot
        A shot of the printed target, which gives the scale unless one of the next is given.
    points, length_mm
        Two `(x, y)` points in pixels, and the distance between them.
    mm_per_px
        A scale that is known already.
    valid_days
        How long it is used for; by default 7.
    rig
        A name for the rig, which then stands for every shot in this one's folder. Photos need one,
        and so do cubes whose files give no serial number.

    Returns
    -------
    Calibration
        What was stored.
    """
    if (points is None) != (length_mm is None) or (
        points is not None and (len(points) != 2 or mm_per_px is not None)
    ):
        raise UsageError(
            "Give --from, --to and --length-mm together; or --mm-per-px; or none, to use the target."
        )
    processor = Reader(Settings.of(**options)).open(shot)
    cube = processor.cube
    if points is not None and length_mm is not None:
        if not all(0 <= x <= cube.shape[1] and 0 <= y <= cube.shape[0] for x, y in points):
            raise HsiLabError(
                f"{cube.path} is {cube.shape[1]} wide and {cube.shape[0]} high. Give X,Y within it."
            )
        mm_per_px = mm_per_px_between(points[0], points[1], length_mm)
    elif mm_per_px is None:
        planes = read_frame(processor).planes
        target = find_target(planes[len(planes) // 2])
        if target is None or target.scale is None:
            raise HsiLabError(
                f"{cube.path} does not show enough of the printed target. Lay it flat with three or more of "
                "its squares in view, or give two points with --from, --to and --length-mm."
            )
        if target.scale_spread > _MAX_SCALE_SPREAD:
            raise HsiLabError(
                f"{cube.path} was taken at a slant, so no one scale holds across it. "
                "Point the camera straight down, or keep the target in every shot."
            )
        mm_per_px = target.scale.mm_per_px
    hours = 24 * (7 if valid_days is None else valid_days)
    with Workspace(workspace, create=True, near=[shot]) as opened:
        return opened.calibrations.add_scale(
            processor.stored, round(check_mm_per_px(mm_per_px), 6), hours, rig
        )


def write_target(path: AnyPath, *, size: str = "bench", overwrite: bool = False) -> None:
    """Write the scale target, a page to print and lay the larvae on.

    Parameters
    ----------
    path
        Ends in `.pdf` or `.png`.
    size
        ``bench`` for a view of 130 mm or more, or ``a4`` for a phone.
    overwrite
        Also replace a file that hsi-lab did not write.
    """
    from calibration.target_page import write_page

    image_format = Path(path).suffix.casefold()[1:]
    if size.casefold() not in MATS or image_format not in ("pdf", "png"):
        raise UsageError(f"The target's file must end in .pdf or .png, and --size be {' or '.join(MATS)}.")
    with replacing_own(Path(path), overwrite=overwrite) as staged, staged.open("wb") as file:
        write_page(MATS[size.casefold()], file, image_format)
