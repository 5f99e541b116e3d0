"""Timing a job at two sizes, as a command and as a Python call, beside a plain way to do the same."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import hsi_lab
from benchmarks.harness import HSI_LAB, best_seconds, heading, row, run

SEED = int(time.time())
_REPEATED_UNDER_S = 0.1
_LISTENER = """
import json, subprocess, sys, time
heard_s, said = [time.perf_counter()], b""
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as command:
    while text := command.stdout.read1():
        heard_s, said = [*heard_s, time.perf_counter()], text
ended_s = time.perf_counter()
print(json.dumps([ended_s - heard_s[0], [*heard_s, ended_s][1] - heard_s[0]]))
sys.exit(said.decode() if command.returncode else 0)
"""


@dataclass(frozen=True)
class Job:
    """Any part may be left out. `call` and `plain` must bear being repeated."""

    command: Sequence[object] = ()
    call: Callable[[], object] | None = None
    plain: Callable[[], object] | None = None


def scoring(paths, workspace, plain=None, **options):
    options = {"workspace": workspace, "force": True} | options
    flags = [
        f"--{name.replace('_', '-')}" + f"={value}" * (value is not True)
        for name, value in options.items()
        if value
    ]

    def call():
        failures = hsi_lab.score(paths, **options).failures
        assert not failures, failures

    return Job(("score", paths, *flags), call, plain)


def table(title, plain="Plain way"):
    heading(
        title,
        *("Command", "×10", "Ratio", "Peak memory", "First output, ×10"),
        *("Python call", "×10", "Ratio"),
        *(f"{plain}, ×10", "Call ÷ plain"),
    )


def compare_all(usual, large, prefix=""):
    for name in usual:
        compare(prefix + name, usual[name], large[name])


def compare(name, usual, large=None):
    """A row of `table`. Without `large`, the job has one size."""
    jobs = [usual, large] if large else [usual]
    commands, calls, plain = [""] * 5, [""] * 3, [""] * 2
    if usual.command:
        ran = [run(sys.executable, "-S", "-c", _LISTENER, *HSI_LAB, *job.command) for job in jobs]
        seconds, first_output_s = zip(*(json.loads(each.stdout) for each in ran), strict=True)
        peaks = " and ".join(f"{each.peak_mb:.0f}" for each in ran)
        commands = [*growth(*seconds), f"{peaks} MB", spoken(first_output_s[-1])]
    if usual.call:
        usual.call()  # so that imports are not timed
        seconds = [seconds_of(job.call) for job in jobs]
        calls = growth(*seconds)
        if jobs[-1].plain:
            plain_s = seconds_of(jobs[-1].plain)
            plain = [spoken(plain_s), f"{seconds[-1] / plain_s:.2f}"]
    row(name, *commands, *calls, *plain)


def seconds_of(work):
    first_s = best_seconds(work, 1)
    return min(first_s, best_seconds(work, 2)) if first_s < _REPEATED_UNDER_S else first_s


def growth(usual_s, large_s=None):
    return [spoken(usual_s), *((spoken(large_s), f"{large_s / usual_s:.1f}") if large_s else ("", ""))]


def spoken(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.{int(seconds < 0.01)}f} ms"
