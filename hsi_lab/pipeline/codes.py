"""Write and read the QR codes that name a frond: ``estate/block/palm/frond``."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import cv2
import numpy as np
import zxingcpp
from numpy.typing import NDArray

from acquisition.cube import Floats
from acquisition.planes import Planes

_SEPARATOR = re.compile(r"[/|;\t]")
_ESCAPED = re.compile(r"[/|;%]")
_ESCAPE = re.compile(r"%(?:2F|7C|3B|25)")
_OTHER_USES = re.compile(
    r"://|^(?:www\.|wifi:|mecard:|matmsg:|begin:|\d\d?/\d\d?/20\d\d$)|[\0-\x08\n-\x1f]", re.IGNORECASE
)
_FIELDS_BY_COUNT = {
    2: ("block", "palm"),
    3: ("block", "palm", "frond"),
    4: ("estate", "block", "palm", "frond"),
}
_MAX_CODE_LENGTH = 300

_SEARCH_SIDES_PX = (260, 87)  # the second is for codes so large that the first sees few edges in them
_CELL_PX = 4
_EDGE_CONTRAST = 1.45
_LEAST_EDGE_SHARE = 0.14
_MAX_CANDIDATES = 30
_CHECKED_SIDE_PX = 64
_INK_BELOW = 0.35  # of the range of brightness, so that paper in shadow is not ink
_LEAST_CROSSINGS = 9
_LEAST_BUSY_LINES = 14
_DECODED_SIDE_PX = 420
_SEARCHED_SIDE_PX = 2000
_INK_MARGIN = 1.15


class Code(NamedTuple):
    """A QR code in a frame."""

    text: str
    polygon_px: NDArray[np.int32]
    """Four corners around its ink, as x and y."""


def code_text(estate: str, block: str, palm: str, frond: str) -> str:
    """Return a frond's code. A separator within a name is escaped as in a web address.

    >>> code_text("Sungai", "98/A", "R05-010", "17")
    'Sungai/98%2FA/R05-010/17'
    """
    parts = [estate, block, palm, frond] if estate else [block, palm, frond]
    return "/".join(_ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", part) for part in parts)


def details_in(text: str) -> dict[str, str]:
    """Return the sample details in a code; none if it is of another kind, such as a web address.

    >>> details_in("98%2FA/12"), details_in("https://example.org/a")
    ({'block': '98/A', 'palm': '12'}, {})
    """
    text = text.strip()
    parts = [_ESCAPE.sub(lambda match: unquote(match[0]), part.strip()) for part in _SEPARATOR.split(text)]
    if len(parts) not in _FIELDS_BY_COUNT or len(text) > _MAX_CODE_LENGTH or _OTHER_USES.search(text):
        return {}
    return dict(zip(_FIELDS_BY_COUNT[len(parts)], parts, strict=True))


def code_modules(text: str) -> NDArray[np.bool_]:
    """Return a QR code's squares, True where black, without a border. A quarter of it may be soiled."""
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode, ec_level="Q")
    return ~np.asarray(code.to_image(add_quiet_zones=False)).astype(np.bool_)


def find_codes(plane: Planes) -> list[Code]:
    """Read the QR codes in a frame. The decoder sees only the parts that are full of edges.

    Parameters
    ----------
    plane
        `(rows, columns)` of brightness, on any scale.
    """
    codes: list[Code] = []
    for left, top, right, bottom in _busy_boxes(plane):
        if any(_covers(code, (left, top, right, bottom)) for code in codes):
            continue
        for text, corners_px in _decode(plane[top:bottom, left:right]):
            corners_px += np.array([left, top])
            middle = corners_px.mean(axis=0)
            if all(cv2.pointPolygonTest(code.polygon_px, tuple(middle), False) < 0 for code in codes):
                polygon_px = np.rint(middle + _INK_MARGIN * (corners_px - middle)).astype(np.int32)
                codes.append(Code(text, polygon_px))
    return codes


def _covers(code: Code, box: tuple[int, int, int, int]) -> bool:
    """Tell whether a box is around this code, and too small to hold another."""
    left, top, right, bottom = box
    is_around = cv2.pointPolygonTest(code.polygon_px, ((left + right) / 2, (top + bottom) / 2), False) > 0
    return is_around and max(right - left, bottom - top) < 2.5 * np.ptp(code.polygon_px, axis=0).max()


