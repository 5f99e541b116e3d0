"""The breadth benchmark's work at the station away from the camera: tables, review, spectra and tasks."""

from contextlib import closing
from dataclasses import replace
from datetime import date
from functools import partial

import hsi_lab
from acquisition.cameras.simulator import SimulatedCamera
from benchmarks.archive import fill_with_rounds
from benchmarks.breadth_estate import write_estate
from benchmarks.breadth_station import Stopwatch, start_offscreen
from benchmarks.breadth_timing import SEED, growth
from benchmarks.harness import heading, row
from hsi_lab.workspace.fronds import Treatment

_REGION_PX = [(300, 300), (700, 300), (700, 700), (300, 700)]


def desk(scratch):
    application = start_offscreen()

    def day(scale):
        folder = write_estate(scratch / str(scale), 4 * scale)
        trays = hsi_lab.simulate(folder / "trays", trays=2 * scale, mixed=True, seed=SEED)
        fill_with_rounds(folder / "workspace", 1000 * scale, hsi_lab.score(trays, workspace=None).shots)
        hsi_lab.export(folder / "workspace")
        with closing(Stopwatch(application, SimulatedCamera(seed=SEED), folder / "workspace")) as watch:
            watch.timed("List the fronds", lambda: None)
            watch.timed("Open a file", partial(watch.station.review.open_file, trays[0]))
            _run_tasks(watch, folder)
            _view_spectra(watch, folder)
            _use_tables(watch)
            _review(watch)
        return watch.medians_s()

    usual, large = day(1), day(10)
    heading("The station, with 1,000 shots, 2 new trays and 4 blocks to plan", "Time", "×10", "Ratio")
    for action, usual_s in usual.items():
        row(action, *growth(usual_s, large[action]))


def _run_tasks(watch, folder):
    station = watch.station

    def timed_task(action, start, *arguments, **options):
        started = []
        watch.timed(
            action, lambda: started.append(start(*arguments, **options)), lambda: not started[0].is_running
        )
        assert not started[0].state.error, started[0].state
        watch.timed("Read the records again", station.poll)

    station.entry.type_in("block", "New")
    timed_task("Score a folder", station.start_scoring, folder / "trays", mm_per_px=None, as_palms=True)
    for action, name, options in (
        ("Plan a round", "plan_round", {"blocks": folder / "blocks.geojson", "out": folder / "kit"}),
        ("Record a work order", "record_treatments", {"work_order": folder / "treated.csv"}),
        ("Make the census report", "run_census", {"register": None, "out": folder / "census"}),
        ("Export a workbook", "export", {"format": "xlsx", "out": folder / "exports"}),
    ):
        timed_task(action, station.start_task, name, **options)


def _view_spectra(watch, folder):
    station, spectra, screen = watch.station, watch.station.spectra, watch.station.screen

    def timed(action, begin):
        watch.timed(action, begin, lambda: not spectra.is_busy)

    station.review.selection.select(screen.scene.shot.larvae[:1])
    timed("Keep a larva's spectrum", station.keep_spectrum)
    station.review.use("region")
    timed("Keep a region's spectrum", partial(station.finish_drawing, _REGION_PX))
    for action, kind in (
        ("Show an index", "index"),
        ("Show principal components", "components"),
        ("Show the spectral angle", "angle"),
        ("Show one band", "band"),
    ):
        timed(action, partial(screen.set_look, replace(screen.look, kind=kind, reference=spectra.reference)))
        assert not screen.scene.look_problem, screen.scene.look_problem
    timed("Filter the fronds", partial(watch.window.tables.fronds.filter.setText, "tray"))
    timed("Compare the new trays' stages", station.compare_stages)
    assert any(curve.stage for curve in spectra.kept), station.message.text
    timed("Export the spectra", partial(spectra.export, folder / "spectra.csv"))


def _use_tables(watch):
    tabs, tables, timed = watch.window.tabs, watch.window.tables, watch.timed
    timed("Show all fronds", lambda: (tables.fronds.filter.clear(), tabs.setCurrentWidget(tables.fronds)))
    timed("Sort the fronds", partial(tables.fronds.sort_by, len(tables.fronds.table.headings) - 1))
    timed("List the shot's larvae", partial(tabs.setCurrentWidget, tables.larvae))
    timed("List the larvae of 500 shots", tables.all_shots.toggle)
    timed("Sort those larvae", partial(tables.larvae.sort_by, 3))
    timed("Filter those larvae", partial(tables.larvae.filter.setText, "S3"))
    timed("Show the review queue", partial(tabs.setCurrentWidget, tables.queue))


def _review(watch):
    station, review, timed = watch.station, watch.station.review, watch.timed
    review.selection.select(station.screen.scene.shot.larvae[:1])
    timed("Accept an object", review.accept)
    timed("Mark the shot as checked", review.check)
    timed("Scan a frond's code", partial(station.scan, "Estate/1/R01-001/17"))
    timed("Record a count by hand", partial(station.captures.record_count, 12))
    timed("Record a treatment", partial(station.record_treatment, Treatment("", "1", date.today()), len))
    timed("Go to the next to review", station.review_next)
    timed("Go to the next to check", review.next_to_check)
