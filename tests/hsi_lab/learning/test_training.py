"""Training and evaluation. Weights come from a file of random ones, so that no model hub is needed."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import hsi_lab
from classifiers.presets import PRESETS
from classifiers.training import export, loop, procedure
from classifiers.training.augment import augment
from hsi_lab import HsiLabError
from tests.support.makers import LENGTHS_MM, STAGES, write_tray
from tests.support.training import trays

torch.set_num_threads(1)  # as fast on batches this small, and far faster on a busy machine


@pytest.fixture(scope="module")
def trained(tmp_path_factory, weights):
    folder = tmp_path_factory.mktemp("trained")
    data = trays(folder / "data", classes=("s2", "S5"))
    return folder, hsi_lab.train(
        data, out=folder / "mine", weights=weights, epochs=25, batch_size=8, learning_rate=0.003
    )


def test_a_trained_model_stages_unseen_trays(trained, cli):
    folder, assessment = trained
    assert (assessment.metrics.shots, len(assessment.model.training_shots), len(assessment.history)) == (
        2,
        6,
        25,
    )
    cli("evaluate", folder / "mine", trays("unseen", seed=1), "--out", "report")
    metrics = json.loads(Path("report/metrics.json").read_text())
    assert (metrics["accuracy"], metrics["length_rule_accuracy"], metrics["larvae"]) == (1, 1, 24)
    report = (folder / "mine" / "report.html").read_text(encoding="utf-8")
    assert [part in report for part in ("Learning curves", "Confusion", "Specificity", "Length rule")] == [
        True
    ] * 4
    assert "simulated" not in report


def test_a_model_of_real_larvae_becomes_the_default_for_them(trained, cli):
    cli("models", "use", trained[0] / "mine")
    [shot] = hsi_lab.score(write_tray("a.hdr", (4.6, 11.3))).shots
    assert (shot.model.name, [larva.stage for larva in shot.larvae]) == ("mine", ["S2", "S5"])


def test_the_export_also_gives_the_last_feature_map(trained):
    import onnx

    path = trained[0] / "mine" / f"network-{trained[1].model.digest}.onnx"
    outputs = [output.name for output in onnx.load(path).graph.output]
    assert outputs == ["probabilities", "features", "distances", "first_maps", "middle_maps"]


def test_evaluation_leaves_out_the_training_shots(trained):
    folder, _ = trained
    with pytest.raises(HsiLabError, match="trained on every shot"):
        hsi_lab.evaluate(folder / "mine", folder / "data")
    shutil.copytree(folder / "data", "both")
    write_tray("both/S5/new.hdr", (11.3,), seed=99)
    assessment = hsi_lab.evaluate(folder / "mine", "both")
    assert (assessment.metrics.larvae, assessment.training_shots) == (1, 6)


def test_a_report_on_simulated_larvae_says_so_and_keeps_names_as_text(cli):
    hsi_lab.simulate("data", trays=4, larvae=3)
    Path("data/S2/<b>bad.h5").write_text("no cube")
    assert "simulated" in cli("evaluate", "starter", "data", "--out", "out", status=1).stdout
    report = Path("out/report.html").read_text(encoding="utf-8")
    assert ("<b>simulated</b>" in report, "&lt;b&gt;bad.h5" in report) == (True, True)


def test_a_seed_gives_the_same_model_and_a_failed_run_keeps_it(weights, monkeypatch):
    def train(seed):
        return hsi_lab.train(
            "data", out="model", weights=weights, epochs=1, refit=False, seed=seed
        ).model.digest

    trays("data", 2)
    assert train(0) != train(1) == train(1)
    before = {path: path.read_bytes() for path in Path("model").iterdir()}
    assert len(before) == 10 + len(hsi_lab.load_model("model").card.network_digests)
    monkeypatch.setattr(
        export,
        "_halve_weights",
        lambda graph: next(n for n in graph.node if n.op_type == "Softmax").attribute[0].__setattr__("i", 0),
    )
    with pytest.raises(HsiLabError, match="differ from torch"):
        train(2)
    assert {path: path.read_bytes() for path in Path("model").iterdir()} == before


def test_the_paper_preset_stops_by_shots_that_are_not_its_test_shots(weights, monkeypatch):
    paper, fits = PRESETS["paper"], []
    settings = (
        paper.window_px,
        paper.copies_per_epoch,
        paper.learning_rate,
        paper.batch_size,
        paper.epochs,
        paper.patience,
    )
    assert settings == ((224, 224), 45, 0.001, 50, 100, 5)

    def recorded(start, data, watched, **options):
        fits.append((set(data.shots), watched and set(watched.shots)))
        return loop.fit(start, data, watched, **options)

    monkeypatch.setitem(PRESETS, "paper", replace(paper, copies_per_epoch=1))
    monkeypatch.setattr(procedure, "fit", recorded)
    monkeypatch.setattr(loop, "_score", lambda _network, data, _window: (1.0, 0.5))
    assessment = hsi_lab.train(trays("data"), out="model", weights=weights, preset="paper", window=(64, 64))
    (fitted, watched), (refitted, _) = fits
    assert (len(fitted), len(watched), len(fitted | watched), assessment.metrics.shots, len(refitted)) == (
        2,
        2,
        4,
        2,
        6,
    )
    assert (len(assessment.history), assessment.model.training["epochs"]) == (6, 1)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_augmentation_moves_a_larva_but_resizes_it_only_where_asked(preset):
    recipe = PRESETS[preset]
    recipe = replace(recipe, augmentation=replace(recipe.augmentation, zoom=0, stretch=0))
    window = recipe.window(0)
    margin = recipe.with_margin(window)
    y, x = np.ogrid[: margin.height_px, : margin.width_px]
    inside = np.hypot((x - margin.width_px / 2) / 38, (y - margin.height_px / 2) / 12) < 1
    crops = torch.from_numpy(np.tile(np.where(inside, 0.1, 1).astype("f4"), (40, 2, 1, 1)))
    changed = augment(crops, window, recipe.augmentation, torch.Generator().manual_seed(0)).numpy()[:, 0]
    # Halfway between the larva's usual level and the paper's. Its darkest pixel is only grain.
    larva, paper = np.quantile(changed, [inside.sum() / changed[0].size / 3, 0.9], axis=(1, 2), keepdims=True)
    dark = changed < (larva + paper) / 2
    assert dark.sum(axis=(1, 2)) == pytest.approx(inside.sum(), rel=0.04)
    assert [np.linalg.eigvalsh(np.cov(np.nonzero(each)))[1] ** 0.5 for each in dark] == pytest.approx(
        [19] * 40, rel=0.04
    )
    assert len({each.tobytes() for each in dark}) > 30


def test_a_workspace_trains_on_peoples_labels_with_each_tray_on_one_side(weights, monkeypatch):
    hsi_lab.score([write_tray(f"{number}.hdr", seed=number) for number in range(6)])
    with pytest.raises(HsiLabError, match="a person gave or confirmed"):
        hsi_lab.train("hsi-workspace", out="model", weights=weights)
    with hsi_lab.Workspace() as workspace:
        for number in "01234":
            workspace.corrections.confirm(number, [1, 4])
        workspace.corrections.relabel("4", "S2", [2])
        workspace.corrections.mark("4", "dead", [4])
        workspace.shots.burst(["0", "1"])
        workspace.shots.retake("2", "3")
    seen = []
    monkeypatch.setattr(
        procedure,
        "fit",
        lambda start, data, *rest, **options: seen.append(data) or loop.fit(start, data, *rest, **options),
    )
    assessment = hsi_lab.train("hsi-workspace", out="model", weights=weights, epochs=1)
    assert (seen[1].classes, np.bincount(seen[1].labels).tolist(), len(set(seen[1].shots))) == (
        ("S2", "S5"),
        [6, 4],
        3,
    )
    assert seen[1].lengths_mm.max() == pytest.approx(LENGTHS_MM[3], abs=0.2)
    assert len(assessment.model.training_shots) == 5


def one_tray_twice(folder):
    trays(folder, 1)
    hsi_lab.convert(Path(folder, "S2/0.hdr"), Path(folder, "S2/copy.h5"))


def in_two_classes(folder):
    trays(folder)
    hsi_lab.convert(Path(folder, "S2/0.hdr"), Path(folder, "S5/copy.h5"))


def mixed(folder):
    trays(folder)
    write_tray(Path(folder, "S2/drawn.hdr"), seed=99, simulated="true")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: None, "does not exist"),
        (lambda folder: write_tray(f"{folder}/a.hdr"), "folder named after it"),
        (lambda folder: trays(folder, classes=STAGES[:1]), "only one class"),
        (one_tray_twice, "Class S2 in data has 1 distinct shot"),
        (in_two_classes, "one shot in two classes"),
        (mixed, "--mix-simulated"),
        (lambda folder: trays(folder, mm_per_pixel=None), "--mm-per-px"),
    ],
)
def test_unusable_data_gets_one_message(make, cause, cli):
    make("data")
    [message] = cli("train", "data", "--out", "model", status=1).stderr.splitlines()
    assert cause in message
    assert not Path("model").exists()


def test_weights_that_cannot_be_had_are_never_a_random_start(monkeypatch):
    def offline(*_arguments, **_options):
        raise OSError("no network")

    trays("data")
    Path("wrong.safetensors").write_text("hello")
    with pytest.raises(HsiLabError, match="does not hold densenet121"):
        hsi_lab.train("data", out="model", weights="wrong.safetensors")
    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    with pytest.raises(HsiLabError, match="--weights"):
        hsi_lab.train("data", out="model")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_is_used_and_is_seeded(weights):
    cards = [hsi_lab.train(trays("data"), out=name, weights=weights, epochs=3).model for name in "ab"]
    assert (cards[0].training["device"], cards[0].digest) == ("cuda", cards[1].digest)
