"""The rows of a study: one setting of everything that it varies, and the trials that measure it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from classifiers.bands.arrays import Values
from classifiers.experiments.baselines import BASELINES
from classifiers.experiments.plan import BayesianSearch
from classifiers.experiments.trials import Predictions, Trial, TrialOutcome
from classifiers.metrics import Metrics, measure_labels
from classifiers.recipe import Recipe

_SEARCH_ROUNDS = 8


@dataclass(frozen=True)
class Variant:
    """One combination of a study's settings, and the trials that measure it."""

    factors: Mapping[str, Any]
    """What its study varies."""
    settings: Mapping[str, Any]
    """All that it sets, beyond the plan's own recipe."""
    trials: Sequence[Trial]

    @property
    def recipe(self) -> Recipe:
        return self.trials[0].recipe

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.trials[0].names))

    @property
    def is_network(self) -> bool:
        return self.recipe.architecture not in BASELINES

    @property
    def name(self) -> str:
        return name_of(self.factors) or self.settings.get("network", self.recipe.architecture)


@dataclass(frozen=True)
class VariantResult:
    """A variant with the outcome of each of its trials."""

    variant: Variant
    outcomes: Sequence[TrialOutcome]

    @property
    def diverged(self) -> bool:
        return any(outcome.test is None for outcome in self.outcomes)

    @cached_property
    def tests(self) -> list[Metrics]:
        """Each trial's metrics on the test shots."""
        return [self._measured(outcome.test) for outcome in self.outcomes if outcome.test]

    def values(self, measure: str) -> Values:
        """Return one of `MEASURES` for each trial; all NaN if any diverged."""
        return np.array([row.get(measure, math.nan) for row in self._rows], np.float64)

    def mean(self, measure: str) -> float:
        """Return the mean of one of `MEASURES` over the trials."""
        return float(self.values(measure).mean())

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        if self.diverged:
            return [{} for _ in self.outcomes]
        rows = []
        for outcome, test in zip(self.outcomes, self.tests, strict=True):
            assert outcome.validation
            validation = self._measured(outcome.validation)
            row = test.class_means | {
                "class_accuracy": test.class_means["accuracy"],
                "accuracy": test.accuracy,
                "validation_accuracy": validation.accuracy,
                "validation_loss": -np.log(outcome.validation.true_class_probability.clip(1e-7)).mean(),
                "validation_f1": validation.class_means["f1"],
                "testing_s": outcome.testing_s,
                "training_s": outcome.training_s,
            }
            if outcome.history:
                kept = outcome.history[outcome.epochs - 1]
                row |= {"training_accuracy": kept.accuracy, "training_loss": kept.loss}
                row |= {"epochs": outcome.epochs, "trained_parameters": outcome.trained_parameters}
            rows.append(row)
        return rows

    def _measured(self, answers: Predictions) -> Metrics:
        return measure_labels(self.variant.classes, answers.labels, answers.predicted, answers.shots)


def best(results: Iterable[VariantResult], *, by_loss: bool = False) -> VariantResult | None:
    """Return the best result in validation, or None if all diverged.

    Networks come first, then the finest level, then those that ran every fold.

    Parameters
    ----------
    by_loss
        Judge by loss alone, as a search does. Otherwise loss only settles ties in accuracy.
    """

    def merit(result: VariantResult) -> tuple[float, ...]:
        variant = result.variant
        loss = result.mean("validation_loss")
        accuracy = 0 if by_loss else round(result.mean("validation_accuracy"), 9)
        return variant.is_network, len(variant.classes), len(variant.trials), accuracy, -loss

    return max((result for result in results if not result.diverged), key=merit, default=None)


def combinations(factors: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Return every combination of the factors' values.

    Examples
    --------
    >>> combinations({"optimiser": ["sgd", "adam"], "epochs": [5]})
    [{'optimiser': 'sgd', 'epochs': 5}, {'optimiser': 'adam', 'epochs': 5}]
    """
    return [dict(zip(factors, values, strict=True)) for values in product(*factors.values())]


def run_search(
    search: BayesianSearch, seed: int, run: Callable[[list[dict[str, Any]]], list[VariantResult]]
) -> list[VariantResult]:
    """Search for the lowest validation loss with Optuna's TPE, in rounds that a cluster runs together.

    The same outcomes bring the same trials, so a search can be resumed.

    Parameters
    ----------
    run
        Trains a round's settings, and returns a result for each.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(math.ceil(search.trials / 3), 10))
    study = optuna.create_study(sampler=sampler)

    def suggestion(trial: optuna.Trial) -> dict[str, Any]:
        chosen = {
            name: values[trial.suggest_categorical(name, range(len(values)))]
            for name, values in search.choices.items()
        }
        for name, (low, high) in search.ranges.items():
            if isinstance(low, int):
                chosen[name] = trial.suggest_int(name, low, high)
            else:
                spans_tenfold = 0 < 10 * low <= high
                chosen[name] = float(f"{trial.suggest_float(name, low, high, log=spans_tenfold):.3g}")
        return chosen

    results: list[VariantResult] = []
    while left := search.trials - len(results):
        asked = [study.ask() for _ in range(min(max(search.trials // _SEARCH_ROUNDS, 1), left))]
        for trial, result in zip(asked, run(list(map(suggestion, asked))), strict=True):
            study.tell(trial, math.inf if result.diverged else result.mean("validation_loss"))
            results.append(result)
    return results


def name_of(factors: Mapping[str, Any]) -> str:
    """Name a variant by its factors.

    Examples
    --------
    >>> name_of({"network": "ResNet50", "batch_size": 32})
    'ResNet50, batch_size 32'
    """
    return ", ".join(
        value if isinstance(value, str) and value != "none" else f"{name} {text_of(value)}"
        for name, value in factors.items()
    )


def text_of(value: Any) -> str:
    """Return a setting's value as a table shows it."""
    if isinstance(value, tuple):
        return "→".join(map(text_of, value)) or "none"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-")
    return "none" if value is None else str(value)
