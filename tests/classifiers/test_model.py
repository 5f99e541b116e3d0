"""The decision that turns a network's output into stages."""

from dataclasses import replace

import numpy as np
import pytest

from classifiers.card import ModelCard, Rejection, Window
from classifiers.model import ModelOutput, decide_all

CARD = ModelCard(
    name="mine",
    architecture="small",
    classes=("S2", "S3", "S4", "S5"),
    mean_lengths_mm=(4.6, 5.9, 9.5, 11.3),
    length_spread=0.1,
    window=Window(width_px=96, height_px=32, mm_per_px=0.17),
    rejection=Rejection(0.1),
)
SAYS_S3 = (0.001, 0.997, 0.001, 0.001)


def decided(distances, lengths_mm, card=CARD, shots=None, probabilities=SAYS_S3):
    output = ModelOutput(np.tile(np.float32(probabilities), (len(distances), 1)), np.float32(distances))
    return [(each.stage, each.flag) for each in decide_all(card, output, lengths_mm, shots)]


def test_length_settles_what_the_network_leaves_open():
    torn = (0.5, 0.5, 0, 0)
    assert decided([0, 0], [4.8, 5.7], probabilities=torn) == [("S2", ""), ("S3", "")]


def test_a_sure_network_overrules_a_short_case():
    assert decided([0], [4.5]) == [("S3", "")]


def test_a_stranger_among_familiar_larvae_gets_no_stage():
    assert decided([0.02, 0.03, 0.5, 0.6], [5.9] * 4) == [("S3", "")] * 2 + [("unknown", "unfamiliar")] * 2


def test_a_tray_that_is_all_new_is_staged_mainly_by_length():
    stages, flags = zip(*decided([0.1, 0.2, 0.08, 0.3], [4.4, 5.2, 9.2, 11.6]), strict=True)
    assert (stages, set(flags)) == (("S2", "S3", "S4", "S5"), {"by_length"})


def test_shots_scored_together_are_decided_as_if_apart():
    distances, lengths_mm = [0.02, 0.5, 0.5, 0.5], [5.9] * 4
    apart = decided(distances[:2], lengths_mm[:2]) + decided(distances[2:], lengths_mm[2:])
    assert (
        decided(distances, lengths_mm, shots=[7, 7, 3, 3])
        == apart
        != decided(distances, lengths_mm, shots=[0, 1, 2, 3])
    )


@pytest.mark.parametrize("changes", [{"classes": tuple("abcd")}, {"length_spread": 0}])
def test_length_stands_in_only_for_a_model_of_stages_that_knows_their_spread(changes):
    assert decided([0.5, 0.5], [5.9] * 2, replace(CARD, **changes)) == [("unknown", "unfamiliar")] * 2


def test_a_tray_whose_usual_larva_is_strange_goes_by_length_though_none_is_beyond_the_limit():
    card = replace(CARD, rejection=Rejection(0.3, new_tray=0.03))
    assert decided([0.05, 0.001, 0.1], [4.4, 5.9, 9.2], card) == [
        (stage, "by_length") for stage in ("S2", "S3", "S4")
    ]
    assert decided([0.05, 0.001, 0.002, 0.9], [5.9] * 4, card) == [("S3", "")] * 3 + [
        ("unknown", "unfamiliar")
    ]
    assert decided([0.05], [5.9], card) == [("S3", "")]


def test_scraps_that_outnumber_a_familiar_larva_get_no_stage():
    card = replace(CARD, rejection=Rejection(0.3, new_tray=0.03))
    assert decided([0.001, 0.99, 0.99], [5.9] * 3, card)[1:] == [("unknown", "unfamiliar")] * 2
    assert decided([0.2, 0.99, 0.99], [5.9] * 3, card) == [("S3", "by_length")] * 3
