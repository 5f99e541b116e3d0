"""The manual's pages and their examples."""

import re

from tests.support.paths import ROOT

PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))
}


def blocks(page, language):
    """A page's code blocks. Name it from the repository's root, or a reference page by its file name."""
    text = PAGES.get(page) or PAGES[f"docs/reference/{page}"]
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
