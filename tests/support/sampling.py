"""Simulated sampling of many blocks at once, for the census's tests and benchmarks."""

from dataclasses import replace

import numpy as np

from classifiers.finder.card import FinderErrors
from hsi_lab.field_census.rules import Tails
from hsi_lab.field_census.statistics.density import DensityEstimate
from hsi_lab.field_census.statistics.finder_error import MeasuredFinder
from hsi_lab.field_census.statistics.verdicts import top_up_palms


def estimate_of(larvae, fronds=1):
    """From a row of palms for each block."""
    flat = (np.broadcast_to(each, larvae.shape).ravel().astype(float) for each in (larvae, fronds))
    return DensityEstimate.of_palms(*flat, np.full(len(larvae), larvae.shape[1]))


def followed_advice(larvae, first_palms, threshold):
    """Top up each block while the census advises it. Returns the sides, the palms, and the most looks."""
    tails, looks = Tails(), 0
    sides, palms = np.zeros(len(larvae), int), np.full(len(larvae), first_palms)
    going = np.arange(len(larvae))
    while len(going):
        looks += 1
        counts = larvae[going][np.arange(larvae.shape[1]) < palms[going, None]].astype(float)
        estimate = DensityEstimate.of_palms(counts, np.ones(len(counts)), palms[going])
        sides[going] = estimate.side(threshold, np.array([tails.for_palms(each) for each in palms[going]]))
        is_open = sides[going] == 0
        growths, going = estimate[is_open].growth_to_settle(threshold, tails.topped_up), going[is_open]
        more = np.array([top_up_palms(*pair) or 0 for pair in zip(palms[going], growths, strict=True)], int)
        palms[going] += more
        going = going[more > 0]
    return sides, palms, looks


def found_by_a_finder(rng, larvae, recall, precision, tested):
    """Estimate from a finder's counts: as they are, and allowing for its test on `tested` larvae."""
    false_per_larva = recall * (1 - precision) / precision
    counted = rng.binomial(larvae, recall) + rng.poisson(false_per_larva * larvae)
    hits, false = (
        rng.binomial(tested, recall, len(larvae)),
        rng.poisson(false_per_larva * tested, len(larvae)),
    )
    finders = [
        MeasuredFinder("", FinderErrors(found=found, false=wrong, missed=tested - found))
        for found, wrong in zip(hits, false, strict=True)
    ]
    allowed = estimate_of(counted, np.array([[each.found_per_larva] for each in finders]))
    variances = np.array([each.relative_variance for each in finders])
    return estimate_of(counted), replace(allowed, bias_variance=variances)
