"""Choose a tray model's window by validation, where a finer one could show more."""

from dataclasses import replace

import numpy as np

from classifiers.card import Window
from classifiers.recipe import Recipe
from hsi_lab.base.parallel import Progress
from hsi_lab.learning.dataset import LabelledCrops, read_training_set
from hsi_lab.learning.sources import LabelledSource

_ENOUGH_ACCURACY = 0.96
_FINER_CAMERA = 1.4  # its pixels for each of the usual crop's
_STANDARD_ERRORS = 1.5


def with_best_window(
    source: LabelledSource,
    recipe: Recipe,
    labelled: LabelledCrops,
    window: Window,
    device: str | None,
    progress: Progress,
) -> tuple[Recipe, LabelledCrops, Window]:
    """Take a window of twice the sides if the camera resolves that, and frozen features clearly gain by it.

    A window costs time at every scoring, so the smaller is kept in doubt. The shots that training will hold
    out play no part.

    Parameters
    ----------
    labelled, window
        What `read_training_set` gave for `source` and `recipe`.

    Returns
    -------
    tuple
        The recipe, the crops and the window, which are those given or larger ones.
    """
    given = recipe, labelled, window
    usual_length_mm = float(np.median(labelled.larvae.lengths_mm))
    if window.mm_per_px_for(usual_length_mm, 0) <= _FINER_CAMERA * labelled.usual_mm_per_px:
        return given
    from classifiers.training.procedure import frozen_validation

    is_used = ~recipe.held_out(labelled.larvae)

    def validate(candidate: Recipe, its_crops: LabelledCrops, its_window: Window) -> np.ndarray:
        progress("Trying a window of {}×{}".format(*candidate.window_px), 0, 1)
        return frozen_validation(its_crops.larvae.within(its_window).subset(is_used), candidate, device)

    was_right = validate(*given)
    if was_right.mean() >= _ENOUGH_ACCURACY:
        return given
    finer_recipe = replace(recipe, window_px=(2 * window.width_px, 2 * window.height_px))
    finer, finer_window = read_training_set(source, finer_recipe, progress=progress)
    if not np.array_equal(
        finer.larvae.source_files, labelled.larvae.source_files
    ):  # a file changed meanwhile
        return given
    # The same trays keep the same held-out shots.
    finer = replace(labelled, larvae=replace(labelled.larvae, crops=finer.larvae.crops))
    is_right = validate(finer_recipe, finer, finer_window)
    gained, lost = np.sum(is_right & ~was_right), np.sum(was_right & ~is_right)
    is_better = gained - lost > _STANDARD_ERRORS * np.sqrt(gained + lost)  # McNemar's statistic
    return (finer_recipe, finer, finer_window) if is_better else given
