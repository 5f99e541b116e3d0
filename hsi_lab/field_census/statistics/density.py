"""Larvae per frond from clumped counts: the interval, the verdict and the station's stop lines.

A palm's count is negative binomial, with variance m + m²/k. Given k, the total alone tells what the mean
m may be, as a beta distribution. A few palms say little about k, so every answer is averaged over a grid
of its values, each weighted by how well it explains the counts. All of it works on many blocks at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, betaln, gammaln, ndtri, softmax

Numbers: TypeAlias = NDArray[np.float64]

STOP_TAIL = 0.001
"""Far under a report's tails, since the station looks after every frond. So a stop implies the verdict."""

_K = np.geomspace(0.1, 300, 36)
_JEFFREYS = 0.5
_NEGLIGIBLE_WEIGHT = 1e-7
_SECANT_STEPS = 7
_CLOSE_ENOUGH = 1e-4  # in the log of the mean; the step after it would be under a millionth
_GROWTHS = np.geomspace(1, 1000, 2**10)


@dataclass(frozen=True)
class DensityEstimate:
    """What the counts say of the mean density, with a row for each block."""

    mean: Numbers
    """Larvae per frond."""
    palms: Numbers
    """Fewer than were examined, where some gave more fronds than others."""
    fronds_per_palm: Numbers
    weights: Numbers
    """Of each value of k."""
    bias_variance: Numbers
    """The relative variance of an error that all palms share, such as a finder's unknown recall."""

    @classmethod
    def of(cls, larvae: Sequence[Sequence[float]], fronds: Sequence[Sequence[float]]) -> Self:
        """Estimate from each block's larvae and fronds, palm by palm. Part of a frond is a fraction."""
        sizes = np.array([len(block) for block in larvae])
        return cls.of_palms(np.fromiter(chain(*larvae), float), np.fromiter(chain(*fronds), float), sizes)

    @classmethod
    def of_palms(cls, larvae: Numbers, fronds: Numbers, sizes: NDArray[np.int64]) -> Self:
        """Estimate from the palms of all blocks in one array.

        Parameters
        ----------
        larvae, fronds
            Each palm's count, and the fronds that it is of.
        sizes
            The number of palms in each block.
        """

        def by_block(values: Numbers) -> Numbers:
            return np.add.reduceat(values, np.cumsum(sizes) - sizes)

        fronds_per_palm = sizes / by_block(1 / fronds)
        counts = larvae / fronds * np.repeat(fronds_per_palm, sizes)  # as if all gave equally many fronds
        distinct, places = np.unique(counts, return_inverse=True)
        fit = by_block((gammaln(distinct[:, None] + _K) - gammaln(_K))[places])
        fit += betaln(by_block(counts)[:, None] + _JEFFREYS, sizes[:, None] * _K)
        return cls(
            by_block(larvae) / by_block(fronds),
            by_block(fronds) ** 2 / by_block(fronds**2),
            fronds_per_palm,
            softmax(fit, axis=1),
            np.zeros(len(sizes)),
        )

    def __getitem__(self, blocks: NDArray[np.int64] | NDArray[np.bool_]) -> Self:
        return type(self)(*(values[blocks] for values in vars(self).values()))

    def chance_below(self, density: Numbers | float) -> Numbers:
        """Return each block's chance that its true mean is under `density`, in larvae per frond."""
        per_palm = (density * self.fronds_per_palm)[:, None]
        # A shared error makes the sample worth a smaller one, whose variance is the sum of the two.
        sampling_variance = 1 / self._total[:, None] + 1 / (self.palms[:, None] * _K)
        worth = sampling_variance / (sampling_variance + self.bias_variance[:, None])
        chances = betainc(
            worth * self._total[:, None],
            worth * self.palms[:, None] * _K,
            per_palm / (per_palm + _K),
            out=np.zeros_like(self.weights),
            where=self.weights > _NEGLIGIBLE_WEIGHT,
        )
        return np.asarray((chances * self.weights).sum(axis=1))

    def side(self, threshold: Numbers | float, tail: Numbers | float) -> NDArray[np.int64]:
        """Return 1 where the interval with these tails is above the threshold, -1 where below, else 0."""
        below = self.chance_below(threshold)
        return np.asarray(((below < tail) & (self.mean > threshold)).astype(int) - (below > 1 - tail))

    def limits(self, tail: Numbers | float) -> tuple[Numbers, Numbers]:
        """Return the interval's ends, in larvae per frond, with a chance of `tail` beyond each."""
        return np.where(self.mean > 0, self._quantile(tail), 0), self._quantile(1 - tail)

    def growth_to_settle(self, threshold: float, tail: float) -> Numbers:
        """Return the multiple of the palms that would settle it if they counted alike; inf past 1,000."""
        low, high = np.zeros(len(self.mean), int), np.full(len(self.mean), len(_GROWTHS) - 1)
        while (low < high).any():
            middle = (low + high) // 2
            is_firm = replace(self, palms=self.palms * _GROWTHS[middle]).side(threshold, tail) != 0
            low, high = np.where(is_firm, low, np.minimum(middle + 1, high)), np.where(is_firm, middle, high)
        return np.where(high < len(_GROWTHS) - 1, _GROWTHS[high], np.inf)

    def stop_lines(self, threshold: float, growths: Numbers) -> tuple[Numbers, Numbers]:
        """Return the means under and over which to stop, for one block with these multiples of its palms."""
        grown = replace(self[np.zeros(len(growths), int)], palms=self.palms * growths)
        lines = []
        for side, bounds in ((-1, (threshold, 0)), (1, (threshold, 100 * threshold))):
            near, far = (np.full(len(growths), float(bound)) for bound in bounds)
            for _ in range(20):
                middle = (near + far) / 2
                stops = replace(grown, mean=middle).side(threshold, STOP_TAIL) == side
                near, far = np.where(stops, near, middle), np.where(stops, middle, far)
            lines.append(far)
        return lines[0], lines[1]

    @property
    def _total(self) -> Numbers:
        return self.mean * self.fronds_per_palm * self.palms + _JEFFREYS

    def _quantile(self, chance: Numbers | float) -> Numbers:
        """Use the secant method: the probit of the chance is nearly straight in the log of the mean."""

        def miss(log_mean: Numbers) -> Numbers:
            return np.asarray(
                ndtri(self.chance_below(np.exp(log_mean)).clip(1e-15, 1 - 1e-15)) - ndtri(chance)
            )

        last = np.log(self._total / (self.fronds_per_palm * self.palms))
        last_miss, guess = miss(last), last + ndtri(chance) / np.sqrt(self._total)
        for _ in range(_SECANT_STEPS):
            now = miss(guess)
            step = np.divide(
                now * (guess - last), now - last_miss, np.zeros_like(now), where=now != last_miss
            )
            last, last_miss, guess = guess, now, guess - step
            if np.abs(step).max(initial=0) < _CLOSE_ENOUGH:
                break
        return np.asarray(np.exp(guess))
