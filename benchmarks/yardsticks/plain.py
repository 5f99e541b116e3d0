"""The published pipeline as a researcher would first write it: the whole cube, scikit-image and PyTorch."""

import sys
from functools import partial

import numpy as np
import spectral
import torch
from skimage.filters import threshold_otsu
from skimage.measure import label, regionprops
from skimage.transform import resize
from torchvision.models import densenet121

from benchmarks.yardsticks.common import CROP_PX, SMALLEST_LARVA_PX, STAGE_COUNT, nearest_bands, time_each


@torch.inference_mode()
def classify(network, path):
    cube = spectral.open_image(path)
    picture = np.asarray(cube.load())[:, :, nearest_bands(cube.bands.centers)]
    brightness = picture.mean(axis=-1)
    objects = regionprops(label(brightness < threshold_otsu(brightness)))
    larvae = [each for each in objects if each.area >= SMALLEST_LARVA_PX]
    crops = [resize(picture[larva.slice], (CROP_PX, CROP_PX)).transpose(2, 0, 1) for larva in larvae]
    batch = torch.from_numpy(np.ascontiguousarray(crops, dtype=np.float32))
    return torch.softmax(network(batch), dim=1)


if __name__ == "__main__":
    time_each(partial(classify, densenet121(num_classes=STAGE_COUNT).eval()), sys.argv[1:])
