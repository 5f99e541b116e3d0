"""`evaluate`: how well a model stages labelled trays that it has not seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acquisition.errors import HsiLabError
from acquisition.files import check_writable, replacing
from acquisition.formats.options import ReadOptions
from classifiers.card import CARD_FILE
from classifiers.model import Model
from classifiers.store import load_model
from hsi_lab.assessment import Assessment, compare
from hsi_lab.labelled import class_folders, read_labelled
from hsi_lab.parallel import Progress, in_parallel, no_progress
from hsi_lab.reading import AnyPath, open_references
from hsi_lab.reports.model_report import REPORT_FILE, write_report
from hsi_lab.shot import ShotSettings

_LARVAE_PER_STEP = 32


def evaluate(
    model: AnyPath | Model,
    data: AnyPath,
    *,
    out: AnyPath | None = None,
    mm_per_px: float | None = None,
    white: AnyPath | None = None,
    dark: AnyPath | None = None,
    include_training_shots: bool = False,
    wavelengths: str | Sequence[float] | None = None,
    dataset: str | None = None,
    band_axis: int | None = None,
    progress: Progress = no_progress,
) -> Assessment:
    """Score a folder per class, and write `report.html` and `metrics.json` into `out` if it is given.

    Shots that the model was trained on are left out, since they would flatter it.
    """
    options = ReadOptions(wavelengths=wavelengths, dataset=dataset, band_axis=band_axis)
    settings = ShotSettings(
        mm_per_px=mm_per_px, references=open_references(white, dark, options), read_options=options
    )
    loaded = load_model(model)
    card = loaded.card
    shots = class_folders(Path(data), settings)
    if strangers := [name for name in shots if name not in card.classes]:
        raise HsiLabError(
            f"{data} has a folder '{strangers[0]}', but model {card.name} knows only "
            f"{', '.join(card.classes)}. Rename the folder, or move it out."
        )
    if out is not None:
        if Path(out, CARD_FILE).exists():
            raise HsiLabError(f"{out} holds a model and its training report. Give another folder with --out.")
        check_writable(Path(out))
    bands_nm = card.bands_nm if card.window else ()
    labelled = read_labelled(shots, card.classes, settings, bands_nm, card.window, progress)

    seen = np.isin(labelled.larvae.shots, card.training_shots)
    if seen.all() and not include_training_shots:
        raise HsiLabError(
            f"Model {card.name} was trained on every shot in {data}, so its accuracy there would mean "
            "nothing. "
            f"Evaluate it on other trays, or see the held-out figures in its own {REPORT_FILE}. "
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

    fitted_mm = dict(zip(card.classes, card.mean_lengths_mm, strict=True))
    metrics, length_rule, fitted_length_rule = compare(card, larvae, predictions, fitted_mm)
    assessment = Assessment(
        model=card,
        metrics=metrics,
        length_rule=length_rule,
        fitted_length_rule=fitted_length_rule,
        simulated=labelled.simulated_shots > 0,
        left_out=labelled.left_out,
        training_shots=len(set(labelled.larvae.shots[seen].tolist())),
        includes_training_shots=include_training_shots and bool(seen.any()),
        failures=labelled.failures,
    )
    if out is not None:
        with replacing(Path(out, REPORT_FILE)) as staged:
            write_report(staged.parent, assessment, larvae, predictions)
    return assessment
