"""Finding the camera, the time and the exposure among a file's fields. A cube reads without them."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np

from acquisition.cube import Capture
from acquisition.errors import HsiLabError
from acquisition.formats import fields as names
from acquisition.formats.fields import Fields
from acquisition.numbers import parse_number

_CAMERA_FIELDS = (names.CAMERA_FIELD, "sensorid", "serial number", names.CAMERA_MODEL_FIELD)
_SPECIM_TIME = re.compile(r"(\d{4}-\d\d-\d\d) utc time: (\d\d:\d\d:\d\d)")

_FREE_TEXT_FIELDS = ("description", names.COMMENTS_FIELD, "comment", "comments", "notes")
_MS_PER_UNIT = {"m": 1.0, "n": 1e-6, "s": 1000.0}  # by first letter; the rest are spellings of micro
_UNIT = r"(?:[mnu\u00b5\u03bc\ufffd]|milli|micro|nano)?(?:s|secs?|seconds?)(?![a-z])"
# Specim says "tint", Resonon "shutter", HySpex "Integration time" and Headwall "Exposure (ms)".
_NAME = r"(?:(?:exposure|integration|shutter)(?:[ _-]?(?:time|speed))?|(?:int|exp)\.?[ _]?time|t_?int1?)"
_AMOUNT = r"(?P<amount>\d*[.,]?\d+(?:e[-+]?\d\d?)?)(?:/(?P<divisor>[1-9]\d*))?"
_SETTING = re.compile(
    rf"(?:^|[;,|{{\[(])[ \t\"]*(?:(?:camera|sensor|exif)[ _.]?)?{_NAME}"
    rf"(?:[ _]*(?:in )?[(\[]?(?P<unit_before>{_UNIT})[)\]]?)?\"?[ \t]*[=:][ \t\"'\[]*"
    rf"{_AMOUNT}[ \t]*[(\[]?(?P<unit>{_UNIT})?",
    re.MULTILINE,
)
_IN_A_SENTENCE = re.compile(
    rf"(?<![a-z])(?<!white )(?<!dark )(?<!max ){_NAME}(?: of| was)?[ \t=:]+{_AMOUNT} ?(?P<unit>{_UNIT})"
)
_OF_SOMETHING_ELSE = r"max|min|auto|default|white|dark|ref|pan|total|thermal"
_PREFIXED = re.compile(rf"(?:(?!{_OF_SOMETHING_ELSE})[a-z0-9]+[ .:])+?({_NAME}.*)")
_SEARCHED_CHARACTERS = 20_000


def capture_of(fields: Fields) -> Capture:
    """Read which camera took a cube, when, and for how long."""
    field = next((name for name in _CAMERA_FIELDS if fields.text(name) not in ("", "unknown")), None)
    time = _time(fields)
    return Capture(
        camera=fields.text(field) if field else "",
        is_model_name=field == names.CAMERA_MODEL_FIELD,
        time=time,
        stated_day=time.date() if time else None,
        exposure_ms=exposure_ms(fields),
    )


def exposure_ms(fields: Fields) -> float | None:
    """Find the exposure in a field of its own, else in the description or the comments.

    A bare number is taken for ms, except HySpex's. Only ratios within one camera are used, so units cancel.
    """
    own_first = sorted(fields.values, key=lambda name: name != names.EXPOSURE_FIELD)
    settings = [_as_setting(fields, name) for name in own_first if re.search(_NAME, name)]
    free_text = "\n".join(fields.text(name)[:_SEARCHED_CHARACTERS] for name in _FREE_TEXT_FIELDS)
    for match in (
        *map(_SETTING.match, settings),
        _SETTING.search(free_text),
        _IN_A_SENTENCE.search(free_text),
    ):
        if match is None:
            continue
        amount = parse_number(match["amount"]) / int(match["divisor"] or 1)
        unit = match["unit"] or match.groupdict().get("unit_before")
        if unit is None and match["divisor"]:
            unit = "s"
        if unit is None and "frameperiod" in match.string:  # HySpex
            unit = "us"
        if amount > 0:
            return amount * _ms_per(unit or "ms")
    return None


def band_exposures_ms(fields: Fields, band_count: int) -> tuple[float, ...]:
    """Find each band's exposure, where a camera has a sensor for each band or for each range of bands."""
    with suppress(HsiLabError):
        exposures_ms = fields.per_band(names.BAND_EXPOSURES_FIELD, band_count)
        if exposures_ms is None and {"tint1", "tint2", "vimg1"} <= fields.values.keys():
            # Specim's two-sensor cameras: "vimg1" gives the first and last band of the first sensor.
            is_first = np.arange(band_count) < fields.numbers("vimg1")[-1]
            exposures_ms = np.where(is_first, fields.number("tint1") or 0, fields.number("tint2") or 0)
        if exposures_ms is not None and (exposures_ms > 0).all():
            return tuple(exposures_ms.tolist())
    return ()


def _as_setting(fields: Fields, name: str) -> str:
    """Write a field as ``name = value unit``, without a vendor's prefix, and with a unit given apart."""
    prefixed = _PREFIXED.fullmatch(name)
    unit = fields.text(f"{name} units") or fields.text(f"{name} unit")
    return f"{prefixed[1] if prefixed else name} = {fields.text(name)} {unit}"


def _ms_per(unit: str) -> float:
    return 0.001 if unit.startswith("micro") else _MS_PER_UNIT.get(unit[0], 0.001)


def _time(fields: Fields) -> datetime | None:
    specim = _SPECIM_TIME.search(f"{fields.text('acquisition date')} {fields.text('start time')}")
    written = specim.expand(r"\1T\2Z") if specim else fields.text(names.TIME_FIELD).upper()
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(written).astimezone()
    return None
