"""Selectors that try sets of bands, and keep those on which LDA validates best."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from classifiers.bands.arrays import Values
from classifiers.bands.selector import Bands, BandSelector, SearchTask
from classifiers.splits import Indices

_DARKEST_SHARE = 1e-3
_PROJECTION_STARTS = 125


class ForwardSelector(BandSelector):
    """Add the band that helps most, one at a time, as scikit-learn's `SequentialFeatureSelector` does."""

    def _search(self, search: SearchTask) -> Iterator[Bands]:
        return _grow_forward(search, [])


class FloatingSelector(BandSelector):
    """Forward selection that drops an earlier band whenever that beats the best smaller set so far."""

    def _search(self, search: SearchTask) -> Iterator[Bands]:
        best = np.full(search.count + 2, -np.inf)
        chosen: Bands = []
        # One band past the count, so that the last set can be bettered from above too.
        while len(chosen) <= search.count and len(larger := _with_one_more(search, chosen)):
            chosen, score = _best(search, larger)
            while score > best[len(chosen)]:
                best[len(chosen)] = score
                yield chosen
                if len(chosen) > 2:
                    smaller, score = _best(search, [np.delete(chosen, at) for at in range(len(chosen))])
                    if score <= best[len(smaller)]:
                        break
                    chosen = smaller


class PairSelector(BandSelector):
    """Try every pair, which finds bands that are useless apart. Larger sets grow from the best pair."""

    def _search(self, search: SearchTask) -> Iterator[Bands]:
        yield _best(search, _with_one_more(search, []))[0]
        if search.count > 1 and len(pairs := _pairs(search)):
            pair = _best(search, pairs)[0]
            yield pair
            yield from _grow_forward(search, pair)


class RatioSelector(BandSelector):
    """Try the ratio of every pair, which no change of brightness alters."""

    def transform(self, X: ArrayLike) -> Values:
        """Return the chosen ratio's logarithm, as one column."""
        bands = self.get_support(indices=True).tolist()
        return self.features(validate_data(self, X, dtype=np.float64, reset=False), bands)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        return np.array(["log({}/{})".format(*super().get_feature_names_out(input_features))], object)

    @staticmethod
    def features(values: Values, bands: Bands) -> Values:
        return np.asarray(-np.diff(logarithms(values[:, bands])))

    def _search(self, search: SearchTask) -> Iterator[Bands]:
        if search.count > 1 and len(pairs := _pairs(search)):
            scores = search.scorer_of(logarithms(search.values))(pairs, as_difference=True)
            yield pairs[scores.argmax()].tolist()


class ProjectionSelector(BandSelector):
    """Successive projections (SPA): from each first band, a chain of those least like the ones before.

    The chains ignore the labels; LDA then chooses among them.
    """

    def _search(self, search: SearchTask) -> Iterator[Bands]:
        covariance = np.atleast_2d(np.cov(search.values, rowvar=False, bias=True))
        bands = len(covariance)
        chains = np.arange(0, bands, -(-bands // _PROJECTION_STARTS))[:, None]
        explained = np.zeros((len(chains), 0, bands))
        while len(chains):
            yield _best(search, chains)[0]
            if chains.shape[1] == search.count:
                return
            # One step of a Cholesky factorisation projects every band off each chain's newest.
            each = np.arange(len(chains))
            newest = chains[:, -1]
            column = covariance[newest] - np.einsum("cs,csb->cb", explained[each, :, newest], explained)
            own = column[each, newest, None]
            column /= np.sqrt(np.where(own > 1e-12 * covariance[newest, newest, None], own, np.inf))
            explained = np.concatenate([explained, column[:, None]], axis=1)
            is_open = np.asarray(search.apart[chains].all(axis=1))
            unexplained = np.where(is_open, covariance.diagonal() - (explained**2).sum(axis=1), -np.inf)
            goes_on = is_open.any(axis=1)
            chains = np.column_stack([chains, unexplained.argmax(axis=1)])[goes_on]
            explained = explained[goes_on]


def logarithms(values: Values) -> Values:
    """Return the logarithms of `(specimens, bands)` values.

    Noise can take a dark band to 0 or below, so each spectrum has a floor at a thousandth of its peak.
    """
    floor = _DARKEST_SHARE * np.abs(values).max(axis=1, keepdims=True)
    return np.log(np.maximum(values, np.where(floor, floor, 1)))


def _pairs(search: SearchTask) -> Indices:
    return np.argwhere(np.triu(search.apart))


def _grow_forward(search: SearchTask, chosen: Bands) -> Iterator[Bands]:
    while len(chosen) < search.count and len(larger := _with_one_more(search, chosen)):
        chosen = _best(search, larger)[0]
        yield chosen


def _with_one_more(search: SearchTask, chosen: Bands) -> Indices:
    """Return every set that adds one allowed band to `chosen`, a set in each row."""
    added = search.open_to(chosen)
    return np.column_stack([np.tile(np.array(chosen, np.intp), (len(added), 1)), added])


def _best(search: SearchTask, sets: ArrayLike) -> tuple[Bands, float]:
    """Return the best of these sets, and its score."""
    # In one order, so that rounding cannot make a set beat itself.
    candidates = np.asarray(sets)
    scores = search.score(np.sort(candidates, axis=1))
    return candidates[scores.argmax()].tolist(), float(scores.max())
