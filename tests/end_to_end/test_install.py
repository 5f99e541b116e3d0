"""The product as a lab installs it. The slow tests need a package index, and 10 GB for PyTorch."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from tests.support.paths import ROOT

EXTRAS = ("train", "cluster", "gdal")
PACKAGES = ("acquisition", "calibration", "classifiers", "hsi_lab")


def listed(builder):
    return {Path(file.distribution_path) for file in builder(str(ROOT)).recurse_included_files()}


def test_the_wheel_has_every_file_of_the_packages_and_the_source_archive_nothing_stray():
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file())
    own = {path.relative_to(ROOT) for path in files if "__pycache__" not in path.parts}
    assert {".onnx", ".toml", ".sql", ".css", ".html"} <= {path.suffix for path in own}
    assert listed(WheelBuilder) == own
    beside = {path.parts[0] for path in listed(SdistBuilder) - own if len(path.parts) > 1}
    assert beside == {"benchmarks", "docs", "examples", "sample_cubes", "scripts", "tests"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "library", "then"),
    [
        (WheelBuilder, "torch", "training, GPU +ok"),
        (SdistBuilder, "cuvis", "camera SDK +(ok|fault .*needs Cubert's)"),
        ("git", "dask", "cluster +ok"),
    ],
    ids=["wheel", "sdist", "git"],
)
def test_a_new_environment_runs_it_and_then_adds_one_extra(source, library, then, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    package = f"git+{ROOT.as_uri()}" if source == "git" else next(source(str(ROOT)).build(directory="dist"))
    venv.create("environment", with_pip=True)
    tools = Path("environment", "Scripts" if os.name == "nt" else "bin").absolute()
    subprocess.run([tools / "python", "-m", "pip", "install", "--quiet", package], check=True)
    subprocess.run([tools / "python", ROOT / "tests" / "support" / "tour.py"], check=True)

    told = subprocess.check_output([tools / "hsi-lab", "doctor"], text=True)
    [line] = re.findall(rf': (\S+ -m pip install .*"{library}.*")', told)
    subprocess.run(line, shell=True, check=True)
    told = subprocess.run([tools / "hsi-lab", "doctor"], stdout=subprocess.PIPE, text=True).stdout
    assert re.search(then, told), told
    assert told.count(" absent ") == 2
    if library == "torch":
        command = "train trays --architecture small.random --epochs 1 --out model"
        subprocess.run([tools / "hsi-lab", *command.split()], check=True)


def uv(*arguments):
    return subprocess.check_output([sys.executable, "-m", "uv", *arguments], text=True)


def resolved(extras, *options):
    """Pin every library that hsi-lab needs with these extras."""
    wanted = [f"--extra={extra}" for extra in extras]
    return uv("pip", "compile", ROOT / "pyproject.toml", "--no-annotate", "--no-header", *wanted, *options)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize(
    ("system", "extras", "has_qt"),
    [
        ("x86_64-pc-windows-msvc", EXTRAS, True),
        ("aarch64-apple-darwin", EXTRAS, True),
        ("x86_64-apple-darwin", (), True),
        ("aarch64-manylinux_2_28", EXTRAS, False),
    ],
)
def test_wheels_exist_for_other_systems(system, extras, has_qt, python, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    pins = resolved(
        extras, "--only-binary=:all:", f"--python-platform={system}", f"--python-version={python}"
    )
    assert ("pyqt5==" in pins) == has_qt


@pytest.mark.slow
def test_the_suite_passes_at_the_lowest_declared_versions(monkeypatch):
    """They have wheels only for the oldest Python, which uv must be able to find."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    Path("lowest.txt").write_text(resolved(EXTRAS, "--resolution=lowest-direct", "--python-version=3.11"))
    uv("venv", "--python=3.11", "environment")
    python = Path("environment", "Scripts" if os.name == "nt" else "bin", "python").absolute()
    uv("pip", "install", "--python", python, "--constraint=lowest.txt", "--editable", f"{ROOT}[test]")
    # Old libraries use what newer ones deprecate, which is no fault of ours.
    subprocess.run([python, "-m", "pytest", "-n", "auto", "-W", "ignore"], cwd=ROOT, check=True)
