"""The schema of an experiment's plan: studies that each vary some settings of the one training loop."""

import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from classifiers.experiments.baselines import BASELINES
from classifiers.experiments.measures import MEASURES
from classifiers.presets import PRESETS
from classifiers.recipe import RANDOM, Augmentation, Recipe
from classifiers.species import Species

MAX_VARIANTS = 10_000
_SET_ELSEWHERE = ("preset", "architecture", "seed", "held_out_share")
_TYPES = {
    **{name: kind for name, kind in get_type_hints(Recipe).items() if name not in _SET_ELSEWHERE},
    **dict.fromkeys(("network", "augmentation", "level"), str),
}
_CROP_SETTINGS = ("whole", "bands_nm", "window_px", "window_mm", "aligned")


def require_known(name: object, known: Collection[str], kind: str) -> None:
    """Raise `ValueError`, suggesting the nearest known name, unless `name` is known."""
    if name not in known:
        by_lower_case = {each.lower(): each for each in known}
        near = difflib.get_close_matches(str(name).lower(), by_lower_case, 1)
        hint = (
            f"Did you mean '{by_lower_case[near[0]]}'?" if near else f"Known: {', '.join(known) or 'none'}."
        )
        raise ValueError(f"there is no {kind} '{name}'. {hint}")


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_TYPES[name])


def _setting(name: str, value: Any) -> Any:
    """Check the value of a recipe's setting, and convert it to the setting's type."""
    require_known(name, _TYPES, "setting")
    # TOML has no null, so false turns a limit such as patience off.
    is_off = value is False and _TYPES[name] is not bool
    try:
        return _adapter(name).validate_python(None if is_off else value)
    except ValidationError as error:
        raise ValueError(f"{name} is {value!r}. {error.errors()[0]['msg']}.") from None


def _augmentation(given: Any) -> Any:
    for name in given if isinstance(given, dict) else ():
        require_known(name, [each.name for each in fields(Augmentation)], "key")
    return given


RecipeSettings = Annotated[
    dict[str, Any], AfterValidator(lambda given: {name: _setting(name, given[name]) for name in given})
]
Choices = Annotated[
    dict[str, Annotated[list[Any], Field(min_length=1)]],
    AfterValidator(
        lambda given: {
            name: list(dict.fromkeys(_setting(name, each) for each in given[name])) for name in given
        }
    ),
]
Share = Annotated[float, Field(gt=0, lt=1)]


