"""How the files of a Cubert export belong together: `X.cue`, `X_PAN.tiff`, `X.jpg` and `X_highres.hdr`."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from acquisition.errors import HsiLabError
from acquisition.files import siblings
from acquisition.formats.envi_header import read_fields
from acquisition.formats.fields import CAMERA_FIELD, TIME_FIELD, Fields
from acquisition.storage import Shape

PAN_ENDINGS = ("_PAN.tiff", "_PAN.tif", "_PAN.png", "_PAN.jpg", ".jpg", ".jpeg")
"""Lossless files come first."""

HIGH_RESOLUTION_ENDING = "_highres"
COARSE_SIDE_PX = 128
REFLECTANCE_COUNTS = 10_000
"""What Cubert stores for a perfect white."""
_SERIAL = re.compile(r"Serial: *(\w+)")
# The export follows Windows' locale. Only the American form, with A or P, says which number is the month.
_AMERICAN_TIME = re.compile(r"Date: *([\d/]+),\s*Time: *([\d:]+)[.\d]* ([AP])")


def is_coarse(data_path: Path, shape: Shape) -> bool:
    """Tell whether a cube is at the spectral sensor's resolution, where a larva is one or two pixels."""
    return data_path.suffix.casefold() == ".cue" and max(shape[:2]) <= COARSE_SIDE_PX


def pan_of(data_path: Path) -> Path | None:
    """Find the pan image that was exported with a cube."""
    return next(iter(siblings(data_path.parent, [data_path.stem + end for end in PAN_ENDINGS])), None)


def with_capture_facts(header: Fields, data_path: Path) -> Fields:
    """Add the camera, the time and the bad bands, which an export keeps in its `_highres` header."""
    sidecars = []
    if data_path.suffix.casefold() == ".cue":
        sidecars = siblings(data_path.parent, [f"{data_path.stem}{HIGH_RESOLUTION_ENDING}.hdr"])
    source = header
    for sidecar in sidecars[:1]:
        with suppress(HsiLabError):  # the cube is whole without it
            source = read_fields(sidecar)
    facts: dict[str, Any] = {}
    description = str(source.values.get("description", ""))
    if serial := _SERIAL.search(description):
        facts[CAMERA_FIELD] = serial[1]
    if time := _AMERICAN_TIME.search(description):
        with suppress(ValueError):
            facts[TIME_FIELD] = datetime.strptime(
                time.expand(r"\1 \2 \3M"), "%m/%d/%Y %I:%M:%S %p"
            ).isoformat()
    without_pan = source.values.get("bbl", [])[1:]
    if str(len(without_pan)) == header.text("bands"):
        facts["bbl"] = without_pan
    return Fields(header.path, facts | dict(header.values), header.notes)
