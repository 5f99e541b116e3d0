"""Every command, its Python call and the station's actions, at the usual size and at ten times it.

    python -m benchmarks.breadth [PART ...]

The parts are formats, cubes, trays, photos, workspace, records, estate, learning, station and desk.
The inputs are simulated afresh each time, in 5 GB of scratch space. Large censuses, `bands`, `train`,
`teach` and `experiment` have benchmarks of their own.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.breadth_desk import desk
from benchmarks.breadth_estate import estate
from benchmarks.breadth_files import cubes, formats, photos
from benchmarks.breadth_learning import learning
from benchmarks.breadth_station import station
from benchmarks.breadth_trays import trays
from benchmarks.breadth_workspace import records, workspace
from benchmarks.harness import machine

PARTS = {
    part.__name__: part
    for part in (formats, cubes, trays, photos, workspace, records, estate, learning, station, desk)
}


def main(*names):
    if not set(names) <= set(PARTS):
        sys.exit(__doc__)
    machine()
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
