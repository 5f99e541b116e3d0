"""The optional parts of an installation, and the command that adds each."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path

from acquisition.errors import HsiLabError

_MODULES = {
    "train": ("torch", "torchvision", "timm", "onnx", "onnxscript", "optuna", "pydantic"),
    "cluster": ("distributed",),
    "gdal": ("rasterio",),
    "cuvis": ("cuvis",),
}


def install_line(extra: str) -> str:
    """Return the command that installs an extra's libraries for this interpreter.

    It names the libraries, since hsi-lab itself is on no package index and its wheel may be long gone.
    """
    from importlib.metadata import PackageNotFoundError, requires

    try:
        declared = [line.partition(";") for line in requires("hsi-lab") or ()]
    except PackageNotFoundError:  # run from a checkout
        declared = []
    wanted = [library for library, _, marker in declared if re.search(rf"extra == .{extra}\W", marker)]
    libraries = wanted or [f"{Path(__file__).parents[1]}[{extra}]"]
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m pip install " + " ".join(f'"{library.strip()}"' for library in libraries)


def has_extra(extra: str) -> bool:
    """Tell whether all of an extra's libraries are installed, without importing them."""
    return all(map(find_spec, _MODULES[extra]))


def require_extra(extra: str, needed_by: str) -> None:
    """Raise `HsiLabError`, with the command that mends it, if an extra is missing."""
    if not has_extra(extra):
        raise HsiLabError(f"{needed_by} needs the {extra} extra. Install it with: {install_line(extra)}")
