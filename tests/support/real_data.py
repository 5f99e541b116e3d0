"""Public files, which are not part of the project."""

import pytest

from benchmarks.real_data import absence_message, find_real_data


def real_data(name=""):
    """Return this file or sub-folder of the public data, or skip the test."""
    return find_real_data(name) or pytest.skip(absence_message(name))
