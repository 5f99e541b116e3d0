"""Judging a frame: whether it shows a tray at all, and whether it is good enough to stage."""

from dataclasses import dataclass

import numpy as np

from acquisition.errors import BlankError, HsiLabError
from calibration.quality import edge_contrast_and_blur, noise_level, sample
from calibration.references import STALE_AFTER
from calibration.scale import Scale
from hsi_lab.finding import Finding
from hsi_lab.pipeline.frame import Frame
from hsi_lab.pipeline.reading import CubeProcessor

# Each pair is the level at which a shot is flagged, and the one at which it fails or is not staged.
_SATURATED_SHARE = (0.005, 0.25)
_CONTRAST_TO_NOISE = (15, 6)
_BLUR_MM = (0.3, 0.45)
_SHARP_EDGE_PX = 1.0  # what a sharp edge measures through pixels and the slope's own filter
_EDGES_MEASURED = 4
_DIMMEST_PAPER = 0.2
_DARK_LEVEL_COUNTS = (400, 2500)  # surely dark below the first, and possibly up to the second
_BANDS_COMPARED = 8
_FLAT_SPECTRUM = 0.03


@dataclass(frozen=True)
class Fault:
    """A flag on a shot, and what to tell the user."""

    flag: str
    message: str
    prevents_staging: bool = False


UNREADABLE_TARGET = Fault(
    "target_unreadable", "The scale target gave no scale: lay it flat, with at least three squares in view."
)
_UNFAMILIAR_SCENE = Fault(
    "unfamiliar_scene",
    "The finder does not know this kind of scene well. Check its outlines, or teach it ('hsi-lab teach').",
)


def check_tray_seen(frame: Frame, found: Finding | None, *, shows_target: bool) -> Finding:
    """Refuse a saturated, black or blank frame, and a scene without a tray."""
    cube = frame.cube
    has_larvae = found is not None and bool(found.specimens)
    # Cameras and scanners often burn out the paper on purpose, and a photo is only ever measured.
    if frame.saturated_share > _SATURATED_SHARE[1] and not (cube.is_photo and (has_larvae or shows_target)):
        raise HsiLabError(
            f"{cube.path} is saturated in {frame.saturated_share:.0%} of its frame. "
            "Retake it with a shorter exposure."
        )
    # A capped lens gives an even frame too, which must not pass for an empty tray.
    if not has_larvae and _is_dark(frame, found.ground_level if found else float(sample(frame.pixels).max())):
        raise HsiLabError(
            f"{cube.path} is black or too dark to show a tray. Check the lamp, the lens cap and the exposure."
        )
    if found is None:
        raise HsiLabError(
            f"{cube.path} shows no tray: there is no large, plain ground in view. "
            "Lay the larvae on white paper that fills most of the frame, or give its place with --region."
        )
    if not has_larvae:
        check_not_blank(frame)
    return found


def check_not_blank(frame: Frame) -> None:
    """Raise `BlankError` if all the pixels of each band are equal."""
    # The sample settles it for all but blank frames, without reading the rest.
    if not np.ptp(sample(frame.pixels), axis=(1, 2)).any() and not any(map(np.ptp, frame.pixels)):
        raise BlankError(
            f"{frame.cube.path} is blank: all its pixels are equal. Check the exposure, and retake it."
        )


def faults_of(frame: Frame, processor: CubeProcessor, found: Finding, scale: Scale | None) -> list[Fault]:
    """List what makes a shot less trustworthy. Noise is judged against the larvae's contrast."""
    faults, specimens = [], found.specimens
    if found.is_unfamiliar:
        faults.append(_UNFAMILIAR_SCENE)
    if frame.saturated_share > _SATURATED_SHARE[0] and not frame.cube.is_photo:
        faults.append(Fault("saturated", "Part of the frame is saturated; shorten the exposure."))
    if frame.impossible_reflectance:
        faults.append(Fault("impossible_reflectance", frame.impossible_reflectance))
    if frame.masked_px:
        faults.append(
            Fault(
                "masked", f"{frame.masked_px:,} pixels have no data, and were filled from their neighbours."
            )
        )
    if processor.references is not None:
        taken, references_taken = frame.cube.capture.time, processor.references.frames[0].capture.time
        if taken and references_taken and abs(taken - references_taken) > STALE_AFTER:
            faults.append(
                Fault("stale_references", "The references are over 4 hours from the shot; record new ones.")
            )
    if not specimens:
        return faults
    plane = frame.pixels[0]
    largest = sorted(specimens, key=lambda specimen: -specimen.area_px)[:_EDGES_MEASURED]
    contrast, blur_px = edge_contrast_and_blur(plane, [specimen.outline for specimen in largest])
    noise = noise_level(plane)
    if contrast < _CONTRAST_TO_NOISE[0] * noise:
        too_poor = contrast < _CONTRAST_TO_NOISE[1] * noise
        faults.append(
            _poor("underexposed", "The shot is noisy; give it more light or a longer exposure.", too_poor)
        )
    # Without a scale, a larva is taken to be 8 mm long.
    blur_mm = max(blur_px**2 - _SHARP_EDGE_PX**2, 0) ** 0.5 * (
        scale.mm_per_px if scale else 8 / largest[0].length_px
    )
    if blur_mm > _BLUR_MM[0]:
        faults.append(
            _poor("blurred", "The shot is blurred; focus, and keep the camera still.", blur_mm > _BLUR_MM[1])
        )
    return faults


def _poor(flag: str, message: str, too_poor: bool) -> Fault:
    if too_poor:
        message += " Its larvae are counted but not staged."
    return Fault(flag, message, too_poor)


def _is_dark(frame: Frame, level: float) -> bool:
    cube = frame.cube
    counts = level / cube.value_per_count
    if cube.is_reflectance or cube.is_photo or (cube.stored_type.kind == "f" and counts < 2):
        return level < _DIMMEST_PAPER
    if cube.stored_type.itemsize == 1:
        return counts < _DIMMEST_PAPER * 255
    if counts > _DARK_LEVEL_COUNTS[1] or cube.shape[2] < _BANDS_COMPARED:
        return counts < _DARK_LEVEL_COUNTS[0]
    # A dark level is the same in every band, and the light of a lamp is not.
    bands, row = cube.good_bands[:: max(len(cube.good_bands) // _BANDS_COMPARED, 1)], cube.shape[0] // 2
    levels = np.nan_to_num(cube.read(bands, slice(row, row + 1))).mean(axis=(1, 2))
    return counts < _DARK_LEVEL_COUNTS[0] or bool(np.ptp(levels) < _FLAT_SPECTRUM * levels.max())
