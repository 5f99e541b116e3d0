"""The breadth benchmark's round on an estate: its plan, its census with maps, and its treatments."""

import json
from datetime import date, timedelta
from functools import partial
from itertools import product

import numpy as np

import hsi_lab
from benchmarks.breadth_timing import SEED, Job, compare_all, table
from benchmarks.census import write_register

_ROUNDS, _PALMS, _CORNERS = 6, 20, 40
_BLOCK_DEGREES = 0.005
_PRODUCTS = {"Bt": 90, "Flubendiamide": 140}


def write_estate(folder, blocks, seed=SEED):
    """Write an estate's boundaries, counts by instar up to today, weather, prices and treatments."""
    folder.mkdir()
    rng, today = np.random.default_rng(seed), date.today()
    names = [f"B{number + 1}" for number in range(blocks)]
    centres = (101, 3.9) + _BLOCK_DEGREES * np.column_stack(np.divmod(np.arange(blocks), 20))
    angles = np.linspace(0, 2 * np.pi, _CORNERS, endpoint=False)
    features, counts = [], []
    for name, centre in zip(names, centres, strict=True):
        radii = _BLOCK_DEGREES * rng.uniform(0.47, 0.5, (_CORNERS, 1))
        ring = (centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])).round(6).tolist()
        outline = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
        features.append({"type": "Feature", "properties": {"block": name}, "geometry": outline})
        mean = rng.lognormal(2, 0.8)
        for rounds_ago, palm in product(range(_ROUNDS), range(_PALMS)):
            stages = rng.multinomial(rng.negative_binomial(2, 2 / (2 + mean)), [0.3, 0.3, 0.2, 0.1, 0.1])
            longitude, latitude = (centre + _BLOCK_DEGREES * rng.uniform(-0.3, 0.3, 2)).round(6)
            counts.append(
                {"block": name, "date": today - timedelta(14 * rounds_ago), "palm": palm + 1, "frond": 17}
                | {f"S{number}": count for number, count in enumerate(stages, start=1)}
                | {"latitude": latitude, "longitude": longitude}
            )
    weather = [
        {"date": today - timedelta(days), "temperature": round(rng.normal(27, 1), 1)} for days in range(120)
    ]
    treated = [
        {"block": name, "treated_on": today - timedelta(50), "product": rng.choice(list(_PRODUCTS))}
        for name in names[::2]
    ]
    (folder / "blocks.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    write_register(folder / "counts.csv", counts)
    write_register(folder / "weather.csv", weather)
    write_register(folder / "treated.csv", treated)
    write_register(folder / "prices.csv", [{"product": k, "price per ha": v} for k, v in _PRODUCTS.items()])
    return folder


def estate(scratch):
    def jobs(blocks):
        folder = write_estate(scratch / str(blocks), blocks)
        boundaries, workspace = folder / "blocks.geojson", folder / "workspace"

        def job(name, call, source, **options):
            flags = [f"--{option}={value}" for option, value in options.items()]
            return Job(
                (name, source, "-w", workspace, *flags), partial(call, source, workspace=workspace, **options)
            )

        census = partial(job, "census", hsi_lab.census, folder / "counts.csv", out=folder / "census")
        return {
            "`plan`": job("plan", hsi_lab.plan, boundaries, out=folder / "kit"),
            "`treatments`": job("treatments", hsi_lab.record_treatments, folder / "treated.csv"),
            "`census` with maps, forecasts and a work order": census(
                boundaries=boundaries,
                temperature=folder / "weather.csv",
                products=folder / "prices.csv",
                gangs="3",
            ),
        }

    table(f"20 and 200 mapped blocks, with {_ROUNDS} rounds of {_PALMS} palms")
    compare_all(jobs(20), jobs(200))
