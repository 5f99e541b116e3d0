import json
import zipfile
from pathlib import Path

import pytest
import shapefile
import shapely

from hsi_lab import HsiLabError
from hsi_lab.estate.blocks import hectares_within
from hsi_lab.estate.boundaries import Feature, read_features
from hsi_lab.estate.reading import keep_blocks, kept_blocks, read_blocks
from hsi_lab.estate.writing import write_geojson, write_kml
from tests.support.field_makers import SIDE, position_in, square, write_estate

WGS_84 = 'GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]]]'


def geojson():
    return write_estate(["A", 7.0])


def kml():
    marks = "".join(
        f"<Placemark><name>{name}</name><ExtendedData><SchemaData>"
        "<SimpleData name='Ladang'>Sungai</SimpleData></SchemaData></ExtendedData>"
        "<Polygon><outerBoundaryIs><LinearRing><coordinates>\n"
        + " ".join(f"{x}, {y},0" for x, y in square(index))
        + "</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>"
        for index, name in enumerate("A7")
    )
    mill = "<Placemark><name>Mill</name><Point><coordinates>101,3</coordinates></Point></Placemark>"
    Path("e.kml").write_text(
        f"<kml xmlns='http://www.opengis.net/kml/2.2'><Folder>{marks}{mill}</Folder></kml>"
    )
    return Path("e.kml")


def shp(projection=WGS_84):
    with shapefile.Writer("e") as layer:
        layer.field("KODE_BLOK", "C")
        layer.field("KEBUN", "C")
        for index, name in enumerate("A7"):
            layer.poly([square(index)[::-1]])
            layer.record(name, "Sungai")
    Path("e.prj").write_text(projection)
    return Path("e.shp")


def zipped(name, files):
    with zipfile.ZipFile(name, "w") as archive:
        for file in files:
            archive.write(file, f"layer/{file}")
    return Path(name)


@pytest.mark.parametrize(
    "make",
    [geojson, kml, shp, lambda: zipped("e.kmz", [kml()]), lambda: zipped("e.zip", [shp(), "e.dbf", "e.prj"])],
)
def test_every_map_format_gives_the_same_blocks(make):
    blocks = read_blocks(make())
    assert [(each.estate, each.name, each.hectares) for each in blocks] == [
        ("Sungai", "A", 19.66),
        ("Sungai", "7", 19.66),
    ]
    assert [each.name for each in blocks.at(position_in(1))] == ["7"]
    assert blocks.at(position_in(2)) == []
    assert blocks.find("", "a").distance_m(position_in(1)) == pytest.approx(222.3, abs=0.2)


def test_a_square_degree_on_the_equator_has_its_published_area():
    assert hectares_within(shapely.box(0, 0, 1, 1)) == pytest.approx(1_230_846, rel=1e-3)


@pytest.mark.parametrize(
    ("projection", "named"),
    [(f'PROJCS["WGS_1984_UTM_Zone_47N",{WGS_84}]', "UTM_Zone_47N"), ('GEOGCS["GCS_Kertau"]', "Kertau")],
)
def test_a_shapefile_in_another_projection_or_datum_is_named(projection, named):
    with pytest.raises(HsiLabError, match=rf"{named}.*WGS 84"):
        read_blocks(shp(projection))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("{", '{"crs": {"properties": {"name": "EPSG::3375"}},', 1), "3375"),
        (lambda text: text.replace("[101.", "[745101."), "not degrees"),
        (lambda text: text.replace("[101.", "[1.").replace(", 3.", ", 103."), "latitude before longitude"),
        (lambda text: text[:-30], "not a valid map file"),
        (lambda text: text.replace('"block"', '"kawasan"'), "no name under.*kawasan"),
    ],
)
def test_a_faulty_geojson_is_named(change, cause):
    path = geojson()
    path.write_text(change(path.read_text()))
    with pytest.raises(HsiLabError, match=cause):
        read_blocks(path)


def test_kml_with_entities_is_refused():
    Path("e.kml").write_text('<!DOCTYPE kml [<!ENTITY a "aaaa">]><kml>&a;</kml>')
    with pytest.raises(HsiLabError, match="not a valid map file"):
        read_blocks(Path("e.kml"))


def test_pieces_of_a_block_are_joined_but_namesakes_in_other_divisions_are_not():
    assert [each.hectares for each in read_blocks(write_estate("AA", hectares=40))] == [40]
    assert [each.hectares for each in read_blocks(write_estate("AA", hectares=19))] == [38]
    content = json.loads(write_estate("AA").read_text())
    for feature, division in zip(content["features"], ("I", "II"), strict=True):
        feature["properties"]["afdeling"] = division
    Path("estate.geojson").write_text(json.dumps(content))
    blocks = read_blocks(Path("estate.geojson"))
    assert blocks.find("Sungai", "A") is None
    assert blocks.find("sungai / ii", "A").outline.bounds[0] == pytest.approx(square(0)[0][0] + SIDE)


@pytest.mark.parametrize(
    ("text", "hectares"),
    [
        ("block\n007\nB\n", [None, None]),
        ("Senarai\n\nNo. Blok;Luas (ha)\n007;12,5\nB;-\nJumlah;12,5\n", [12.5, None]),
    ],
)
def test_a_list_of_blocks(text, hectares):
    Path("blocks.csv").write_text(text)
    blocks = read_blocks(Path("blocks.csv"), "Sungai")
    assert [each.full_name for each in blocks] == ["Sungai 007", "Sungai B"]
    assert [each.hectares for each in blocks] == hectares


def test_a_workspace_merges_a_list_with_a_map():
    Path("blocks.csv").write_text("block,gang,hectares\nb,North,18\nD,South,5\n")
    keep_blocks(Path(), read_blocks(write_estate("AB", "map.geojson")))
    keep_blocks(Path(), read_blocks(Path("blocks.csv")))
    kept = kept_blocks(Path())
    block = kept.find("Sungai", "B")
    assert (len(kept), block.gang, block.hectares) == (3, "North", 18)
    assert kept.at(position_in(1)) == [block]


@pytest.mark.parametrize("name", ["out.geojson", "out.kml"])
def test_written_maps_keep_holes_and_text(name):
    text = '<b>&"]]>'
    outline = shapely.Polygon(square(0)).difference(shapely.Point(position_in(0)[::-1]).buffer(0.001))
    features = [Feature({"name": text, "note": text, "fill": "#aa0000"}, outline)]
    write_kml(Path(name), text, {text: features}) if name.endswith("kml") else write_geojson(
        Path(name), features
    )
    [read] = read_features(Path(name))
    assert (read.attributes["name"], read.attributes["note"]) == (text, text)
    assert read.geometry.area == pytest.approx(outline.area, rel=1e-4)


def test_a_map_may_put_the_word_block_before_its_names():
    blocks = read_blocks(Path(write_estate(["Blok 7", "Block 70"])))
    assert [blocks.find("", name).name for name in ("7", "70", "block 7")] == ["Blok 7", "Block 70", "Blok 7"]