def _busy_boxes(plane: Planes) -> Iterator[tuple[int, int, int, int]]:
    """Yield the left, top, right and bottom of the areas in which black and white alternate both ways."""
    step = max(round(math.sqrt(plane.size) / _SEARCH_SIDES_PX[0]), 1)
    reduced = np.ascontiguousarray(plane[::step, ::step])
    for side_px in _SEARCH_SIDES_PX:
        stride = round(_SEARCH_SIDES_PX[0] / side_px)
        if min(reduced.shape) <= 3 * stride * _CELL_PX:
            return
        shares = _edge_shares(reduced[::stride, ::stride])
        outlines, _ = cv2.findContours(
            (shares > _LEAST_EDGE_SHARE).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        cell_px = step * stride * _CELL_PX
        boxes = sorted(map(cv2.boundingRect, outlines), key=lambda box: -min(box[2:]))
        for x, y, width, height in boxes[:_MAX_CANDIDATES]:
            left, top, right, bottom = (cell_px * side for side in (x, y, x + width, y + height))
            if min(width, height) > 1 and _is_chequered(plane[top:bottom, left:right]):
                pad = (2 + min(width, height) // 3) * cell_px
                yield max(left - pad, 0), max(top - pad, 0), right + pad, bottom + pad


def _is_chequered(patch: Floats) -> bool:
    """Tell whether many lines cross more edges than a larva or a target's square has, both ways."""
    step = max(min(patch.shape) // _CHECKED_SIDE_PX, 1)
    reduced = np.ascontiguousarray(patch[::step, ::step])
    darkest, brightest, _, _ = cv2.minMaxLoc(reduced)
    is_ink = reduced < darkest + _INK_BELOW * (brightest - darkest)
    for lines in (is_ink, is_ink.T):
        crossings = (lines[:, 1:] != lines[:, :-1]).sum(axis=1)
        if np.count_nonzero(crossings >= _LEAST_CROSSINGS) < _LEAST_BUSY_LINES:
            return False
    return True


def _edge_shares(plane: Floats) -> NDArray[np.float32]:
    """Return, for each cell, the share of nearby pixels at an edge, in the direction that has fewer."""
    rows, columns = ((side - 1) // _CELL_PX * _CELL_PX for side in plane.shape)
    here = plane[:rows, :columns]
    shares = []
    for neighbour in (plane[1 : rows + 1, :columns], plane[:rows, 1 : columns + 1]):
        is_edge = cv2.compare(cv2.max(here, neighbour), _EDGE_CONTRAST * cv2.min(here, neighbour), cv2.CMP_GT)
        cells = cv2.resize(is_edge, (columns // _CELL_PX, rows // _CELL_PX), interpolation=cv2.INTER_AREA)
        shares.append(cv2.blur(cells, (3, 3)))
    return np.asarray(np.minimum(*shares) / np.float32(255), np.float32)


def _decode(patch: Floats) -> list[tuple[str, NDArray[np.float64]]]:
    """Return each code's text and corners. A code that fails its own error check is left out."""
    for zoom, grey in _attempts(patch):
        found = zxingcpp.read_barcodes(
            grey,
            zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCodeModel2),
            try_rotate=False,
            try_invert=False,
            text_mode=zxingcpp.TextMode.Plain,
        )
        if found:
            return [(code.text, _corners_px(code.position) / zoom) for code in found]
    return []


def _attempts(patch: Floats) -> Iterator[tuple[float, NDArray[Any]]]:
    """Yield a patch as 8-bit grey with its zoom: the cheapest form first, and the most forgiving last."""
    finest_step = math.ceil(max(patch.shape) / _SEARCHED_SIDE_PX)
    coarse_step = max(min(patch.shape) // _DECODED_SIDE_PX, finest_step)
    for step in dict.fromkeys((coarse_step, finest_step)):
        reduced = np.ascontiguousarray(patch[::step, ::step])
        grey = cv2.normalize(reduced, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        yield 1 / step, grey
    # For blur or the edge of a shadow: even out the paper, and sharpen.
    zoom = min(_DECODED_SIDE_PX / min(grey.shape), _SEARCHED_SIDE_PX / max(grey.shape))
    grey = cv2.resize(grey, None, None, zoom, zoom, cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
    paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((_DECODED_SIDE_PX // 12,) * 2, np.uint8))
    even = cv2.divide(grey, paper, scale=255)
    yield zoom / finest_step, cv2.addWeighted(even, 2, cv2.blur(even, (13, 13)), -1, 0)


def _corners_px(position: zxingcpp.Position) -> NDArray[np.float64]:
    corners = (position.top_left, position.top_right, position.bottom_right, position.bottom_left)
    return np.array([(corner.x, corner.y) for corner in corners], np.float64)
