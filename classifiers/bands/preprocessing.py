"""Preprocess each spectrum before bands are chosen. No step looks at another row, so none can leak."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from acquisition.errors import UsageError
from classifiers.bands.arrays import Values

_POLYNOMIAL_DEGREE = 2
_DERIVATIVE_WINDOW = 7


class SpectralPreprocessor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Apply optical filters, then Savitzky–Golay smoothing, then SNV. The number of bands is kept.

    Parameters
    ----------
    wavelengths_nm
        Ascending, and not necessarily even. Without them, bands are taken to be 1 nm apart.
    filter_width_nm
        Each band becomes what a Gaussian filter of this full width at half maximum would pass.
    smooth
        The bands in the window of a quadratic Savitzky–Golay filter: odd, or 0 for none.
    derivative
        1 or 2 for that filter's derivative, per nm. The window is then 7 bands unless `smooth` is given.
    snv
        Standard normal variate: each spectrum gets a mean of 0 and a standard deviation of 1.
    """

    def __init__(
        self,
        wavelengths_nm: ArrayLike | None = None,
        *,
        filter_width_nm: float = 0.0,
        smooth: int = 0,
        derivative: int = 0,
        snv: bool = False,
    ) -> None:
        self.wavelengths_nm = wavelengths_nm
        self.filter_width_nm = filter_width_nm
        self.smooth = smooth
        self.derivative = derivative
        self.snv = snv

    def check(self) -> None:
        """Raise `UsageError` for a setting that is out of range."""
        if self.derivative not in (0, 1, 2):
            raise UsageError(f"--derivative is {self.derivative}. Give 1 or 2.")
        if self.smooth and (self.smooth < 3 or self.smooth % 2 == 0):
            raise UsageError(f"--smooth is {self.smooth}. Give an odd number of bands, such as 7.")
        if not 0 <= self.filter_width_nm < math.inf:
            raise UsageError(f"--filter-width is {self.filter_width_nm:g}. Give a width in nm, such as 20.")

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Work out the filters for `(specimens, bands)` values. Only their shape matters."""
        self.check()
        grid_nm = wavelength_grid(self.wavelengths_nm, validate_data(self, X).shape[1])
        self.weights_ = np.eye(len(grid_nm))
        if self.filter_width_nm:
            passed = 0.5 ** ((2 * np.subtract.outer(grid_nm, grid_nm) / self.filter_width_nm) ** 2)
            passed *= np.gradient(grid_nm) if len(grid_nm) > 1 else 1
            self.weights_ = passed / passed.sum(axis=1, keepdims=True)
        if self.smooth or self.derivative:
            window = self.smooth or _DERIVATIVE_WINDOW
            self.weights_ = _savitzky_golay(grid_nm, window, self.derivative) @ self.weights_
        return self

    def transform(self, X: ArrayLike) -> Values:
        """Return the preprocessed `(specimens, bands)` values."""
        check_is_fitted(self)
        values: Values = validate_data(self, X, dtype=np.float64, reset=False) @ self.weights_.T
        if self.snv:
            values -= values.mean(axis=1, keepdims=True)
            spread = values.std(axis=1, keepdims=True)
            values /= np.where(spread, spread, 1)
        return values


def wavelength_grid(wavelengths_nm: ArrayLike | None, bands: int) -> Values:
    """Return one wavelength in nm for each band: those given, or else 0, 1, 2 and so on."""
    grid_nm = np.asarray(range(bands) if wavelengths_nm is None else wavelengths_nm, np.float64)
    if grid_nm.shape != (bands,):
        raise UsageError(f"There are {grid_nm.size} wavelengths for {bands} bands. Give one for each.")
    return grid_nm


def _savitzky_golay(grid_nm: Values, window: int, derivative: int) -> Values:
    """Return the Savitzky–Golay filter as a `(bands, bands)` matrix.

    SciPy's assumes even spacing. This is fitted at the true wavelengths, since dead bands leave gaps.
    """
    bands = len(grid_nm)
    if window > bands:
        raise UsageError(f"Smoothing over {window} bands needs more than these {bands}. Give less --smooth.")
    rows = np.arange(bands)[:, None]
    near = (rows - window // 2).clip(0, bands - window) + np.arange(window)
    powers = (grid_nm[near] - grid_nm[rows])[..., None] ** np.arange(_POLYNOMIAL_DEGREE + 1)
    weights = np.zeros((bands, bands))
    weights[rows, near] = math.factorial(derivative) * np.linalg.pinv(powers)[:, derivative]
    return weights
