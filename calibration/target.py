"""The printed scale target: a mat with ArUco markers at known places, and finding it in a frame."""

import math
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from acquisition.planes import Planes
from calibration.scale import Scale

_SEARCH_SIDE_PX = 330
_SMALLEST_MARKER_PX = 5  # in the reduced frame: 1.5% of its side
_MARKER_PX = 120  # larger markers are reduced to about this for decoding
_MAX_MISFIT_MM = 0.8
_MAX_CANDIDATES = 40
_PAGE_MM = (-105, -148.5, 105, 148.5)
# Ink is darker than this share of the paper near it: in even light, and where a shadow lies on some of it.
_INK_SHARES = (0.6, 0.38, 0.22)
_LEAST_SHADOW_SHARE = 0.03
_SHADED_PAPER_SHARES = (1, 0.48, 0.3)
_EVEN_LIGHT_SHARE = 0.7


@dataclass(frozen=True, kw_only=True)
class Mat:
    """A layout, in mm from the centre of an A4 page, with y down."""

    first_id: int
    marker_mm: float
    centres_mm: tuple[tuple[float, float], ...]
    caption_mm: tuple[float, float, float, float]
    """The left, top, right and bottom of the printed text and check bar."""

    def marker_corners_mm(self, marker: int, margin_mm: float = 0) -> np.ndarray:
        """Clockwise from the top left, as ArUco orders them."""
        (x, y), half = self.centres_mm[marker], self.marker_mm / 2 + margin_mm
        return _corners(x - half, y - half, x + half, y + half)


MATS = {
    # For a bench camera's view of 130 mm or more.
    "bench": Mat(
        first_id=100,
        marker_mm=12,
        centres_mm=((-55, -55), (55, -55), (55, 55), (-55, 55)),
        caption_mm=(-70, 112, 70, 134),
    ),
    # For a phone. Markers on all sides pin the perspective down across the whole page.
    "a4": Mat(
        first_id=120,
        marker_mm=20,
        centres_mm=((-82, -124), (82, -124), (82, 0), (82, 124), (-82, 124), (-82, 0)),
        caption_mm=(-66, 112, 66, 134),
    ),
}


@dataclass(frozen=True)
class Target:
    """A mat in view."""

    scale: Scale | None
    """None where too little of it shows, or it does not lie flat."""
    squares_px: list[np.ndarray]
    """Polygons around its black squares."""
    page_px: np.ndarray | None = None
    """The page's corners, where enough of it shows to place them."""
    caption_px: np.ndarray | None = None
    """The corners of its printed text, likewise."""
    scale_spread: float = 0.0
    """How much the size of a pixel differs from one side of the mat to the other, as a share."""


@cache
def marker_dictionary() -> cv2.aruco.Dictionary:
    """Return the ArUco dictionary that the target's squares come from."""
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_250)


def find_target(plane: Planes) -> Target | None:
    """Find a mat in a `(rows, columns)` plane. Markers are decoded only where a dark square shows."""
    markers: dict[int, np.ndarray] = {}
    for box in _dark_squares(plane):
        x, y, width, height = box
        middle = (x + width / 2, y + height / 2)
        if all(cv2.pointPolygonTest(read.astype(np.float32), middle, False) < 0 for read in markers.values()):
            markers |= _decode(plane, box)
    for mat in MATS.values():
        seen = [marker for marker in range(len(mat.centres_mm)) if mat.first_id + marker in markers]
        if seen:
            return _fit(mat, seen, np.array([markers[mat.first_id + marker] for marker in seen]), plane.shape)
    return None


