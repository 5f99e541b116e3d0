"""`train`: from a folder per class of whole trays to a model that scores without torch."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from acquisition.errors import UsageError
from acquisition.extras import require_extra
from acquisition.files import absolute, check_writable
from classifiers.card import ModelCard
from classifiers.dataset import CropSet
from classifiers.metrics import Metrics, measure
from classifiers.model import Model, decide_all
from classifiers.recipe import PRESETS, Recipe
from classifiers.store import load_model, saving_model
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.base.version import __version__
from hsi_lab.learning.accuracy import Assessment, assess, likely_wrong_labels
from hsi_lab.learning.band_choice import read_bands
from hsi_lab.learning.dataset import read_for_model, read_training_set, usual_window_px
from hsi_lab.learning.report import write_report
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings, ShotOptions

_LARVAE_IN_EXPORT_CHECK = 32


def train(
    data: AnyPath,
    *,
    out: AnyPath,
    whole: bool = False,
    bands: AnyPath | Sequence[float] | None = None,
    preset: str | None = None,
    architecture: str | None = None,
    weights: AnyPath | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    window: tuple[int, int] | None = None,
    refit: bool = True,
    seed: int = 0,
    device: str | None = None,
    mix_simulated: bool = False,
    compare_with: AnyPath | Model | None = None,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> Assessment:
    """Train DenseNet121 on a folder per class or a labelled workspace; the model and report go in `out`.

    Returns the accuracy on held-out shots, measured before the model is refitted on all of them. A model
    already in `out` is replaced only once the new one is whole. The options are those of ``hsi-lab train``.
    """
    preset = preset or ("whole" if whole else "fast")
    if preset not in PRESETS:
        raise UsageError(f"--preset is {preset}. Give {' or '.join(PRESETS)}.")
    chosen: dict[str, Any] = {
        "epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate, "window_px": window,
        "weights": weights and Path(weights), "refit": refit, "seed": seed, "whole": whole or None,
        "architecture": architecture, "bands_nm": None if bands is None else read_bands(bands),
    }  # fmt: skip
    recipe = replace(PRESETS[preset], **{name: value for name, value in chosen.items() if value is not None})
    if recipe.preset == "whole" and window is None:
        source = LabelledSource(Path(data), Settings.of(**options), whole=True)
        recipe = replace(recipe, window_px=usual_window_px(source, math.prod(recipe.window_px)))
    return train_recipe(
        data, recipe, out=out, device=device, mix_simulated=mix_simulated, compare_with=compare_with,
        progress=progress, **options,
    )  # fmt: skip


def train_recipe(
    data: AnyPath,
    recipe: Recipe,
    *,
    out: AnyPath,
    device: str | None = None,
    mix_simulated: bool = False,
    relabel: Mapping[str, str] | None = None,
    compare_with: AnyPath | Model | None = None,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> Assessment:
    """`train`, for any recipe. `relabel` gives classes another name, which several may share."""
    started_s = time.monotonic()
    settings = Settings.of(**options)
    require_extra("train", "Training")
    folder = absolute(Path(out))
    check_writable(folder)
    rival = None if compare_with is None else load_model(compare_with)
    labelled, crop_window = read_training_set(
        data, recipe, settings, mix_simulated=mix_simulated, relabel=relabel, progress=progress
    )
    if rival and (rival.card.whole != recipe.whole or not rival.card.takes(photo=labelled.photos)):
        kind = ("single specimens" if recipe.whole else "trays") + (
            " in photos" if labelled.photos else " in cubes"
        )
        raise UsageError(f"Model {rival.card.name} does not take {kind}. Compare with one that does.")

    progress("Loading the pretrained network", 0, 1)
    from classifiers.training.export import to_onnx
    from classifiers.training.int8 import answers_alike, to_int8
    from classifiers.training.network import NORMALISATION, pretrained_network
    from classifiers.training.procedure import validate_and_refit

    start = pretrained_network(recipe, len(labelled.bands_nm), len(labelled.larvae.classes))
    trained = validate_and_refit(start, labelled.larvae, recipe, crop_window, device, progress)

    larvae = labelled.larvae.within(crop_window)
    held_out, rest = larvae.subset(trained.is_held_out), larvae.subset(~trained.is_held_out)
    its_result = None
    if rival:
        source = LabelledSource(Path(data), settings, whole=recipe.whole, mix_simulated=mix_simulated)
        its_result = rival.card, _on_the_same_larvae(rival, source, held_out, progress)

    progress("Exporting", 0, 2)
    learnt_from = larvae if recipe.refit else rest
    card = ModelCard(
        name=folder.name,
        architecture=recipe.architecture,
        classes=larvae.classes,
        mean_lengths_mm=tuple(learnt_from.mean_lengths_mm().values()),
        bands_nm=labelled.bands_nm,
        photos=labelled.photos,
        window=crop_window,
        normalisation={} if recipe.whole or recipe.enhance else NORMALISATION,
        length_range_mm=(3.0, 15.0) if recipe.whole else _length_range_mm(larvae.lengths_mm),
        rejection=trained.rejection,
        simulated=labelled.simulated_shots > 0,
        training_shots=tuple(
            sorted(shot for tray in set(learnt_from.shots) for shot in labelled.fingerprints[tray])
        ),
    )
    for_all = decide_all(card, trained.answers, larvae.lengths_mm.tolist())
    predictions = list(compress(for_all, trained.is_held_out))
    assessment = assess(card, labelled, held_out, predictions, rest.mean_lengths_mm())
    networks = [
        to_onnx(trained.deployed, held_out.crops[:: math.ceil(len(held_out) / _LARVAE_IN_EXPORT_CHECK)])
    ]
    progress("Exporting", 1, 2)
    if trained.deployed.is_densenet:
        int8 = to_int8(networks[0], larvae.crops)
        if answers_alike(card, networks[0], int8, larvae):
            networks.append(int8)
    training = asdict(recipe) | {
        "weights": recipe.weights and recipe.weights.name,
        "epochs": trained.epochs,
        "temperature": trained.deployed.temperature,
        "larvae": len(learnt_from),
        "device": trained.device,
        "seconds": round(time.monotonic() - started_s),
        "product_version": __version__,
    }
    card = replace(card, training=training, validation=asdict(assessment.metrics))
    with saving_model(folder, card, networks) as exported:
        assessment = replace(
            assessment,
            model=exported.card,
            rival=its_result,
            suspects=likely_wrong_labels(larvae, for_all),
            history=trained.history,
        )
        write_report(exported.folder, assessment)
    progress("Exporting", 2, 2)
    return assessment


def _on_the_same_larvae(
    rival: Model, source: LabelledSource, held_out: CropSet, progress: Progress
) -> Metrics:
    files = set(held_out.files.tolist()) if held_out.files is not None else ()
    source.shots = [shot for shot in source.shots if str(shot.path) in files]
    larvae = read_for_model(source, rival.card, held_out.classes, progress).larvae
    return measure(larvae, [each.stage for each in rival.predict(larvae.crops, larvae.lengths_mm.tolist())])


def _length_range_mm(lengths_mm: np.ndarray) -> tuple[float, float]:
    """The usual range, widened if the training larvae show that these classes go beyond it."""
    shortest_mm, longest_mm = np.quantile(lengths_mm, (0.02, 0.98)).tolist()
    return min(3.0, round(0.8 * shortest_mm, 1)), max(15.0, round(1.15 * longest_mm, 1))
