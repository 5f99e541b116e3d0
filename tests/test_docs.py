"""The manual's examples that need only the sample cubes."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


@pytest.fixture(autouse=True)
def _samples(_in_an_empty_folder):
    shutil.copytree(ROOT / "sample_cubes", "sample_cubes")


def test_the_workspace_page(cli, table):
    cli("score", "sample_cubes")
    for line in "".join(blocks("workspace.md", "sh")).splitlines():
        cli(*shlex.split(line, comments=True)[1:])
    assert len(table("shots")) == 4
    assert Path("results/results.xlsx").exists()


def test_the_api_page(capsys):
    exec(blocks("api.md", "python")[0], {})
    assert "(1000, 1000, 125)" in capsys.readouterr().out


def test_every_link_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 15
    assert [link for link in links if not link.exists()] == []
