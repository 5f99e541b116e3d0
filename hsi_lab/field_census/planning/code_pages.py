"""Print each planned frond's QR code: on a scale target, or on a label for its bag."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph

from calibration.target import MATS, Mat, marker_dictionary
from hsi_lab.base.parallel import Progress
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.planning.sampling import BlockPlan, PlannedPalm
from hsi_lab.field_census.report.fonts import REGULAR, markup, register_fonts
from hsi_lab.pipeline.codes import code_modules


class _CodeSlot(NamedTuple):
    """Where a code and the text to its right go, in mm from the page's centre, with y down."""

    left: float
    top: float
    side: float
    right: float
    font_pt: float


_SLOT_ON_MAT = {"a4": _CodeSlot(-56, -136, 34, 66, 11), "bench": _CodeSlot(-38, -63, 20, 45, 7)}
_LABEL_MM = (70, 37)  # 24 to a sheet: the commonest self-adhesive labels
_LABELS_ACROSS, _LABELS_DOWN = 3, 8
_LABEL_CODE_MM, _LABEL_MARGIN_MM = 24, 6.5
_CHECK_BAR_MM = 100
_MAX_NAME_LENGTH = 36
_GREY = 0.55


def write_pages(
    path: Path, plans: Sequence[BlockPlan], mat_name: str, say: Phrases, progress: Progress
) -> None:
    """Write a scale target for each planned frond. `mat_name` is ``a4`` for phones, or ``bench``."""
    with _pdf(path, say("kit.pages")) as canvas:
        canvas.beginForm("mat")
        _draw_mat(canvas, MATS[mat_name])
        canvas.endForm()
        for plan, palm in _fronds(plans, "Writing the pages", progress):
            canvas.doForm("mat")
            _draw_code(canvas, _SLOT_ON_MAT[mat_name], plan, palm, say)
            canvas.showPage()


def write_labels(path: Path, plans: Sequence[BlockPlan], say: Phrases, progress: Progress) -> None:
    """Write a label for each planned frond."""
    width_mm, height_mm = _LABEL_MM
    with _pdf(path, say("kit.labels")) as canvas:
        for index, (plan, palm) in enumerate(_fronds(plans, "Writing the labels", progress)):
            down, across = divmod(index % (_LABELS_ACROSS * _LABELS_DOWN), _LABELS_ACROSS)
            if index and not (down or across):
                canvas.showPage()
            left = (across - _LABELS_ACROSS / 2) * width_mm
            top = (down - _LABELS_DOWN / 2) * height_mm
            slot = _CodeSlot(
                left + _LABEL_MARGIN_MM, top + _LABEL_MARGIN_MM, _LABEL_CODE_MM, left + width_mm - 3, 7
            )
            _draw_code(canvas, slot, plan, palm, say)


def _fronds(
    plans: Sequence[BlockPlan], task: str, progress: Progress
) -> Iterator[tuple[BlockPlan, PlannedPalm]]:
    for done, plan in enumerate(plans):
        progress(task, done, len(plans))
        yield from ((plan, palm) for palm in plan.palms)


@contextmanager
def _pdf(path: Path, title: str) -> Iterator[Any]:
    register_fonts()
    with path.open("wb") as file:
        canvas = Canvas(file, A4, invariant=True, initialFontName=REGULAR)
        canvas.setTitle(title)
        canvas.setViewerPreference("PrintScaling", "None")
        yield canvas
        canvas.save()


def _point(x_mm: float, y_mm: float) -> tuple[float, float]:
    return A4[0] / 2 + x_mm * mm, A4[1] / 2 - y_mm * mm


def _draw_mat(canvas: Any, mat: Mat) -> None:
    cells = marker_dictionary().markerSize + 2
    for marker in range(len(mat.centres_mm)):
        is_black = cv2.aruco.generateImageMarker(marker_dictionary(), mat.first_id + marker, cells) == 0
        left, top = mat.marker_corners_mm(marker)[0]
        _draw_squares(canvas, is_black, left, top, mat.marker_mm)
    top_mm = mat.caption_mm[1] + 5
    canvas.setStrokeGray(_GREY)
    canvas.setLineWidth(0.6)
    canvas.line(*_point(-_CHECK_BAR_MM / 2, top_mm), *_point(_CHECK_BAR_MM / 2, top_mm))
    canvas.setFillGray(_GREY)
    # No sentences here: a small word, blurred in a photo, looks like a larva.
    canvas.setFont(REGULAR, 16)
    canvas.drawCentredString(*_point(0, top_mm + 8), f"{_CHECK_BAR_MM} mm")


def _draw_code(canvas: Any, slot: _CodeSlot, plan: BlockPlan, palm: PlannedPalm, say: Phrases) -> None:
    _draw_squares(canvas, code_modules(plan.code(palm)), slot.left, slot.top, slot.side)
    lines = [
        plan.block.estate[:_MAX_NAME_LENGTH],
        say("kit.block", name=plan.block.name[:_MAX_NAME_LENGTH]),
        say("kit.palm", row=palm.row, palm=palm.number),
        say("kit.frond", frond=plan.frond),
    ]
    left = slot.left + 1.16 * slot.side  # a code needs a white border
    x_pt, y_pt = _point(left, slot.top)
    for line in filter(None, lines):
        y_pt -= _draw_text(canvas, line, x_pt, y_pt, (slot.right - left) * mm, slot.font_pt)


def _draw_text(
    canvas: Any, line: str, left_pt: float, top_pt: float, width_pt: float, font_pt: float
) -> float:
    """Draw a line, wrapped if need be, and return its height."""
    leading_pt = 1.35 * font_pt
    if register_fonts().issuperset(line) and canvas.stringWidth(line, REGULAR, font_pt) <= width_pt:
        canvas.setFont(REGULAR, font_pt)  # nearly all lines: a paragraph takes several times as long
        canvas.drawString(left_pt, top_pt - font_pt, line)
        return leading_pt
    text = Paragraph(
        markup(line), ParagraphStyle("code", fontName=REGULAR, fontSize=font_pt, leading=leading_pt)
    )
    height_pt: float = text.wrap(width_pt, A4[1])[1]
    text.drawOn(canvas, left_pt, top_pt - height_pt)
    return height_pt


def _draw_squares(canvas: Any, is_black: NDArray[np.bool_], left: float, top: float, side_mm: float) -> None:
    """Fill them as one path, since separate squares would print with hairlines between them."""
    module_pt = side_mm * mm / len(is_black)
    edges = np.argwhere(np.diff(is_black, axis=1, prepend=False, append=False)).reshape(-1, 4).tolist()
    runs = " ".join(f"{start} {row} {end - start} 1 re" for row, start, _, end in edges)
    canvas.saveState()
    canvas.setFillGray(0)
    canvas.transform(module_pt, 0, 0, -module_pt, *_point(left, top))
    canvas.addLiteral(f"{runs} f")
    canvas.restoreState()
