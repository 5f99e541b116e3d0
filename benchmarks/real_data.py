"""The folder of public data that benchmarks and tests read. docs/methods/data.md names each source."""

import os
import sys
from pathlib import Path

SETTING = "HSI_LAB_REAL_DATA"


def find_real_data(name=""):
    """Return this file or sub-folder of the public data, or None if it is absent."""
    folder = os.environ.get(SETTING)
    if not folder:
        return None
    path = Path(folder, name).absolute()
    return path if path.exists() else None


def absence_message(name):
    return f"{SETTING} names no folder that holds '{name or 'public data'}'. See docs/methods/data.md."


def real_data(name):
    """Return this file or sub-folder of the public data, or end the benchmark with a message."""
    return find_real_data(name) or sys.exit(absence_message(name))
