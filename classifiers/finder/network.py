"""A finder on disk, as `finder.json` and the ONNX file that it names, and running it."""

import json
import threading
from dataclasses import asdict
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from acquisition.cube import Floats
from acquisition.errors import HsiLabError, reading
from acquisition.outputs import replacing_own
from classifiers.finder.card import FinderCard
from classifiers.finder.maps import INPUT, OUTPUT, FinderMaps, maps_by_tile
from classifiers.runtime import digest_of, network_file, open_session

FORMAT_VERSION = 1
FINDER_FILE = "finder.json"
SHIPPED_FOLDER = Path(__file__).with_name("shipped")
WEIGHTS_FILE = "weights.safetensors"
"""Beside the shipped finder: what teaching starts from."""


class Finder:
    """The network that finds and parts specimens. One may be shared between threads, or pickled."""

    def __init__(self, card: FinderCard, network: bytes) -> None:
        self.card, self.network = card, network
        self._session: Any = None
        self._starting = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Finder, (self.card, self.network)

    @cached_property
    def identity(self) -> str:
        """Its name, and a digest of all that decides its answers."""
        decisive = asdict(self.card) | {"training": None, "errors": None}
        return f"{self.card.name} {digest_of(json.dumps(decisive).encode())[:8]}"

    def maps_of(self, picture: Floats) -> FinderMaps:
        """Run the network on any `(1 or 3, rows, columns)` picture, red first, with white near 1."""
        return maps_by_tile(picture, self._run)

    def save(self, folder: Path, *, overwrite: bool = False) -> None:
        """Write the finder into a folder. The card moves last, so an interruption leaves a whole finder."""
        with replacing_own(folder / FINDER_FILE, overwrite=overwrite) as staged:
            staged.with_name(network_file(self.card.digest)).write_bytes(self.network)
            card = {"format_version": FORMAT_VERSION, **asdict(self.card)}
            staged.write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")
        for earlier in folder.glob(network_file("*")):
            if earlier.name != network_file(self.card.digest):
                earlier.unlink()

    def _run(self, batch: Floats) -> Floats:
        with self._starting:
            self._session = self._session or open_session(self.network)
        maps: Floats = self._session.run([OUTPUT], {INPUT: batch})[0]
        return maps


def load_finder(finder: str | PathLike[str] | Finder | None = None) -> Finder:
    """Load a finder from its folder; by default, the shipped one. A loaded finder passes through."""
    if finder is None:
        return _shipped()
    if isinstance(finder, Finder):
        return finder
    path = Path(finder, FINDER_FILE)
    if not path.is_file():
        raise HsiLabError(f"{finder} is not a finder: it has no {FINDER_FILE}. Give a finder's folder.")
    with reading(path, ValueError, TypeError, KeyError, AttributeError):
        fields = json.loads(path.read_bytes())
        if fields.pop("format_version") > FORMAT_VERSION:
            raise HsiLabError(f"{path} was written by a later hsi-lab. Upgrade this one.")
        card = FinderCard.from_dict(fields)
    path = path.with_name(network_file(card.digest))
    with reading(path):
        network = path.read_bytes()
    if digest_of(network) != card.digest:
        raise HsiLabError(f"{path} is damaged. Copy the finder again.")
    return Finder(card, network)


@cache
def _shipped() -> Finder:
    return load_finder(SHIPPED_FOLDER)
