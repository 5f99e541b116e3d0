"""The station's tally, and that the report agrees with it."""

import subprocess
import sys
from datetime import date
from pathlib import Path

from acquisition.cameras.simulator import SimulatedCamera
from hsi_lab import Workspace
from hsi_lab.results import Sample


def test_the_window_says_stop_after_ten_empty_palms(start):
    operator = start(SimulatedCamera(seed=1))
    advice = operator.window.tally_panel.advice
    for palms in range(1, 11):
        operator.station.captures.record_empty_frond()
        operator.until(lambda palms=palms: len(operator.station.tally.palm_means) == palms)
        assert operator.station.tally.stop == ("below" if palms == 10 else "")
    operator.until(lambda: advice.text() == "Stop: this block is below the threshold.")
    assert operator.window.tally_panel.grab().width() > 0


def test_a_threshold_in_an_older_station_ini_moves_to_the_workspace(start):
    with Workspace(create=True) as workspace:
        workspace.fronds.record_empty(Sample(block="1", date=date.today().isoformat()), simulated=True)
    Path("hsi-workspace/station.ini").write_text("[controls]\nthreshold=5\n")
    operator = start(SimulatedCamera(seed=1))
    operator.until(lambda: operator.station.tally.threshold == 5)
    operator.window.close()
    assert "threshold" not in Path("hsi-workspace/station.ini").read_text()


def test_the_tally_imports_nothing_slow():
    code = "import sys, hsi_lab.survey.tally; sys.exit('scipy' in sys.modules or 'jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