class _PlanTable(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            require_known(name, cls.model_fields, "key")
        return given


class SplitSettings(_PlanTable):
    """Test shots are set aside; the rest are dealt into folds, or with one fold split once."""

    test_share: Share = 0.15
    folds: int = Field(default=1, ge=1, le=20)
    validation_share: Share = 0.15
    """Of all shots. Only with one fold."""
    leak_copies: int = Field(default=10, ge=2, le=100)
    """Augmented copies of each specimen, in the split that leaks."""


class BayesianSearch(_PlanTable):
    """Bayesian search for the lowest validation loss."""

    trials: int = Field(ge=1, le=MAX_VARIANTS)
    choices: Choices = {}
    ranges: Choices = {}
    """A lowest and a highest value each."""

    @model_validator(mode="after")
    def _has_ranges_of_numbers(self) -> Self:
        for name, ends in self.ranges.items():
            if len(ends) != 2 or not all(type(end) in (int, float) for end in ends) or ends[0] > ends[1]:
                raise ValueError(f"the range of {name} must be two numbers, the lowest first.")
        if not (self.choices or self.ranges) or "level" in self.choices:
            raise ValueError("it needs choices or ranges, and level cannot be one of them.")
        return self


class ExhibitRequest(_PlanTable):
    """A table or figure. Where several variants fall on one place in a figure, the best is drawn."""

    kind: Literal["table", "classes", "bars", "heatmap", "curves", "costs", "lookalikes", "unknown", "counts"]
    title: str = ""
    per: str | None = None
    """The setting that has a table or panel for each value."""
    best_for: str | None = None
    """The setting for each of whose values a table keeps only the best row."""
    x: str | None = None
    y: str | None = None
    columns: list[str] = ["accuracy", "precision", "sensitivity", "f1", "validation_accuracy"]
    measure: str = "validation_accuracy"
    beside: str | None = None
    """An earlier study, whose best variant joins a table."""

    @model_validator(mode="after")
    def _names_measures(self) -> Self:
        for name in (*self.columns, self.measure):
            require_known(name, MEASURES, "measure")
        return self


class Study(_PlanTable):
    """One comparison: a grid of settings or a search, and the exhibits that show it."""

    title: str = ""
    start_from: str | None = None
    """An earlier study, whose best settings this one takes over."""
    recipe: RecipeSettings = {}
    vary: Choices = {}
    search: BayesianSearch | None = None
    leave_one_class_out: bool = False
    show: list[ExhibitRequest] = []

    @property
    def factors(self) -> dict[str, list[Any]]:
        """The settings that differ between its variants, with every value or the ends of a range."""
        return self.search.choices | self.search.ranges if self.search else self.vary

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.search and (self.vary or self.leave_one_class_out):
            raise ValueError("a search cannot also have vary or leave_one_class_out. Make it two studies.")
        if math.prod(map(len, self.factors.values())) > MAX_VARIANTS:
            raise ValueError(f"it has over {MAX_VARIANTS:,} variants. Vary less, or use a search.")
        for name in _CROP_SETTINGS:
            if name in self.recipe or name in self.factors:
                raise ValueError(f"{name} decides the crops, which all studies share. Set it under [recipe].")
        for show in self.show:
            for name in filter(None, (show.per, show.best_for, show.x, show.y)):
                require_known(name, self.factors, "varied setting")
            if (show.kind == "unknown") != self.leave_one_class_out:
                raise ValueError("leave_one_class_out is shown by the kind 'unknown', and only it is.")
        return self


class ExperimentPlan(_PlanTable):
    """The content of a plan's TOML file."""

    title: str = "Experiment"
    source: str = ""
    data: Path | None = None
    taxonomy: Path | None = None
    seed: int = Field(default=0, ge=0, lt=2**31)
    preset: str = "fast"
    show_leak: bool = False
    winner: str | None = None
    """The variant to deploy, as the tables name it; by default the best in validation."""
    split: SplitSettings = SplitSettings()
    recipe: RecipeSettings = {}
    networks: dict[str, str | Annotated[list[str], Field(min_length=1)]] = {}
    """An architecture for each name, or the names of an ensemble's members."""
    instead: dict[str, str] = {}
    """For a network's name: ``random``, or the architecture that stands in for it."""
    augmentations: dict[str, Annotated[Augmentation, BeforeValidator(_augmentation)]] = {}
    study: dict[str, Study] = {}

    def members(self, network: str) -> list[str]:
        """Return the names of an ensemble's members, or a single network's own name."""
        given = self.networks[network]
        return [network] if isinstance(given, str) else given

    def architecture(self, network: str) -> str:
        """Return a named network's architecture, with any stand-in in place."""

        def of(member: str) -> str:
            own = str(self.networks[member])
            given = self.instead.get(member, own)
            return f"{own.partition('.')[0]}.{RANDOM}" if given == RANDOM else given

        return "+".join(map(of, self.members(network)))

    def alteration(self, network: str) -> str:
        """Say how a single network differs from the one that its name stands for; empty if it does not."""
        given = self.architecture(network)
        family, _, tag = given.partition(".")
        if family != str(self.networks[network]).partition(".")[0]:
            stand_in = f"{family}, with random weights" if tag == RANDOM else given
            return f"{network} is replaced by {stand_in}."
        if tag == RANDOM:
            return f"{network} starts from random weights, not pretrained ones."
        return "" if given == self.networks[network] else f"{network} starts from the weights {given}."

    def display_name(self, network: str) -> str:
        """Return a network's name, with a dagger if it or one of its members is altered."""
        is_altered = network in self.networks and any(map(self.alteration, self.members(network)))
        return f"{network}†" if is_altered else network

    def recipe_of(self, settings: Mapping[str, Any]) -> Recipe:
        """Build a recipe from the preset, the plan's own settings and then these."""
        chosen = {**self.recipe, **settings, "seed": self.seed, "held_out_share": self.split.test_share}
        chosen.pop("level", None)
        if "network" in chosen:
            chosen["architecture"] = self.architecture(chosen.pop("network"))
        if "augmentation" in chosen:
            chosen["augmentation"] = self.augmentations.get(chosen["augmentation"], Augmentation())
        return replace(PRESETS[self.preset], **chosen)

    def for_species(self, species: Species) -> Self:
        """Return the plan with the species' bands, unless it names bands of its own."""
        if not species.bands_nm:
            return self
        return self.model_copy(update={"recipe": {"bands_nm": species.bands_nm, **self.recipe}})

    def values_of(self, setting: str) -> list[Any]:
        """Return every value that the plan gives a setting."""
        fixed = [self.recipe, *(study.recipe for study in self.study.values())]
        varied = [value for study in self.study.values() for value in study.factors.get(setting, ())]
        return list(dict.fromkeys([*(each[setting] for each in fixed if setting in each), *varied]))

    @model_validator(mode="after")
    def _refers_to_what_exists(self) -> Self:
        if not self.study:
            raise ValueError("it has no [study.NAME] table. Start from a shipped plan, with --copy.")
        require_known(self.preset, PRESETS, "preset")
        single = [name for name, given in self.networks.items() if isinstance(given, str)]
        for name in chain(self.instead, *map(self.members, self.networks)):
            require_known(name, single, "single network")
        for name in self.values_of("network"):
            require_known(name, self.networks, "network")
        for name in self.values_of("augmentation"):
            require_known(name, [*self.augmentations, "none"], "augmentation")
        for study in self.study.values():
            if study.search or study.leave_one_class_out:
                for name in study.factors.get("network", filter(None, [study.recipe.get("network")])):
                    if self.architecture(name) in BASELINES:
                        raise ValueError(
                            f"{name} has no settings to search and no unknown class. Name a network."
                        )
        earlier: list[str] = []
        for name, study in self.study.items():
            for other in filter(None, (study.start_from, *(show.beside for show in study.show))):
                require_known(other, earlier, "earlier study")
            if not study.leave_one_class_out:
                earlier.append(name)
        return self
