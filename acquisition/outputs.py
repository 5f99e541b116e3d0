"""Write output files without replacing anything that a person made or edited.

Each output folder has a hidden list of the digests of the files that hsi-lab wrote there.
A file whose content is not on that list is someone's work.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from acquisition.errors import HsiLabError, writing
from acquisition.files import replacing

WRITTEN_LIST = ".hsi-lab-written"
_CHUNK_BYTES = 2**20


@contextmanager
def replacing_own(
    path: Path, *, overwrite: bool = False, when_ready: Callable[[], object] | None = None
) -> Iterator[Path]:
    """Like `replacing`, but refuse to replace a file that hsi-lab did not write or that was edited since.

    Files written beside the temporary path are guarded too. If one is refused, none is replaced.

    Parameters
    ----------
    path
        The output file.
    overwrite
        Replace whatever is there.
    when_ready
        As for `replacing`.

    Yields
    ------
    Path
        Where to write.
    """
    with replacing(path, when_ready=when_ready) as staged:
        yield staged
        digests = {path.with_name(file.name): _digest(file) for file in staged.parent.iterdir()}
        check_replaceable(digests, overwrite=overwrite)
        # Listed before the files are moved, so that a crash between the two leaves no file unlisted.
        with path.with_name(WRITTEN_LIST).open("ab") as listing:
            listing.writelines(digest + b"\n" for digest in digests.values())


def check_replaceable(paths: Iterable[Path], *, overwrite: bool = False) -> None:
    """Raise `HsiLabError` if one of these files exists and is not as hsi-lab wrote it.

    `replacing_own` checks this itself. Call it first where long work comes before the writing.
    """
    for path in paths:
        if not overwrite and not is_replaceable(path):
            raise not_ours(path)


def is_replaceable(path: Path) -> bool:
    """Tell whether there is no file here, or one that is as hsi-lab wrote it."""
    listing = path.with_name(WRITTEN_LIST)
    with writing(path):
        return not os.path.isfile(path) or (listing.exists() and _digest(path) in listing.read_bytes())


def not_ours(path: Path) -> HsiLabError:
    """Return the error for an output whose place is taken by someone's own file."""
    return HsiLabError(
        f"{path} is not a file that hsi-lab wrote, or it has been edited since, so it is left as it is. "
        "Write somewhere else, or replace it with --overwrite."
    )


def _digest(path: Path) -> bytes:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest().encode()
