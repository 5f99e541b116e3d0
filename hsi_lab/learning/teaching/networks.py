"""Teach a finder's network on marked pictures, and then a judge on what that network finds in them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from classifiers.finder.card import FinderCard, TaughtSize
from classifiers.finder.maps import CLOSE_UP_ZOOM
from classifiers.finder.network import Finder
from classifiers.runtime import digest_of
from classifiers.training.finder_teaching import teach_network
from classifiers.training.judge_teaching import FIND_PX, Find, teach_judge
from hsi_lab.base.parallel import Progress, in_parallel
from hsi_lab.finding.second_opinion import LEAST_JUDGED_CHANCE
from hsi_lab.finding.view import View, as_rgb
from hsi_lab.learning.teaching.lessons import lesson_of
from hsi_lab.learning.teaching.marks import MarkedPicture
from hsi_lab.learning.teaching.scores import lie_on_marks, search_planes
from hsi_lab.pipeline.detect import planes_for_finder

_JUDGE_SHARE_OF_STEPS = 0.4
_MOST_FINDS = 10_000  # 28 kB each
_FEWEST_FINDS_OF_A_KIND = 100  # a finder that errs less leaves a judge too little to learn from


def taught_finder(
    card: FinderCard,
    pictures: Sequence[MarkedPicture],
    steps: int,
    rng: np.random.Generator,
    device: str | None,
    progress: Progress,
) -> Finder:
    """Train the networks of a finder, whose card gives its size and bands and lacks their digests."""
    size = card.size
    assert size is not None
    lessons = []
    for lesson in in_parallel(lambda picture: lesson_of(picture, size, card.bands_nm), pictures):
        lessons.append(lesson)
        progress("Reading", len(lessons), len(pictures))
    trained, network = teach_network(
        lessons, steps, rng, device, lambda step: progress("Teaching", step, steps)
    )
    finder = Finder(replace(card, digest=digest_of(network)), network)

    finds: list[Find] = []
    most = math.ceil(_MOST_FINDS / len(pictures))
    for done, own in enumerate(in_parallel(lambda each: _finds(each, finder, size, most), pictures), start=1):
        finds += own
        progress("Looking for its mistakes", done, len(pictures))
    true_finds = sum(find.is_true for find in finds)
    if min(true_finds, len(finds) - true_finds) < _FEWEST_FINDS_OF_A_KIND:
        return finder
    judge_steps = math.ceil(_JUDGE_SHARE_OF_STEPS * steps)
    judge = teach_judge(
        trained,
        finds,
        judge_steps,
        rng,
        device,
        lambda step: progress("Learning from them", step, judge_steps),
    )
    return Finder(replace(finder.card, judge_digest=digest_of(judge)), network, judge)


def _finds(picture: MarkedPicture, finder: Finder, size: TaughtSize, most: int) -> list[Find]:
    planes = planes_for_finder(picture.open(), finder.card.bands_nm)
    seen = [each for each in search_planes(planes, picture, finder) if each.chance >= LEAST_JUDGED_CHANCE]
    seen = seen[:: max(math.ceil(len(seen) / most), 1)]
    view, zoom = View(planes), CLOSE_UP_ZOOM * size.zoom_for(picture.mm_per_px)
    return [
        Find(as_rgb(view.close_up(each.x_px, each.y_px, zoom, FIND_PX)), each.chance, is_true)
        for each, is_true in zip(seen, lie_on_marks(picture, seen, size.specimen_px).tolist(), strict=True)
    ]
