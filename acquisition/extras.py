"""The optional parts of an installation, and the line that adds each."""

import sys
from importlib.util import find_spec

from acquisition.errors import HsiLabError

_MODULES = {
    "train": ("torch", "torchvision", "timm", "onnx", "optuna", "pydantic"),
    "cluster": ("distributed",),
    "cuvis": ("cuvis",),
}


def install_line(extra: str) -> str:
    """By this interpreter, whose pip knows hsi-lab already and so fetches only the extra's libraries."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f'{python} -m pip install "hsi-lab[{extra}]"'


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require_extra(extra: str, needed_by: str) -> None:
    if not has_extra(extra):
        raise HsiLabError(f"{needed_by} needs the {extra} extra. Install it with: {install_line(extra)}")
