"""`evaluate`: how well a model stages labelled trays that it has not seen."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from acquisition.errors import HsiLabError
from acquisition.files import check_writable, replacing
from classifiers.card import CARD_FILE
from classifiers.model import Model
from classifiers.store import load_model
from hsi_lab.base.parallel import Progress, in_parallel, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.learning.accuracy import Assessment, assess
from hsi_lab.learning.dataset import read_for_model
from hsi_lab.learning.report import REPORT_FILE, write_report
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.options import Settings, ShotOptions

_LARVAE_PER_STEP = 32


def evaluate(
    model: AnyPath | Model,
    data: AnyPath,
    *,
    out: AnyPath | None = None,
    include_training_shots: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> Assessment:
    """Score a folder per class or a labelled workspace, and write a report into `out` if it is given.

    Shots that the model was trained on are left out, since they would flatter it.
    """
    settings = Settings.of(**options)
    loaded = load_model(model)
    card = loaded.card
    source = LabelledSource(Path(data), settings, whole=card.whole)
    if strangers := [name for name in source.classes if name not in card.classes]:
        raise HsiLabError(
            f"{data} has a class '{strangers[0]}', "
            f"but model {card.name} knows only {', '.join(card.classes)}. Rename or remove that class."
        )
    if out is not None:
        if Path(out, CARD_FILE).exists():
            raise HsiLabError(f"{out} holds a model and its training report. Give another folder with --out.")
        check_writable(Path(out))
    labelled = read_for_model(source, card, card.classes, progress)

    trained_on = set(card.training_shots)
    seen_trays = [
        tray for tray, shots in labelled.fingerprints.items() if trained_on.intersection((tray, *shots))
    ]
    seen = np.isin(labelled.larvae.shots, seen_trays)
    if seen.all() and not include_training_shots:
        raise HsiLabError(
            f"Model {card.name} was trained on every shot in {data}, so its accuracy there would mean "
            f"nothing. Evaluate it on other trays, or see the held-out figures in its own {REPORT_FILE}. "
            "--include-training-shots scores them anyway."
        )
    larvae = labelled.larvae if include_training_shots else labelled.larvae.subset(~seen)
    parts = [slice(start, start + _LARVAE_PER_STEP) for start in range(0, len(larvae), _LARVAE_PER_STEP)]
    predictions = []
    for part in in_parallel(
        lambda part: loaded.predict(larvae.crops[part], larvae.lengths_mm[part].tolist()), parts
    ):
        predictions += part
        progress("Staging", len(predictions), len(larvae))

    fitted_mm = dict(zip(card.classes, card.mean_lengths_mm, strict=not card.whole))
    assessment = replace(
        assess(card, labelled, larvae, predictions, fitted_mm),
        training_shots=len(seen_trays),
        includes_training_shots=include_training_shots and bool(seen.any()),
    )
    if out is not None:
        with replacing(Path(out, REPORT_FILE)) as staged:
            write_report(staged.parent, assessment)
    return assessment
