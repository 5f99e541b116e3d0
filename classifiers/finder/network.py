"""A finder on disk, as `finder.json` and the ONNX files that it names, and running it."""

import json
import threading
from dataclasses import asdict, replace
from functools import cache, cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

from acquisition.cube import Floats
from acquisition.errors import HsiLabError, reading
from acquisition.outputs import replacing_own
from classifiers.finder.card import FinderCard, TaughtSize
from classifiers.finder.maps import INPUT, LOG_ODDS, OUTPUT, FinderMaps, maps_by_tile
from classifiers.runtime import digest_of, network_file, open_session

FORMAT_VERSION = 2
FINDER_FILE = "finder.json"
SHIPPED_FOLDER = Path(__file__).with_name("shipped")
WEIGHTS_FILE = "weights.safetensors"
"""Beside the shipped finder: what teaching starts from."""


class Finder:
    """The network that finds and parts specimens. One may be shared between threads, or pickled."""

    def __init__(self, card: FinderCard, network: bytes, judge: bytes = b"") -> None:
        self.card, self.network, self.judge = card, network, judge
        self._sessions: dict[str, Any] = {}
        self._starting = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Finder, (self.card, self.network, self.judge)

    def described_as(self, **changes: Any) -> "Finder":
        """Return the same networks, with some fields of their card changed."""
        return Finder(replace(self.card, **changes), self.network, self.judge)

    @cached_property
    def identity(self) -> str:
        """Its name, and a digest of all that decides its answers."""
        decisive: dict[str, Any] = asdict(self.card) | {"training": None, "errors": None}
        if not self.judge and self.card.size and self.card.size.working_px == TaughtSize.working_px:
            del decisive["judge_digest"], decisive["size"]["working_px"]  # stored shots name format 1 so
        return f"{self.card.name} {digest_of(json.dumps(decisive).encode())[:8]}"

    def maps_of(self, picture: Floats) -> FinderMaps:
        """Run the network on any `(1 or 3, rows, columns)` picture, red first, with white near 1."""
        return maps_by_tile(picture, partial(self._run, self.network, OUTPUT))

    def log_odds_of(self, close_ups: Floats) -> Floats:
        """Ask the judge whether each of `(finds, 3, rows, columns)` close-ups is centred on a specimen."""
        return self._run(self.judge, LOG_ODDS, close_ups)

    def save(self, folder: Path, *, overwrite: bool = False) -> None:
        """Write the finder into a folder. The card moves last, so an interruption leaves a whole finder."""
        files = {network_file(digest_of(each)): each for each in (self.network, self.judge) if each}
        with replacing_own(folder / FINDER_FILE, overwrite=overwrite) as staged:
            for name, content in files.items():
                staged.with_name(name).write_bytes(content)
            card = {"format_version": FORMAT_VERSION, **asdict(self.card)}
            staged.write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")
        for earlier in folder.glob(network_file("*")):
            if earlier.name not in files:
                earlier.unlink()

    def _run(self, network: bytes, output: str, batch: Floats) -> Floats:
        with self._starting:
            if output not in self._sessions:
                self._sessions[output] = open_session(network)
        answer: Floats = self._sessions[output].run([output], {INPUT: batch})[0]
        return answer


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
    return Finder(
        card, *(_read_network(path.parent, each) for each in (card.digest, card.judge_digest) if each)
    )


def _read_network(folder: Path, digest: str) -> bytes:
    path = folder / network_file(digest)
    with reading(path):
        network = path.read_bytes()
    if digest_of(network) != digest:
        raise HsiLabError(f"{path} is damaged. Copy the finder again.")
    return network


@cache
def _shipped() -> Finder:
    return load_finder(SHIPPED_FOLDER)
