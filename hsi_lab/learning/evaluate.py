"""`evaluate`: measure how well a model stages labelled trays that it has not seen."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from acquisition.errors import HsiLabError
from acquisition.files import check_writable
from acquisition.outputs import check_replaceable, replacing_own
from classifiers.card import CARD_FILE
from classifiers.dataset import CropSet
from classifiers.length_rule import LENGTH_RULE
from classifiers.model import Model, ModelOutput, Prediction, decide_all
from classifiers.species import SpeciesChoice
from classifiers.store import load_model
from hsi_lab.base.defaults import WORKSPACE_FOLDER
from hsi_lab.base.parallel import Progress, in_parallel, no_progress
from hsi_lab.base.paths import AnyPath, as_path
from hsi_lab.documents.report_files import is_unlisted_report
from hsi_lab.learning.accuracy import Assessment, assess
from hsi_lab.learning.dataset import read_for_model
from hsi_lab.learning.report import METRICS_FILE, REPORT_FILE, write_report
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings, ShotOptions

_LARVAE_PER_STEP = 32


def evaluate(
    model: AnyPath | Model,
    data: AnyPath,
    *,
    out: AnyPath | None = None,
    include_training_shots: bool = False,
    species: SpeciesChoice = None,
    workspace: AnyPath = WORKSPACE_FOLDER,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> Assessment:
    """Measure a model's accuracy on labelled shots, with the decision that `score` makes.

    Parameters
    ----------
    model
        A model's folder, a loaded model, ``"length"`` or ``"starter"``.
    data
        A folder per class, or a labelled workspace.
    out
        A folder for the report, its figures and each larva's prediction.
    include_training_shots
        Also score the shots that the model was trained on, which flatter it.
    species
        Whose lengths ``"length"`` goes by. A network carries its own species.
    workspace
        The one whose stored calibrations serve a folder per class.
    overwrite
        Also replace files in `out` that hsi-lab did not write.
    **options
        How to read the shots, as for `score`.

    Returns
    -------
    Assessment
    """
    root, folder = as_path(data, "data"), None if out is None else as_path(out, "out")
    settings = Settings.of(**options)
    if model == LENGTH_RULE:
        source = LabelledSource(root, settings, species=species, workspace=workspace)
        loaded = load_model(model, source.species)
    else:
        loaded = load_model(model)
        source = LabelledSource.for_model(root, settings, loaded.card, workspace=workspace)
    card = loaded.card
    if unknown := [name for name in source.classes if name not in card.classes]:
        raise HsiLabError(
            f"{data} has a class '{unknown[0]}', but model {card.name} knows only "
            f"{', '.join(card.classes) or 'that its species has no stage lengths'}. "
            "Rename or remove that class."
        )
    if folder is not None:
        overwrite = overwrite or is_unlisted_report(folder / METRICS_FILE, "confusion")
        _check_output(folder, overwrite)
    labelled = read_for_model(source, card, card.classes, progress)

    larvae = labelled.larvae
    trained_on = set(card.training_shots)
    is_known = [
        not trained_on.isdisjoint((tray, labelled.fingerprints[file]))
        for tray, file in zip(larvae.shots, larvae.source_files, strict=True)
    ]
    known_trays = np.unique(larvae.shots[is_known])
    if not include_training_shots:
        larvae = larvae.subset(~np.isin(larvae.shots, known_trays))
    if not larvae:
        raise HsiLabError(
            f"Model {card.name} was trained on every shot in {data}, so its accuracy there would mean "
            f"nothing. Evaluate it on other trays, or see the held-out figures in its own {REPORT_FILE}. "
            "--include-training-shots scores them anyway."
        )
    fitted_mm = dict(zip(card.classes, card.mean_lengths_mm, strict=not card.whole))
    assessment = replace(
        assess(card, labelled, larvae, predict_all(loaded, larvae, progress), fitted_mm),
        training_shots=len(np.unique(labelled.larvae.source_files[is_known])),
        includes_training_shots=include_training_shots and len(known_trays) > 0,
    )
    if folder is not None:
        with replacing_own(folder / REPORT_FILE, overwrite=overwrite) as staged:
            write_report(staged.parent, assessment)
    return assessment


def predict_all(model: Model, larvae: CropSet, progress: Progress) -> list[Prediction]:
    """Stage a set's larvae on all cores."""
    lengths_mm = larvae.lengths_mm.tolist()
    parts = [slice(start, start + _LARVAE_PER_STEP) for start in range(0, len(larvae), _LARVAE_PER_STEP)]
    outputs = []
    for output in in_parallel(lambda part: model.answers(larvae.crops[part], lengths_mm[part]), parts):
        outputs.append(output)
        progress("Staging", len(outputs), len(parts))
    joined = ModelOutput(*map(np.concatenate, zip(*outputs, strict=True)))
    return decide_all(model.card, joined, lengths_mm, larvae.source_files)


def _check_output(folder: Path, overwrite: bool) -> None:
    if (folder / CARD_FILE).exists():
        raise HsiLabError(f"{folder} holds a model and its training report. Give another folder with --out.")
    check_writable(folder)
    check_replaceable([folder / REPORT_FILE, folder / METRICS_FILE], overwrite=overwrite)
