"""Paths as users give them, and as they are stored."""

from collections.abc import Iterable
from os import PathLike
from typing import TypeAlias

AnyPath: TypeAlias = str | PathLike[str]


def path_list(paths: AnyPath | Iterable[AnyPath]) -> list[AnyPath]:
    """Return a list of paths, given one path or any iterable of them."""
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def as_unicode(text: str) -> str:
    r"""Escape the bytes of a file name that are not valid Unicode, which SQLite's text must be.

    >>> print(as_unicode("caf\udce9.jpg"))
    caf\udce9.jpg
    """
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
