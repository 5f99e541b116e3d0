"""Large runs: 10,000 shots, a million larvae, and 100 kills. The shots are simulated.

    python -m benchmarks.archive [growth] [cores] [million] [correction] [kills]

`growth` needs 7 GB of scratch space.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

import hsi_lab
from acquisition.scan import ShotFiles
from benchmarks.harness import HSI_LAB, heading, machine, row, run

PALMS_IN_A_BLOCK = 25
BLOCKS = 40


def archive(scratch, count):
    """Distinct `.cue` shots, a thousand to a folder: 20 trays, each time with other noise in one pixel."""
    trays = hsi_lab.simulate(scratch / "trays", trays=20, mixed=True)
    for number in range(count):
        tray, stem = trays[number % 20], scratch / "archive" / str(number // 1000) / f"shot{number}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        values = np.fromfile(tray.with_suffix(".cue"), "<u2")
        values[14 * 2500 + number // 20] += 1
        values.tofile(f"{stem}.cue")
        shutil.copy(tray, f"{stem}.hdr")
        os.link(tray.with_name(f"{tray.stem}_PAN.tiff"), f"{stem}_PAN.tiff")
    return scratch / "archive"


def tables(workspace):
    return [(workspace / name).read_bytes() for name in ("larvae.csv", "shots.csv")]


def growth(scratch):
    folder = archive(scratch, 10_000)
    small, large = (
        run(*HSI_LAB, "score", path, "-w", scratch / name)
        for path, name in ((folder / "0", "a"), (folder, "b"))
    )
    assert "100,000 larvae in 10,000 shots" in large.stdout
    per_shot_ms = small.seconds, large.seconds / 10
    row("Time per shot, 1,000 and 10,000 shots", "{:.1f} and {:.1f} ms".format(*per_shot_ms), "within 20%")
    row(
        "Peak memory, 1,000 and 10,000 shots", f"{small.peak_mb:.0f} and {large.peak_mb:.0f} MB", "within 20%"
    )
    rerun = run(*HSI_LAB, "score", folder, "-w", scratch / "b")
    assert "10,000 scored earlier" in rerun.stdout
    row("Rerun over 10,000 shots with nothing new", f"{rerun.seconds:.1f} s", "under 3 s")


def cores(scratch):
    folder, available = archive(scratch, 1000), os.sched_getaffinity(0)
    seconds = {}
    for count in sorted({1, 2, len(available)}):
        os.sched_setaffinity(0, sorted(available)[:count])  # the command inherits it
        seconds[count] = run(*HSI_LAB, "score", folder, "-w", scratch / str(count)).seconds
        if count > 1:
            assert tables(scratch / str(count)) == tables(scratch / "1")
            speed = f"{seconds[1] / seconds[count]:.2f}× ({seconds[count]:.1f} and {seconds[1]:.1f} s)"
            row(f"1,000 shots on {count} cores, against one", speed, "1.8× on 2")


def fill(folder, count, *results):
    """Record real results again and again under other names. Each list of results is one model's."""
    with hsi_lab.Workspace(folder, create=True) as workspace, workspace.database.transaction():
        for number in range(count):
            fingerprint = os.urandom(16).hex()
            for shots in results:
                shot = replace(shots[number % len(shots)], fingerprint=fingerprint)
                shot_id = workspace.files.record_result(shot, "")
            workspace.files.record_file(
                ShotFiles(str(folder.with_name(f"shot{number}.hdr")), ()), "", shot_id
            )


def fill_with_rounds(folder, count, shots):
    """Record so many shots, as fortnightly rounds of 40 blocks that end today."""
    fill(folder, count, shots)
    with hsi_lab.Workspace(folder) as workspace, workspace.database.transaction():
        stored = [shot.fingerprint for shot in workspace.fronds.contents(workspace.fronds.shot_ids())]
        for number, fingerprint in enumerate(stored):
            visit, palm = divmod(number, PALMS_IN_A_BLOCK)
            rounds_ago, block = divmod(visit, BLOCKS)
            day = date.today() - timedelta(days=14 * rounds_ago)
            workspace.shots.describe([fingerprint], block=block + 1, palm=palm + 1, frond=17, date=day)


def million(scratch):
    folder = scratch / "workspace"
    *trays, one_more, another = hsi_lab.simulate(scratch / "trays", trays=22, mixed=True)
    shots = hsi_lab.score(trays, workspace=scratch / "small").shots
    fill(folder, 100_000, shots)
    for name in ("csv", "jsonl", "coco", "xlsx"):
        ran = run(*HSI_LAB, "export", "-w", folder, "--format", name)
        row(f"Export of a million larvae, {name}", f"{ran.seconds:.1f} s, {ran.peak_mb:.0f} MB", "")
    assert tables(folder)[0].count(b"\n") == 1_000_001
    huge, small = (
        run(*HSI_LAB, "score", path, "-w", each)
        for path, each in ((one_more, folder), (another, scratch / "small"))
    )
    row(
        "One more shot, in that workspace and in one of 20 shots",
        f"{huge.seconds:.2f} and {small.seconds:.2f} s",
        "",
    )
    row("Size of its database", f"{(folder / 'workspace.sqlite').stat().st_size / 2**20:.0f} MB", "")


def correction(scratch):
    folder = scratch / "workspace"
    trays = hsi_lab.simulate(scratch / "trays", trays=20, mixed=True)
    fill(folder, 10_000, hsi_lab.score(trays, workspace=None).shots)
    hsi_lab.export(folder)
    corrected = run(*HSI_LAB, "correct", "confirm", "shot5000", "-w", folder)
    row("A correction among 100,000 larvae, with both tables", f"{corrected.seconds:.2f} s", "under 2 s")


def kills(scratch):
    folder, chance = archive(scratch, 600), random.Random(0)
    os.truncate(folder / "0" / "shot70.cue", 1000)
    unbroken = run(*HSI_LAB, "score", folder, "-w", scratch / "unbroken", status=1)
    # A run commits once a second, and never ends if every kill comes before its first commit.
    latest_kill_s = max(0.6 * unbroken.seconds, 3.0)
    killed = workspaces = equal = 0
    while killed < 100:
        workspaces += 1
        command = [*HSI_LAB, "score", folder, "-w", scratch / str(workspaces)]
        while True:
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                time.sleep(chance.uniform(0.1, latest_kill_s))
                process.kill()
            if process.returncode >= 0:
                break
            killed += 1
        equal += tables(scratch / str(workspaces)) == tables(scratch / "unbroken")
    row(
        f"Runs that ended with an unbroken run's tables, after {killed} kills",
        f"{equal} of {workspaces}",
        "all",
    )


def main(*parts):
    machine()
    heading("", "Measured", "Target")
    for part in (growth, cores, million, correction, kills):
        if part.__name__ in parts or not parts:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
