"""Paths as users give them, and as they are stored."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeAlias

AnyPath: TypeAlias = str | PathLike[str]


def path_list(paths: AnyPath | Sequence[AnyPath] | Any) -> list[AnyPath]:
    """One path, or any iterable of them."""
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def as_unicode(text: str) -> str:
    """A file name need not be valid Unicode, but SQLite's text must be."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
