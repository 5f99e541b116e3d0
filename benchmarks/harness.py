"""What the benchmarks share: timing a command, and printing Markdown tables. Linux only."""

import json
import platform
import subprocess
import sys
import time
from dataclasses import dataclass

HSI_LAB = [sys.executable, "-m", "hsi_lab"]
# A child's peak memory starts from its parent's, so a bare interpreter stands between us and it.
_LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds = time.perf_counter() - started
peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(json.dumps([seconds, peak_mb, done.stdout, done.stderr, done.returncode]))
"""


@dataclass(frozen=True)
class FinishedCommand:
    seconds: float
    peak_mb: float
    stdout: str
    stderr: str


def run(*command, status=0):
    """Run a command, and return its wall time, peak memory and output. Another exit status is fatal."""
    launched = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], capture_output=True, check=True
    )
    *measured, returned = json.loads(launched.stdout)
    if returned != status:
        sys.exit(f"{command[:5]} ended with {returned}:\n{measured[3]}")
    return FinishedCommand(*measured)


def best_seconds(work, repeats=7):
    """Return the shortest wall time of several calls of `work`."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def heading(*columns):
    """Start a Markdown table."""
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    """Print a row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def machine():
    """Print what the figures are measured on."""
    from hsi_lab.base.parallel import core_count

    print(f"{core_count()} cores, {platform.machine()}, Python {platform.python_version()}")
