"""Export DenseNet121 for the expert script, at OpenVINO's default precision and quantised to int8."""

import nncf
import openvino
import torch
from torchvision.models import densenet121

from benchmarks.yardsticks.common import CHANNELS_NM, CROP_PX, NETWORK_FOLDER, STAGE_COUNT


def export_networks():
    torch.manual_seed(0)
    crops = torch.rand(2, len(CHANNELS_NM), CROP_PX, CROP_PX)
    any_batch = [-1, *crops.shape[1:]]
    network = densenet121(num_classes=STAGE_COUNT).eval()
    converted = openvino.convert_model(network, example_input=crops, input=[any_batch])
    NETWORK_FOLDER.mkdir(parents=True, exist_ok=True)
    openvino.save_model(converted, NETWORK_FOLDER / "default.xml")
    quantised = nncf.quantize(converted, nncf.Dataset([crops.numpy()]), subset_size=1)
    openvino.save_model(quantised, NETWORK_FOLDER / "int8.xml")


if __name__ == "__main__":
    export_networks()
