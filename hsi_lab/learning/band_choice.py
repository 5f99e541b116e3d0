"""Choose the wavelengths to train on."""

import json
import math
import os
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from acquisition.errors import HsiLabError, UsageError, reading
from classifiers.card import PUBLISHED_BANDS_NM
from hsi_lab.base.paths import AnyPath
from hsi_lab.learning.sources import LabelledSource
from hsi_lab.pipeline.classify import has_bands
from hsi_lab.pipeline.frame import finding_bands

_MOST_FILTERS = 6
_LIST = re.compile(r"[\d\s.,;]*(nm[\d\s.,;]*)*", re.IGNORECASE)


def read_bands(given: AnyPath | Sequence[float]) -> tuple[float, ...]:
    """Read wavelengths from numbers, text such as ``506,538``, or a `bands.json` or its folder."""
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


def default_bands_nm(source: LabelledSource) -> tuple[float, ...]:
    """Choose the species' bands, or 506 and 538 nm; or, for cubes that lack those, their own.

    A camera with a few filters gives all of them, and any other the two that larvae are found in.
    """
    wanted_nm = source.species.bands_nm or PUBLISHED_BANDS_NM
    for shot in source.shots:
        try:
            cube = shot.open(()).frame.cube
        except HsiLabError:
            continue  # it is named when the shots are cropped
        if cube.is_photo or has_bands(cube, wanted_nm):
            break
        bands = cube.good_bands if len(cube.good_bands) <= _MOST_FILTERS else finding_bands(cube)
        return tuple(cube.wavelengths_nm[list(bands)].round(1).tolist())
    return wanted_nm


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
