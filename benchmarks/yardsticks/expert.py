"""The same pipeline as a performance engineer would write it: mapped bands, OpenCV and OpenVINO."""

import sys
from functools import partial

import cv2
import numpy as np
import openvino
import spectral

from benchmarks.yardsticks.common import CROP_PX, NETWORK_FOLDER, SMALLEST_LARVA_PX, nearest_bands, time_each

WHITE = 10_000  # the stored value of 100% reflectance


def larva_boxes(plane):
    """Return the left, top, width and height of each dark object that is large enough to be a larva."""
    eight_bit = cv2.convertScaleAbs(plane, alpha=255 / WHITE)
    _level, dark = cv2.threshold(eight_bit, 0, 1, cv2.THRESH_OTSU | cv2.THRESH_BINARY_INV)
    _count, _labels, statistics, _centres = cv2.connectedComponentsWithStats(dark)
    objects = statistics[1:]  # the first is the paper
    return objects[objects[:, cv2.CC_STAT_AREA] >= SMALLEST_LARVA_PX, :4]


def classify(network, path):
    cube = spectral.open_image(path)
    mapped = cube.open_memmap(interleave="bsq")
    channels = [np.ascontiguousarray(mapped[band]) for band in nearest_bands(cube.bands.centers)]
    boxes = larva_boxes(channels[-1])
    batch = np.empty((len(boxes), len(channels), CROP_PX, CROP_PX), np.float32)
    for crop, (left, top, width, height) in zip(batch, boxes, strict=True):
        for index, channel in enumerate(channels):
            crop[index] = cv2.resize(channel[top : top + height, left : left + width], (CROP_PX, CROP_PX))
    batch /= WHITE
    return network(batch)[0]


if __name__ == "__main__":
    precision, *paths = sys.argv[1:]
    compiled = openvino.Core().compile_model(NETWORK_FOLDER / f"{precision}.xml", "CPU")
    time_each(partial(classify, compiled), paths)
