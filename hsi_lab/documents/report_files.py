"""The files beside a report: its figures as SVG, and its summary as JSON."""

import base64
import json
from contextlib import suppress
from pathlib import Path

from acquisition.outputs import WRITTEN_LIST


def write_svg(path: Path, data_url: str) -> None:
    """Save a figure, as `svg_url` or `as_svg` gave it, in a file of its own."""
    path.write_bytes(base64.b64decode(data_url.partition(",")[2]))


def is_unlisted_report(summary: Path, key: str) -> bool:
    """Tell whether a folder holds a report of hsi-lab's from before it listed the files that it wrote.

    Parameters
    ----------
    summary
        The report's JSON file.
    key
        A key that only that kind of summary has.
    """
    with suppress(OSError, ValueError, TypeError, RecursionError):
        is_listed = summary.with_name(WRITTEN_LIST).exists()
        return not is_listed and {"format_version", key} <= set(json.loads(summary.read_bytes()))
    return False
