"""The breadth benchmark's commands that go through trays: more of them, and more larvae on each."""

from functools import partial

import hsi_lab
from benchmarks.breadth_timing import SEED, Job, compare_all, scoring, table


def trays(scratch):
    def jobs(count, larvae):
        folder = scratch / f"{count}x{larvae}"
        shots, workspace, out = folder / "shots", folder / "workspace", folder / "out"
        exports = {
            f"`export --format {name}`": Job(
                ("export", "-w", workspace, "--format", name), partial(hsi_lab.export, workspace, format=name)
            )
            for name in ("spectra", "crops", "pictures")
        }
        return {
            "`simulate`": Job(
                ("simulate", shots, "--trays", count, "--larvae", larvae, "--seed", SEED),
                partial(hsi_lab.simulate, shots, trays=count, larvae=larvae, seed=SEED),
            ),
            "`score`": scoring(shots, workspace),
            "`score --pictures`": scoring(shots, workspace, pictures=True),
            "`score`, nothing new": scoring(shots, workspace, force=False),
            **exports,
            "`evaluate`": Job(
                ("evaluate", "starter", shots, "--out", out),
                partial(hsi_lab.evaluate, "starter", shots, out=out),
            ),
        }

    def explaining(larvae):
        [shot] = hsi_lab.simulate(scratch / f"explained{larvae}", trays=1, larvae=larvae, seed=SEED)
        out = scratch / "explanation"
        return {"`explain`": Job(("explain", shot, "--out", out), partial(hsi_lab.explain, shot, out=out))}

    table("4 and 40 trays of 10 larvae, `.cue` + pan")
    compare_all(jobs(4, 10), jobs(40, 10))
    table("4 trays of 6 and 60 larvae")
    compare_all(jobs(4, 6), jobs(4, 60))
    compare_all(explaining(4), explaining(40), "One tray of 4 and 40: ")
