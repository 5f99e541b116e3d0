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
from calibration.quality import sample, saturated, sharpness
from hsi_lab.batch.job import Job
from hsi_lab.pipeline.classify import measure_shot, stage
from hsi_lab.pipeline.frame import COMPOSITE_NM, Frame, finding_bands, shown_bands
from hsi_lab.pipeline.reading import CubeProcessor, Reader
from hsi_lab.pipeline.results import Larva, ScoredShot
from hsi_lab.pipeline.spectra import read_spectra, unsharpened

Picture: TypeAlias = NDArray[np.uint8]
"""Grey `(rows, columns)`, or RGB."""

THUMBNAIL_PX = (96, 48)
_MAX_SIDE_PX = 1600
_SATURATION_COLOUR = (255, 40, 40)
_DARKEST_WHITE, _DARKEST_WHITE_COUNTS = 0.25, 800
_GAMMA = np.rint(255 * np.sqrt(np.linspace(0, 1, 256))).astype(np.uint8)


@dataclass(frozen=True, kw_only=True)
class Look:
    """How a frame is drawn. `black` and `white` are shares of its own automatic range."""

    kind: Literal["band", "colour", "ratio"] = "band"
    band_nm: float = 538
    black: float = 0.0
    white: float = 1.0
    show_saturation: bool = True


@dataclass(frozen=True, kw_only=True)
class Scene:
    """A frame as drawn, with its larvae or else the reason why it has none."""

    processor: CubeProcessor | None = field(default=None, repr=False)
    picture: Picture | None = field(default=None, repr=False)
    shot: ScoredShot | None = None
    problem: str = ""
    sharpness: float = 0.0
    source: CameraFrame | None = field(default=None, repr=False)
    """The camera's frame; None for a stored shot."""


def open_frame(reader: Reader, frame: CameraFrame) -> CubeProcessor:
    if frame.cube is not None:
        return reader.processor(frame.cube, None if frame.pan is None else frame.pan.astype(np.float32))
    assert frame.files is not None
    return reader.open(frame.files.path)


def live_scene(job: Job, frame: CameraFrame, look: Look) -> Scene:
    """Score a camera's frame. One that cannot be scored is still drawn, so that the operator sees why."""
    scene = Scene(source=frame)
    try:
        processor = open_frame(job.reader, frame)
        scene = replace(scene, processor=processor)
        planes, measured = measure_shot(job.reader, processor, job.models)
        stage([measured])
    except HsiLabError as error:
        scene = replace(scene, problem=str(error))
        with suppress(HsiLabError):
            scene = drawn(scene, look)
        return scene
    return drawn(replace(scene, shot=measured.result, sharpness=sharpness(planes.planes[-1])), look, planes)


def drawn(scene: Scene, look: Look, frame: Frame | None = None) -> Scene:
    """The scene with its picture made afresh: from its `frame` if that will do, and else from the file."""
    if scene.processor is None:
        return scene
    processor, cube = scene.processor, scene.processor.cube
    indices = _bands_for(processor, look)
    at_hand: dict[int, Floats] = {}
    if frame is not None and not (frame.saturated_share or frame.masked_px):  # a frame hides both
        at_hand = dict(zip(finding_bands(cube), frame.planes, strict=True))
    clipped = None
    if not at_hand.keys() >= set(indices):
        stored_planes = processor.stored.read(indices, ALL_ROWS)
        clipped = _saturation(processor, stored_planes) if look.show_saturation else None
        at_hand = dict(zip(indices, processor.process(indices, stored_planes), strict=True))
    step = math.ceil(max(cube.shape[:2]) / _MAX_SIDE_PX)
    planes = [at_hand[index][::step, ::step] for index in indices]
    picture: np.ndarray
    if look.kind == "ratio" and len(planes) == 2:
        picture = _ratio(planes, look)
    else:
        picture = (
            np.dstack([_levelled(plane, look, cube) for plane in planes])
            if len(planes) > 1
            else _levelled(planes[0], look, cube)
        )
    if clipped is not None:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture
        mask = cv2.resize(clipped, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        picture = cv2.copyTo(np.tile(np.array(_SATURATION_COLOUR, np.uint8), (*mask.shape, 1)), mask, picture)
    return replace(scene, picture=np.asarray(picture, np.uint8))


def thumbnail(scene: Scene, larva: Larva, longest_px: float) -> Picture:
    """A larva lying level. All of a tray's share one scale, so that their sizes can be compared."""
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


def spectrum_at(processor: CubeProcessor, x_px: float, y_px: float, larva: Larva | None) -> Floats:
    """The mean over a larva, or else one pixel's. A sharpened cube's comes from its spectral pixels."""
    cube, outline = processor.cube, np.array([[x_px, y_px]]) if larva is None else larva.outline
    if processor.pan is not None:
        cube = unsharpened(processor)
        outline = (outline - processor.registered_pan.offset_px) * cube.shape[1] / processor.cube.shape[1]
    inside = outline.clip(0, (cube.shape[1] - 1, cube.shape[0] - 1)).astype(np.int32)
    values: Floats = read_spectra(cube, [inside], with_colours=False).values[0]
    return values


def _bands_for(processor: CubeProcessor, look: Look) -> list[int]:
    cube = processor.cube
    if cube.is_photo:
        return shown_bands(cube)[::-1]
    try:
        if look.kind != "ratio":
            return cube.band_indices(COMPOSITE_NM if look.kind == "colour" else [look.band_nm])
    except HsiLabError:
        return shown_bands(cube)[-1:]
    return shown_bands(cube)


def _saturation(processor: CubeProcessor, stored_planes: Floats) -> Picture | None:
    if not processor.saturated_share(stored_planes):
        return None
    mask = None if processor.pan is None else saturated(processor.pan[None], 1)
    mask = saturated(stored_planes, processor.stored.value_per_count) if mask is None else mask
    return None if mask is None else np.asarray(mask.any(axis=0), np.uint8)


def _levelled(plane: Floats, look: Look, cube: Cube) -> Picture:
    """Reflectance is linear, and without a gamma the cases would show as black."""
    brightest = float(np.percentile(np.nan_to_num(sample(plane), posinf=0), 99))
    # With a floor, so that a dark frame looks dark rather than like noise.
    floor = (
        _DARKEST_WHITE
        if cube.is_reflectance or cube.stored_type.kind == "f"
        else _DARKEST_WHITE_COUNTS * cube.value_per_count
    )
    top = 1.0 if cube.is_photo else max(1.08 * brightest, floor * (cube.stored_type.itemsize > 1), 1e-30)
    levelled = _stretched(plane, look.black * top, look.white * top)
    return levelled if cube.is_photo else np.asarray(cv2.LUT(levelled, _GAMMA), np.uint8)


def _ratio(planes: list[Floats], look: Look) -> Picture:
    ratio = cv2.divide(planes[0], planes[1])
    low, high = np.percentile(
        np.nan_to_num(sample(np.asarray(ratio)), posinf=0, neginf=0), (0.1, 99.9)
    ).tolist()
    levelled = _stretched(ratio, low + look.black * (high - low), low + look.white * (high - low))
    return np.asarray(
        cv2.cvtColor(cv2.applyColorMap(levelled, cv2.COLORMAP_CIVIDIS), cv2.COLOR_BGR2RGB), np.uint8
    )


def _stretched(plane: np.ndarray, black: float, white: float) -> Picture:
    gain = 255 / max(white - black, 1e-6 * abs(white), 1e-30)
    return np.asarray(cv2.addWeighted(plane, gain, plane, 0, -black * gain, dtype=cv2.CV_8U), np.uint8)
