"""Error rates of the verdict: after top-ups, on part of a frond, and with a finder that errs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hsi_lab
from classifiers.finder.card import FinderErrors
from classifiers.finder.network import Finder, load_finder
from hsi_lab.field_census.rules import Tails
from tests.support.census_makers import (
    NEAR,
    blocks_csv,
    census_of,
    fronds,
    restage,
    score_trays,
    write_register,
)
from tests.support.real_data import real_data
from tests.support.sampling import followed_advice, found_by_a_finder

TAIL = Tails().first


def assert_within_limits(sides):
    assert max(np.mean(sides > 0), np.mean(sides < 0)) <= 0.035
    assert 0.93 <= np.mean(sides == 0) <= 0.98


def test_following_the_advice_to_top_up_keeps_wrong_verdicts_rare():
    larvae = np.random.default_rng(0).negative_binomial(1, 1 / 11, (5000, 150))
    sides, _, looks = followed_advice(larvae, 10, 10)
    assert_within_limits(sides)
    assert looks == 2


def test_the_same_on_a_real_field_of_webworms():
    plots = pd.read_table(real_data("agridat/beall.webworms.txt")).query("trt == 'T1'")["y"].to_numpy()
    assert_within_limits(
        followed_advice(np.random.default_rng(0).choice(plots, (5000, 150)), 30, plots.mean())[0]
    )


def test_the_report_advises_one_top_up_and_no_other():
    def more_fronds(counts):
        return hsi_lab.census(write_register(fronds("A", counts))).blocks[0].latest.density.more_fronds

    more = more_fronds([*NEAR[:-1], 41])
    assert 50 <= more <= 100
    assert more_fronds(([14, 3, 9, 21, 6] * 30)[: 10 + more]) is None


@pytest.mark.parametrize(
    "columns", [{"share": "25%"}, {"share": 0.25}, {"Leaflets examined": 60, "Total leaflets": 240}]
)
def test_part_of_a_frond_scales_the_count_and_its_interval(columns):
    def density(**more):
        found = (
            hsi_lab.census(write_register(fronds("A", [4, 6, 3, 7, 5, 5, 8, 2], **more)))
            .blocks[0]
            .latest.density
        )
        return np.array([found.mean, found.low, found.high]), found.verdict

    (whole, of_whole), (part, of_part) = density(), density(**columns)
    assert part == pytest.approx(4 * whole, rel=1e-4)
    assert (of_whole, of_part) == ("below", "above")


def test_a_finder_that_finds_two_larvae_in_three_does_not_clear_an_infested_block():
    rng = np.random.default_rng(0)
    larvae = rng.negative_binomial(2, 2 / 12, (5000, 30))
    ignored, allowed = found_by_a_finder(rng, larvae, recall=2 / 3, precision=0.95, tested=60)
    assert np.mean(ignored.side(10, TAIL) < 0) > 0.5
    sides = allowed.side(10, TAIL)
    assert max(np.mean(sides > 0), np.mean(sides < 0)) <= 0.035


def test_a_taught_finders_card_reaches_the_verdict_and_the_archive():
    shipped = load_finder()
    card = replace(shipped.card, name="leaf", errors=FinderErrors(found=200, false=0, missed=100))
    Finder(card, shipped.network).save(Path("leaf").absolute())
    rows = fronds("A", score_trays(12), column="shot")
    assert census_of(rows, threshold=5.9).blocks[0].latest.density.verdict == "below"
    hsi_lab.score(Path().glob("t*.hdr"), finder="leaf")
    census = census_of(rows, threshold=5.9)
    assert (round(float(blocks_csv()[0]["mean"]), 1), blocks_csv()[0]["verdict"]) == (6, "undecided")
    assert "Finder leaf found 66.7% of 300" in Path("out/report.html").read_text(encoding="utf-8")
    hsi_lab.census(census.archive, out="again")
    assert blocks_csv("again") == blocks_csv()


@pytest.mark.parametrize(
    ("kind", "threshold"), [({}, 2), ({"kind": "other", "count": 0, "predicted": ""}, 3)]
)
def test_a_finders_close_calls_leave_the_verdict_open(kind, threshold):
    names = score_trays(8)
    for name in names:
        restage(name, dict.fromkeys((1, 2, 3), kind | {"flags": ("doubtful",)}))
    census_of(fronds("A", names, column="shot"), threshold=threshold)
    assert [(row["reason"], row["doubtful"]) for row in blocks_csv()] == [("doubtful", "24")]
