"""The census's intervals, verdicts and corrected shares, on simulated counts and on real fields.

python -m benchmarks.census_statistics [intervals] [stopping] [palms] [top_ups] [fields] [finders] [shares]
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness import heading, row
from benchmarks.real_data import real_data
from hsi_lab.field_census.rules import Tails
from hsi_lab.field_census.statistics.density import STOP_TAIL
from hsi_lab.field_census.statistics.instars import corrected
from hsi_lab.field_census.tally import MIN_PALMS_TO_STOP
from tests.support.sampling import estimate_of, followed_advice, found_by_a_finder

TAILS = Tails()
BLOCKS = 20_000
MEANS, DISPERSIONS, FRONDS = (2, 5, 10, 30), (0.5, 1, 2, 5), (10, 20, 50)


def counts(rng, mean, k, palms, blocks=BLOCKS):
    return rng.negative_binomial(k, k / (k + mean), (blocks, palms))


def log_t_sides(larvae, threshold):
    """The usual alternative: a t interval for the log of the mean."""
    palms, mean = larvae.shape[1], larvae.mean(axis=1).clip(1e-9)
    reach = stats.t.ppf(0.975, palms - 1) * larvae.std(axis=1, ddof=1) / np.sqrt(palms) / mean
    return np.sign(np.log(mean / threshold)) * (np.abs(np.log(mean / threshold)) > reach)


def stopped_sides(larvae, threshold):
    """The report's verdicts and the palms examined, where sampling ends once the station says stop."""
    sides, examined = np.zeros(len(larvae), int), np.full(len(larvae), larvae.shape[1])
    going = np.arange(len(larvae))
    for palms in range(MIN_PALMS_TO_STOP, larvae.shape[1]):
        if not len(going):
            return sides, examined
        so_far = estimate_of(larvae[going, :palms])
        station = so_far.side(threshold, STOP_TAIL)
        stops = station != 0
        sides[going[stops]], examined[going[stops]] = so_far[stops].side(threshold, TAILS.first), palms
        assert (sides[going[stops]] == station[stops]).all(), "the report contradicts the station"
        going = going[~stops]
    if len(going):
        sides[going] = estimate_of(larvae[going]).side(threshold, TAILS.first)
    return sides, examined


def percent(share):
    return f"{100 * share:.1f}%"


def intervals(rng):
    """The threshold is put at the true mean, where a wrong verdict is likeliest: it is a miss."""
    heading(
        "k", "Coverage (93–98%)", "Wrong above (3.5%)", "Wrong below (3.5%)", "Wrong below, log t interval"
    )
    for k in DISPERSIONS:
        cells = []
        for mean, fronds in product(MEANS, FRONDS):
            larvae = counts(rng, mean, k, fronds)
            ours, theirs = estimate_of(larvae).side(mean, TAILS.first), log_t_sides(larvae, mean)
            cells.append([np.mean(each) for each in (ours == 0, ours > 0, ours < 0, theirs < 0)])
        least, most = np.min(cells, axis=0), np.max(cells, axis=0)
        row(k, f"{percent(least[0])} to {percent(most[0])}", *map(percent, most[1:]))
    heading("Fronds, all empty", "Upper limit (over 0)")
    for fronds in FRONDS:
        row(fronds, f"{estimate_of(np.zeros((1, fronds))).limits(TAILS.first)[1][0]:.2f}")


