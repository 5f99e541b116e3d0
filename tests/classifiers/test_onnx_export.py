"""Exported networks take any batch, and hold nothing of the machine that made them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from classifiers.presets import PRESETS
from classifiers.runtime import open_session
from classifiers.training.export import Deployed, to_onnx
from classifiers.training.network import pretrained_network
from classifiers.training.onnx_export import export_onnx


def test_free_axes_take_any_length_and_no_path_is_kept():
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 3, 2), torch.nn.Upsample(scale_factor=2)).eval()
    exported = export_onnx(
        network, {"picture": torch.ones(1, 3, 16, 24)}, ["maps"], (2, 3)
    ).SerializeToString()
    picture = torch.rand(1, 3, 40, 10, generator=torch.manual_seed(0))
    [maps] = open_session(exported).run(["maps"], {"picture": picture.numpy()})
    assert maps == pytest.approx(network(picture).detach().numpy(), abs=1e-5)
    assert b".py" not in exported


@pytest.mark.parametrize(
    "architecture",
    [
        "small.random+test_resnet.random",
        "densenet121.random",
        pytest.param("densenetblur121d.random", marks=pytest.mark.slow),
        pytest.param("maxvit_rmlp_pico_rw_256.random", marks=pytest.mark.slow),
    ],
)
def test_any_number_of_crops_is_answered_as_torch_answers_it(architecture):
    recipe = replace(PRESETS["fast"], architecture=architecture, window_px=(64, 64), enhance=True)
    network = pretrained_network(recipe, 2, 4).eval()
    crops = np.random.default_rng(0).random((5, 2, 64, 64), np.float32)
    known = np.ones((3, sum(member.channels for member in network.members)), np.float32)
    session = open_session(to_onnx(Deployed(network, 1.0, known), crops))
    for count in (1, 5):
        [features] = session.run(["features"], {"crops": crops[:count]})
        expected = network.features(torch.from_numpy(crops[:count])).detach().numpy()
        assert np.linalg.norm(features - expected) < 0.01 * np.linalg.norm(expected)
