"""The finders that a workspace knows: those that scored its shots, those it keeps, and its current one."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from acquisition.errors import HsiLabError, UsageError
from classifiers.finder.card import FinderCard, FinderErrors
from classifiers.finder.network import FINDER_FILE, Finder, load_finder
from hsi_lab.base.paths import AnyPath, as_path, as_unicode
from hsi_lab.workspace.database import Database

SHIPPED = "general"
"""The name of the finder that comes with hsi-lab."""


@dataclass(frozen=True)
class KnownFinder:
    """A finder that the workspace keeps, or that has scored shots in it."""

    identity: str
    card: FinderCard
    is_current: bool
    is_kept: bool
    """Whether the workspace can score with it by name."""
    shots: int
    """How many have a result from it."""


class Finders:
    """Finders are named by their folder, by `general`, or by the name or identity of a kept one."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[KnownFinder]:
        """Return every finder that is known here, oldest first."""
        current = self.current_identity()
        shots = dict(self._database.execute("SELECT finder, count(DISTINCT shot_id) FROM results GROUP BY 1"))
        rows = self._database.execute("SELECT identity, card, folder FROM finders ORDER BY rowid")
        return [
            KnownFinder(identity, self._card(card), identity == current, bool(folder), shots.get(identity, 0))
            for identity, card, folder in rows
        ]

    def current_identity(self) -> str:
        """Return the identity of the finder that scores by default."""
        return self._database.setting("current_finder") or load_finder().identity

    def errors(self, identity: str) -> FinderErrors | None:
        """Return how a result's finder did on held-out pictures; None if that was never measured."""
        stored = self._database.value("SELECT card FROM finders WHERE identity = ?", identity)
        return self._card(stored).errors if stored else None

    def is_finder(self, name: AnyPath) -> bool:
        """Tell whether a name stands for a finder, and not for a model."""
        return name == SHIPPED or os.path.isfile(Path(name, FINDER_FILE)) or bool(self._folder_of(name))

    def load(self, finder: AnyPath | Finder | None = None) -> Finder:
        """Load a finder; by default the current one. A folder on disk comes before a kept finder's name."""
        if isinstance(finder, Finder):
            return finder
        if finder is None:
            finder = self._database.setting("current_finder") or SHIPPED
        elif os.path.isfile(as_path(finder, "finder") / FINDER_FILE):
            return load_finder(finder)
        if finder == SHIPPED:
            return load_finder()
        folder = self._folder_of(finder)
        return load_finder(self._database.full_path(folder) if folder else finder)

    def add(self, finder: AnyPath | Finder, *, name: str | None = None) -> Finder:
        """Keep a copy of a finder, under its own name or another."""
        kept = self.load(finder)
        if name is None and kept.identity == load_finder().identity:
            return load_finder()
        kept = kept.described_as(name=as_unicode(name or kept.card.name))
        if kept.card.name == SHIPPED:
            raise UsageError(f"'{SHIPPED}' names the finder that comes with hsi-lab. Give another --name.")
        folder = f"finders/{kept.identity.rpartition(' ')[2]}"
        kept.save(self._database.full_path(folder), overwrite=True)
        with self._database.transaction():
            self.record(kept)
            self._database.execute("UPDATE finders SET folder = ? WHERE identity = ?", folder, kept.identity)
        return kept

    def use(self, finder: AnyPath | Finder) -> Finder:
        """Keep a finder, and score with it by default. The shipped one then follows hsi-lab's upgrades."""
        kept = self.add(finder)
        self._database.set("current_finder", None if kept is load_finder() else kept.identity)
        return kept

    def record(self, finder: Finder) -> None:
        """Keep the card of a finder that has scored shots, since a census needs its errors."""
        self._database.execute(
            "INSERT INTO finders (identity, card) VALUES (?, ?) "
            "ON CONFLICT (identity) DO UPDATE SET card = excluded.card WHERE card != excluded.card",
            as_unicode(finder.identity),
            json.dumps(asdict(finder.card)),
        )

    def faults(self) -> list[str]:
        """Say what is wrong with each kept finder that would not load."""
        found = []
        for (folder,) in self._database.execute("SELECT folder FROM finders WHERE folder IS NOT NULL"):
            try:
                load_finder(self._database.full_path(folder))
            except HsiLabError as error:
                found.append(str(error))
        return found

    def _folder_of(self, name: AnyPath) -> str | None:
        query = """
            SELECT folder FROM finders
            WHERE ? IN (identity, json_extract(card, '$.name')) AND folder IS NOT NULL ORDER BY rowid DESC
        """
        folder: str | None = self._database.value(query, as_unicode(str(name)))
        return folder

    def _card(self, stored: str) -> FinderCard:
        with self._database.decoding():
            return FinderCard.from_dict(json.loads(stored))
