"""The station's tally, and that the report agrees with it."""

import subprocess
import sys

import hsi_lab
from acquisition.cameras.simulator import SimulatedCamera
from hsi_lab import Workspace
from hsi_lab.field_census.tally import tally_of
from hsi_lab.pipeline.results import Sample
from tests.support.census_makers import blocks_csv, restage, score_trays


def test_the_window_says_stop_after_ten_empty_palms(start):
    operator = start(SimulatedCamera(seed=1))
    advice = operator.window.tally_panel.advice
    for palms in range(1, 11):
        operator.station.captures.record_count(0)
        operator.until(lambda palms=palms: len(operator.station.shift.tally.palm_means) == palms)
        assert operator.station.shift.tally.stop == ("below" if palms == 10 else "")
    operator.until(lambda: advice.text() == "Stop: this block is below the threshold.")
    assert operator.window.tally_panel.grab().width() > 0


def test_the_tally_imports_nothing_slow():
    code = (
        "import sys, hsi_lab.field_census.tally; sys.exit('scipy' in sys.modules or 'jinja2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def describe(names, day, block="A"):
    with Workspace() as workspace:
        for palm, name in enumerate(names):
            workspace.shots.describe(
                [name], block=block, palm=f"{day}.{palm}", frond="17", date=f"2026-01-{day}"
            )


def tally(day):
    with Workspace() as workspace:
        return tally_of(workspace, Sample(block="a", date=f"2026-01-{day}"), simulated=False)


def test_the_report_repeats_the_stations_verdict_with_or_without_a_register(cli):
    names = score_trays(13)
    describe(names[:1], 10)
    describe(names[1:6], 20)
    describe(names[6:12], 22)
    with Workspace() as workspace:
        workspace.fronds.threshold = 1
        for simulated in (False, True):
            workspace.fronds.record_empty(Sample(block="A", palm="9", date="2026-01-22"), simulated=simulated)
    assert (tally(22).stop, len(tally(22).larvae_per_frond), len(tally(22).fronds)) == ("above", 12, 7)
    assert tally(26).mean is None
    census = hsi_lab.census(out="out")
    assert (census.problems, len(census.notes)) == ([], 2)
    assert (blocks_csv()[1]["verdict"], blocks_csv()[1]["mean"]) == ("above", f"{tally(22).mean:.4f}")

    cli("shots", "treated", "A", "--date", "2026-01-11")
    assert (tally(22).stop, "dead cases" in tally(22).advice) == ("", True)
    hsi_lab.census(out="out")
    assert blocks_csv()[1]["reason"] == "life"
    [register] = hsi_lab.export(format="register").paths
    cli("shots", "treated", "A", "--date", "2026-01-11", "--undo")
    assert tally(22).stop == "above"
    hsi_lab.census(register, out="again")
    assert blocks_csv("again") == blocks_csv()

    restage("t1", {1: {"predicted": "beetle"}})
    assert (tally(22).stop, tally(22).advice) == ("", "No verdict: this model's classes are not instars.")
