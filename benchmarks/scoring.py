"""`hsi-lab score` against the yardstick scripts, on distinct simulated 1000×1000×125 cubes of 10 larvae.

    python benchmarks/scoring.py PEERS.py [SHOTS]

Needs the `benchmark` extra, and 250 MB of scratch space and of memory for each shot (48 by default).
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import HSI_LAB, heading, machine, row, run

import hsi_lab

ROUNDS = 5


def ours(folder, shots, scratch, *options):
    """Time per shot is the slope between one shot and all: the database and tables are in it."""
    one, every = (
        run(*HSI_LAB, "score", path, "-w", tempfile.mkdtemp(dir=scratch), *options)
        for path in (shots[0], folder)
    )
    shot_ms = 1000 * (every.seconds - one.seconds) / (len(shots) - 1)
    return {"shot_ms": shot_ms, "first_result_s": one.seconds, "peak_mb": every.peak_mb}


def through_the_api(folder, shots, scratch, model):
    started = time.perf_counter()
    hsi_lab.score(folder, workspace=tempfile.mkdtemp(dir=scratch), model=model)
    return {"shot_ms": 1000 * (time.perf_counter() - started) / len(shots)}


def peer(peers, name, shots):
    ran = run(sys.executable, peers, name, *shots)
    return json.loads(ran.stdout) | {"peak_mb": ran.peak_mb}


def main(peers, count="48"):
    machine()
    run(sys.executable, peers, "prepare")
    with tempfile.TemporaryDirectory() as scratch:
        full, cue = Path(scratch, "full"), Path(scratch, "cue")
        shots = hsi_lab.simulate(full, trays=int(count), mixed=True, layout="envi", seed=int(time.time()))
        cue_shots = hsi_lab.simulate(cue, trays=int(count), mixed=True, seed=int(time.time()))
        model = hsi_lab.load_model("starter")
        contenders = {
            "`hsi-lab score`": lambda: ours(full, shots, scratch),
            "`hsi_lab.score`, model loaded": lambda: through_the_api(full, shots, scratch, model),
            "`hsi-lab score --pictures`": lambda: ours(full, shots, scratch, "--pictures"),
            "`hsi-lab score`, `.cue` + pan": lambda: ours(cue, cue_shots, scratch),
            "int8 script": lambda: peer(peers, "int8", shots),
            "expert script": lambda: peer(peers, "expert", shots),
            "plain script": lambda: peer(peers, "plain", shots[:3]),
        }
        # In turns, so that a noisy spell hits all alike.
        rounds = [{name: contender() for name, contender in contenders.items()} for _ in range(ROUNDS)]
    medians = {
        name: {key: statistics.median(each[name][key] for each in rounds) for key in rounds[0][name]}
        for name in contenders
    }
    fastest_ms = min(figures["shot_ms"] for name, figures in medians.items() if "script" in name)
    heading("", "Per shot", "Against the fastest script", "First result", "Peak memory")
    for name, figures in medians.items():
        start = (
            (f"{figures['first_result_s']:.2f} s", f"{figures['peak_mb']:.0f} MB")
            if "peak_mb" in figures
            else ("", "")
        )
        row(name, f"{figures['shot_ms']:.1f} ms", f"{fastest_ms / figures['shot_ms']:.2f}×", *start)
    print("\nTargets: at least 2× (the goal is 4×), a first result in under 1 s, and under 300 MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
