"""The training loop, on the small network and on squares that differ in brightness."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from acquisition.errors import HsiLabError, UsageError
from classifiers.dataset import CropSet
from classifiers.history import Epoch, plateaus
from classifiers.presets import PRESETS
from classifiers.recipe import Augmentation
from classifiers.training import loop
from classifiers.training.augment import augment
from classifiers.training.network import pretrained_network

torch.set_num_threads(1)
SMALL = replace(
    PRESETS["whole"],
    architecture="small",
    window_px=(32, 32),
    augmentation=Augmentation(flip=(True, True)),
    frozen_share=0,
    batch_size=8,
    learning_rate=0.003,
)
WINDOW = SMALL.window(0)


def squares(counts=(8, 8), seed=0):
    labels = np.repeat(np.arange(len(counts)), counts)
    crops = np.random.default_rng(seed).normal(0.3, 0.05, (len(labels), 3, 32, 32)).astype("f4")
    crops[labels == 1, :, 8:24, 8:24] += 0.5
    shots = np.arange(len(labels)).astype(str)
    return CropSet(tuple("abc"[: len(counts)]), crops, labels, shots, np.full(len(labels), np.nan))


def fit(epochs=2, data=None, watched=None, on_step=lambda *_: None, checkpoint=None, **settings):
    recipe = replace(SMALL, **settings)
    start = pretrained_network(recipe, 3, 2)
    options = {"recipe": recipe, "window": WINDOW, "device": torch.device("cpu"), "checkpoint": checkpoint}
    return start, loop.fit(start, data or squares(), watched, epochs=epochs, on_step=on_step, **options)


def changed_layers(start, fitted):
    """For each convolution and its normalisation, whether a weight or a statistic moved."""
    before, after = (list(each.members[0].backbone.layers) for each in (start, fitted.network))
    moved = [
        any(not torch.equal(value, new.state_dict()[name]) for name, value in old.state_dict().items())
        for old, new in zip(before, after, strict=True)
    ]
    assert moved[::3] == moved[1::3]
    return sum(moved[::3]) if moved[::3] == sorted(moved[::3]) else None


@pytest.mark.parametrize("optimiser", ["sgd", "sgdm", "adam", "adamw", "rmsprop"])
def test_each_optimiser_learns(optimiser):
    rate = 0.05 if "sgd" in optimiser else 0.002
    _, fitted = fit(15, optimiser=optimiser, learning_rate=rate)
    unseen = squares(seed=1)
    assert loop.predict(fitted.network, unseen.crops).argmax(1).tolist() == unseen.labels.tolist()


@pytest.mark.parametrize(
    ("settings", "layers"),
    [
        ({}, 8),
        ({"frozen_share": 0.5}, 4),
        ({"unfreeze": (0,)}, 0),
        ({"unfreeze": (1, 3), "optimiser": "sgdm"}, 3),
        ({"warm_up_epochs": 2}, 0),
        ({"warm_up_epochs": 1, "frozen_share": 0.25}, 6),
    ],
)
def test_only_the_last_layers_that_a_recipe_names_change(settings, layers):
    start, fitted = fit(**settings)
    assert changed_layers(start, fitted) == layers
    assert not torch.equal(
        start.members[0].classifier[1].weight, fitted.network.members[0].classifier[1].weight
    )


def test_layers_are_unfrozen_in_equal_phases_after_the_warm_up():
    recipe = replace(SMALL, warm_up_epochs=1, unfreeze=(10, 20, 30))
    assert [recipe.trained_layers(25, epoch, 7) for epoch in range(1, 8)] == [0, 10, 10, 20, 20, 25, 25]


@pytest.mark.parametrize("enhance", [False, True])
def test_an_ensemble_gives_the_mean_of_its_members_softmax(enhance):
    network = fit(architecture="small + small", enhance=enhance)[1].network
    crops = squares(seed=1).crops
    probabilities, pooled = loop.predict_with_features(network, crops)
    alone = [loop.predict(type(network)([member], enhance), crops) for member in network.members]
    assert not np.allclose(*alone, atol=1e-3)
    assert probabilities == pytest.approx(np.mean(alone, axis=0), abs=1e-5)
    assert pooled.shape == (16, 256)


def test_enhancement_undoes_a_change_of_light():
    network, crops = fit(enhance=True)[1].network, squares().crops
    assert loop.predict(network, 1.5 * crops + 0.1) == pytest.approx(loop.predict(network, crops), abs=0.01)


@pytest.mark.parametrize(("balance", "rare_share"), [("sampling", 0.5), ("weights", 0.1)])
def test_balanced_sampling_draws_a_rare_class_as_often(balance, rare_share, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        loop._Training,
        "_step",
        lambda _self, _inputs, labels: drawn.extend(labels.tolist()) or torch.zeros(2),
    )
    fit(20, squares((18, 2)), balance=balance)
    assert np.mean(drawn) == pytest.approx(rare_share, abs=0.07)


def test_a_plateau_halves_the_rate_and_the_best_loss_is_kept(monkeypatch):
    scores = iter([(0.9, 0.5), (0.4, 0.5), (0.6, 0.5), (0.7, 0.5), (0.8, 0.5), (0.9, 0.5)])
    rates, weights, rate_of = [], [], loop._Training._rate

    def score(network, *_):
        weights.append(network.members[0].classifier[1].weight.detach().clone())
        return next(scores)

    monkeypatch.setattr(loop, "_score", score)
    monkeypatch.setattr(loop._Training, "_rate", lambda *given: rates.append(rate_of(*given)) or rates[-1])
    _, fitted = fit(50, watched=squares(), patience=4, plateau_epochs=2, stop_by="loss", one_cycle=False)
    assert rates[::2] == [0.003] * 3 + [0.0015] * 2 + [0.00075]
    assert (fitted.epochs, len(fitted.history)) == (2, 6)
    assert torch.equal(fitted.network.members[0].classifier[1].weight, weights[1])
    assert plateaus([Epoch(1, 0, 0, 0, value) for value in (0.1, 0.1, 0.2, 0.2, 0.3)], 2) == 0


def test_a_killed_training_resumes_to_the_same_weights(monkeypatch):
    def killed(step, _steps):
        if step == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", 0)
    settings = {"dropout": 0.3, "warm_up_epochs": 1, "watched": squares(seed=1), "patience": 9}
    with pytest.raises(KeyboardInterrupt):
        fit(4, on_step=killed, checkpoint=Path("state"), **settings)
    steps = []
    _, resumed = fit(4, on_step=lambda step, _: steps.append(step), checkpoint=Path("state"), **settings)
    _, unbroken = fit(4, **settings)
    assert (steps, resumed.history) == ([5, 6, 7, 8], unbroken.history)
    crops = squares().crops
    assert np.array_equal(loop.predict(resumed.network, crops), loop.predict(unbroken.network, crops))


@pytest.mark.parametrize("half", [None, torch.bfloat16, torch.float16])
def test_mixed_precision_computes_in_half_and_keeps_full_weights(half, monkeypatch):
    seen, averaged = set(), torch.nn.ReLU.forward
    monkeypatch.setattr(loop, "half_precision", lambda _device: half)
    monkeypatch.setattr(torch.nn.ReLU, "forward", lambda self, x: seen.add(x.dtype) or averaged(self, x))
    _, fitted = fit(1, squares((2, 2)))
    assert seen == {torch.float32, half or torch.float32}  # the first from sizing the network
    assert {parameter.dtype for parameter in fitted.network.parameters()} == {torch.float32}


def test_a_diverging_training_says_so():
    with pytest.raises(loop.DivergedError, match="Lower --learning-rate"):
        fit(3, optimiser="sgd", learning_rate=1e30)


CHANGES = {"shift": (0.2, 0.2), "flip": (True, False), "rotation_deg": 30, "blur_px": 1}


@pytest.mark.parametrize(
    "name",
    [each.name for each in fields(Augmentation) if each.name not in ("rotation_step_deg", "probability")],
)
def test_each_augmentation_changes_its_share_of_the_pictures(name):
    crops = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0)).repeat(200, 1, 1, 1)

    def share_changed(probability):
        settings = Augmentation(probability=probability, **{name: CHANGES.get(name, 0.5)})
        changed = augment(crops, WINDOW, settings, torch.Generator().manual_seed(0))
        return ((changed - crops).abs().amax(dim=(1, 2, 3)) > 1e-4).float().mean().item()

    assert share_changed(0) == 0
    assert 0.15 < share_changed(0.5) < share_changed(1)


def test_a_flip_keeps_to_its_axis():
    crops = torch.rand(1, 3, 32, 32).repeat(20, 1, 1, 1)
    flipped = augment(crops, WINDOW, Augmentation(flip=(True, False)), torch.Generator().manual_seed(0))
    same, mirrored = ((flipped - each).abs().amax(dim=(1, 2, 3)) < 1e-4 for each in (crops, crops.flip(3)))
    assert (same ^ mirrored).all()
    assert 0 < mirrored.sum() < 20


@pytest.mark.parametrize(
    ("architecture", "message"),
    [
        ("resnett18", "Did you mean resnet18"),
        ("resnet18.imagenet", "Give resnet18.random or resnet18.a1_in1k"),
        ("test_vit.random", "ends in tokens"),
        ("inception_v3.random", "cannot take pictures of 32x32"),
    ],
)
def test_an_unusable_architecture_is_named(architecture, message):
    with pytest.raises(UsageError, match=message):
        pretrained_network(replace(SMALL, architecture=architecture), 3, 2)


def test_a_folder_gives_each_member_its_weights(monkeypatch):
    import timm
    from safetensors.torch import save_file

    def offline(*_arguments, **_options):
        raise OSError("no network")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    saved = timm.create_model("test_resnet").state_dict()
    save_file(saved, "test_resnet.r160_in1k.safetensors")
    recipe = replace(SMALL, architecture="small+test_resnet.r160_in1k", weights=Path())
    loaded = pretrained_network(recipe, 3, 2).members[1].backbone.state_dict()
    assert torch.equal(loaded["conv1.0.weight"], saved["conv1.0.weight"])
    with pytest.raises(HsiLabError, match=r"resnet18\.a1_in1k could not be downloaded.*--weights"):
        pretrained_network(replace(recipe, architecture="resnet18.a1_in1k"), 3, 2)


@pytest.mark.parametrize("kind", ["another network", "a layer more", "a layer less"])
def test_weights_load_strictly(kind):
    import timm

    state = timm.create_model("test_byobnet" if kind == "another network" else "test_resnet").state_dict()
    if kind == "a layer more":
        state["layer1.9.conv1.weight"] = torch.zeros(1)
    elif kind == "a layer less":
        del state["layer2.0.conv1.weight"]
    torch.save(state, "weights.pth")
    with pytest.raises(HsiLabError, match=r"does not hold test_resnet.*another network"):
        pretrained_network(replace(SMALL, architecture="test_resnet", weights=Path("weights.pth")), 2, 2)


@pytest.mark.parametrize("classes", [0, 7])
@pytest.mark.parametrize("architecture", ["test_resnet", "googlenet"])
def test_weights_saved_on_a_gpu_with_any_head_load_on_a_cpu(architecture, classes, monkeypatch):
    import timm
    import torchvision

    if architecture == "googlenet":
        network = torchvision.models.GoogLeNet(max(classes, 1), aux_logits=bool(classes), init_weights=False)
    else:
        network = timm.create_model(architecture, num_classes=classes)
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _storage: "cuda:0")
        torch.save(network.state_dict(), "weights.pth")
    recipe = replace(SMALL, architecture=architecture, weights=Path("weights.pth"))
    loaded = pretrained_network(recipe, 3, 2).members[0].backbone
    assert torch.equal(next(loaded.parameters()), next(network.parameters()))


def test_momentum_starts_from_nothing_when_loss_scaling_skips_the_first_step(monkeypatch):
    monkeypatch.setattr(torch, "empty_like", lambda tensor: torch.full_like(tensor, 1e30))
    layer = torch.nn.Linear(1, 1, bias=False)
    start = layer.weight.item()
    optimiser = loop._optimiser(layer, replace(SMALL, optimiser="sgdm", learning_rate=0.1, weight_decay=0))
    scaler = torch.GradScaler("cpu")
    for gradient in (float("inf"), 1.0):
        optimiser.zero_grad()
        scaler.scale(gradient * layer.weight.sum()).backward()
        scaler.step(optimiser)
        scaler.update()
    assert layer.weight.item() == pytest.approx(start - 0.1, abs=1e-6)
