"""Check the best sets of bands by training a network on each."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from hsi_lab.band_study.study import BandStudy, Confirmation
from hsi_lab.base.parallel import Progress
from hsi_lab.base.wording import bands_listed
from hsi_lab.learning.train import train


def confirm_sets(
    study: BandStudy, count: int, folder: Path, training: dict[str, Any], progress: Progress
) -> BandStudy:
    """Train on the best `count` sets and on the species' own bands, into ``folder/models``.

    Parameters
    ----------
    training
        Options for `train`. One seed gives every network the same held-out shots.
    """
    sets = [each.bands_nm for each in study.best_sets[:count]]
    if study.published_nm and study.published_nm not in sets:
        sets.append(study.published_nm)
    confirmations = []
    for bands_nm in sets:
        model = folder / "models" / "-".join(f"{nm:g}" for nm in bands_nm)

        def named(task: str, done: int, total: int, name: str = bands_listed(bands_nm)) -> None:
            progress(f"{name}: {task}", done, total)

        metrics = train(
            study.source, out=model, bands=bands_nm, refit=False, progress=named, **training
        ).metrics
        confirmations.append(Confirmation(bands_nm, model, metrics.accuracy, metrics.accuracy_interval))
    return replace(study, confirmations=confirmations)
