"""The breadth benchmark's station: from a key's press until its result is painted in the real window."""

import os
import statistics
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

import hsi_lab
from acquisition.cameras.simulator import SimulatedCamera
from benchmarks.breadth_timing import SEED, growth
from benchmarks.breadth_workspace import filled
from benchmarks.harness import best_seconds, heading, row
from hsi_lab.station.controller import Station
from hsi_lab.station.scene import live_scene

_ROUNDS = 3
_PATIENCE_S = 60


class Stopwatch:
    """Opens the station's window, and times actions in it."""

    def __init__(self, application, camera, folder):
        from hsi_lab.station.views.window import StationWindow

        opened_s = time.perf_counter()
        self.station = Station(camera, folder, burst_s=0)
        self.window = StationWindow(self.station)
        self.window.show()
        self.times_s = {"Open the window": [time.perf_counter() - opened_s]}
        self._application = application

    def timed(self, action, begin, is_done=lambda: True):
        station, started_s = self.station, time.perf_counter()
        begin()
        while station.is_busy or not is_done():
            assert time.perf_counter() < started_s + _PATIENCE_S, (action, station.message)
            station.poll()
            self._application.processEvents()
            time.sleep(0.001)
        self.window.tick()
        self.window.repaint()
        assert station.message.level != "bad", (action, station.message.text)
        self.times_s.setdefault(action, []).append(time.perf_counter() - started_s)

    def close(self):
        self.times_s["Close, with the tables"] = [best_seconds(self.window.close, 1)]

    def medians_s(self):
        return {action: statistics.median(each) for action, each in self.times_s.items()}


def start_offscreen():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")
    from hsi_lab.station.views.application import start_qt

    return start_qt()


def station(scratch):
    application, small, large = start_offscreen(), filled(scratch, 1000), filled(scratch, 10_000)
    shift(application, scratch / "unmeasured", 6)  # so that imports are not timed
    usual, crowded, in_large = (shift(application, *case) for case in ((small, 6), (small, 60), (large, 6)))
    heading(
        "The station, with 6 larvae and 1,000 stored shots",
        "Time",
        "60 larvae",
        "Ratio",
        "10,000 shots",
        "Ratio",
    )
    for action, usual_s in usual.items():
        row(action, *growth(usual_s, crowded[action]), *growth(usual_s, in_large[action])[1:])


def shift(application, folder, larvae):
    """The median seconds of each action."""
    with closing(Stopwatch(application, SimulatedCamera(seed=SEED + larvae, larvae=larvae), folder)) as watch:
        _work_at_the_bench(watch, folder, larvae)
    return watch.medians_s()


def _work_at_the_bench(watch, folder, larvae):
    station, review, timed = watch.station, watch.station.review, watch.timed

    def is_staged():
        return station.screen.is_live and station.screen.scene.shot is not None

    def is_explained():
        answer = station.explainer.answer_for(station.screen.scene, review.selection)
        assert not isinstance(answer, str), answer
        return answer is not None

    def recolour(kind):
        picture = station.screen.scene.picture
        look = replace(station.feed.look, kind=kind)
        timed(
            "Change the view",
            partial(station.screen.set_look, look),
            lambda: station.screen.scene.picture is not picture,
        )

    def read_spectrum():
        station.spectra.probed, scene = None, station.screen.scene
        while not station.spectra.probe(scene.processor, scene.shot, review.selection.larvae[0], live=False):
            time.sleep(0.001)

    for path in hsi_lab.simulate(folder.with_name(f"files{larvae}"), trays=_ROUNDS, larvae=larvae, seed=SEED):
        timed("Go on to a simulated tray", station.captures.next_tray, is_staged)
        frame = station.screen.scene.source
        timed("Capture", station.captures.capture, lambda: not station.screen.is_live)
        stage_again = partial(live_scene, station.recorder.job, frame, station.feed.look)
        watch.times_s.setdefault("Stage and draw a live frame", []).append(best_seconds(stage_again, 3))
        staged = next(larva for larva in station.screen.scene.shot.larvae if larva.probabilities)
        timed("Select a larva", partial(review.selection.select, [staged]))
        timed("Explain it", is_explained, is_explained)  # straight after selecting, which starts the work
        timed("Show its spectrum", read_spectrum, lambda: station.spectra.probed)
        timed("Relabel it", partial(review.relabel, "S3"))
        timed("Undo", review.undo)
        timed("Confirm the tray", review.confirm)
        for kind in ("colour", "ratio", "band"):
            recolour(kind)
        timed("Record an empty frond", partial(station.captures.record_count, 0))
        timed("Open a file", partial(review.open_file, path))
        timed("Step to the shot before", partial(review.step, -1))
