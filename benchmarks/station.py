"""The real window on replayed, simulated 1000×1000×125 cubes, with its tables open on a large workspace.

    python -m benchmarks.station [FRAMES] [SHOTS]

Each frame differs from the last, and the table of fronds is sorted anew every few seconds. It needs a
display (Xvfb will do) and 3 GB of scratch space. The default 10,000 frames take about 7 minutes.
On a busy machine, only the rows of processor time mean anything.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PyQt5.QtCore import QTimer

import hsi_lab
from acquisition.cameras.folders import ReplayCamera
from benchmarks.archive import fill_with_rounds
from benchmarks.harness import heading, machine, row
from hsi_lab.station.controller import Station
from hsi_lab.station.views.application import start_qt
from hsi_lab.station.views.image import FrameView
from hsi_lab.station.views.window import StationWindow

CAMERA_FRAMES_PER_S = 30
WARM_UP_FRAMES = 60
SORT_EVERY_MS = 3000


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20


def watch(application, window, frames):
    """Run the window, and return a row for each frame painted and one for each beat of a 2 ms timer."""
    painted, beats = [], []
    paint = FrameView.paintEvent

    def timed_paint(view, event):
        paint(view, event)
        scene = view.shown
        if scene.shot and (not painted or painted[-1][0] != scene.source.taken_s):
            assert all(larva.probabilities for larva in scene.shot.larvae if larva.count and not larva.flags)
            painted.append((scene.source.taken_s, time.monotonic(), time.process_time(), resident_mb()))
            if len(painted) == WARM_UP_FRAMES + frames:
                application.quit()

    FrameView.paintEvent = timed_paint
    table = window.tables.fronds
    columns = itertools.cycle(range(len(table.table.headings)))
    timers = [
        QTimer(interval=2, timeout=lambda: beats.append((time.monotonic(), time.thread_time()))),
        QTimer(interval=SORT_EVERY_MS, timeout=lambda: table.sort_by(next(columns))),
    ]
    window.show()
    window.tabs.setCurrentWidget(table)
    for timer in timers:
        timer.start()
    application.exec()
    return np.array(painted[WARM_UP_FRAMES:]), np.array(beats)


def main(frames="10000", shots="10000"):
    machine()
    application = start_qt()
    with tempfile.TemporaryDirectory() as scratch:
        cubes, workspace = Path(scratch, "cubes"), Path(scratch, "workspace")
        hsi_lab.simulate(cubes, trays=12, mixed=True, layout="envi", seed=int(time.time()))
        fill_with_rounds(workspace, int(shots), hsi_lab.score(cubes, workspace=Path(scratch, "few")).shots)
        camera = ReplayCamera(cubes, frames_per_s=CAMERA_FRAMES_PER_S, hold_s=0)
        window = StationWindow(Station(camera, workspace))
        painted, beats = watch(application, window, int(frames))
        assert len(window.tables.fronds.rows) == int(shots)
        window.close()

    taken_s, painted_s, processor_s, memory_mb = painted.T
    gaps_ms, busy_ms = 1000 * np.diff(beats[beats[:, 0] > painted_s[0]], axis=0).T
    intervals, tenth = len(painted) - 1, len(painted) // 10
    heading(f"With {int(shots):,} stored shots", "Measured")
    row(f"Staged frames a second, of {CAMERA_FRAMES_PER_S} offered", f"{intervals / np.ptp(painted_s):.1f}")
    row("Frame to overlay, 95th percentile", f"{1000 * np.percentile(painted_s - taken_s, 95):.0f} ms")
    row("Longest stall of the window", f"{gaps_ms.max():.0f} ms ({(gaps_ms > 50).sum()} over 50 ms)")
    row("Processor time for a frame, in all threads", f"{1000 * np.ptp(processor_s) / intervals:.0f} ms")
    row("Most processor time in one step of the window's thread", f"{busy_ms.max():.0f} ms")
    early_mb, late_mb = np.median(memory_mb[:tenth]), np.median(memory_mb[-tenth:])
    row(
        f"Memory in the first and last tenth of {len(painted):,} frames",
        f"{early_mb:.0f} and {late_mb:.0f} MB",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
