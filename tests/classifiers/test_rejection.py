"""Calibrated confidence, strangers turned away, feature maps and the int8 copy."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import hsi_lab
from classifiers import runtime
from classifiers.activation import feature_maps
from classifiers.card import ModelCard, Window
from classifiers.confidence import calibration_error, fit_temperature, tempered
from classifiers.decoys import make_decoys
from classifiers.novelty import FeatureDistance, limit_for, paper_unknown
from classifiers.presets import PRESETS
from classifiers.store import saving_model
from classifiers.training.export import Deployed, to_onnx
from classifiers.training.int8 import answers_alike
from classifiers.training.loop import predict_with_features
from classifiers.training.network import pretrained_network
from classifiers.wear import worn
from hsi_lab.base.parallel import no_progress
from hsi_lab.learning.dataset import read_for_model
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings
from hsi_lab.workspace.edits import contains
from tests.support.makers import STAGES, write_tray


@pytest.fixture(scope="module")
def littered(tmp_path_factory):
    return hsi_lab.simulate(tmp_path_factory.mktemp("littered"), trays=4, intruders=4, seed=21)


def found_at(shot, kind):
    truth = json.loads(shot.path.with_suffix(".truth.json").read_text())[kind]
    return [one for one in shot.larvae if any(contains(one, true["x_px"], true["y_px"]) for true in truth)]


def test_scraps_and_other_insects_get_no_stage_and_no_model_changes_a_count(littered):
    shots = hsi_lab.score(littered).shots
    larvae, strangers = (
        [one for shot in shots for one in found_at(shot, kind)] for kind in ("larvae", "intruders")
    )
    assert [(one.kind, one.flags) for one in larvae] == [("larva", ())] * 40
    assert sum(one.stage in ("unknown", "") for one in strangers) >= 0.5 * len(strangers) > 6
    by_length = hsi_lab.score(littered, model="length", workspace=None).shots
    assert [shot.count for shot in shots] == [shot.count for shot in by_length]


def test_a_tray_that_the_model_does_not_know_is_counted_and_staged_by_length():
    [shot] = hsi_lab.score(write_tray("ellipses.hdr"), model="starter").shots
    assert [(one.count, one.stage) for one in shot.larvae] == [(1, stage) for stage in STAGES]


def test_the_int8_copy_is_used_only_where_it_is_fast_and_answers_alike(monkeypatch):
    hsi_lab.simulate("trays", trays=8, larvae=25, seed=22)
    starter = hsi_lab.load_model("starter")
    card = starter.card
    data = read_for_model(LabelledSource(Path("trays"), Settings()), card, card.classes, no_progress).larvae
    answers = {}
    for fast in (False, True):
        monkeypatch.setattr(runtime, "has_fast_int8", lambda fast=fast: fast)
        answers[fast] = hsi_lab.load_model("starter").answers(data.crops, []).probabilities
    assert 0 < np.abs(answers[True] - answers[False]).mean() < 0.02
    exact, int8 = starter.read_networks()
    assert answers_alike(card, exact, int8, data)
    assert not answers_alike(card, exact, deployed_small(card.window)[1], data)


def deployed_small(window, **settings):
    recipe = replace(
        PRESETS["fast"],
        architecture="small.random",
        window_px=(window.width_px, window.height_px),
        **settings,
    )
    network = pretrained_network(recipe, 2, 4)
    crops = np.random.default_rng(0).random((6, 2, window.height_px, window.width_px), np.float32)
    distance = FeatureDistance.fit(predict_with_features(network, crops[:4])[1], np.arange(4))
    deployed = Deployed(network, 0.5, distance.known)
    return deployed, to_onnx(deployed, crops), crops, distance


@pytest.mark.parametrize("hidden_units", [(), (16,)])
def test_feature_maps_and_distances_without_torch_are_those_with_it(hidden_units, tmp_path):
    window = Window(width_px=64, height_px=64, mm_per_px=0.1)
    deployed, onnx, crops, distance = deployed_small(window, hidden_units=hidden_units)
    card = ModelCard(
        name="m", architecture="small", classes=tuple("abcd"), mean_lengths_mm=(1,) * 4, window=window
    )
    features = deployed.network.eval().features(torch.from_numpy(crops[5:]))[0].detach().numpy()
    with saving_model(tmp_path / "m", card, [onnx]) as model:
        last_maps = feature_maps(model, crops[5])[-1]
        [distances] = runtime.run_in_batches(model.start(), crops, ["distances"])
    expected = features[np.argsort(-features.std(axis=(1, 2)))]
    assert last_maps[:3] == pytest.approx(expected[:3], abs=0.01 * float(expected.max()))
    assert distances == pytest.approx(
        distance.scores(predict_with_features(deployed.network, crops)[1]), abs=2e-3
    )


def test_the_station_shows_an_explanation_for_the_selected_larva(start, simulated):
    from acquisition.cameras.folders import ReplayCamera

    operator = start(ReplayCamera(simulated))
    operator.station.review.open_file(simulated / "tray001.hdr")
    operator.settle()
    larva, panel = operator.shot.larvae[0], operator.window.explanation_panel
    operator.click(larva.x_px, larva.y_px)
    operator.until(lambda: panel.colours.shown)
    assert (panel.classes.text().split()[1], panel.picture.pixmap().isNull()) == (larva.stage, False)


def test_temperature_undoes_overconfidence_and_is_not_fooled_by_a_few_right_answers():
    rng = np.random.default_rng(0)
    true = rng.dirichlet([0.5] * 3, 5000).astype(np.float32)
    labels = (rng.random((5000, 1)) > true.cumsum(axis=1)[:, :2]).sum(axis=1)
    boastful = tempered(true, 0.4)
    assert fit_temperature(boastful, labels) == pytest.approx(2.5, rel=0.08)
    errors = [calibration_error(each.max(axis=1), each.argmax(axis=1) == labels) for each in (true, boastful)]
    assert errors[0] < 0.02 < 0.1 < errors[1]
    assert 0.6 < fit_temperature(np.tile(np.float32([0.8, 0.2]), (5, 1)), np.zeros(5, int)) < 1


def test_the_limit_turns_away_under_one_in_a_hundred_even_from_few_specimens():
    rng = np.random.default_rng(0)
    later = rng.lognormal(-4, 0.8, 10_000)
    for count in (5, 40, 400):
        assert np.mean([(later > limit_for(rng.choice(later, count))).mean() for _ in range(100)]) < 0.004
    assert limit_for(later) < 0.4


def test_one_scrap_among_the_training_specimens_does_not_make_scraps_familiar():
    features = np.random.default_rng(0).normal((1, 0), 0.01, (100, 2)).astype(np.float32)
    features[7] = scrap = (0, 1)
    assert FeatureDistance.fit(features, np.zeros(100, int)).scores(np.float32([scrap])) > 0.9


def test_the_papers_rule_is_its_formula():
    row = np.array([0.85, 0.1, 0.05])
    exponents = 1 - np.abs(row - 0.8)
    sharpened = row ** np.where(row >= 0.8, 1 / exponents, exponents)
    expected = 1 - np.abs(np.subtract.outer(sharpened, sharpened)).sum() / (4 * sharpened.sum())
    rows = np.float32([row, [1, 0, 0], [1 / 3] * 3])
    assert paper_unknown(rows) == pytest.approx([expected, 0, 1], abs=1e-5)


@pytest.mark.parametrize("level", [1.0, 0.0, 1.5])
def test_decoys_and_wear_take_any_crop(level):
    crops, rng = np.full((20, 1, 36, 40), level, np.float32), np.random.default_rng(0)
    changed = np.concatenate([make_decoys(crops, 60, rng), worn(crops, 0.9, rng)])
    assert (changed.shape, changed.dtype, np.isfinite(changed).all()) == ((80, 1, 36, 40), np.float32, True)
