"""Let a taught finder's judge look at each find from twice as near."""

import math

import numpy as np

from classifiers.finder.maps import CLOSE_UP_PX, CLOSE_UP_ZOOM
from classifiers.finder.network import Finder
from hsi_lab.base.turns import in_turn
from hsi_lab.finding.outlines import Traced
from hsi_lab.finding.view import View

LEAST_JUDGED_CHANCE = 0.15
_FINDER_WEIGHT, _JUDGE_WEIGHT = 0.75, 0.5  # the two often err alike, so neither's log odds count in full
_CLOSE_UPS_AT_ONCE = 32


def with_a_second_opinion(objects: list[Traced], view: View, zoom: float, finder: Finder) -> list[Traced]:
    """Weigh each object's chance with the judge's. `zoom` is the one at which they were found."""
    if not finder.judge:
        return objects
    asked = [each for each in objects if each.candidate.chance >= LEAST_JUDGED_CHANCE]
    revised = {}
    for start in range(0, len(asked), _CLOSE_UPS_AT_ONCE):
        batch = asked[start : start + _CLOSE_UPS_AT_ONCE]
        close_ups = np.empty((len(batch), 3, CLOSE_UP_PX, CLOSE_UP_PX), np.float32)
        for close_up, each in zip(close_ups, batch, strict=True):
            close_up[:] = view.close_up(each.shape.x_px, each.shape.y_px, CLOSE_UP_ZOOM * zoom, CLOSE_UP_PX)
        with in_turn(False):
            opinions = finder.log_odds_of(close_ups).tolist()
        for each, log_odds in zip(batch, opinions, strict=True):
            revised[each] = each.with_chance(_weighed(each.candidate.chance, log_odds))
    return [revised.get(each, each) for each in objects]


def _weighed(chance: float, judge_log_odds: float) -> float:
    log_odds = _FINDER_WEIGHT * math.log(chance / (1.001 - chance)) + _JUDGE_WEIGHT * judge_log_odds
    return (1 + math.tanh(log_odds / 2)) / 2
