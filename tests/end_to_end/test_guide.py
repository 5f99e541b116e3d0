"""The Guide's and the contributor's pages say what the product does."""

import re
import shlex
import shutil

from tests.support.manual import PAGES, blocks
from tests.support.paths import ROOT

ADVICE = re.compile(r"(above|below|undecided)  .*")  # it depends on the day of issue


def as_pattern(shown):
    """Match the output that a page shows, in which … stands for anything."""
    return ".*".join(map(re.escape, re.split(r"\n?…\n?", ADVICE.sub(r"\1…", shown))))


def test_the_tutorial_shows_what_its_commands_print(cli):
    shutil.copytree(ROOT / "sample_cubes", "sample_cubes")
    steps = blocks("docs/guide/tutorial.md", "console")
    assert len(steps) == 4
    for step in steps:
        command, shown = step.split("\n", 1)
        printed = cli(*shlex.split(command)[2:]).stdout.replace("\\", "/")
        assert re.fullmatch(as_pattern(shown), printed, re.DOTALL), f"{command} now prints:\n{printed}"


def test_the_researchers_python_example(capsys):
    shutil.copytree(ROOT / "sample_cubes", "sample_cubes")
    names = {}
    exec(blocks("docs/guide/researcher.md", "python")[0], names)
    assert names["spectrum"].shape == (125,)
    assert "S5" in capsys.readouterr().out


def test_every_page_is_in_the_index_and_the_sites_menu():
    pages = {name.removeprefix("docs/") for name in PAGES} - {"README.md", "index.md"}
    menu = (ROOT / "mkdocs.yml").read_text(encoding="utf-8")
    assert [page for page in pages if f"]({page})" not in PAGES["docs/index.md"]] == []
    assert [page for page in pages if f": {page}\n" not in menu] == []


def test_every_source_file_that_a_page_names_exists():
    source = r"`((?:acquisition|benchmarks|calibration|classifiers|examples|hsi_lab|scripts|tests)/[\w./-]+)`"
    named = {path for text in PAGES.values() for path in re.findall(source, text)}
    assert len(named) > 30
    assert sorted(path for path in named if not (ROOT / path).exists()) == []
