"""The models that a workspace knows: those that scored its shots, those it keeps, and its current one."""

from dataclasses import dataclass, replace
from pathlib import Path

from acquisition.errors import HsiLabError
from classifiers.card import CARD_FILE, ModelCard
from classifiers.length_rule import LENGTH_RULE
from classifiers.model import Model
from classifiers.runtime import Network
from classifiers.species import Species, default_species
from classifiers.store import STARTER, load_model, saving_model
from hsi_lab.base.paths import AnyPath, as_unicode
from hsi_lab.workspace.database import Database


@dataclass(frozen=True)
class KnownModel:
    """A model that the workspace keeps, or that has scored shots in it."""

    card: ModelCard
    is_current: bool
    is_kept: bool
    """Whether the workspace can score with it by name."""
    shots: int
    """How many have a result from it."""


class Models:
    """Models are named by their folder, by `length` or `starter`, or by the name or digest of a kept one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._cards: dict[int, ModelCard] = {}

    @property
    def species(self) -> Species:
        """The workspace's species, whose lengths the length rule goes by."""
        stored = self._database.setting("species")
        with self._database.decoding():
            return default_species() if stored is None else Species.from_dict(stored)

    def all(self) -> list[KnownModel]:
        """Return every model that is known here, oldest first."""
        current = self._database.setting("current_model")
        rows = self._database.execute(
            "SELECT id, folder, (SELECT count(*) FROM results WHERE model_id = models.id) "
            "FROM models ORDER BY id"
        )
        return [
            KnownModel(self.card(number), number == current, folder is not None, shots)
            for number, folder, shots in rows
        ]

    def with_results(self) -> list[ModelCard]:
        """Return the cards of the models that have a result here."""
        query = "SELECT id FROM models WHERE EXISTS (SELECT 1 FROM results WHERE model_id = models.id)"
        return [self.card(number) for (number,) in self._database.execute(query)]

    def class_names(self) -> set[str]:
        """Return the species' stages, and the classes of every model with results here."""
        return {*self.species.stage_names, *(name for card in self.with_results() for name in card.classes)}

    def load(self, model: AnyPath | Model) -> Model:
        """Load a model. A folder on disk comes before kept models of that name, and of those the newest."""
        if (
            isinstance(model, str)
            and model not in (LENGTH_RULE, STARTER)
            and not Path(model, CARD_FILE).is_file()
        ):
            query = (
                "SELECT folder FROM models WHERE ? IN (name, digest) AND folder IS NOT NULL ORDER BY id DESC"
            )
            if folder := self._database.value(query, as_unicode(model)):
                return self._kept(folder)
        return load_model(model, self.species)

    def add(self, model: AnyPath | Model, *, name: str | None = None) -> Model:
        """Keep a copy of a model, after checking that it runs."""
        loaded = self.load(model)
        card, folder = loaded.card, LENGTH_RULE
        if isinstance(loaded, Network):
            card = replace(card, name=name or card.name)
            if card.name == LENGTH_RULE:
                raise HsiLabError(f"'{LENGTH_RULE}' names the length rule. Give this model another --name.")
            folder = f"models/{self.id_of(card)}-{card.digest}"
            with saving_model(self._database.full_path(folder), card, loaded.read_networks()) as copy:
                copy.start()
        self._database.execute("UPDATE models SET folder = ? WHERE id = ?", folder, self.id_of(card))
        return self._kept(folder)

    def use(self, model: AnyPath | Model) -> Model:
        """Keep a model, and score with it by default."""
        kept = self.add(model)
        self._database.set("current_model", self.id_of(kept.card))
        return kept

    def current(self) -> Model | None:
        """Return the model that scores by default; None if none was chosen."""
        query = "SELECT folder FROM models WHERE id = ?"
        folder = self._database.value(query, self._database.setting("current_model"))
        return self._kept(folder) if folder else None

    def faults(self) -> list[str]:
        """Say what is wrong with each kept model that would not run."""
        found = []
        for (folder,) in self._database.execute("SELECT folder FROM models WHERE folder IS NOT NULL"):
            try:
                if isinstance(model := self._kept(folder), Network):
                    model.check()
            except HsiLabError as error:
                found.append(str(error))
        return found

    def find(self, model: AnyPath) -> int:
        """Return the id of a model that has scored shots here, kept or not."""
        query = (
            "SELECT id FROM models WHERE ? IN (name, digest) AND EXISTS (SELECT 1 FROM results "
            "WHERE model_id = models.id) ORDER BY id DESC"
        )
        key = load_model(model).card.digest if Path(model, CARD_FILE).is_file() else as_unicode(str(model))
        number: int | None = self._database.value(query, key)
        if number is None:
            raise HsiLabError(
                f"No shot in {self._database.folder} was scored with {model}. "
                f"Run 'hsi-lab score' with --model {model}."
            )
        return number

    def id_of(self, card: ModelCard) -> int:
        """Return the model's id, which it is given if it is new here."""
        key = (card.digest, as_unicode(card.name))
        query = "SELECT id FROM models WHERE digest = ? AND name = ?"
        number: int | None = self._database.value(query, *key)
        if number is not None:
            return number
        self._database.execute(
            "INSERT OR IGNORE INTO models (digest, name, card) VALUES (?, ?, ?)", *key, card.to_json()
        )
        return int(self._database.value(query, *key))

    def card(self, number: int) -> ModelCard:
        """Return the card of the model that has an id."""
        if number not in self._cards:
            stored = self._database.value("SELECT card FROM models WHERE id = ?", number)
            with self._database.decoding():
                self._cards[number] = ModelCard.from_json(stored)
        return self._cards[number]

    def _kept(self, folder: str) -> Model:
        return load_model(folder if folder == LENGTH_RULE else self._database.full_path(folder), self.species)
