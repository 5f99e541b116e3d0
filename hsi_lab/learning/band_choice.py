"""The wavelengths to train on, as users give them."""

import json
import math
import os
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from acquisition.errors import HsiLabError, UsageError, reading
from hsi_lab.base.paths import AnyPath

_LIST = re.compile(r"[\d\s.,;]*(nm[\d\s.,;]*)*", re.IGNORECASE)


def read_bands(given: AnyPath | Sequence[float]) -> tuple[float, ...]:
    """From numbers, text such as ``506,538``, or a band study's `bands.json` or its folder."""
    try:
        if isinstance(given, str) and _LIST.fullmatch(given):
            values: Sequence[str | float] = re.findall(r"[\d.]+", given)
        else:
            values = _selected_in(Path(given)) if isinstance(given, str | PathLike) else list(given)
        bands_nm = tuple(map(float, values))
    except (ValueError, TypeError, OverflowError):
        bands_nm = ()
    if (
        not bands_nm
        or not all(0 < band < math.inf for band in bands_nm)
        or len(set(bands_nm)) < len(bands_nm)
    ):
        raise UsageError(
            f"--bands is {given}. Give distinct wavelengths in nm, such as 506,538, or a bands.json."
        )
    return bands_nm


def _selected_in(path: Path) -> list[float]:
    path = path / "bands.json" if os.path.isdir(path) else path
    with reading(path):
        content = path.read_bytes()
    try:
        return list(json.loads(content)["selected_nm"])
    except (json.JSONDecodeError, RecursionError) as error:
        raise HsiLabError(f"{path} is not valid JSON ({error}). Correct it, or list the bands.") from error
    except (ValueError, TypeError, KeyError) as error:
        raise HsiLabError(
            f"{path} lists no selected_nm. Give the bands.json that 'hsi-lab bands' wrote."
        ) from error
