"""Markdown that reads the same on the site and on a code host."""

import re
from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table. Each cell is put on one line."""
    lines = [_line(headings), "|" + "---|" * len(headings), *map(_line, rows)]
    return "\n".join(lines)


def _line(cells: Sequence[str]) -> str:
    # Renderers disagree on how to escape a bar inside code in a table, so none is written.
    return "| " + " | ".join(" ".join(cell.replace("|", " or ").split()) for cell in cells) + " |"


def anchor(heading: str) -> str:
    """Return the fragment that links to a heading."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
