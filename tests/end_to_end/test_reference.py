"""The reference pages that are generated from the code, and the public names that they describe."""

import inspect
import re

import pytest

import hsi_lab
from scripts.build_reference import generated_pages

PUBLIC = {name: getattr(hsi_lab, name) for name in hsi_lab.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]


def test_the_generated_pages_are_up_to_date():
    stale = [
        path.name for path, text in generated_pages().items() if path.read_text(encoding="utf-8") != text
    ]
    assert stale == [], "Run: python -m scripts.build_reference"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_users_can_name_what_a_public_function_returns(name):
    annotation = inspect.formatannotation(inspect.signature(PUBLIC[name]).return_annotation)
    classes = set(re.findall(r"\b[A-Z]\w+", annotation))
    assert classes - {"None", "Path", "Iterator"} <= set(PUBLIC)
