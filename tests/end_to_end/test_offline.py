"""Nothing phones home."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT

TOUR = [sys.executable, ROOT / "tests" / "support" / "tour.py", "--then-a-socket"]


def test_scoring_the_station_and_the_reports_open_no_socket():
    toured = subprocess.run(TOUR, capture_output=True, text=True)
    assert toured.stdout.split() == ["done", "socket.__new__"], toured.stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_nor_do_the_native_libraries():
    subprocess.run(["strace", "--seccomp-bpf", "-f", "-e", "trace=network", "-o", "calls", *TOUR], check=True)
    assert re.findall(r"(\w+)\(.*AF_INET", Path("calls").read_text()) == ["socket"]  # the tour's own
