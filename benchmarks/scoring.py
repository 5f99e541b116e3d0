"""`hsi-lab score` against the yardstick scripts, on distinct simulated 1000×1000×125 cubes of 10 larvae.

    python -m benchmarks.scoring [headline] [steps] [reading] [--shots N] [--rounds N]
                                 [--model FOLDER] [--earlier CHECKOUT]

By default it prints the headline table, in about two minutes on 2 cores. The first run takes a minute more
to export the yardsticks' networks. It needs the `benchmark` extra, and 330 MB of scratch space and of memory
for each shot. `--model` adds a row for a trained model, and `--earlier` one for another version of hsi-lab.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import spectral

import hsi_lab
from benchmarks.harness import HSI_LAB, heading, machine, row, run
from benchmarks.yardsticks.common import NETWORK_FOLDER

YARDSTICKS = {
    "int8 script": ["benchmarks.yardsticks.expert", "int8"],
    "expert script": ["benchmarks.yardsticks.expert", "default"],
    "plain script": ["benchmarks.yardsticks.plain"],
}


@dataclass(frozen=True)
class Timing:
    shot_ms: float
    first_result_s: float = 0.0
    peak_mb: float = 0.0


def drop_from_disk_cache(shots):
    for shot in shots:
        with shot.with_suffix(".img").open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run_on(command, shots, cold):
    if cold:
        drop_from_disk_cache(shots)
    return run(*command, *shots)


def time_command(shots, *options, cold=False, launcher=()):
    """Time per shot is the slope between one shot and all, so it includes the database and the tables."""
    command = [*launcher, *HSI_LAB, "score", *options]
    with tempfile.TemporaryDirectory() as scratch:
        one = run_on([*command, "-w", Path(scratch, "one")], shots[:1], cold)
        every = run_on([*command, "-w", Path(scratch, "every")], shots, cold)
    return Timing(1000 * (every.seconds - one.seconds) / (len(shots) - 1), one.seconds, every.peak_mb)


def time_api(shots, model):
    with tempfile.TemporaryDirectory() as workspace:
        started = time.perf_counter()
        hsi_lab.score(shots, workspace=workspace, model=model)
        return Timing(1000 * (time.perf_counter() - started) / len(shots))


def time_yardstick(name, shots, cold=False):
    """Time per shot is the median after the first, which favours the script."""
    finished = run_on([sys.executable, "-m", *YARDSTICKS[name]], shots, cold)
    later_s = [json.loads(line)["seconds"] for line in finished.stdout.splitlines()[1:]]
    return Timing(1000 * statistics.median(later_s), finished.seconds - sum(later_s), finished.peak_mb)


def race(contenders, rounds):
    """Return each contender's medians. They run in turns, so that a noisy spell hits all alike."""
    timings = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            timings[name].append(astuple(contender()))
    return {name: Timing(*map(statistics.median, zip(*each, strict=True))) for name, each in timings.items()}


def print_headline(shots, scratch, arguments):
    rounds, one_core = arguments.rounds, ["taskset", "-c", min(os.sched_getaffinity(0))]
    cue_shots = simulate_afresh(scratch / "cue", len(shots), "cue")
    contenders = {
        "`hsi-lab score`": partial(time_command, shots),
        "`hsi_lab.score`, model loaded": partial(time_api, shots, hsi_lab.load_model("starter")),
        "`hsi-lab score --pictures`": partial(time_command, shots, "--pictures"),
        "`hsi-lab score`, `.cue` + pan": partial(time_command, cue_shots),
        "`hsi-lab score`, one core": partial(time_command, shots, launcher=one_core),
    }
    if arguments.model:
        contenders["`hsi-lab score --model`"] = partial(time_command, shots, "--model", arguments.model)
    if arguments.earlier:
        contenders["The earlier version"] = partial(
            time_command, shots, launcher=["env", "-C", arguments.earlier]
        )
    contenders |= {name: partial(time_yardstick, name, shots) for name in ("int8 script", "expert script")}
    timings = race(contenders, rounds)
    timings["plain script"] = time_yardstick("plain script", shots[:3])
    fastest_ms = min(timings[name].shot_ms for name in YARDSTICKS)
    heading("", "Per shot", "Against the fastest script", "First result", "Peak memory")
    for name, timing in timings.items():
        process = (
            [f"{timing.first_result_s:.2f} s", f"{timing.peak_mb:.0f} MB"] if timing.peak_mb else ["", ""]
        )
        row(name, f"{timing.shot_ms:,.1f} ms", f"{fastest_ms / timing.shot_ms:.2f}×", *process)
    help_s = statistics.median(run(*HSI_LAB, "--help").seconds for _ in range(rounds))
    row("`--help`", "", "", f"{help_s:.2f} s", "")


def print_steps(shots, scratch, _arguments):
    from benchmarks import steps

    steps.print_steps(shots, scratch)


def interleaved_by_pixel(shot, folder):
    cube = spectral.open_image(shot)
    folder.mkdir(exist_ok=True)
    spectral.envi.save_image(folder / shot.name, cube.open_memmap(), metadata=cube.metadata, interleave="bip")
    return folder / shot.name


def print_slow_reading(shots, scratch, arguments):
    bip_shots = [interleaved_by_pixel(shot, scratch / "bip") for shot in shots[: max(len(shots) // 3, 2)]]
    heading("Cubes", "Disk cache", "`hsi-lab score`", "Fastest script", "Ratio")
    for layout, cubes, cold in (("BIP", bip_shots, False), ("BSQ", shots, True), ("BIP", bip_shots, True)):
        contenders = {
            "ours": partial(time_command, cubes, cold=cold),
            "script": partial(time_yardstick, "int8 script", cubes, cold),
        }
        ours_ms, script_ms = (timing.shot_ms for timing in race(contenders, arguments.rounds).values())
        cache = "cold" if cold else "warm"
        row(layout, cache, f"{ours_ms:.1f} ms", f"{script_ms:.1f} ms", f"{script_ms / ours_ms:.2f}×")


def simulate_afresh(folder, count, layout):
    """Simulate trays with a new seed, so that nothing can have been tuned to them."""
    return hsi_lab.simulate(folder, trays=count, mixed=True, layout=layout, seed=int(time.time()))


PARTS = {"headline": print_headline, "steps": print_steps, "reading": print_slow_reading}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["headline"], metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--shots", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--model", type=Path, metavar="FOLDER")
    parser.add_argument("--earlier", type=Path, metavar="CHECKOUT")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= set(PARTS) or arguments.shots < 3 or arguments.rounds < 1:
        parser.error(f"Give parts among {', '.join(PARTS)}, at least 3 shots and at least 1 round.")
    machine()
    if not (NETWORK_FOLDER / "int8.xml").exists():
        run(sys.executable, "-m", "benchmarks.yardsticks.networks")
    with tempfile.TemporaryDirectory() as scratch:
        shots = simulate_afresh(Path(scratch, "full"), arguments.shots, "envi")
        os.sync()
        for part in arguments.parts:
            PARTS[part](shots, Path(scratch), arguments)


if __name__ == "__main__":
    main()
