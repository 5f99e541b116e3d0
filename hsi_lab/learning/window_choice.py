"""Choose a tray model's window by validation, where a larger one could show more."""

from dataclasses import replace

import numpy as np

from classifiers.card import Window
from classifiers.recipe import Recipe
from hsi_lab.base.parallel import Progress
from hsi_lab.learning.dataset import LabelledCrops, read_training_set
from hsi_lab.learning.sources import LabelledSource

_ENOUGH_ACCURACY = 0.96
_CUT_CONTRAST = 0.3  # to the paper, on the window's first or last row
_MOST_CUT_SHARE = 0.1
_FINER_CAMERA = 1.4  # its pixels for each of the window's
_STANDARD_ERRORS = 1.5


def with_best_window(
    source: LabelledSource,
    recipe: Recipe,
    labelled: LabelledCrops,
    window: Window,
    device: str | None,
    progress: Progress,
) -> tuple[Recipe, LabelledCrops, Window]:
    """Take a larger window if frozen features are clearly more accurate in it.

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
    best = recipe, labelled, window
    sizes_px = _larger_sizes_px(labelled, window)
    if not sizes_px:
        return best
    from classifiers.training.procedure import frozen_validation

    is_used = ~recipe.held_out(labelled.larvae)
    files = labelled.larvae.source_files

    def validate(candidate: Recipe, its_crops: LabelledCrops, its_window: Window) -> np.ndarray:
        progress("Trying a window of {}×{}".format(*candidate.window_px), 0, 1)
        return frozen_validation(its_crops.larvae.within(its_window).subset(is_used), candidate, device)

    best_right = validate(*best)
    for size_px in sizes_px:
        if best_right.mean() >= _ENOUGH_ACCURACY:
            break
        candidate = replace(recipe, window_px=size_px)
        larger, larger_window = read_training_set(source, candidate, progress=progress)
        if not np.array_equal(larger.larvae.source_files, files):  # a file changed meanwhile
            break
        # The same trays keep the same held-out shots.
        larger = replace(labelled, larvae=replace(labelled.larvae, crops=larger.larvae.crops))
        is_right = validate(candidate, larger, larger_window)
        gained, lost = np.sum(is_right & ~best_right), np.sum(best_right & ~is_right)
        if gained - lost > _STANDARD_ERRORS * np.sqrt(gained + lost):  # McNemar's statistic
            best, best_right = (candidate, larger, larger_window), is_right
    return best


def _larger_sizes_px(labelled: LabelledCrops, window: Window) -> list[tuple[int, int]]:
    """List a taller window if this one cuts specimens, and a finer one if the camera resolves more."""
    assert window.mm_per_px is not None
    outer_rows = labelled.larvae.within(window).crops[:, :, [0, -1]]
    is_cut = np.abs(outer_rows - 1).max(axis=(1, 2, 3)) > _CUT_CONTRAST
    sizes_px = [(window.width_px, window.height_px)]
    if is_cut.mean() > _MOST_CUT_SHARE:
        sizes_px.append((window.width_px, 2 * window.height_px))
    if window.mm_per_px > _FINER_CAMERA * labelled.usual_mm_per_px:
        width_px, height_px = sizes_px[-1]
        sizes_px.append((2 * width_px, 2 * height_px))
    return sizes_px[1:]
