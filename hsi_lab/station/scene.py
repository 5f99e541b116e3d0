"""What the window shows of one frame, prepared off its thread."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from acquisition.cameras.protocol import CameraFrame
from acquisition.cube import ALL_ROWS, Cube, Floats
from acquisition.errors import HsiLabError
from acquisition.previews import COMPOSITE_NM
from calibration.quality import sample, saturated, sharpness
from hsi_lab.batch.job import Job
from hsi_lab.pipeline.classify import measure_shot, stage
from hsi_lab.pipeline.codes import details_in
from hsi_lab.pipeline.frame import Frame, finding_bands, shown_bands
from hsi_lab.pipeline.reading import CubeProcessor, Reader
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.station.band_maths import Formula, principal_components, spectral_angle
from hsi_lab.station.language import tr
from hsi_lab.station.spectra import Curve

Picture: TypeAlias = NDArray[np.uint8]
"""Grey `(rows, columns)`, or RGB."""
LookKind: TypeAlias = Literal["band", "colour", "ratio", "index", "components", "angle"]

THUMBNAIL_PX = (96, 48)
_MAX_SIDE_PX = 1600
_BRIGHTNESS_SIDE_PX = 160
_SATURATION_COLOUR = (255, 40, 40)
_DARKEST_WHITE, _DARKEST_WHITE_COUNTS = 0.25, 800
_GAMMA = np.rint(255 * np.sqrt(np.linspace(0, 1, 256))).astype(np.uint8)


@dataclass(frozen=True, kw_only=True)
class ImageLook:
    """How a frame is drawn.

    Attributes
    ----------
    kind
        One band, true colour, the ratio of two bands, an index by `formula`, principal components, or the
        spectral angle to `reference`.
    component
        From 1; or 0 for the first three as red, green and blue.
    black, white
        Shares of the picture's own automatic range.
    """

    kind: LookKind = "band"
    band_nm: float = 538
    ratio_nm: tuple[int, int] = (506, 538)
    formula: str = "(R800 - R670) / (R800 + R670)"
    component: int = 0
    reference: Curve | None = None
    black: float = 0.0
    white: float = 1.0
    show_saturation: bool = True


@dataclass(frozen=True, kw_only=True)
class Scene:
    """A frame as drawn, with its larvae or else the `problem` that left it without any.

    Attributes
    ----------
    source
        The camera's frame; None for a stored shot.
    code
        The text of the QR code that names a live frame's frond, if exactly one does.
    brightness
        A small copy of one of a live frame's bands, whatever the look.
    value_range
        The values at the two ends of the colour map, if the picture uses one.
    look_problem
        Why the picture is of one band rather than as the look asks.
    """

    processor: CubeProcessor | None = field(default=None, repr=False)
    picture: Picture | None = field(default=None, repr=False)
    shot: ScoredShot | None = None
    problem: str = ""
    sharpness: float = 0.0
    source: CameraFrame | None = field(default=None, repr=False)
    code: str = ""
    brightness: Floats | None = field(default=None, repr=False)
    value_range: tuple[float, float] | None = None
    look_problem: str = ""


def open_frame(reader: Reader, frame: CameraFrame) -> CubeProcessor:
    """Open a camera's frame, which is in memory or on disk, with the reader's references."""
    if frame.cube is not None:
        return reader.processor(frame.cube, None if frame.pan is None else frame.pan.astype(np.float32))
    assert frame.files is not None
    return reader.open(frame.files.path)


def live_scene(job: Job, frame: CameraFrame, look: ImageLook) -> Scene:
    """Score a camera's frame. One that cannot be scored is still drawn, so that the operator sees why."""
    scene = Scene(source=frame)
    try:
        processor = open_frame(job.reader, frame)
        scene = replace(scene, processor=processor)
        planes, measured = measure_shot(job.reader, processor, job.models)
        stage([measured])
    except HsiLabError as error:
        problem = (
            str(error) if frame.cube is None else str(error).replace(str(frame.cube.path), tr("The frame"))
        )
        scene = replace(scene, problem=problem)
        with suppress(HsiLabError):
            scene = drawn(scene, look)
        return scene
    plane = planes.planes[-1]
    step = math.ceil(max(plane.shape) / _BRIGHTNESS_SIDE_PX)
    codes = set(filter(details_in, measured.codes))
    scene = replace(
        scene,
        shot=measured.result,
        code=codes.pop() if len(codes) == 1 else "",
        sharpness=sharpness(plane),
        brightness=plane[::step, ::step].copy(),
    )
    return drawn(scene, look, planes)


def drawn(scene: Scene, look: ImageLook, frame: Frame | None = None) -> Scene:
    """Return the scene with its picture made afresh: from its `frame` if that will do, else from the file."""
    if scene.processor is None:
        return scene
    problem = ""
    if look.kind not in ("band", "colour"):
        try:
            picture, value_range = _computed_picture(scene.processor, look)
        except HsiLabError as error:
            problem = str(error)
        else:
            return replace(scene, picture=picture, value_range=value_range, look_problem="")
    picture = _picture_of_bands(scene.processor, look, frame)
    return replace(scene, picture=picture, value_range=None, look_problem=problem)


