"""Find the scale, detect the larvae and check the image's quality."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError
from calibration.quality import fill_gaps, sample
from calibration.scale import MM_PER_PX_RANGE, Scale
from calibration.stored import Setup, calibration_for
from calibration.target import Target, find_target
from classifiers.finder.network import Finder, load_finder
from classifiers.species import Species
from hsi_lab.base.wording import bands_listed
from hsi_lab.finding import find_larvae
from hsi_lab.finding.specimen import Outline, Specimen
from hsi_lab.pipeline import quality
from hsi_lab.pipeline.codes import find_codes
from hsi_lab.pipeline.frame import MIN_SIDE_PX, Frame, finding_bands
from hsi_lab.pipeline.reading import CubeProcessor, Reader

NO_SCALE_REMEDY = (
    "Give it with --mm-per-px, or lay the larvae on the printed target ('hsi-lab calibrate target')."
)
_LONGEST_ON_A_TRAY = 0.25  # of the frame's longer side
_PLAIN_WITHIN = 0.2  # of the median
_LEAST_PLAIN_SHARE = 0.65  # photos of one beetle reach 0.52, and crowded trays have 0.75


@dataclass(frozen=True, kw_only=True)
class Shot:
    """A tray that was seen, and what lies on it."""

    frame: Frame
    scale: Scale | None
    specimens: list[Specimen]
    rejected: list[Specimen] = field(default_factory=list)
    """Objects of larval size that the finder turned down."""
    faults: list[quality.Fault]
    finder: str = ""
    """The finder's identity."""
    whole: bool = False
    """Whether the entire picture stands for one specimen."""
    codes: tuple[str, ...] = ()
    """The text of each QR code in view."""

    @property
    def stageable(self) -> list[Specimen]:
        """The whole, single larvae, unless the shot has no scale or is too poor."""
        if (self.scale is None and not self.whole) or any(fault.prevents_staging for fault in self.faults):
            return []
        return [specimen for specimen in self.specimens if specimen.can_be_staged]


