"""Export the latest round for QGIS, Google Earth and phones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import shapely

from hsi_lab.estate.boundaries import Feature
from hsi_lab.estate.writing import write_geojson, write_kml
from hsi_lab.field_census.maps.layers import STATUS_COLOURS, MapLayer, MappedBlock
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.decision import advice

GIS_FILES = ("blocks.geojson", "palms.geojson", "map.kml")


def write_gis_files(
    folder: Path, layers: Sequence[MapLayer], title: str, say: Phrases, *, simulated: bool
) -> None:
    """Write `GIS_FILES`."""
    mapped = [each for layer in layers for each in layer.blocks]
    blocks = [Feature(_names(each, simulated) | _figures(each, say), each.shape) for each in mapped]
    palms = [
        Feature(
            _names(each, simulated)
            | {
                "name": f"{palm.larvae_per_frond:g}",
                "palm": palm.name,
                "larvae_per_frond": palm.larvae_per_frond,
                "hot_spot": palm.is_hot_spot,
                "position": "planned" if palm.is_estimated else "measured",
                "fill": STATUS_COLOURS["above"] if palm.is_hot_spot else "#ffffff",
            },
            shapely.Point(palm.position[::-1]),
        )
        for each in mapped
        for palm in each.palms(each.block.latest)
    ]
    blocks_path, palms_path, kml_path = (folder / name for name in GIS_FILES)
    write_geojson(blocks_path, blocks)
    write_geojson(palms_path, palms)
    write_kml(kml_path, title, {say("mapping.blocks"): blocks, say("mapping.palms"): palms})


def _names(mapped: MappedBlock, simulated: bool) -> dict[str, Any]:
    block = mapped.block
    names = {"name": block.name, "estate": block.estate, "block": block.name, "species": block.species.name}
    return names | {"date": block.latest.round.first, "simulated": simulated}


def _figures(mapped: MappedBlock, say: Phrases) -> dict[str, Any]:
    block, latest = mapped.block, mapped.block.latest
    density, hatch = latest.density, latest.outlook.hatch
    return {
        "hectares": mapped.hectares,
        **{name: round(getattr(density, name), 2) for name in ("mean", "low", "high")},
        "verdict": density.verdict,
        "status": mapped.status(latest),
        "advice": " ".join(advice(block, say)).strip(),
        "treat_by": block.treat_by,
        "hatch_start": hatch.earliest if hatch else None,
        "hatch_end": hatch.latest if hatch else None,
        "fill": STATUS_COLOURS[mapped.status(latest)],
    }
