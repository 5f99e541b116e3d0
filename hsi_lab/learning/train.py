"""`train`: turn labelled trays or photos into a model that scores without torch."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from acquisition.errors import UsageError
from acquisition.extras import require_extra
from acquisition.files import absolute, check_writable
from classifiers.card import ANY_LENGTH_MM, ModelCard, Window
from classifiers.dataset import CropSet
from classifiers.metrics import Metrics, measure
from classifiers.model import Model, decide_all
from classifiers.presets import choose_recipe
from classifiers.recipe import Recipe
from classifiers.species import Range, Species, SpeciesChoice
from classifiers.store import load_model, saving_model
from hsi_lab.base.defaults import WORKSPACE_FOLDER
from hsi_lab.base.parallel import Progress, no_progress
from hsi_lab.base.paths import AnyPath, as_path
from hsi_lab.base.version import __version__
from hsi_lab.learning.accuracy import Assessment, assess, likely_wrong_labels
from hsi_lab.learning.band_choice import default_bands_nm, read_bands
from hsi_lab.learning.dataset import LabelledCrops, read_for_model, read_training_set, usual_window_px
from hsi_lab.learning.evaluate import predict_all
from hsi_lab.learning.report import write_report
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.learning.window_choice import with_best_window
from hsi_lab.pipeline.options import Settings, ShotOptions

if TYPE_CHECKING:
    from classifiers.training.procedure import TrainedNetwork

_PIXELS_IN_EXPORT_CHECK = 200_000


def train(
    data: AnyPath,
    *,
    out: AnyPath,
    whole: bool = False,
    species: SpeciesChoice = None,
    workspace: AnyPath = WORKSPACE_FOLDER,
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
    """Train a model on labelled trays or photos, and write it with its report.

    Parameters
    ----------
    data
        A folder per class, or a labelled workspace.
    out
        The model's folder. A model already there is replaced only once the new one is whole.
    whole
        Each file is one specimen, not a tray.
    species
        A shipped species or a TOML file. By default the workspace's, else *Metisa plana*.
    workspace
        The one whose species and stored calibrations serve a folder per class.
    bands
        Wavelengths in nm, or a `bands.json`. By default the species', or the cubes' own if they lack those.
    preset
        ``"fast"`` (the default for trays), ``"frozen"`` (for `whole`), ``"whole"`` or ``"paper"``.
    architecture
        A timm network, or several joined by ``+``.
    weights
        A file or folder of pretrained weights, in place of the model hub's.
    epochs, batch_size, learning_rate
        Override the preset. With `whole`, any of them asks for fine-tuning.
    window
        The crop's width and height in pixels. By default validation chooses it.
    refit
        After validating, train on with all shots.
    seed
        The same seed gives the same model on the same machine.
    device
        ``"cpu"`` or ``"cuda"``. By default CUDA where there is one.
    mix_simulated
        Allow simulated shots among real ones.
    compare_with
        Another model, which is scored on the same held-out shots.
    **options
        How to read the shots, as for `score`.

    Returns
    -------
    Assessment
        The accuracy on held-out shots, measured before the model is refitted on all of them.
    """
    recipe = choose_recipe(
        preset,
        whole=whole or None,
        architecture=architecture,
        weights=None if weights is None else as_path(weights, "weights"),
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        window_px=window,
        refit=refit,
        seed=seed,
    )
    bands_nm = None if bands is None else read_bands(bands)
    require_extra("train", "Training")
    source = LabelledSource(
        as_path(data, "data"),
        Settings.of(**options),
        whole=recipe.whole,
        mix_simulated=mix_simulated,
        species=species,
        workspace=workspace,
    )
    recipe = replace(recipe, bands_nm=bands_nm or default_bands_nm(source))
    if recipe.preset in ("whole", "frozen") and window is None:
        recipe = replace(recipe, window_px=usual_window_px(source, math.prod(recipe.window_px)))
    return train_recipe(
        source,
        recipe,
        out=as_path(out, "out"),
        device=device,
        choose_window=window is None and recipe.preset == "fast" and not recipe.whole,
        compare_with=compare_with,
        progress=progress,
    )


def train_recipe(
    source: LabelledSource,
    recipe: Recipe,
    *,
    out: Path,
    device: str | None = None,
    relabel: Mapping[str, str] | None = None,
    choose_window: bool = False,
    compare_with: AnyPath | Model | None = None,
    progress: Progress = no_progress,
) -> Assessment:
    """Do what `train` does, for any recipe.

    Parameters
    ----------
    relabel
        Gives classes another name, which several may share.
    choose_window
        Let validation enlarge the recipe's window.
    """
    started_s = time.monotonic()
    require_extra("train", "Training")
    folder = absolute(out)
    check_writable(folder)
    rival = None if compare_with is None else load_model(compare_with, source.species)
    labelled, window = read_training_set(source, recipe, relabel=relabel, progress=progress)
    if rival:
        _check_comparable(rival.card, recipe, labelled)
    if choose_window:
        recipe, labelled, window = with_best_window(source, recipe, labelled, window, device, progress)

    from classifiers.training.procedure import validate_and_refit

    trained = validate_and_refit(labelled.larvae, recipe, window, device, progress)
    larvae = labelled.larvae.within(window)
    held_out, rest = larvae.subset(trained.is_held_out), larvae.subset(~trained.is_held_out)
    # The held-out larvae's lengths are as unknown to the model that is validated as their crops.
    validated = _describe(folder.name, source, labelled, rest, recipe, window, trained)
    card = (
        _describe(folder.name, source, labelled, larvae, recipe, window, trained)
        if recipe.refit
        else validated
    )
    predictions = decide_all(validated, trained.output, larvae.lengths_mm.tolist(), larvae.source_files)
    assessment = replace(
        assess(
            card, labelled, held_out, list(compress(predictions, trained.is_held_out)), rest.mean_lengths_mm()
        ),
        is_held_out=True,
        rival=(rival.card, _on_the_same_larvae(rival, source, held_out, progress)) if rival else None,
        suspects=likely_wrong_labels(larvae, predictions),
        history=trained.history,
    )

    networks = _exported(trained, card, larvae, progress)
    training = card.training | {"seconds": round(time.monotonic() - started_s)}
    card = replace(card, training=training, validation=asdict(assessment.metrics))
    with saving_model(folder, card, networks) as saved:
        assessment = replace(assessment, model=saved.card)
        write_report(saved.folder, assessment)
    progress("Exporting", 2, 2)
    return assessment


def _check_comparable(rival: ModelCard, recipe: Recipe, labelled: LabelledCrops) -> None:
    if rival.whole != recipe.whole or not rival.takes(photo=labelled.photos):
        content = "single specimens" if recipe.whole else "trays"
        kind = "photos" if labelled.photos else "cubes"
        raise UsageError(f"Model {rival.name} does not take {content} in {kind}. Compare with one that does.")


def _describe(
    name: str,
    source: LabelledSource,
    labelled: LabelledCrops,
    learnt_from: CropSet,
    recipe: Recipe,
    window: Window,
    trained: "TrainedNetwork",
) -> ModelCard:
    from classifiers.training.network import NORMALISATION

    training: dict[str, Any] = asdict(recipe) | {
        "weights": recipe.weights and recipe.weights.name,
        "epochs": trained.epochs,
        "temperature": trained.deployed.temperature,
        "larvae": len(learnt_from),
        "device": trained.device,
        "product_version": __version__,
    }
    return ModelCard(
        name=name,
        architecture=recipe.architecture,
        species=source.species,
        other_species=source.other_species,
        classes=learnt_from.classes,
        mean_lengths_mm=tuple(learnt_from.mean_lengths_mm().values()),
        length_spread=learnt_from.length_spread(),
        bands_nm=labelled.bands_nm,
        photos=labelled.photos,
        window=window,
        normalisation={} if recipe.whole or recipe.enhance else NORMALISATION,
        length_range_mm=_length_range_mm(learnt_from, source.species),
        rejection=trained.rejection,
        simulated=labelled.simulated_shots > 0,
        training=training,
        training_shots=tuple(sorted(labelled.fingerprints_of(learnt_from))),
    )


def _exported(trained: "TrainedNetwork", card: ModelCard, larvae: CropSet, progress: Progress) -> list[bytes]:
    """Return the ONNX network, and its int8 copy if there is one that answers alike."""
    from classifiers.training.export import to_onnx
    from classifiers.training.int8 import answers_alike, to_int8

    progress("Exporting", 0, 2)
    step = min(math.ceil(larvae.crops[:, 0].size / _PIXELS_IN_EXPORT_CHECK), len(larvae) // 2)
    exact = to_onnx(trained.deployed, larvae.crops[::step])
    progress("Exporting", 1, 2)
    if not trained.deployed.is_densenet:
        return [exact]
    int8 = to_int8(exact, larvae.crops)
    return [exact, int8] if answers_alike(card, exact, int8, larvae) else [exact]


def _on_the_same_larvae(
    rival: Model, source: LabelledSource, held_out: CropSet, progress: Progress
) -> Metrics:
    files = set(held_out.source_files.tolist())
    larvae = read_for_model(source.only(files), rival.card, held_out.classes, progress).larvae
    return measure(larvae, [each.stage for each in predict_all(rival, larvae, progress)])


def _length_range_mm(larvae: CropSet, species: Species) -> Range:
    """Return the species' range of lengths, widened if these larvae go beyond it."""
    if not larvae.are_measured:
        return ANY_LENGTH_MM
    shortest_mm, longest_mm = np.quantile(larvae.lengths_mm, (0.02, 0.98)).tolist()
    least_mm, most_mm = species.length_range_mm or (0.65 * shortest_mm, 1.33 * longest_mm)
    return round(min(least_mm, 0.8 * shortest_mm), 2), round(max(most_mm, 1.15 * longest_mm), 2)
