"""Decisions, metrics, splits and model files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

import hsi_lab
from classifiers import runtime
from classifiers.dataset import CropSet
from classifiers.metrics import accuracy_interval, measure
from classifiers.model import decide
from hsi_lab import HsiLabError
from tests.support.makers import STAGES, write_tray


def crop_set(labels, shots):
    count = len(labels)
    return CropSet(
        tuple(STAGES),
        np.empty((count, 0, 0, 0), "f4"),
        np.array(labels),
        np.array(shots, str),
        np.ones(count),
    )


def test_the_length_rule_changes_halfway_between_the_published_lengths():
    predictions = hsi_lab.load_model("length").predict(np.empty(0), [5.24, 5.26, 7.69, 7.71, 10.39, 10.41])
    assert [each.stage for each in predictions] == ["S2", "S3", "S3", "S4", "S4", "S5"]


def test_a_doubtful_larva_is_unknown():
    card = hsi_lab.load_model("starter").card
    assert decide(card, [0.4, 0.35, 0.2, 0.05], 5).stage == "unknown"
    assert decide(replace(card, min_confidence=0.3), [0.4, 0.35, 0.2, 0.05], 5).stage == "S2"


def test_the_measures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 300)
    truth = np.array(STAGES)[labels]
    given_stages = np.where(rng.random(300) < 0.7, truth, rng.choice([*STAGES, "unknown"], 300))
    found = measure(crop_set(labels, range(300)), given_stages)
    precision, sensitivity, f1, _ = reference.precision_recall_fscore_support(
        truth, given_stages, labels=STAGES
    )
    (true_negatives, false_positives), (_, true_positives) = reference.multilabel_confusion_matrix(
        truth, given_stages, labels=STAGES
    ).transpose(1, 2, 0)
    expected = {
        "accuracy": (true_positives + true_negatives) / 300,
        "precision": precision,
        "sensitivity": sensitivity,
        "specificity": true_negatives / (true_negatives + false_positives),
        "f1": f1,
    }
    assert found.accuracy == reference.accuracy_score(truth, given_stages)
    for name, values in expected.items():
        assert [found.per_class[stage][name] for stage in STAGES] == pytest.approx(values)
        assert found.class_means[name] == pytest.approx(values.mean())


def test_the_interval_is_exact_and_widens_when_one_shot_holds_the_mistakes():
    correct = np.arange(100) >= 10
    exact = scipy.stats.binomtest(90, 100).proportion_ci()
    assert accuracy_interval(correct, np.arange(100) % 10) == pytest.approx(exact)
    assert accuracy_interval(correct, np.arange(100) // 10)[0] < exact.low - 0.15


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), max_size=40), st.integers(0, 99))
def test_a_split_parts_no_shot_and_leaves_every_class_to_train_on(larvae, seed):
    larvae += [(label, 20 + 2 * label + copy) for label in range(4) for copy in range(2)]
    rest, held = crop_set(*zip(*larvae, strict=True)).split(0.25, np.random.default_rng(seed))
    assert not set(rest.shots) & set(held.shots)
    assert len(rest) + len(held) == len(larvae)
    assert set(rest.labels) == set(held.labels) == {0, 1, 2, 3}


def test_the_starter_is_small_and_says_that_it_is_simulated():
    model = hsi_lab.load_model("starter")
    assert model.card.simulated
    assert sum(path.stat().st_size for path in model.folder.iterdir()) <= 20_000_000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "newer"),
        ({"window": None}, "not a valid"),
        ({"classes": ["S2"]}, "not a valid"),
        ({"bands_nm": [506]}, "does not match"),
        (None, "damaged"),
    ],
)
def test_a_damaged_model_is_one_error(change, cause):
    folder = Path(shutil.copytree(hsi_lab.load_model("starter").folder, "model"))
    card = folder / "model.json"
    if change is None:
        next(folder.glob("*.onnx")).write_bytes(b"half a file")
    else:
        card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(HsiLabError, match=cause):
        hsi_lab.score(write_tray("a.hdr"), model=folder)


@pytest.mark.parametrize("used", ["CPUExecutionProvider", "CUDAExecutionProvider"])
def test_cuda_is_claimed_only_if_a_session_really_gets_it(used, monkeypatch):
    onnxruntime = runtime.load_runtime()
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    session = SimpleNamespace(get_providers=lambda: [used])
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_given, **_named: session)
    assert runtime.has_cuda.__wrapped__() == (used == "CUDAExecutionProvider")
