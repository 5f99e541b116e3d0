"""Finding files whatever their letter case, and replacing them in one step."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from acquisition.errors import writing

# Some file systems keep times to the nearest two seconds, so a younger listing may miss a change.
_LISTING_SETTLES_S = 2.5
_LARGE_FOLDER = 500
_LARGE_LISTING_KEPT_S = 5


@dataclass
class _Listing:
    names: dict[str, list[str]] = field(default_factory=dict)
    """By their lower-case forms."""
    changed_s: float | None = None
    made_s: float = 0.0


def absolute(path: Path) -> Path:
    """Return the full path without `..`. Links stay as the user named them."""
    return Path(os.path.normpath(path.absolute()))


def siblings(folder: Path, names: Iterable[str]) -> list[Path]:
    """Find the files in `folder` that have one of `names` in any letter case, in the order of `names`.

    Listing a large folder for every shot would take quadratic time. So while one is being written to,
    a listing is kept for some seconds, and the names are also tried as they are spelt.
    """
    listing, changed_s, now_s = _listing_of(folder.absolute()), folder.stat().st_mtime, time.time()
    is_exact = listing.changed_s == changed_s and abs(listing.made_s - changed_s) > _LISTING_SETTLES_S
    if not is_exact and (
        len(listing.names) < _LARGE_FOLDER or now_s - listing.made_s > _LARGE_LISTING_KEPT_S
    ):
        found: dict[str, list[str]] = {}
        with os.scandir(folder) as entries:
            for name in (entry.name for entry in entries if entry.is_file()):
                found.setdefault(name.casefold(), []).append(name)
        listing.names, listing.changed_s, listing.made_s, is_exact = found, changed_s, now_s, True
    wanted = {name.casefold(): name for name in names}
    paths = [
        folder / name
        for key, spelt in wanted.items()
        for name in listing.names.get(key, () if is_exact else [spelt])
    ]
    return paths if is_exact else list(filter(os.path.isfile, paths))


@lru_cache(maxsize=16)
def _listing_of(_folder: Path) -> _Listing:
    return _Listing()


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Yield a hidden, temporary folder inside `folder`, from which files can be renamed into place."""
    stage = folder / f".partial-{os.urandom(6).hex()}"
    stage.mkdir(parents=True)  # not mkdtemp, whose private permissions would follow the files out
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def replacing(path: Path, *, when_ready: Callable[[], object] | None = None) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` only if the block succeeds.

    Files written beside the temporary path move too, and first: a header never precedes its data.
    `when_ready` is called when only the moves remain. If it fails, nothing moves.
    """
    with writing(path), staging(path.parent) as stage:
        yield stage / path.name
        names = sorted((file.name for file in stage.iterdir()), key=lambda name: name == path.name)
        if len(names) > 1:
            # Windows replaces no file that Excel has open. Find that out while the old set is still whole.
            for earlier in filter(os.path.isfile, map(path.with_name, names)):
                with writing(earlier):
                    earlier.open("r+b").close()
        if when_ready:
            when_ready()
        for name in names:
            (stage / name).replace(path.with_name(name))


def flush_to_disk(paths: Sequence[Path]) -> None:
    """Return only once these files of one folder, and their names, would survive a power cut."""
    with writing(paths[0]):
        for path in paths:
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        if os.name == "posix":  # elsewhere a folder cannot be opened, and need not be
            folder = os.open(paths[0].parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def check_writable(folder: Path) -> None:
    """Fail now, rather than after minutes of work, if nothing can be written in `folder`."""
    with writing(folder), staging(nearest_existing(folder)):
        pass


def nearest_existing(folder: Path) -> Path:
    """Return `folder` if it exists, and else its nearest parent that does."""
    return next(path for path in (folder, *folder.parents) if path.exists())
