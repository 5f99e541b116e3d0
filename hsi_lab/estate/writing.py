"""Write map files: GeoJSON for QGIS, and KML for Google Earth and phones."""

import html
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import orjson
import shapely

from hsi_lab.estate.boundaries import Feature

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FILL_OPACITY = "99"


def write_geojson(path: Path, features: Iterable[Feature]) -> None:
    """Write features as one collection, with outer rings anticlockwise as RFC 7946 asks."""
    entries = [
        {
            "type": "Feature",
            "properties": attributes,
            "geometry": orjson.Fragment(shapely.to_geojson(shapely.orient_polygons(geometry)) or "null"),
        }
        for attributes, geometry in features
    ]
    path.write_bytes(orjson.dumps({"type": "FeatureCollection", "features": entries}))


def write_kml(path: Path, title: str, folders: Mapping[str, Iterable[Feature]]) -> None:
    """Write features by folder. The attribute `name` names each, and `fill` (``#rrggbb``) colours it."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    _add_text(document, "name", title)
    colours = set()
    for name, features in folders.items():
        folder = SubElement(document, "Folder")
        _add_text(folder, "name", name)
        for feature in features:
            _add_placemark(folder, feature)
            colours.add(feature.attributes.get("fill"))
    document[1:1] = map(_style, sorted(filter(None, colours)))
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _add_placemark(folder: Element, feature: Feature) -> None:
    attributes = {name: value for name, value in feature.attributes.items() if value not in (None, "")}
    placemark = SubElement(folder, "Placemark")
    _add_text(placemark, "name", attributes.pop("name", ""))
    # Viewers show a description as HTML, and without one they show the attributes so.
    colour = attributes.pop("fill", "")
    lines = (html.escape(f"{name}: {value}") for name, value in attributes.items())
    _add_text(placemark, "description", "<br>".join(lines))
    if colour:
        _add_text(placemark, "styleUrl", f"#fill-{colour[1:]}")
    data = SubElement(placemark, "ExtendedData")
    for name, value in attributes.items():
        _add_text(SubElement(data, "Data", name=name), "value", value)
    if isinstance(feature.geometry, shapely.Point):
        _add_coordinates(SubElement(placemark, "Point"), feature.geometry)
        return
    parts = SubElement(placemark, "MultiGeometry")
    for part in shapely.get_parts(feature.geometry):
        polygon = SubElement(parts, "Polygon")
        for index, ring in enumerate(shapely.get_rings(part)):
            side = SubElement(polygon, "innerBoundaryIs" if index else "outerBoundaryIs")
            _add_coordinates(SubElement(side, "LinearRing"), ring)


def _style(colour: str) -> Element:
    style = Element("Style", id=f"fill-{colour[1:]}")
    blue_green_red = colour[5:7] + colour[3:5] + colour[1:3]
    _add_text(SubElement(style, "IconStyle"), "color", f"ff{blue_green_red}")
    _add_text(SubElement(style, "PolyStyle"), "color", _FILL_OPACITY + blue_green_red)
    return style


def _add_coordinates(parent: Element, geometry: shapely.Geometry) -> None:
    points = shapely.get_coordinates(geometry).tolist()
    _add_text(parent, "coordinates", " ".join(f"{x:.7f},{y:.7f}" for x, y in points))


def _add_text(parent: Element, tag: str, value: object) -> None:
    SubElement(parent, tag).text = _NOT_XML.sub(" ", str(value))
