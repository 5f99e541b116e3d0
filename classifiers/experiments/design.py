"""Apply a plan to a set of specimens: list each study's variants, and note those that cannot be run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from acquisition.errors import UsageError
from classifiers.dataset import CropSet
from classifiers.experiments.baselines import reason_unusable
from classifiers.experiments.plan import ExperimentPlan, Study, require_known
from classifiers.experiments.trials import Trial
from classifiers.experiments.variants import Variant, combinations, name_of
from classifiers.recipe import Augmentation, Recipe
from classifiers.species import Species

FINEST_LEVEL = "species"
HONEST_SPLIT, LEAKY_SPLIT = "Split by shot, then augment", "Augment, then split at random"


class Design:
    """A plan's variants for one set of specimens.

    Parameters
    ----------
    levels
        For each taxonomic level, the name that each of the data's classes has there.
    """

    def __init__(
        self, plan: ExperimentPlan, data: CropSet, species: Species, levels: Mapping[str, tuple[str, ...]]
    ) -> None:
        self.plan = plan
        self.data = data
        self.species = species
        self.levels = {FINEST_LEVEL: data.classes, **levels}
        self.notes: list[str] = []
        """What was left out and why."""

    def add_note(self, note: str) -> None:
        """Record why something is left out, once."""
        if note not in self.notes:
            self.notes.append(note)

    def variants(
        self, study: Study, inherited: Mapping[str, Any], chosen: Iterable[Mapping[str, Any]] | None = None
    ) -> list[Variant]:
        """List a study's variants, without any that these specimens rule out.

        Parameters
        ----------
        inherited
            The settings that it takes over from an earlier study.
        chosen
            The values of its factors for each variant; by default every combination.
        """
        variants = []
        for factors in combinations(study.factors) if chosen is None else chosen:
            settings = {**self.plan.recipe, **inherited, **study.recipe, **factors}
            recipe = self.plan.recipe_of(settings)
            level = settings.get("level", FINEST_LEVEL)
            names = self.levels.get(level, ())
            if note := self._reason_unusable(study, recipe, settings, level):
                self.add_note(note)
                continue
            left_out: Sequence[str | None] = [*dict.fromkeys(names)] if study.leave_one_class_out else [None]
            folds = range(1 if study.search else self.plan.split.folds)
            trials = [Trial(recipe, names, fold, name) for name in left_out for fold in folds]
            variants.append(Variant(factors, settings, trials))
        return variants

    def title(self, variant: Variant) -> str:
        """Name a variant by its network, marked if that is altered, and whatever else its study varies."""
        network = self.plan.display_name(variant.settings.get("network", variant.recipe.architecture))
        return name_of(
            {"network": network} | {key: value for key, value in variant.factors.items() if key != "network"}
        )

    def _reason_unusable(self, study: Study, recipe: Recipe, settings: Mapping[str, Any], level: str) -> str:
        if level not in self.levels:
            return f"The level {level} is left out: it needs a table given with --taxonomy."
        if (count := len(set(self.levels[level]))) < 2:
            return f"The level {level} is left out: all these specimens are {self.levels[level][0]}."
        if study.leave_one_class_out and count < 3:
            return "No class is left out to test the unknown class: that needs three classes or more."
        if reason := reason_unusable(recipe.architecture, self.data, self.species):
            return f"{settings['network']} is left out: {reason}."
        return ""


def with_and_without_leak(variant: Variant) -> list[Variant]:
    """Return a variant twice: split by shot, and augmented before a random split."""
    return [
        Variant({"split": name}, variant.settings, [replace(trial, leaky=leaky) for trial in variant.trials])
        for name, leaky in ((HONEST_SPLIT, False), (LEAKY_SPLIT, True))
    ]


def select_studies(plan: ExperimentPlan, names: Sequence[str]) -> dict[str, Study]:
    """Return the named studies and those that they start from; with no names, all."""
    wanted = set(names or plan.study)
    for name in names:
        _require(name, plan.study, "study", "--study")
    for name, study in reversed(plan.study.items()):
        if name in wanted and study.start_from:
            wanted.add(study.start_from)
    studies = {name: study for name, study in plan.study.items() if name in wanted}
    if plan.winner is not None:
        grids = [study.vary for study in studies.values() if study.vary and not study.leave_one_class_out]
        known = [name_of(factors) for grid in grids for factors in combinations(grid)]
        _require(plan.winner, known, "variant", "winner")
    return studies


def reading_recipe(plan: ExperimentPlan) -> Recipe:
    """Return a recipe whose crops have margin enough for every augmentation of the plan."""
    recipe = plan.recipe_of({})
    every = [recipe.augmentation, *plan.augmentations.values()]
    widest = Augmentation(
        rotation_deg=max(each.rotation_deg for each in every),
        shift=(max(each.shift[0] for each in every), max(each.shift[1] for each in every)),
    )
    return replace(recipe, augmentation=widest)


def _require(name: str, known: Iterable[str], kind: str, place: str) -> None:
    try:
        require_known(name, list(known), kind)
    except ValueError as error:
        raise UsageError(f"{place}: {error}") from None