def examine(
    reader: Reader,
    processor: CubeProcessor,
    frame: Frame,
    earlier_scale: Scale | None = None,
    *,
    species: Species | None = None,
    finder: Finder | None = None,
) -> Shot:
    """Find a frame's scale and larvae, and note what makes it less trustworthy.

    Parameters
    ----------
    earlier_scale
        Serves if nothing else gives a scale.
    species
        Tells what size the larvae have; by default, *Metisa plana*.
    finder
        By default, the shipped one.

    Raises
    ------
    HsiLabError
        Unless a tray was really seen, since 0 is a finding.
    """
    finder = finder or load_finder()
    target = find_target(frame.pixels[len(frame.pixels) // 2])
    codes = find_codes(frame.pixels[len(frame.pixels) // 2])
    scale = _scale(reader, processor, target) or earlier_scale
    found = find_larvae(
        planes_for_finder(frame.cube, finder.card.bands_nm) if finder.card.bands_nm else frame.pixels,
        mm_per_px=scale.mm_per_px if scale else None,
        region=_region(frame, reader.settings.region, target),
        ignore=[*(target.squares_px if target else ()), *(code.polygon_px for code in codes)],
        printed=target.caption_px if target else None,
        species=species,
        finder=finder,
    )
    found = quality.check_tray_seen(frame, found, shows_target=target is not None)
    faults = quality.faults_of(frame, processor, found, scale)
    if target and not target.scale and not reader.settings.mm_per_px:
        faults.append(quality.UNREADABLE_TARGET)
    return Shot(
        frame=frame,
        scale=scale,
        specimens=found.specimens,
        rejected=found.rejected,
        faults=faults,
        finder=finder.identity,
        codes=tuple(code.text for code in codes),
    )


def planes_for_finder(cube: Cube, bands_nm: Sequence[float] = ()) -> Floats:
    """Read the `(bands, rows, columns)` planes that a finder works on: its own bands, or the usual ones."""
    if bands_nm and cube.is_photo:
        raise HsiLabError(
            f"{cube.path} is a photo, and the finder needs a cube's {bands_listed(bands_nm)} bands. "
            "Use another finder."
        )
    planes = cube.read(cube.band_indices(bands_nm) if bands_nm else finding_bands(cube), ALL_ROWS)
    fill_gaps(planes)
    # Three planes reach the network as colours, where two would be averaged.
    return planes[[0, 1, 1]] if len(bands_nm) == 2 else planes


def take_whole(frame: Frame) -> Shot:
    """A picture of one specimen, in which nothing is sought or measured."""
    quality.check_not_blank(frame)
    return Shot(frame=frame, scale=None, specimens=[entire(frame)], faults=[], whole=True)


def shows_a_tray(frame: Frame) -> bool:
    """Whether several small things lie on a plain ground. One specimen would fill the picture's middle."""
    rows, columns = frame.pixels.shape[1:]
    if min(rows, columns) < MIN_SIDE_PX:
        return False
    middle = sample(
        frame.pixels[len(frame.pixels) // 2, rows // 4 : -rows // 4, columns // 4 : -columns // 4]
    )
    level = np.median(middle)
    if np.mean(np.abs(middle - level) < _PLAIN_WITHIN * level) < _LEAST_PLAIN_SHARE:
        return False
    found = find_larvae(frame.pixels)
    lengths_px = [specimen.length_px for specimen in found.specimens] if found else []
    return len(lengths_px) > 1 and max(lengths_px) < _LONGEST_ON_A_TRAY * max(rows, columns)


def entire(frame: Frame) -> Specimen:
    """The frame as a specimen, which has no size of its own."""
    rows, columns = frame.pixels.shape[1:]
    return Specimen(
        outline=_rectangle(0, 0, columns - 1, rows - 1),
        x_px=(columns - 1) / 2,
        y_px=(rows - 1) / 2,
        angle_rad=0,
        length_px=0,
        width_px=0,
        area_px=0,
        flags=("whole",),
    )


def _scale(reader: Reader, processor: CubeProcessor, target: Target | None) -> Scale | None:
    """From the option, else a target in the frame, else the file, else a stored calibration."""
    if reader.settings.mm_per_px is not None:
        return Scale(reader.settings.mm_per_px, "option")
    if target is not None and target.scale is not None:
        return target.scale
    cube = processor.cube
    if cube.mm_per_px is not None:
        if not MM_PER_PX_RANGE[0] <= cube.mm_per_px <= MM_PER_PX_RANGE[1]:
            raise HsiLabError(
                f"{cube.path} gives {cube.mm_per_px:g} mm per pixel, which cannot show larvae. "
                "Give --mm-per-px."
            )
        return Scale(round(cube.mm_per_px, 9), "file")
    kept = calibration_for(Setup.of(processor.stored), "scale", reader.calibrations)
    return Scale(kept.mm_per_px, f"calibration {kept.number}") if kept and kept.mm_per_px else None


def _region(frame: Frame, box: Sequence[int] | None, target: Target | None) -> Outline | None:
    """Give the polygon in which larvae count: the user's box, and the printed page if it is in view."""
    page = target.page_px if target else None
    if box is None:
        return page
    left, top, right, bottom = box
    rows, columns = frame.pixels.shape[1:]
    if left >= columns or top >= rows:
        raise HsiLabError(
            f"{frame.cube.path} is {columns} wide and {rows} high, so --region misses it. Correct it."
        )
    region = _rectangle(left, top, min(right, columns - 1), min(bottom, rows - 1))
    if page is None:
        return region
    shared_area, corners = cv2.intersectConvexConvex(region.astype(np.float32), page.astype(np.float32))
    return np.rint(corners[:, 0]).astype(np.int32) if shared_area else region


def _rectangle(left: int, top: int, right: int, bottom: int) -> Outline:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.int32)