def stopping(rng):
    heading("Threshold", "True mean", "k", "Above", "Below", "Palms examined, of 50")
    at_threshold = [(mean, mean, k, BLOCKS // 2) for mean, k in product((5, 10, 30), (0.5, 1, 5))]
    for threshold, mean, k, blocks in at_threshold + [
        (10, mean, 1, BLOCKS // 10) for mean in (2, 5, 9, 11, 20, 30)
    ]:
        sides, examined = stopped_sides(counts(rng, mean, k, 50, blocks), threshold)
        row(
            threshold,
            mean,
            k,
            percent(np.mean(sides > 0)),
            percent(np.mean(sides < 0)),
            f"{examined.mean():.0f}",
        )


def palms(rng):
    """Beyond the targets, with the true mean at the threshold of 10."""
    heading("Sampling", "Wrong above", "Wrong below")
    fronds = rng.integers(1, 5, (BLOCKS, 10))
    levels = 10 * rng.gamma(1, 1, fronds.shape)
    for name, sides in {
        "10 palms, 3 fronds each": estimate_of(rng.poisson(3 * levels), 3).side(10, TAILS.first),
        "10 palms, 1 to 4 fronds each": estimate_of(rng.poisson(fronds * levels), fronds).side(
            10, TAILS.first
        ),
        "5 palms, k of 0.5": estimate_of(counts(rng, 10, 0.5, 5)).side(10, TAILS.first),
        "10 palms, k of 0.2": estimate_of(counts(rng, 10, 0.2, 10)).side(10, TAILS.first),
        "20 palms, half of them clean": estimate_of(
            counts(rng, 20, 2, 20) * (rng.random((BLOCKS, 20)) < 0.5)
        ).side(10, TAILS.first),
        "20 palms, log-normal": estimate_of(
            rng.poisson(rng.lognormal(np.log(10) - 0.5, 1, (BLOCKS, 20)))
        ).side(10, TAILS.first),
    }.items():
        row(name, percent(np.mean(sides > 0)), percent(np.mean(sides < 0)))


def top_up_row(name, larvae, first_palms, mean):
    sides, palms, looks = followed_advice(larvae, first_palms, mean)
    first = estimate_of(larvae[:, :first_palms]).side(mean, TAILS.first)
    figures = (np.mean(each) for each in (first == 0, sides == 0, sides > 0, sides < 0))
    row(name, first_palms, *map(percent, figures), f"{palms.mean():.0f}", looks)


TOP_UP_HEADINGS = (
    "First palms",
    "First covers",
    "Last covers",
    "Wrong above",
    "Wrong below",
    "Palms",
    "Looks",
)


def top_ups(rng):
    """The report's advice is followed for as long as it gives any, with the true mean at the threshold."""
    heading("Mean and k", *TOP_UP_HEADINGS)
    for mean, k, first_palms in product((5, 10), (0.5, 1, 5), (5, 10, 30)):
        top_up_row(f"{mean}, {k}", counts(rng, mean, k, 150, BLOCKS // 2), first_palms, mean)


def fields(rng):
    """The same on real counts: each treatment of a field is a block, sampled with replacement."""
    webworms = pd.read_table(real_data("agridat/beall.webworms.txt"))
    borers = pd.read_table(real_data("agridat/bliss.borers.txt"))
    blocks = {f"Webworms {name}": rows["y"].to_numpy() for name, rows in webworms.groupby("trt")}
    blocks |= {
        f"Borers {name}": rows["borers"].repeat(rows["freq"]).to_numpy()
        for name, rows in borers.groupby("treat")
    }
    heading("Field and mean", *TOP_UP_HEADINGS)
    for (name, plots), first_palms in product(blocks.items(), (10, 30)):
        top_up_row(
            f"{name}, {plots.mean():.2f}", rng.choice(plots, (BLOCKS // 2, 150)), first_palms, plots.mean()
        )


def finders(rng):
    """Each block has its own finder test. The true mean is at the threshold, where errors are likeliest."""
    heading(
        "Recall", "Precision", "Larvae tested", "Palms", "Wrong below, ignored", "Wrong below", "Wrong above"
    )
    for (recall, precision), tested, palms in product(((2 / 3, 0.95), (0.95, 0.7)), (30, 300), (10, 50)):
        ignored, allowed = found_by_a_finder(
            rng, counts(rng, 10, 2, palms, BLOCKS // 2), recall, precision, tested
        )
        plain, sides = ignored.side(10, TAILS.first), allowed.side(10, TAILS.first)
        errors = (np.mean(each) for each in (plain < 0, sides < 0, sides > 0))
        row(percent(recall), percent(precision), tested, palms, *map(percent, errors))


def shares(rng):
    """Mistakes go to the neighbouring instars. Each model's confusion is measured on 240 larvae."""
    heading("Model's accuracy", "Larvae staged", "Raw error", "Corrected error")
    neighbours = np.array([[0, 1, 0, 0], [0.75, 0, 0.25, 0], [0, 0.25, 0, 0.75], [0, 0, 1, 0]])
    for accuracy, staged in product((0.92, 0.8), (30, 100, 500)):
        chances, errors = accuracy * np.eye(4) + (1 - accuracy) * neighbours, []
        for _ in range(200):
            confusion = np.column_stack([rng.multinomial(60, chances), np.zeros(4)])
            true = rng.multinomial(staged, rng.dirichlet(np.full(4, 0.7), 20))
            predicted = rng.multinomial(true, chances).sum(axis=1).astype(float)
            errors.append(
                [np.abs(each - true).mean() / staged for each in (predicted, corrected(predicted, confusion))]
            )
        row(percent(accuracy), staged, *(f"{100 * error:.2f} points" for error in np.mean(errors, axis=0)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (intervals, stopping, palms, top_ups, fields, finders, shares)}
    for name in sys.argv[1:] or parts:
        parts[name](np.random.default_rng(1))
