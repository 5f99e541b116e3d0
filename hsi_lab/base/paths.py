"""Paths as users give them, and as they are stored."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from acquisition.errors import UsageError

AnyPath: TypeAlias = str | PathLike[str]


def as_path(given: object, parameter: str) -> Path:
    """Return a caller's argument as a path, or raise `UsageError` with the parameter's name."""
    if not isinstance(given, str | PathLike):
        raise UsageError(f"{parameter} is of type {type(given).__name__}. Give a path.")
    return Path(given)


def path_list(paths: Any, parameter: str = "paths") -> list[AnyPath]:
    """Return one path, or any iterable of them, as a list."""
    given = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
    for path in given:
        as_path(path, parameter)
    return given


def as_unicode(text: str) -> str:
    r"""Escape the bytes of a file name that are not valid Unicode, which SQLite's text must be.

    >>> print(as_unicode("caf\udce9.jpg"))
    caf\udce9.jpg
    """
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
