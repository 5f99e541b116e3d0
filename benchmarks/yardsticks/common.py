"""The settings of Mohd Johari et al. 2023, and the loop that times a yardstick."""

import json
import time
from pathlib import Path

CHANNELS_NM = (506, 538, 538)  # DenseNet121 takes three channels
CROP_PX = 224
SMALLEST_LARVA_PX = 60
STAGE_COUNT = 4
NETWORK_FOLDER = Path(__file__).parents[2] / "build" / "yardsticks"


def nearest_bands(wavelengths_nm):
    """Return the index of the band nearest each channel's wavelength."""
    distances = ([abs(band_nm - wanted_nm) for band_nm in wavelengths_nm] for wanted_nm in CHANNELS_NM)
    return [each.index(min(each)) for each in distances]


def time_each(classify, paths):
    """Print a line of JSON for each cube: how many larvae it has, and how long `classify` took."""
    for path in paths:
        started = time.perf_counter()
        probabilities = classify(path)
        print(json.dumps({"larvae": len(probabilities), "seconds": time.perf_counter() - started}))
