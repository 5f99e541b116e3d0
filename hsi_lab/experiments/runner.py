"""Run a plan's studies in order, skipping what the journal already holds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from classifiers.experiments.design import Design, with_and_without_leak
from classifiers.experiments.estimate import TimeEstimate, estimate
from classifiers.experiments.plan import Study
from classifiers.experiments.trials import NetworkCost, TimingProbe, Trial, network_of
from classifiers.experiments.variants import Variant, VariantResult, best, run_search
from classifiers.recipe import Recipe
from hsi_lab.base.parallel import Progress
from hsi_lab.experiments.journal import Journal

if TYPE_CHECKING:
    from classifiers.training.bench import TrialTrainer
    from hsi_lab.base.cluster import Cluster

_EXPORT_S = 5


class _UnfinishedError(Exception):
    """A replay reached a trial that has not run."""


class ExperimentRunner:
    """Train the variants of a plan's studies, here or on a cluster, and pick the best."""

    def __init__(
        self,
        design: Design,
        studies: Mapping[str, Study],
        trainer: "TrialTrainer",
        journal: Journal,
        cluster: "Cluster | None",
        progress: Progress,
    ) -> None:
        self.design = design
        self.studies = studies
        self.journal = journal
        self._trainer = trainer
        self._cluster = cluster
        self._progress = progress
        self.results: dict[str, list[VariantResult]] = {}
        """Of the studies that are finished."""

    def run(self) -> None:
        """Run every study, filling in `results`."""
        for name in self.studies:
            self._run_study(name, partial(self.measure, name))

    def measure(self, title: str, variants: Sequence[Variant]) -> list[VariantResult]:
        """Train whatever these variants still lack, under a title for the progress display."""
        self._run_tasks(f"{title}, training", [trial for variant in variants for trial in variant.trials])
        return self._stored_results(variants)

    def best_of(self, study: str) -> VariantResult | None:
        """Return a study's best variant in validation; None if it is unfinished or leaves classes out."""
        if study not in self.results or self.studies[study].leave_one_class_out:
            return None
        return best(self.results[study], by_loss=self.studies[study].search is not None)

    def leaders(self) -> dict[str, VariantResult]:
        """Return each study's best variant, by the study's name."""
        return {name: leader for name in self.results if (leader := self.best_of(name))}

    def winner(self) -> VariantResult | None:
        """Return the variant that the plan names, or else the best network in validation."""
        rivals = list(self.leaders().values())
        if chosen := self.design.plan.winner:
            rivals = [
                each for name in self.leaders() for each in self.results[name] if each.variant.name == chosen
            ]
        return best(each for each in rivals if each.variant.is_network)

    def cost(self, recipe: Recipe) -> NetworkCost:
        """Load and time a recipe's network, unless that was done before."""
        [cost] = self._costs([recipe])
        return cost

    def estimate(self, deploys: Callable[[VariantResult], bool] | None) -> TimeEstimate:
        """Estimate the work that is left. This loads every network, so missing weights show at once.

        Parameters
        ----------
        deploys
            Tells whether a winner would still have to be deployed. None if none will be.
        """
        parts: list[TimeEstimate] = []
        # Until a study's winner is known, its quickest and its slowest variant stand for it.
        winners: dict[str, list[Variant]] = {}
        for name, study in self.studies.items():
            replayed: list[Variant] = []
            if study.start_from is None or study.start_from in self.results:
                with suppress(_UnfinishedError):
                    self._run_study(name, partial(self._replay, replayed))
            if name in self.results:
                leader = self.best_of(name)
                winners[name] = [leader.variant] if leader else []
                continue
            bases = [each.settings for each in winners[study.start_from]] if study.start_from else [{}]
            options = [self.design.variants(study, base) for base in bases]
            networks = [each for option in options for each in option if each.is_network]
            self._costs([each.recipe for each in networks])
            if study.search:
                left = study.search.trials - len(replayed)
                parts.append(_any_one_of(self._time([*each.trials] * left) for each in networks))
            else:
                parts.append(_any_one_of(self._time_left(option) for option in options))
            networks.sort(key=lambda each: self._time(each.trials[:1]).longest_s)
            winners[name] = networks[:1] + networks[-1:]

        known = self.winner() if len(self.results) == len(self.studies) else None
        rivals = [known.variant] if known else [each for name in winners for each in winners[name]]
        rivals = [each for each in rivals if each.is_network and each.trials[0].left_out is None]
        if self.design.plan.show_leak:
            parts.append(_any_one_of(self._time_left(with_and_without_leak(each)[1:]) for each in rivals))
        here = TimeEstimate()
        if deploys and (known is None or deploys(known)):
            here = _any_one_of(self._deploying_time(each) for each in rivals)
        spread = TimeEstimate.total(parts)
        workers = max(min(self._cluster.workers, spread.trainings), 1) if self._cluster else 1
        spread = replace(spread, shortest_s=spread.shortest_s / workers, longest_s=spread.longest_s / workers)
        return TimeEstimate.total([spread, here])

    def _run_study(self, name: str, measure: Callable[[Sequence[Variant]], list[VariantResult]]) -> None:
        study = self.studies[name]
        inherited = {}
        if study.start_from:
            if (before := self.best_of(study.start_from)) is None:
                self.design.add_note(f"The study {name} is left out: {study.start_from} has no result.")
                self.results[name] = []
                return
            inherited = dict(before.variant.settings)
        variants = partial(self.design.variants, study, inherited)
        if study.search and variants():
            seed = self.design.plan.seed
            self.results[name] = run_search(study.search, seed, lambda chosen: measure(variants(chosen)))
        else:
            self.results[name] = measure(variants())

    def _replay(self, replayed: list[Variant], variants: Sequence[Variant]) -> list[VariantResult]:
        """Return stored results and add their variants to `replayed`, or raise `_UnfinishedError`."""
        if not all(self.journal.get(trial) for variant in variants for trial in variant.trials):
            raise _UnfinishedError
        replayed += variants
        return self._stored_results(variants)

    def _stored_results(self, variants: Sequence[Variant]) -> list[VariantResult]:
        return [VariantResult(variant, list(map(self.journal.get, variant.trials))) for variant in variants]

    def _run_tasks(self, title: str, tasks: Sequence[Trial | TimingProbe]) -> None:
        left = [task for task in dict.fromkeys(tasks) if not self.journal.get(task)]
        left.sort(key=lambda task: task.recipe.architecture)
        if self._cluster:
            for done, (task, result) in enumerate(self._cluster.as_finished(left), start=1):
                self.journal.put(task, result)
                self._progress(title, done, len(left))
            return
        for number, task in enumerate(left, start=1):
            on_step = partial(self._progress, f"{title} {number} of {len(left)}")
            on_step(0, 1)
            self.journal.put(task, self._trainer(task, on_step, self.journal.checkpoint(task)))

    def _costs(self, recipes: Sequence[Recipe]) -> list[NetworkCost]:
        shared = self.design.plan.recipe_of({})
        probes = [TimingProbe(replace(shared, **network_of(recipe))) for recipe in recipes]
        self._run_tasks("Timing network", probes)
        return list(map(self.journal.get, probes))

    def _time(self, trials: Iterable[Trial]) -> TimeEstimate:
        return TimeEstimate.total(
            estimate(each, self.cost(each.recipe), self._trainer.inputs) for each in trials
        )

    def _time_left(self, variants: Iterable[Variant]) -> TimeEstimate:
        trials = dict.fromkeys(trial for each in variants if each.is_network for trial in each.trials)
        return self._time(trial for trial in trials if not self.journal.get(trial))

    def _deploying_time(self, variant: Variant) -> TimeEstimate:
        """Estimate one training to validate, one on all shots, and the export."""
        one = self._time(variant.trials[:1])
        factor = 1 + 1 / self._trainer.inputs.folds[0].training.mean()
        return TimeEstimate(2, factor * one.shortest_s + _EXPORT_S, factor * one.longest_s + _EXPORT_S)


def _any_one_of(options: Iterable[TimeEstimate]) -> TimeEstimate:
    """Return an estimate that covers whichever of these happens."""
    listed = list(options) or [TimeEstimate()]
    return TimeEstimate(
        max(each.trainings for each in listed),
        min(each.shortest_s for each in listed),
        max(each.longest_s for each in listed),
    )
