"""The one error type that every layer raises for an expected failure."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

TOO_LITTLE_MEMORY = "There is not enough memory for this. Close other programs, or use a machine with more."
_NATIVE_MEMORY_ERRORS = re.compile("bad.alloc|Failed to allocate|can't allocate memory|out of memory")


class HsiLabError(Exception):
    """An expected failure. Its message names the file, the cause and the remedy."""


class UsageError(HsiLabError):
    """An option or argument that cannot be right, whatever the files hold."""


class BlankError(HsiLabError):
    """A picture that holds no data."""


@contextmanager
def reading(path: PathLike[str], *library_errors: type[Exception]) -> Iterator[None]:
    """Turn what the system or a format's library raises about `path` into an `HsiLabError`."""
    expected: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        yield
    except FileNotFoundError as error:
        raise HsiLabError(f"{path} does not exist. Check the path.") from error
    except expected as error:
        raise HsiLabError(
            f"{path} cannot be read ({_cause(error)}). Copy or export it again, and check its permissions."
        ) from error


@contextmanager
def writing(path: PathLike[str]) -> Iterator[None]:
    """Turn a failed write of `path` into an `HsiLabError`."""
    try:
        yield
    except OSError as error:
        raise HsiLabError(
            f"{path} cannot be written ({_cause(error)}). "
            "Close any program that has it open, and check the folder's permissions and free space."
        ) from error


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether memory ran out. OpenCV, ONNX Runtime and PyTorch raise their general errors for it."""
    return isinstance(error, MemoryError) or bool(_NATIVE_MEMORY_ERRORS.search(str(error)))


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error).strip().partition("\n")[0] or type(error).__name__