def thumbnail(scene: Scene, larva: Larva, longest_px: float) -> Picture:
    """Cut out a larva, lying level. All of a tray's share one scale, so that their sizes can be compared."""
    assert scene.picture is not None
    assert scene.shot is not None
    zoom = scene.picture.shape[1] / scene.shot.size_px[1]
    (x, y), (width, height), angle_deg = cv2.minAreaRect(larva.outline)
    scale = 0.92 * THUMBNAIL_PX[0] / (longest_px * zoom)
    transform = cv2.getRotationMatrix2D((x * zoom, y * zoom), angle_deg + 90 * (height > width), scale)
    transform[:, 2] += np.divide(THUMBNAIL_PX, 2) - (x * zoom, y * zoom)
    return np.asarray(
        cv2.warpAffine(scene.picture, transform, THUMBNAIL_PX, borderMode=cv2.BORDER_REPLICATE), np.uint8
    )


def _picture_of_bands(processor: CubeProcessor, look: ImageLook, frame: Frame | None) -> Picture:
    cube = processor.cube
    indices = _bands_for(cube, look)
    at_hand: dict[int, Floats] = {}
    if frame is not None and not (frame.saturated_share or frame.masked_px):  # a frame hides both
        at_hand = dict(zip(finding_bands(cube), frame.planes, strict=True))
    clipped = None
    if not at_hand.keys() >= set(indices):
        stored_planes = processor.stored.read(indices, ALL_ROWS)
        clipped = _saturation(processor, stored_planes) if look.show_saturation else None
        at_hand = dict(zip(indices, processor.process(indices, stored_planes), strict=True))
    channels = [_levelled(_thinned(at_hand[index]), look, cube) for index in indices]
    picture: np.ndarray = cv2.merge(channels) if len(channels) > 1 else channels[0]
    if clipped is not None:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture
        mask = cv2.resize(clipped, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        picture = cv2.copyTo(np.tile(np.array(_SATURATION_COLOUR, np.uint8), (*mask.shape, 1)), mask, picture)
    return np.asarray(picture, np.uint8)


def _computed_picture(
    processor: CubeProcessor, look: ImageLook
) -> tuple[Picture, tuple[float, float] | None]:
    """Draw a look that needs band maths, and return the range of its colour map too."""
    if look.kind == "components" and not look.component:
        components = map(_thinned, principal_components(processor, 3))
        return np.dstack([_stretched(each, *_value_range(each, look)) for each in components]), None
    if look.kind == "components":
        plane = principal_components(processor, look.component)[-1]
    elif look.kind == "angle":
        if look.reference is None:
            raise HsiLabError(tr("Keep a spectrum first: draw a region, or select a larva and press K."))
        plane = spectral_angle(processor, look.reference.wavelengths_nm, look.reference.mean)
    else:
        formula = Formula(look.formula if look.kind == "index" else "R{} / R{}".format(*look.ratio_nm))
        planes = map(_thinned, processor.cube.bands(formula.bands_nm))
        plane = formula.evaluate(dict(zip(formula.bands_nm, planes, strict=True)))
    plane = _thinned(plane)
    value_range = _value_range(plane, look)
    return in_colour_map(_stretched(plane, *value_range)), value_range


def in_colour_map(levels: Picture) -> Picture:
    """Colour `(rows, columns)` levels from dark blue (0) to yellow (255), as RGB."""
    return np.asarray(
        cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_CIVIDIS), cv2.COLOR_BGR2RGB), np.uint8
    )


def _thinned(plane: Floats) -> Floats:
    step = math.ceil(max(plane.shape) / _MAX_SIDE_PX)
    return plane[::step, ::step]


def _value_range(plane: Floats, look: ImageLook) -> tuple[float, float]:
    values = sample(plane)
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, (0.1, 99.9)).tolist() if finite.size else (0, 1)
    return low + look.black * (high - low), low + look.white * (high - low)


def _bands_for(cube: Cube, look: ImageLook) -> list[int]:
    if cube.is_photo:
        return shown_bands(cube)[::-1]
    try:
        return cube.band_indices(COMPOSITE_NM if look.kind == "colour" else [look.band_nm])
    except HsiLabError:
        return shown_bands(cube)[-1:]


def _saturation(processor: CubeProcessor, stored_planes: Floats) -> Picture | None:
    if not processor.saturated_share(stored_planes):
        return None
    mask = None if processor.pan is None else saturated(processor.pan[None], 1)
    mask = saturated(stored_planes, processor.stored.value_per_count) if mask is None else mask
    return None if mask is None else np.asarray(mask.any(axis=0), np.uint8)


def _levelled(plane: Floats, look: ImageLook, cube: Cube) -> Picture:
    """Turn a band into 8-bit levels. Reflectance gets a gamma, without which the cases would be black."""
    if cube.is_photo:
        return _stretched(plane, look.black, look.white)
    # With a floor, so that a dark frame looks dark rather than like noise.
    if cube.stored_type.itemsize == 1:
        floor = 1e-30
    elif cube.is_reflectance or cube.stored_type.kind == "f":
        floor = _DARKEST_WHITE
    else:
        floor = _DARKEST_WHITE_COUNTS * cube.value_per_count
    top = max(1.08 * float(np.percentile(np.nan_to_num(sample(plane), posinf=0), 99)), floor)
    return np.asarray(cv2.LUT(_stretched(plane, look.black * top, look.white * top), _GAMMA), np.uint8)


def _stretched(plane: np.ndarray, black: float, white: float) -> Picture:
    gain = 255 / max(white - black, 1e-6 * abs(white), 1e-30)
    return np.asarray(cv2.addWeighted(plane, gain, plane, 0, -black * gain, dtype=cv2.CV_8U), np.uint8)
