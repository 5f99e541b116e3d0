"""A shot with each larva outlined and labelled."""

import io
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from acquisition.planes import resized, shrunk
from calibration.quality import sample
from classifiers.model import UNFAMILIAR
from hsi_lab.documents.palette import INK, PURPLE, QUIET, SERIES_COLOURS
from hsi_lab.pipeline.frame import Frame
from hsi_lab.pipeline.results import Larva, ScoredShot

_SIDE_RANGE_PX = (900, 2000)
_PAPER_LEVEL = 0.92
_FONT_PX = 14
_HEADER_PX = 54

Box = tuple[float, float, float, float]


def backdrop_of(frame: Frame) -> np.ndarray:
    """The frame at the picture's size, in 8 bits: RGB for a photo, else grey."""
    planes = frame.pixels if frame.cube.is_photo else frame.pixels[-1:]
    zoom = float(np.clip(max(planes.shape[1:]), *_SIDE_RANGE_PX)) / max(planes.shape[1:])
    size_px = (max(round(zoom * planes.shape[2]), 1), max(round(zoom * planes.shape[1]), 1))
    fitted = planes
    if zoom != 1:
        fitted = shrunk(planes, size_px) if zoom < 1 else resized(planes, size_px, cv2.INTER_CUBIC)
    # A photo is gamma-encoded already; linear reflectance would show the cases as black.
    if frame.cube.is_photo:
        return cv2.merge([cv2.convertScaleAbs(np.asarray(plane), alpha=255) for plane in fitted[::-1]])
    levels = np.maximum(fitted[0], 0)
    white = max(float(np.percentile(sample(planes), 99)), 1e-30) / _PAPER_LEVEL
    return np.asarray(cv2.convertScaleAbs(np.sqrt(levels, out=levels), alpha=255 / white**0.5))


def draw_picture(backdrop: np.ndarray, scored: ScoredShot) -> bytes:
    """A JPEG of the frame under a header with the counts, the model, and whether the shot is simulated."""
    frame = Image.fromarray(backdrop)
    zoom = frame.width / scored.size_px[1]
    picture = Image.new("RGB", (max(frame.width, _SIDE_RANGE_PX[0]), frame.height + _HEADER_PX), INK)
    picture.paste(frame, (0, _HEADER_PX))
    draw = ImageDraw.Draw(picture)
    outlines = [(larva.outline + 0.5) * zoom + (0, _HEADER_PX) for larva in scored.larvae]
    taken: list[Box] = [(*outline.min(axis=0), *outline.max(axis=0)) for outline in outlines]
    for index, (larva, outline) in enumerate(zip(scored.larvae, outlines, strict=True)):
        colour = larva_colour(larva, scored.model.classes)
        draw.line([*outline.ravel(), *outline[0]], fill=colour, width=2)
        label = _label(larva) if len(outlines) <= 60 else f"{larva.number} {larva.stage}".strip()
        box = place_label(
            taken[index], (_font().getlength(label) + 6, _FONT_PX + 4), taken, (0, _HEADER_PX, *picture.size)
        )
        taken.append(box)
        draw.rounded_rectangle(box, 3, fill=colour)
        draw.text((box[0] + 3, box[1]), label, "white", _font())
    _header(draw, scored)
    if scored.scale:
        _scale_bar(draw, picture.size, scored.scale.mm_per_px / zoom)
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=90, subsampling=0)
    return encoded.getvalue()


def larva_colour(larva: Larva, classes: Sequence[str]) -> str:
    """Return the colour of an object's outline: its stage's, or grey if it does not count."""
    return stage_colour(larva.stage, classes) if larva.count else QUIET


def stage_colour(stage: str, classes: Sequence[str]) -> str:
    """Return a stage's colour by its place among the model's classes, or purple if it is none of them."""
    return SERIES_COLOURS[classes.index(stage) % len(SERIES_COLOURS)] if stage in classes else PURPLE


def _label(larva: Larva) -> str:
    what = f"clump ×{larva.count}" if larva.kind == "clump" else larva.what_else or larva.stage
    parts = [f"#{larva.number}", what, larva.state if larva.state != what else ""]
    if larva.confidence is not None and not larva.label and larva.count and UNFAMILIAR not in larva.flags:
        parts.append(f"{larva.confidence:.0%}")
    if larva.length_px is not None:
        parts.append(f"{larva.length_px:.0f} px" if larva.length_mm is None else f"{larva.length_mm:.1f} mm")
    return "  ".join(part for part in (*parts, *larva.flags) if part)


def place_label(around: Box, size_px: tuple[float, float], taken: Sequence[Box], room: Box) -> Box:
    """The side of a larva on which its label covers least. Boxes are left, top, right, bottom."""
    left, top, right, bottom = around
    width_px, height_px = size_px
    middle_x, middle_y = (left + right - width_px) / 2, (top + bottom - height_px) / 2
    sides = [
        (middle_x, top - height_px - 5),
        (middle_x, bottom + 5),
        (right + 5, middle_y),
        (left - width_px - 5, middle_y),
    ]
    corners = np.clip(sides, room[:2], np.subtract(room[2:], size_px))
    boxes, others = np.hstack([corners, np.add(corners, size_px)])[:, None], np.array(taken)
    overlaps = np.minimum(boxes[..., 2:], others[:, 2:]) - np.maximum(boxes[..., :2], others[:, :2])
    x0, y0, x1, y1 = boxes[overlaps.clip(0).prod(axis=2).sum(axis=1).argmin(), 0].tolist()
    return x0, y0, x1, y1


def _header(draw: ImageDraw.ImageDraw, scored: ScoredShot) -> None:
    name = scored.path.name.encode(errors="replace").decode()
    title = f"{name}   {scored.count} larvae   model: {scored.model.name}"
    notices = [*scored.flags, "SIMULATED"] if scored.simulated else scored.flags
    draw.text((10, 7), "   ".join((title, *notices)), "white", _font())
    x = 10.0
    counts = scored.stage_counts
    for stage in (*scored.model.classes, *sorted(set(counts) - set(scored.model.classes), reverse=True)):
        draw.rectangle((x, 33, x + 11, 44), stage_colour(stage, scored.model.classes))
        text = f"{stage or 'not staged'}: {counts[stage]}"
        draw.text((x + 16, 30), text, "white", _font())
        x += _font().getlength(text) + 36


def _scale_bar(draw: ImageDraw.ImageDraw, size: tuple[int, int], mm_per_px: float) -> None:
    length_mm = 10.0 ** np.floor(np.log10(size[0] * mm_per_px / 4))
    right = size[0] - 12
    draw.rectangle((right - length_mm / mm_per_px, 38, right, 42), "white")
    draw.text((right, 32), f"{length_mm:g} mm", "white", _font(), anchor="rb")


@cache
def _font() -> ImageFont.FreeTypeFont:
    """DejaVu covers many scripts and comes with matplotlib, which is too slow to import for a font."""
    spec = find_spec("matplotlib")
    assert spec is not None
    assert spec.origin is not None
    path = Path(spec.origin).with_name("mpl-data") / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(path, _FONT_PX, layout_engine=ImageFont.Layout.BASIC)