def _dark_squares(plane: Planes) -> list[tuple[int, int, int, int]]:
    step = max(round(math.sqrt(plane.size) / _SEARCH_SIDE_PX), 1)
    reduced = np.ascontiguousarray(plane[step // 2 :: step, step // 2 :: step])
    brightest = cv2.dilate(np.ascontiguousarray(reduced[::8, ::8]), np.ones((5, 5), np.uint8))
    paper = cv2.resize(brightest, reduced.shape[::-1])
    contours: list[np.ndarray] = []
    for share in _INK_SHARES:
        dark = cv2.compare(reduced, share * paper, cv2.CMP_LT)
        contours += cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        if cv2.countNonZero(dark) < _LEAST_SHADOW_SHARE * dark.size:
            break
    squares = []
    for contour in contours:
        # Negative for an outer edge, positive for a hole.
        if len(contour) >= 4 and cv2.contourArea(contour, oriented=True) < -(_SMALLEST_MARKER_PX**2) / 2:
            shorter, longer = sorted(cv2.minAreaRect(contour)[1])
            fill = cv2.contourArea(cv2.convexHull(contour)) / (shorter * longer)
            if longer < 1.7 * shorter and fill > 0.78 and longer < max(reduced.shape) / 2:
                squares.append((fill * shorter, cv2.boundingRect(contour)))
    largest = sorted(squares, reverse=True)[:_MAX_CANDIDATES]
    return [(x * step, y * step, width * step, height * step) for _, (x, y, width, height) in largest]


def _decode(plane: Planes, box: tuple[int, int, int, int]) -> dict[int, np.ndarray]:
    """Read the marker in a box, if there is one, and give its corners by its id."""
    x, y, width, height = box
    pad = max(width, height) // 3
    left, top = max(x - pad, 0), max(y - pad, 0)
    patch = plane[top : y + height + pad, left : x + width + pad]
    zoom = min(_MARKER_PX / max(width, height), 2)
    resized = cv2.resize(patch, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    settings.minMarkerPerimeterRate = 1.0
    settings.minDistanceToBorder = 1
    settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = len(resized) // 2 * 2 + 3
    detector = cv2.aruco.ArucoDetector(marker_dictionary(), settings)
    # Cutting off the lit paper at the level of the shaded paper takes away a shadow that crosses the marker.
    is_evenly_lit = min(patch[[0, -1]].min(), patch[:, [0, -1]].min()) > _EVEN_LIGHT_SHARE * patch.max()
    for share in _SHADED_PAPER_SHARES[: 1 if is_evenly_lit else None]:
        levelled = np.minimum(resized, share * resized.max())
        grey = cv2.normalize(levelled, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        corners, ids, _ = detector.detectMarkers(grey)
        if corners:
            return {
                int(marker_id): (found.reshape(4, 2) + 0.5) / zoom - 0.5 + (left, top)
                for marker_id, found in zip(np.ravel(ids), corners, strict=True)
            }
    return {}


def _fit(mat: Mat, seen: list[int], corners_px: np.ndarray, frame: tuple[int, ...]) -> Target:
    """Three markers give the perspective; two only a scale; one is too small to give it within 1%."""
    corners_mm = np.array([mat.marker_corners_mm(marker) for marker in seen])
    centres_mm = corners_mm.mean(axis=1)
    spread_out = len(seen) >= 3 and np.linalg.matrix_rank(centres_mm - centres_mm[0]) == 2
    points_px, points_mm = corners_px.reshape(-1, 2), corners_mm.reshape(-1, 2)
    if spread_out:
        to_mm = cv2.findHomography(points_px, points_mm)[0]
    else:
        similarity = cv2.estimateAffinePartial2D(points_px, points_mm, ransacReprojThreshold=1e6)[0]
        to_mm = np.vstack([similarity, (0, 0, 1)])
    # A loose fit cannot place the squares that were not read.
    placed = range(len(mat.centres_mm)) if spread_out else seen
    squares_px = [_in_frame(mat.marker_corners_mm(marker, 0.5), to_mm, frame) for marker in placed]
    misfit_mm = np.abs(_project(to_mm, points_px) - points_mm).max()
    if len(seen) < 2 or misfit_mm > (_MAX_MISFIT_MM if spread_out else 0.03 * mat.marker_mm):
        return Target(None, squares_px)
    scale = Scale(round(_mm_per_px_at(points_px.mean(axis=0), to_mm), 6), "target")
    if not spread_out:
        return Target(scale, squares_px)
    local_mm = [_mm_per_px_at(centre, to_mm) for centre in corners_px.mean(axis=1)]
    return Target(
        replace(scale, homography=tuple(to_mm.ravel().tolist())),
        squares_px,
        _in_frame(_corners(*_PAGE_MM), to_mm, frame),
        _in_frame(_corners(*mat.caption_mm), to_mm, frame),
        max(local_mm) / min(local_mm) - 1,
    )


def _in_frame(polygon_mm: np.ndarray, to_mm: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
    polygon_px = _project(np.linalg.inv(to_mm), polygon_mm)
    return polygon_px.clip(-4 * max(frame), 4 * max(frame)).round().astype(np.int32)


def _mm_per_px_at(point_px: np.ndarray, to_mm: np.ndarray) -> float:
    origin, right, below = _project(to_mm, point_px + np.array([(0, 0), (1, 0), (0, 1)]))
    return math.sqrt(abs(np.linalg.det([right - origin, below - origin])))


def _corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float64)


def _project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(np.float64), homography)[0])
