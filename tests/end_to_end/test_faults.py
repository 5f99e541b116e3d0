"""Kills, full disks, locked files and too little memory. `benchmarks/faults.py` tries every command."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hsi_lab
from acquisition.errors import TOO_LITTLE_MEMORY, HsiLabError
from acquisition.files import replacing
from tests.support.makers import BANDS_NM, WRITERS, draw_tray, write_envi, write_tray
from tests.support.paths import ROOT

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="forks, or sets a resource limit")


@linux_only
def test_kills_and_full_disks_do_no_harm():
    names = ["capture", "correct", "convert-hdf5", "plan"]
    command = [sys.executable, "-m", "benchmarks.faults", "--trials", "2", *names]
    tried = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert tried.returncode == 0, tried.stderr
    rows = [line.strip("| ").split(" | ") for line in tried.stdout.splitlines()[-len(names) :]]
    assert [name for name, kills, refusals, _ in rows if int(kills) and int(refusals)] == names


def test_one_locked_file_is_named_and_leaves_its_whole_set_as_it_was(monkeypatch):
    def write(text):
        with replacing(Path("report.html")) as staged:
            for name in ("report.html", "blocks.csv", "census.xlsx"):
                staged.with_name(name).write_text(text)

    def as_excel_allows(path, mode="r", *others, opened=Path.open, **options):
        if path == Path("census.xlsx") and "+" in mode:
            raise PermissionError(13, "Permission denied")
        return opened(path, mode, *others, **options)

    write("old")
    monkeypatch.setattr(Path, "open", as_excel_allows)
    with pytest.raises(HsiLabError, match=r"census\.xlsx cannot be written.*Close any program"):
        write("new")
    assert [path.read_text() for path in Path().iterdir()] == ["old"] * 3


def capped(megabytes, *arguments):
    """With one thread for each library, since every thread's buffers count."""
    script = (
        "import os, resource; os.environ['OPENBLAS_NUM_THREADS'] = '1'; "
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        f"resource.setrlimit(resource.RLIMIT_DATA, ({megabytes} << 20,) * 2); "
        "from hsi_lab.cli.app import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


@linux_only
def test_a_frame_at_the_limit_that_does_not_fit_is_named_and_the_others_are_scored(table):
    write_envi("in/a.hdr", np.ones((1, 1, 3), np.uint16), lines=10_000, samples=12_000)
    with Path("in/a.img").open("r+b") as data:
        data.truncate(10_000 * 12_000 * 3 * 2)
    write_tray("in/b.hdr")
    assert f"a.hdr could not be scored. {TOO_LITTLE_MEMORY}" in capped(500, "score", "in")
    assert [row["larvae"] for row in table("shots")] == ["", "4"]
    assert TOO_LITTLE_MEMORY in capped(500, "info", "in/a.hdr")


@linux_only
@pytest.mark.parametrize(
    ("name", "size", "command", "limit"),
    [
        ("a.hdr", 10**6 + 1, "info a.hdr", "over 1 MB"),
        ("a.csv", 2 * 10**6 + 1, "info b.hdr --white b.hdr --panel a.csv", "over 2 MB"),
        ("a.csv", 200 * 10**6 + 1, "census a.csv --out out", "over 200 MB"),
    ],
)
def test_a_file_past_its_limit_is_refused_unread(name, size, command, limit):
    write_tray("b.hdr")
    Path("a.img").write_bytes(b"data")
    with Path(name).open("wb") as file:
        file.truncate(size)
    assert limit in capped(400, *command.split())


@linux_only
def test_a_table_of_too_many_cells_is_refused_before_it_is_parsed():
    Path("a.csv").write_text("block,date,palm,larvae\n" + "a,b,1,2\n" * 5_000_000)
    assert "over 20 million cells" in capped(400, "census", "a.csv", "--out", "out")


@linux_only
@pytest.mark.parametrize("layout", WRITERS)
def test_a_cube_holds_no_file_between_reads_so_that_windows_lets_the_camera_replace_it(layout):
    cube = hsi_lab.read_cube(WRITERS[layout]("shot", draw_tray(shape=(32, 32)), BANDS_NM))
    band = cube.band(506)
    held = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    assert band.shape == (32, 32)
    assert str(Path("shot").absolute()) not in "".join(held) + Path("/proc/self/maps").read_text()
