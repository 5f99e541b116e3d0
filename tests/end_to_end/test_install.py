"""The product as a lab installs it. The slow test needs a package index, and 10 GB for PyTorch."""

import os
import re
import subprocess
import venv
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from tests.support.paths import ROOT

PACKAGES = ("acquisition", "calibration", "classifiers", "hsi_lab")


def listed(builder):
    return {Path(file.distribution_path) for file in builder(str(ROOT)).recurse_included_files()}


def test_the_wheel_has_every_file_of_the_packages_and_the_source_archive_nothing_stray():
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file())
    own = {path.relative_to(ROOT) for path in files if "__pycache__" not in path.parts}
    assert {".onnx", ".toml", ".sql", ".css", ".html"} <= {path.suffix for path in own}
    assert listed(WheelBuilder) == own
    beside = {path.parts[0] for path in listed(SdistBuilder) - own if len(path.parts) > 1}
    assert beside == {"benchmarks", "docs", "sample_cubes", "scripts", "tests"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "extra", "then"),
    [
        (WheelBuilder, "train", "training, GPU +ok"),
        (SdistBuilder, "cuvis", "camera SDK +(ok|fault .*needs Cubert's)"),
        ("git", "cluster", "cluster +ok"),
    ],
    ids=["wheel", "sdist", "git"],
)
def test_a_new_environment_runs_it_and_then_adds_one_extra(source, extra, then, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    package = f"git+{ROOT.as_uri()}" if source == "git" else next(source(str(ROOT)).build(directory="dist"))
    venv.create("environment", with_pip=True)
    tools = Path("environment", "Scripts" if os.name == "nt" else "bin").absolute()
    subprocess.run([tools / "python", "-m", "pip", "install", "--quiet", package], check=True)
    subprocess.run([tools / "python", ROOT / "tests" / "support" / "tour.py"], check=True)

    told = subprocess.check_output([tools / "hsi-lab", "doctor"], text=True)
    [line] = re.findall(rf': ([^ ].*?-m pip install "hsi-lab\[{extra}\]")', told)
    subprocess.run(line, shell=True, check=True)
    told = subprocess.run([tools / "hsi-lab", "doctor"], stdout=subprocess.PIPE, text=True).stdout
    assert re.search(then, told), told
    assert told.count(" absent ") == 2
    if extra == "train":
        command = "train trays --architecture small.random --epochs 1 --out model"
        subprocess.run([tools / "hsi-lab", *command.split()], check=True)
