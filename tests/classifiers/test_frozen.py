"""A head on frozen features, and the choice of that recipe."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from acquisition.errors import UsageError
from classifiers.presets import PRESETS, choose_recipe
from classifiers.runtime import open_session, run_in_batches
from classifiers.training.export import Deployed, to_onnx
from classifiers.training.frozen import LinearHead
from classifiers.training.loop import predict_with_features
from classifiers.training.network import pretrained_network

torch.set_num_threads(1)


def network_with_head(architecture, classes):
    recipe = replace(PRESETS["frozen"], architecture=architecture, window_px=(70, 42))
    network, labels = pretrained_network(recipe, 3, classes), np.arange(12) % classes
    crops = np.random.default_rng(0).random((12, 3, 42, 70), np.float32) + np.float32(labels).reshape(
        -1, 1, 1, 1
    )
    features = predict_with_features(network, crops)[1]
    head = LinearHead(features, labels, [features.shape[1]])
    head.install(network)
    return network, crops, labels, features, head


@pytest.mark.parametrize("classes", [2, 3])
def test_the_network_answers_as_the_regression_on_all_its_members(classes):
    network, crops, labels, features, head = network_with_head("test_resnet.random+test_vit.random", classes)
    probabilities = predict_with_features(network, crops)[0]
    assert probabilities == pytest.approx(head.probabilities(features), abs=1e-3)
    assert probabilities.argmax(axis=1).tolist() == labels.tolist()


def test_a_transformer_beside_a_convolutional_network_exports():
    network, crops, labels, features, _ = network_with_head("test_resnet.random+test_vit.random", 3)
    session = open_session(to_onnx(Deployed(network, 1.0, features), crops))
    assert run_in_batches(session, crops, ["probabilities"])[0].argmax(axis=1).tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("settings", "preset"),
    [
        ({}, "fast"),
        ({"whole": True}, "frozen"),
        ({"whole": True, "architecture": "resnet18"}, "frozen"),
        ({"whole": True, "epochs": 3}, "whole"),
        ({"whole": True, "architecture": "resnet18.random"}, "whole"),
    ],
)
def test_whole_pictures_are_fine_tuned_only_when_that_is_asked_for(settings, preset):
    assert choose_recipe(None, **settings).preset == preset


def test_settings_that_frozen_features_would_ignore_are_refused():
    with pytest.raises(UsageError, match="--preset whole"):
        choose_recipe("frozen", epochs=3)


@pytest.mark.parametrize("given", ["", "densenet121.tv_in1k.safetensors"])
def test_a_bench_with_only_densenets_weights_needs_no_others(given):
    Path("densenet121.tv_in1k.safetensors").touch()
    assert choose_recipe(None, whole=True, weights=Path(given)).members == ("densenet121.tv_in1k",)


def test_a_small_depth_that_tells_the_classes_is_not_drowned_by_a_large_one_that_does_not():
    rng = np.random.default_rng(0)
    labels = np.arange(360) % 3
    features = rng.normal(size=(360, 1006)).astype(np.float32)
    features[:, :3] += 3 * np.eye(3)[labels]

    def accuracy(depth_channels):
        head = LinearHead(features[:60], labels[:60], depth_channels)
        return np.mean(head.probabilities(features[60:]).argmax(axis=1) == labels[60:])

    assert accuracy([6, 1000]) > 0.92 > 0.7 > accuracy([1006])


def test_two_specimens_of_each_class_are_enough_for_a_head():
    features = np.float32([[1, 0.1], [0.9, 0], [0, 1], [0.1, 0.8]])
    head = LinearHead(features, np.array([0, 0, 1, 1]), [2])
    assert head.probabilities(np.float32([[1, 0], [0, 1]])).argmax(axis=1).tolist() == [0, 1]
