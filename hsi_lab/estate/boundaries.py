"""Read the polygons and their attributes from GeoJSON, KML and shapefiles."""

import io
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

import orjson
import shapely
from shapely.geometry import shape

from acquisition.errors import HsiLabError, reading
from hsi_lab.base.archives import ZIP_ERRORS, members_of

SUFFIXES = (".geojson", ".json", ".kml", ".kmz", ".shp", ".zip")
MAX_FILE_BYTES = 200_000_000

_REPROJECT = "Export it again in WGS 84 (EPSG:4326); in QGIS, use Export > Save Features As."
# The national datums of Malaysia and Indonesia lie within a few metres of WGS 84. Older ones are 200 m off.
_LIKE_WGS_84 = re.compile(
    r"CRS:?84|\b(?:4326|4979|4742|4755|9470)$|WGS\W?_?(?:19)?84|GDM_?2000|Datum_of_Malaysia|DGN_?(?:19)?95|SRGI",
    re.IGNORECASE,
)
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, IndexError, struct.error, RecursionError)


class Feature(NamedTuple):
    """An entry of a map file."""

    attributes: dict[str, Any]
    geometry: shapely.Geometry | None


def read_features(path: Path) -> list[Feature]:
    """Read a map file, whose coordinates must be longitudes and latitudes.

    Raises
    ------
    HsiLabError
        If it is damaged or in another projection.
    """
    try:
        with reading(path, *ZIP_ERRORS):
            features = list(_features(path))
    except (*_MALFORMED, ParseError, shapely.errors.ShapelyError) as error:
        raise HsiLabError(
            f"{path} is not a valid map file ({error}). Export it again as GeoJSON, KML or a shapefile."
        ) from error
    points = shapely.get_coordinates([feature.geometry for feature in features])
    if not (abs(points) <= (180, 90)).all():
        if (abs(points) <= (90, 180)).all():
            raise HsiLabError(f"{path} gives latitude before longitude. {_REPROJECT}")
        raise _other_projection(path, "its coordinates are not degrees")
    return features


def _features(path: Path) -> Iterator[Feature]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HsiLabError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB. Export only the layer of blocks.")
    if path.suffix.lower() not in (".zip", ".kmz"):
        beside = {file.suffix.lower(): file for file in path.parent.iterdir() if file.stem == path.stem}
        yield from _layer(path, path.suffix.lower(), lambda suffix: _bytes_of(beside.get(suffix)))
        return
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.lower(): member for member in members_of(archive, path, MAX_FILE_BYTES)}
        layers = [name for name in members if name.endswith((".shp", ".kml", ".geojson"))]
        if len(layers) != 1:
            raise HsiLabError(
                f"{path} holds {len(layers)} map layers. Unpack it, and give the one of blocks."
            )
        stem, _, ending = layers[0].rpartition(".")

        def read(suffix: str) -> bytes:
            return archive.read(members[stem + suffix]) if stem + suffix in members else b""

        yield from _layer(path, f".{ending}", read)


def _bytes_of(path: Path | None) -> bytes:
    return path.read_bytes() if path else b""


def _layer(path: Path, suffix: str, read: Callable[[str], bytes]) -> Iterator[Feature]:
    """`read` gives the content of the layer's file with a suffix, or nothing if there is none."""
    if suffix == ".shp":
        return _shapefile(path, read)
    return _kml(read(suffix)) if suffix == ".kml" else _geojson(path, read(suffix))


def _geojson(path: Path, content: bytes) -> Iterator[Feature]:
    document = orjson.loads(content.decode("utf-8-sig"))
    if system := document.get("crs"):
        name = str(system["properties"].get("name") or system["properties"]["code"])
        if not _LIKE_WGS_84.search(name) or "UTM" in name.upper():
            raise _other_projection(path, name)
    for entry in document["features"] if document["type"] == "FeatureCollection" else [document]:
        attributes = dict(entry.get("properties") or {})
        if "id" in entry:
            attributes.setdefault("id", entry["id"])
        yield Feature(attributes, shape(entry["geometry"]) if entry["geometry"] else None)


def _kml(content: bytes) -> Iterator[Feature]:
    from defusedxml.ElementTree import fromstring

    for placemark in fromstring(content).iterfind(".//{*}Placemark"):
        attributes = {"name": placemark.findtext("{*}name", "")}
        for data in placemark.iterfind(".//{*}Data"):
            attributes[data.get("name", "")] = data.findtext("{*}value", "")
        for data in placemark.iterfind(".//{*}SimpleData"):
            attributes[data.get("name", "")] = data.text or ""
        polygons = [
            shapely.Polygon(_rings(polygon, "outer")[0], _rings(polygon, "inner"))
            for polygon in placemark.iterfind(".//{*}Polygon")
        ]
        if polygons:
            yield Feature(attributes, shapely.MultiPolygon(polygons))


def _rings(polygon: Element, side: str) -> list[list[tuple[float, ...]]]:
    texts = (each.text or "" for each in polygon.iterfind(f"{{*}}{side}BoundaryIs//{{*}}coordinates"))
    return [
        [tuple(map(float, point.split(",")[:2])) for point in re.sub(r",\s+", ",", text).split()]
        for text in texts
    ]


def _shapefile(path: Path, read: Callable[[str], bytes]) -> Iterator[Feature]:
    import shapefile

    if system := read(".prj").decode("utf-8-sig", "replace").strip():
        name = system.split('"')[1] if '"' in system else system
        if not system.upper().startswith("GEO") or not _LIKE_WGS_84.search(name):
            raise _other_projection(path, name)
    if not (table := read(".dbf")):
        raise HsiLabError(f"{path} has no .dbf file, which holds the blocks' names. Copy it beside the .shp.")
    code_page = read(".cpg").decode("ascii", "ignore").strip().removeprefix("ANSI ")
    try:
        layer = shapefile.Reader(
            shp=io.BytesIO(read(".shp")), dbf=io.BytesIO(table), encoding=code_page or "utf-8"
        )
        for index, outline in enumerate(layer.shapes()):
            # A record that was deleted in a GIS stays in the files, with a mark.
            if (record := layer.record(index)) is not None and outline is not None:
                yield Feature(record.as_dict(), shape(outline) if outline.points else None)
    except (shapefile.ShapefileException, LookupError) as error:
        raise ValueError(error) from error


def _other_projection(path: Path, name: str) -> HsiLabError:
    return HsiLabError(f"{path} is in another projection or datum ({name[:80]}). {_REPROJECT}")
