"""`hsi-lab score` against the yardstick scripts, on distinct simulated 1000×1000×125 cubes of 10 larvae.

    python -m benchmarks.scoring PEERS.py [SHOTS]

Needs the `benchmark` extra, and 330 MB of scratch space and of memory for each shot (48 by default).
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import spectral

import hsi_lab
from benchmarks.harness import HSI_LAB, heading, machine, row, run
from benchmarks.steps import print_steps

ROUNDS = 5


def evict(shots):
    for shot in shots:
        with shot.with_suffix(".img").open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def ours(shots, scratch, *options, cold=False):
    """Time per shot is the slope between one shot and all: the database and tables are in it."""

    def timed(paths):
        evict(shots if cold else ())
        return run(*HSI_LAB, "score", *paths, "-w", tempfile.mkdtemp(dir=scratch), *options)

    one, every = timed(shots[:1]), timed(shots)
    shot_ms = 1000 * (every.seconds - one.seconds) / (len(shots) - 1)
    return {"shot_ms": shot_ms, "first_result_s": one.seconds, "peak_mb": every.peak_mb}


def through_the_api(shots, scratch, model):
    started = time.perf_counter()
    hsi_lab.score(shots, workspace=tempfile.mkdtemp(dir=scratch), model=model)
    return {"shot_ms": 1000 * (time.perf_counter() - started) / len(shots)}


def peer(peers, name, shots, cold=False):
    evict(shots if cold else ())
    ran = run(sys.executable, peers, name, *shots)
    return json.loads(ran.stdout) | {"peak_mb": ran.peak_mb}


def interleaved(shot, folder):
    cube, path = spectral.open_image(shot), folder / shot.name
    folder.mkdir(exist_ok=True)
    spectral.envi.save_image(path, cube.open_memmap(), metadata=cube.metadata, interleave="bip")
    return path


def race(contenders, rounds=ROUNDS):
    """Medians, of runs taken in turns so that a noisy spell hits all alike."""
    runs = [{name: contender() for name, contender in contenders.items()} for _ in range(rounds)]
    return {
        name: {key: statistics.median(each[name][key] for each in runs) for key in runs[0][name]}
        for name in contenders
    }


def print_headline(peers, shots, scratch):
    cue_shots = hsi_lab.simulate(Path(scratch, "cue"), trays=len(shots), mixed=True, seed=int(time.time()))
    model = hsi_lab.load_model("starter")
    medians = race(
        {
            "`hsi-lab score`": lambda: ours(shots, scratch),
            "`hsi_lab.score`, model loaded": lambda: through_the_api(shots, scratch, model),
            "`hsi-lab score --pictures`": lambda: ours(shots, scratch, "--pictures"),
            "`hsi-lab score`, `.cue` + pan": lambda: ours(cue_shots, scratch),
            "int8 script": lambda: peer(peers, "int8", shots),
            "expert script": lambda: peer(peers, "expert", shots),
        }
    ) | race({"plain script": lambda: peer(peers, "plain", shots[:3])}, 1)
    fastest_ms = min(figures["shot_ms"] for name, figures in medians.items() if "script" in name)
    heading("", "Per shot", "Against the fastest script", "First result", "Peak memory")
    for name, figures in medians.items():
        start = (
            (f"{figures['first_result_s']:.2f} s", f"{figures['peak_mb']:.0f} MB")
            if "peak_mb" in figures
            else ("", "")
        )
        row(name, f"{figures['shot_ms']:.1f} ms", f"{fastest_ms / figures['shot_ms']:.2f}×", *start)
    help_s = statistics.median(run(*HSI_LAB, "--help").seconds for _ in range(ROUNDS))
    row("`--help`", "", "", f"{help_s:.2f} s", "")
    print("\nTargets: 4×; the expert script's first result, and half its memory; `--help` in 0.2 s.")


def print_hard_reading(peers, shots, scratch):
    bip_shots = [interleaved(shot, Path(scratch, "bip")) for shot in shots[: len(shots) // 3]]
    heading("Cubes", "Disk cache", "`hsi-lab score`", "Fastest script", "Ratio")
    for name, cubes, cold in (("BIP", bip_shots, False), ("BSQ", shots, True), ("BIP", bip_shots, True)):
        medians = race(
            {
                "ours": lambda cubes=cubes, cold=cold: ours(cubes, scratch, cold=cold),
                "int8": lambda cubes=cubes, cold=cold: peer(peers, "int8", cubes, cold),
            },
            3,
        )
        ours_ms, theirs_ms = (figures["shot_ms"] for figures in medians.values())
        times = f"{ours_ms:.1f} ms", f"{theirs_ms:.1f} ms"
        row(name, "cold" if cold else "warm", *times, f"{theirs_ms / ours_ms:.2f}×")
    print("\nTarget: 2×.")


def main(peers, count="48"):
    machine()
    run(sys.executable, peers, "prepare")
    with tempfile.TemporaryDirectory() as scratch:
        full = Path(scratch, "full")
        shots = hsi_lab.simulate(full, trays=int(count), mixed=True, layout="envi", seed=int(time.time()))
        os.sync()
        print_headline(peers, shots, scratch)
        print_steps(shots, Path(scratch))
        print_hard_reading(peers, shots, scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
