"""Write `map.html`: a map to zoom, and to step through the rounds with. It needs no network."""

import base64
import hashlib
from bisect import bisect_right
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import shapely

from hsi_lab.documents.pages import render
from hsi_lab.field_census.maps.layers import STATUS_COLOURS, MapLayer, MappedBlock
from hsi_lab.field_census.phrases.catalogue import Phrases
from hsi_lab.field_census.report.decision import advice, density_text
from hsi_lab.field_census.rounds import round_starts

_DETAIL_M = 1.0


def write_map_page(
    path: Path, layers: Sequence[MapLayer], title: str, say: Phrases, *, simulated: bool
) -> None:
    """Write one file. Its policy lets only its own script run, and names reach that as JSON."""
    script = Path(__file__).with_name("map.js").read_text(encoding="utf-8")
    data = {"colours": STATUS_COLOURS, "layers": [_layer_data(layer, say) for layer in layers]}
    page = render(
        __package__,
        "map.html",
        title=title,
        say=say,
        simulated=simulated,
        layers=layers,
        colours=STATUS_COLOURS,
        data=orjson.dumps(data).decode().replace("<", "\\u003c"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.write_text(page, encoding="utf-8", newline="\n")


def _layer_data(layer: MapLayer, say: Phrases) -> dict[str, Any]:
    """Lengths are in metres from the map's top left."""
    days = (each.round.first for mapped in layer.blocks for each in mapped.block.rounds)
    steps = sorted(set(round_starts(days, ()).values()))
    blocks: list[dict[str, Any]] = [
        _shape_data(layer, each.name, each.outline) | {"rounds": []} for each in layer.uncounted
    ]
    for mapped in reversed(layer.blocks):
        rounds = _rounds_data(layer, mapped, steps, say)
        blocks.append(_shape_data(layer, mapped.block.name, mapped.shape) | {"rounds": rounds})
    return {"size": layer.size_m.round().tolist(), "steps": list(map(say.day, steps)), "blocks": blocks}


def _shape_data(layer: MapLayer, name: str, shape: shapely.Geometry) -> dict[str, Any]:
    flat = shapely.transform(shape, layer.to_metres).simplify(_DETAIL_M)
    rings = shapely.get_rings(shapely.get_parts(flat))
    return {
        "name": name,
        "path": "".join("M" + " ".join(f"{x:.0f},{y:.0f}" for x, y in ring.coords) + "Z" for ring in rings),
        "middle": [round(each) for each in flat.point_on_surface().coords[0]],
        "bounds": [round(each) for each in flat.bounds],
    }


def _rounds_data(
    layer: MapLayer, mapped: MappedBlock, steps: Sequence[date], say: Phrases
) -> list[dict[str, Any]]:
    block, rounds = mapped.block, []
    for assessed in block.rounds:
        status, palms = mapped.status(assessed), mapped.palms(assessed)
        places_m = (
            layer.to_metres(np.reshape([palm.position[::-1] for palm in palms], (-1, 2))).round().astype(int)
        )
        text = say(
            "mapping.round",
            status=say(f"status.{status}"),
            density=density_text(assessed, say),
            day=assessed.round.first,
        )
        rounds.append(
            {
                "step": bisect_right(steps, assessed.round.first) - 1,
                "status": status,
                "text": " ".join([text, *(advice(block, say) if assessed is block.latest else ())]),
                "palms": [
                    (*place, palm.larvae_per_frond, int(palm.is_hot_spot), int(palm.is_estimated), palm.name)
                    for palm, place in zip(palms, places_m.tolist(), strict=True)
                ],
            }
        )
        if assessed is block.latest:  # any later one is a few stray palms, which decide nothing
            break
    return rounds
