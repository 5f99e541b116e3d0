"""Use the product as a lab does, in this folder, and print each use of a socket. It needs no extra."""

import shutil
import sys
import time
from contextlib import closing, redirect_stdout
from datetime import date
from pathlib import Path

COMMANDS = [
    "simulate trays --trays 8 --larvae 3",
    "score trays --pictures",
    f"shots set tray001 --block 7 --palm 1 --frond 17 --date {date.today()}",
    "census --language ms --out census",
    "census --template register.xlsx",
    "evaluate starter trays --out evaluation",
    "explain trays/S2/tray001.hdr --model small --larva 1 --out explanation",
    "bands trays --methods forward --max-count 2 --folds 2 --repeats 1 --range 490:550 --out bands",
    "experiment bagworm --copy plan.toml",
    "export --format xlsx",
]


def capture_a_tray():
    from acquisition.cameras.simulator import SimulatedCamera
    from hsi_lab.station.controller import Station
    from hsi_lab.station.views.application import start_qt
    from hsi_lab.station.views.window import StationWindow

    application, deadline_s = start_qt(), time.monotonic() + 120
    with closing(Station(SimulatedCamera(seed=1, larvae=3), "hsi-workspace", burst_s=0)) as station:
        window = StationWindow(station)
        window.show()
        while not station.screen.scene.shot and time.monotonic() < deadline_s:
            application.processEvents()
            time.sleep(0.02)
        station.captures.capture()
        window.close()
    assert station.captures.last.count == 3, station.message


if __name__ == "__main__":
    sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event, file=sys.__stdout__))
    from hsi_lab.cli.app import app

    shutil.copytree(max(Path(__file__).parents[1].glob("stored/*/workspace/models/*")), "small")
    with redirect_stdout(sys.stderr):
        for command in COMMANDS:
            assert not app(command.split(), standalone_mode=False), command
    capture_a_tray()
    if "--then-a-socket" in sys.argv:  # never connected; it shows that whatever watches can see one
        import socket

        print("done")
        socket.socket(socket.AF_INET).close()
