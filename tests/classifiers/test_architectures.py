"""Every architecture of the shipped plans builds, takes a training step and exports. `pytest -m slow`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from classifiers.dataset import CropSet
from classifiers.experiments.baselines import BASELINES
from classifiers.experiments.plan_files import SHIPPED, read_plan
from classifiers.presets import PRESETS
from classifiers.recipe import Augmentation
from classifiers.runtime import open_session, run_in_batches
from classifiers.training.backbones import check_architecture
from classifiers.training.export import Deployed, to_onnx
from classifiers.training.loop import fit, predict_with_features
from classifiers.training.network import pretrained_network

PLANS = [read_plan(path, {}) for path in SHIPPED.values()]
ARCHITECTURES = sorted({plan.architecture(name) for plan in PLANS for name in plan.networks} - set(BASELINES))


def test_the_plans_name_weights_that_exist():
    members = {member for each in ARCHITECTURES for member in each.split("+")}
    assert len(members) == 16
    for member in members:
        check_architecture(member)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_it_builds_takes_a_step_and_exports_with_matching_outputs(architecture):
    is_ensemble = "+" in architecture
    recipe = replace(
        PRESETS["paper"],
        architecture="+".join(f"{member.partition('.')[0]}.random" for member in architecture.split("+")),
        window_px=(128, 96),
        whole=is_ensemble,
        enhance=is_ensemble,
        copies_per_epoch=1,
        # After one step, a deep random network is stable only on the very crops that set its statistics.
        augmentation=Augmentation(),
        optimiser="adam",
        learning_rate=1e-7,
    )
    bands = 3 if is_ensemble else 2
    rng = np.random.default_rng(0)
    crops = (rng.random((5, bands, 96, 128)) * rng.uniform(0.5, 1, (5, bands, 1, 1))).astype("f4")
    data = CropSet(("a", "b", "c"), crops, np.arange(5) % 3, np.arange(5).astype(str), np.ones(5))
    start = pretrained_network(recipe, bands, 3)
    for part in start.modules():
        # With half its units off, a deep random network is chaotic and magnifies any rounding.
        if isinstance(part, torch.nn.BatchNorm2d):
            torch.nn.init.ones_(part.bias)
    options = {"recipe": recipe, "window": recipe.window(0), "device": torch.device("cpu")}
    network = fit(start, data, None, epochs=1, on_step=lambda *_: None, **options).network
    for before, after in zip(start.members, network.members, strict=True):
        first_layers = [
            next(each for each in member.parameters() if each.ndim == 4) for member in (before, after)
        ]
        assert not torch.equal(*first_layers)

    probabilities, pooled = predict_with_features(network, crops)
    session = open_session(to_onnx(Deployed(network, 1.0, pooled), crops))
    exported, features = run_in_batches(session, crops, ["probabilities", "features"])
    assert exported == pytest.approx(probabilities, abs=0.02)
    # Random networks give nearly even probabilities, so the features are the sharper test.
    assert np.linalg.norm(features.mean(axis=(2, 3)) - pooled) < 0.03 * np.linalg.norm(pooled)
