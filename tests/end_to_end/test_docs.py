"""The manual's examples. Those of bands.md, census.md and experiments.md run beside their commands' tests."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer

from hsi_lab.cli.app import app
from hsi_lab.finding import find_larvae
from hsi_lab.station.calibration_steps import printed_target
from tests.support.makers import BANDS_NM, MM_PER_PX, draw_tray, write_envi, write_tray
from tests.support.manual import PAGES, blocks
from tests.support.paths import ROOT

ONLY_PARSED = {"station", "doctor", "--watch", "--scheduler"}
QUICK_TRAINING = ("--architecture", "small.random", "--epochs", 1, "--no-refit")


def lines_of(page):
    return [shlex.split(line, comments=True) for line in "".join(blocks(page, "sh")).splitlines() if line]


@pytest.fixture
def follow(cli):
    """Run a page's commands beside the sample cubes, apart from those that wait for a person or a cluster."""
    shutil.copytree(ROOT / "sample_cubes", "sample_cubes")

    def run(page):
        for program, *words in lines_of(page):
            if program == "hsi-lab" and ONLY_PARSED.isdisjoint(words):
                cli(*words, *(QUICK_TRAINING if words[0] == "train" else ()))

    return run


def write_classes(folder, seed=0):
    for name, length_mm in (("S2", 4.6), ("S5", 11.3)):
        for number in range(2):
            write_tray(f"{folder}/{name}/{number}.hdr", [length_mm] * 2, seed=[seed, number])


def command_of(words):
    """The command that these words name, and those that are left."""
    command = typer.main.get_command(app)
    while words and hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def options_of(command):
    own = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", sorted(PAGES))
def test_every_command_parses_and_every_script_and_extra_exists(page):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.findall(r'"\.\[(\w+)\]"', PAGES[page])) <= set(extras)
    scripts = re.findall(r"(?:python3? (?:-m )?)((?:benchmarks|scripts)[./]\w+)", PAGES[page])
    assert [name for name in scripts if not (ROOT / f"{name.replace('.', '/')}.py").exists()] == []
    for program, *words in lines_of(page):
        if program == "hsi-lab":
            command, arguments = command_of(words)
            command.make_context(page, arguments)
    for mention in re.findall(r"`hsi-lab\s([^`]+)`", PAGES[page]):
        command, arguments = command_of(shlex.split(mention))
        assert {word for word in arguments if word.startswith("--")} <= options_of(command)


def test_every_option_that_is_named_exists():
    named = {name for text in PAGES.values() for name in re.findall(r"`(--[a-z-]+)", text)}
    assert len(named) > 50
    of_other_programs = {"--nworkers", "--wheat", "--earlier", "--help"}
    assert named - of_other_programs <= options_of(typer.main.get_command(app))


def test_the_readme(follow, cli):
    write_classes("trays")
    follow("README.md")
    assert Path("census/report.pdf").exists()
    assert re.search(r"my-model +\w+ +current", cli("models", "list").stdout)


def test_the_training_page(follow):
    write_classes("trays")
    write_classes("other-trays", seed=1)
    for name, length_mm in (("small", 4.6), ("large", 11.3)):
        Path("photos", name).mkdir(parents=True)
        for number in range(2):
            photo = draw_tray([length_mm] * 4, seed=number)[::3, ::3]
            cv2.imwrite(f"photos/{name}/{number}.png", (255 * photo).astype(np.uint8))
    follow("training.md")
    assert [Path(folder, "report.html").exists() for folder in ("evaluation", "identifier")] == [True] * 2


def test_the_calibration_page(follow, cli):
    counts = (100 + 3000 * draw_tray()).astype(np.uint16)
    write_envi("raw/tray.hdr", counts)
    for name, level in (("white", 3100), ("dark", 100)):
        write_envi(f"{name}.hdr", np.full_like(counts, level))
    target = np.dstack([0.8 * printed_target(MM_PER_PX)] * len(BANDS_NM)).astype(np.float32)
    for name in ("target", "ruler", "any"):
        write_envi(f"{name}-shot.hdr", target, suffix=".cue")
    follow("calibration.md")
    assert cli("calibrate", "list").stdout.count("mm per pixel") == 3
    assert (Path("tray.h5").exists(), Path("phone.pdf").exists()) == (True, True)


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("scoring.md", "hsi-workspace/pictures"),
        ("formats.md", "tray.h5"),
        ("explanations.md", "why/explanation.html"),
        ("docs/methods/simulator.md", "unseen/tray004.cue"),
    ],
)
def test_a_page_on_the_sample_cubes(page, written, follow):
    follow(page)
    assert Path(written).exists()


def test_the_workspace_page(follow, cli, table):
    cli("score", "sample_cubes")
    follow("workspace.md")
    assert len(table("shots")) == 4
    assert Path("results/results.xlsx").exists()


def test_the_cropping_page():
    names = {"find_larvae": find_larvae, "planes": draw_tray().transpose(2, 0, 1).copy()}
    exec(blocks("docs/methods/finding.md", "python")[0], names)
    assert len(names["found"].specimens) == 4


def test_the_api_page(capsys):
    shutil.copytree(ROOT / "sample_cubes", "sample_cubes")
    exec("".join(blocks("api.md", "python")), {})
    assert "(1000, 1000, 125)" in capsys.readouterr().out


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, *target.partition("#")[::2])
        for page, text in PAGES.items()
        for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', text)
    ]
    assert len(links) > 15
    for page, file, anchor in links:
        path = ((ROOT / page).parent / file).resolve() if file else ROOT / page
        assert path.exists(), (page, file)
        headings = re.findall(r"^#+ (.+)", PAGES.get(path.relative_to(ROOT).as_posix(), ""), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        assert anchor in ("", *anchors), (page, file)
