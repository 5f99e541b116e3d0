"""Draw the latest round's map for the report."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from hsi_lab.documents.palette import INK, PALE, QUIET, WHITE
from hsi_lab.field_census.maps.layers import STATUS_COLOURS, MapLayer
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.parts import WIDTH_PT, Chart, Dot, Label, Shape

_MARGIN_PT = 30
_LEAST_SPAN_M = 500
_DETAIL_PT = 0.3
_ROOM_FOR_COUNTS_PT = 15  # between neighbouring palms
_ROOM_FOR_A_NAME_PT = 14
_MAX_NAMED_POINTS = 60


def map_figure(layer: MapLayer, say: Phrases) -> Chart:
    """Return blocks coloured by status, with their hot spots, and each palm's count where there is room."""
    spans_m = layer.size_m.clip(_LEAST_SPAN_M)
    room_pt = np.array([WIDTH_PT, 560 if len(layer.blocks) > 8 else 320]) - 2 * _MARGIN_PT
    pt_per_m = float((room_pt / spans_m).min())
    height = float(spans_m[1] * pt_per_m + 2 * _MARGIN_PT)
    corner_pt = (np.array([WIDTH_PT, height]) - layer.size_m * pt_per_m) / 2

    def on_page(shape: shapely.Geometry) -> shapely.Geometry:
        moved = shapely.transform(shape, lambda degrees: layer.to_metres(degrees) * pt_per_m + corner_pt)
        return moved.simplify(_DETAIL_PT)

    chart = Chart(WIDTH_PT, height, say("map.heading"), [Shape.box(0, 0, WIDTH_PT, height, PALE)])
    areas = [(on_page(each.outline), "uncounted") for each in layer.uncounted]
    points: list[Shape | Dot | Label] = []
    for mapped in reversed(layer.blocks):  # the urgent ones on top
        shape, status = on_page(mapped.shape), mapped.status(mapped.block.latest)
        palms = mapped.palms(mapped.block.latest)
        is_roomy = bool(palms) and math.sqrt(shape.area / len(palms)) >= _ROOM_FOR_COUNTS_PT
        for palm in palms:
            x, y = (layer.to_metres(palm.position[::-1]) * pt_per_m + corner_pt).tolist()
            if palm.is_hot_spot or is_roomy:
                points.append(Dot(x, y, 5 if is_roomy else 1.1, INK if palm.is_hot_spot else WHITE))
            if is_roomy:
                ink = WHITE if palm.is_hot_spot else INK
                points.append(Label(x, y + 1.9, f"{palm.larvae_per_frond:.0f}", "middle", ink, 5.5))
        x, y = shape.point_on_surface().coords[0]
        ink = WHITE if status == "above" else INK
        if shape.area:
            areas.append((shape, status))
            if is_roomy:  # clear of the counts
                x, y = shapely.shortest_line(shape.buffer(-9) or shape, shapely.Point(x, -height)).coords[0]
                y -= 3
            if math.sqrt(shape.area) >= _ROOM_FOR_A_NAME_PT:
                points.append(Label(x, y + 2, mapped.block.name[:12], "middle", ink, 8 if is_roomy else 5.5))
            continue
        is_crowded = len(layer.blocks) > _MAX_NAMED_POINTS
        points.append(Dot(x, y, 7 if is_crowded else 9, STATUS_COLOURS[status]))
        points.append(Label(x, y + 2.3, str(mapped.rank), "middle", ink, 5.5 if is_crowded else 7))
        if not is_crowded:
            points.append(Label(x, y + 17, mapped.block.name[:20], "middle", INK, 7))
    # One block may lie in another's hole, so the largest go first.
    for shape, status in sorted(areas, key=lambda pair: -pair[0].envelope.area):
        chart.marks.extend(_polygons(shape, STATUS_COLOURS[status]))
    chart.marks.extend([*points, *_scale_bar(pt_per_m, height, say)])
    return chart


def _polygons(shape: shapely.Geometry, colour: str) -> Iterator[Shape]:
    for part in shapely.get_parts(shape):
        for index, ring in enumerate(shapely.get_rings(part)):
            yield Shape(list(ring.coords), fill=PALE if index else colour)
            yield Shape(list(ring.coords), stroke=QUIET)


def _scale_bar(pt_per_m: float, height: float, say: Phrases) -> tuple[Shape, Label]:
    length_m = 10.0 ** math.floor(math.log10(WIDTH_PT / 2 / pt_per_m))
    length_pt = length_m * pt_per_m
    label = Label(14 + length_pt, height - 6, f"{say.number(length_m / 1000, 'g')} km")
    return Shape.box(10, height - 9, length_pt, 2, INK), label
