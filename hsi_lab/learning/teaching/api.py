"""`teach` and `evaluate_finder`."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from acquisition.errors import HsiLabError, UsageError
from acquisition.extras import require_extra
from acquisition.files import check_writable
from acquisition.outputs import check_replaceable
from classifiers.card import CARD_FILE
from classifiers.finder.card import FinderCard
from classifiers.finder.network import FINDER_FILE, Finder, load_finder
from hsi_lab.base.parallel import Progress, in_parallel, no_progress
from hsi_lab.base.paths import AnyPath
from hsi_lab.base.version import __version__
from hsi_lab.finding.specimen import Specimen
from hsi_lab.learning.band_choice import read_bands
from hsi_lab.learning.teaching.holdout import hold_out
from hsi_lab.learning.teaching.lessons import taught_size
from hsi_lab.learning.teaching.marks import MarkedPicture
from hsi_lab.learning.teaching.report import REPORT_FILES, FinderAssessment, write_report
from hsi_lab.learning.teaching.scores import FinderScore, best_threshold, score_picture, search
from hsi_lab.learning.teaching.sources import read_marked
from hsi_lab.pipeline.options import Settings, ShotOptions

_FEWEST_SPECIMENS = 20
_MOST_SPECIMENS_IN_A_PICTURE = 60_000
_MOST_WORKING_PIXELS = 600_000_000  # five bytes each
_MOST_BANDS = 3
_STEPS_RANGE = (600, 2500)
_STEPS_PER_SPECIMEN = 4


def teach(
    data: AnyPath,
    *,
    out: AnyPath,
    bands: AnyPath | Sequence[float] | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
    unlabelled_are_empty: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> FinderAssessment:
    """Fine-tune the shipped finder on your own pictures, and compare the two on a held-out fifth.

    Parameters
    ----------
    data
        A workspace with checked shots, a COCO file beside its pictures, or a YOLO folder.
    out
        The folder for the finder and its report. A failed run leaves it as it was.
    bands
        For cubes, up to three wavelengths in nm to find in, in place of 506 and 538 nm.
    steps
        How long to train. By default from 600 to 2,500, by the number of specimens.
    seed
        The same seed gives the same finder on the same computer.
    device
        ``"cpu"`` or ``"cuda"``; by default CUDA where there is one.
    unlabelled_are_empty
        Take a picture without labels to hold no specimen. Otherwise it is left out.
    overwrite
        Also replace files in `out` that hsi-lab did not write.
    progress
        Is called with a task, the steps done and their total.
    **options
        How to read the files.

    Returns
    -------
    FinderAssessment
        The taught finder, and how it and the shipped one did on the held-out pictures.
    """
    require_extra("train", "Teaching")
    folder, bands_nm = Path(out), () if bands is None else read_bands(bands)
    if len(bands_nm) > _MOST_BANDS:
        raise UsageError(f"--bands names {len(bands_nm)} wavelengths. A finder takes at most {_MOST_BANDS}.")
    if steps is not None and steps < 1:
        raise UsageError(f"--steps is {steps}. Give 1 or more.")
    _check_folder(folder, (FINDER_FILE, *REPORT_FILES), overwrite)
    marked = read_marked(Path(data), Settings.of(**options), unlabelled_are_empty=unlabelled_are_empty)
    specimens = _count_specimens(marked.pictures, Path(data))
    size = taught_size(marked.pictures, bands_nm)
    if (
        sum(size.zoom_for(each.mm_per_px) ** 2 * math.prod(each.shape_px) for each in marked.pictures)
        > _MOST_WORKING_PIXELS
    ):
        raise HsiLabError(
            f"{data} has more pictures than fit in memory. Teach on about 100 of the most varied."
        )
    rng = np.random.default_rng(seed)
    to_learn, held_out = hold_out(marked.pictures, rng)
    steps = steps or int(np.clip(_STEPS_PER_SPECIMEN * specimens, *_STEPS_RANGE))
    facts = {
        "specimens": specimens,
        "pictures": len(marked.pictures),
        "steps": steps,
        "seed": seed,
        "product_version": __version__,
    }
    card = FinderCard(name=folder.absolute().name, digest="", size=size, bands_nm=bands_nm, training=facts)

    from hsi_lab.learning.teaching.networks import taught_finder

    finder = taught_finder(card, to_learn, steps, rng, device, progress)
    seen = _search_all(held_out, finder, progress)
    finder = finder.described_as(threshold=best_threshold(held_out, seen, size.specimen_px))
    score = _scored(finder.card, held_out, seen, size.specimen_px)
    finder, shipped = finder.described_as(errors=score.errors), load_finder()
    shipped_score = _scored(
        shipped.card, held_out, _search_all(held_out, shipped, progress), size.specimen_px
    )
    assessment = FinderAssessment(
        finder=finder, score=score, shipped=shipped_score, is_held_out=True, unlabelled=marked.unlabelled
    )
    save_finder = partial(finder.save, folder, overwrite=overwrite)
    write_report(folder, assessment, held_out, overwrite=overwrite, when_ready=save_finder)
    return assessment


def evaluate_finder(
    finder: AnyPath | Finder | None,
    data: AnyPath,
    *,
    out: AnyPath | None = None,
    unlabelled_are_empty: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[ShotOptions],
) -> FinderAssessment:
    """Measure a finder's precision, recall and count error, beside the shipped finder's.

    Parameters
    ----------
    finder
        A finder's folder, or None for the shipped one.
    data
        Labelled pictures, as for `teach`. Give ones that the finder was not taught on.
    out
        A folder for ``report.html`` and ``metrics.json``.
    unlabelled_are_empty, overwrite, progress, **options
        As for `teach`.

    Returns
    -------
    FinderAssessment
    """
    loaded, shipped = load_finder(finder), load_finder()
    if out is not None:
        if Path(out, FINDER_FILE).exists():
            raise HsiLabError(f"{out} holds a finder and its own report. Give another folder with --out.")
        _check_folder(Path(out), REPORT_FILES, overwrite)
    marked = read_marked(Path(data), Settings.of(**options), unlabelled_are_empty=unlabelled_are_empty)
    reach_px = taught_size(marked.pictures, loaded.card.bands_nm).specimen_px
    scores = {
        each: _scored(each.card, marked.pictures, _search_all(marked.pictures, each, progress), reach_px)
        for each in {loaded, shipped}
    }
    assessment = FinderAssessment(
        finder=loaded,
        score=scores[loaded],
        shipped=scores[shipped],
        is_held_out=False,
        unlabelled=marked.unlabelled,
    )
    if out is not None:
        write_report(Path(out), assessment, marked.pictures, overwrite=overwrite)
    return assessment


def _check_folder(folder: Path, names: Sequence[str], overwrite: bool) -> None:
    if (folder / CARD_FILE).exists():
        raise HsiLabError(f"{folder} holds a model and its training report. Give another folder with --out.")
    check_writable(folder)
    check_replaceable([folder / name for name in names], overwrite=overwrite)


def _count_specimens(pictures: Sequence[MarkedPicture], data: Path) -> int:
    counts = [len(picture.covered_marks) for picture in pictures]
    if sum(counts) < _FEWEST_SPECIMENS:
        raise HsiLabError(
            f"{data} has only {sum(counts)} labelled specimens, too few to learn from and to validate on. "
            f"Label at least {_FEWEST_SPECIMENS}, and better 200."
        )
    if max(len(picture.marks) for picture in pictures) > _MOST_SPECIMENS_IN_A_PICTURE:
        raise HsiLabError(
            f"{data} has over {_MOST_SPECIMENS_IN_A_PICTURE:,} labels in one picture. Cut it up."
        )
    return sum(counts)


def _search_all(
    pictures: Sequence[MarkedPicture], finder: Finder, progress: Progress
) -> list[list[Specimen]]:
    seen = []
    for objects in in_parallel(lambda picture: search(picture, finder), pictures):
        seen.append(objects)
        progress(f"Trying finder {finder.card.name}", len(seen), len(pictures))
    return seen


def _scored(
    card: FinderCard, pictures: Sequence[MarkedPicture], seen: Sequence[Sequence[Specimen]], reach_px: float
) -> FinderScore:
    return FinderScore(
        card.name,
        [score_picture(*pair, card.threshold, reach_px) for pair in zip(pictures, seen, strict=True)],
    )
