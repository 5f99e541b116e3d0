import csv
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import hsi_lab
from acquisition.cameras.folders import ReplayCamera
from tests.support.makers import write_tray
from tests.support.real_data import real_data

os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real():
    """Public files that are not part of the project."""
    return real_data()


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Three simulated trays of mixed stages, in Cubert's layout. Tests must not change them."""
    folder = tmp_path_factory.mktemp("simulated")
    hsi_lab.simulate(folder, trays=3, mixed=True, seed=11)
    return folder


@pytest.fixture(scope="session")
def simulated_planes(simulated):
    """The first of those trays at 498 to 546 nm, as `(rows, columns, bands)` reflectance × 10,000."""
    cube = hsi_lab.read_cube(simulated / "tray001.hdr")
    return np.rint(np.dstack(list(cube.bands(range(498, 547, 8)))) * 10_000).astype(np.uint16)


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """Random DenseNet121 weights, so that training needs no model hub."""
    import timm
    import torch
    from safetensors.torch import save_file

    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    torch.manual_seed(0)
    save_file(timm.create_model("densenet121").state_dict(), path)
    return path


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process."""
    from hsi_lab.cli.app import main

    monkeypatch.setattr("hsi_lab.cli.display.FIRST_LOG_AFTER_S", 3600)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["hsi-lab", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed
        return subprocess.CompletedProcess(arguments, status, printed.out, printed.err)

    return run


@pytest.fixture
def table():
    def read(name, workspace="hsi-workspace"):
        with Path(workspace, f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def start(qtbot, qapp):
    """Open the station on a camera."""
    from hsi_lab.station.controller import Station
    from hsi_lab.station.views.theme import apply_theme
    from hsi_lab.station.views.window import StationWindow
    from tests.support.station_operator import Operator

    def open_station(camera, **options):
        stations.append(Station(camera, "hsi-workspace", **{"burst_s": 0} | options))
        window = StationWindow(stations[-1])
        qtbot.addWidget(window)
        return Operator(qtbot, window)

    apply_theme(qapp)
    stations = []
    yield open_station
    for station in stations:
        station.close()
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("station")] == []


@pytest.fixture
def replaying(start):
    """A non-square shot that passes for a real one."""
    operator = start(ReplayCamera(write_tray("in/tray.hdr").parent.absolute()))
    operator.until(lambda: operator.shot)
    operator.settle()
    return operator


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A scheduler and two workers on loopback."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # as in the tests' own process, since sums depend on it
    dask, quiet = [sys.executable, "-m", "dask"], {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    found_by = ["--scheduler-file", tmp_path / "scheduler.json"]
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *local, *found_by], **quiet)]
    processes += [
        subprocess.Popen([*dask, "worker", "--no-nanny", "--nthreads", "1", *local, *found_by], **quiet)
        for _ in range(2)
    ]
    try:
        from distributed import Client

        with Client(scheduler_file=found_by[1], timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
