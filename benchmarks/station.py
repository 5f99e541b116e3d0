"""The real window on replayed, simulated 1000×1000×125 cubes, a different one in each frame.

    python -m benchmarks.station [FRAMES]

Needs a display (Xvfb will do) and 3 GB of scratch space. The default 10,000 frames take about 7 minutes.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PyQt5.QtCore import QTimer

import hsi_lab
from acquisition.cameras.folders import ReplayCamera
from benchmarks.harness import heading, machine, row
from hsi_lab.station.controller import Station
from hsi_lab.station.views.application import start_qt
from hsi_lab.station.views.image import FrameView
from hsi_lab.station.views.window import StationWindow

CAMERA_FRAMES_PER_S = 30
WARM_UP_FRAMES = 100


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20


def main(frames="10000"):
    machine()
    application, shown, ticks_s, memory_mb = start_qt(), [], [], []
    paint = FrameView.paintEvent

    def timed_paint(view, event):
        paint(view, event)
        scene = view.shown
        if scene.shot and (not shown or shown[-1][0] != scene.source.taken_s):
            assert all(larva.probabilities for larva in scene.shot.larvae if not larva.flags)
            shown.append((scene.source.taken_s, time.monotonic()))
            memory_mb.append(resident_mb())
            if len(shown) == WARM_UP_FRAMES + int(frames):
                application.quit()

    FrameView.paintEvent = timed_paint
    with tempfile.TemporaryDirectory() as scratch:
        hsi_lab.simulate(Path(scratch, "cubes"), trays=12, mixed=True, layout="envi", seed=int(time.time()))
        camera = ReplayCamera(Path(scratch, "cubes"), frames_per_s=CAMERA_FRAMES_PER_S, hold_s=0)
        window = StationWindow(Station(camera, Path(scratch, "workspace")))
        window.show()
        # A stall is a gap between the ticks of a timer that asks for one every 2 ms.
        heartbeat = QTimer(interval=2, timeout=lambda: ticks_s.append(time.monotonic()))
        heartbeat.start()
        application.exec()
        window.close()

    taken_s, painted_s = np.array(shown[WARM_UP_FRAMES:]).T
    gaps_ms = 1000 * np.diff([tick_s for tick_s in ticks_s if tick_s > painted_s[0]])
    tenth = len(painted_s) // 10
    early_mb, late_mb = (np.median(part) for part in (memory_mb[WARM_UP_FRAMES:][:tenth], memory_mb[-tenth:]))
    heading("", "Measured", "Target")
    row(
        f"Classified frames a second, of {CAMERA_FRAMES_PER_S} offered",
        f"{(len(painted_s) - 1) / np.ptp(painted_s):.1f}",
        "at least 20",
    )
    row(
        "Frame to overlay, 95th percentile",
        f"{1000 * np.percentile(painted_s - taken_s, 95):.0f} ms",
        "under 100 ms",
    )
    row(
        "Longest stall of the window",
        f"{gaps_ms.max():.0f} ms ({(gaps_ms > 50).sum()} over 50 ms)",
        "none over 50 ms",
    )
    row(
        f"Memory in the first and last tenth of {len(painted_s):,} frames",
        f"{early_mb:.0f} and {late_mb:.0f} MB",
        "flat",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
