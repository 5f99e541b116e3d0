"""Kill each writing command at random, fill the disk under it, and see what is left. Linux only.

    python -m benchmarks.faults [--trials 20] [--tmpfs] [NAME ...]

After each fault, every file and record must be as it was before or as an undisturbed run leaves it, and
a second run must end as that one does. A full disk must also give a message with no traceback.
No run may leave a process behind.
The undisturbed run must move and delete no file that it has open, which Windows would refuse.
`--tmpfs` needs root, and fills a real file system. Without it, a limit on each file's size stands in.
"""

import argparse
import faulthandler
import importlib
import itertools
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from acquisition.cameras.simulator import SimulatedCamera
from acquisition.errors import HsiLabError
from benchmarks.breadth_estate import write_estate
from benchmarks.breadth_learning import SHIPPED_FINDER, write_labelled_photos, write_sizes
from benchmarks.harness import heading, row
from hsi_lab import Workspace
from hsi_lab.cli import app as cli
from hsi_lab.field_census.work_orders.applications import kept_applications
from hsi_lab.pipeline.options import Settings
from hsi_lab.pipeline.results import Sample
from hsi_lab.station.recorder import Recorder

SET_UP = [
    "simulate ../trays --trays 12 --larvae 4",
    "score ../trays/S2 --model length",
    "correct relabel tray001 S3 1",
    "shots set tray001 tray005 --block 7 --palm 1 --frond 17 --date 2026-01-15",
    "census --threshold 2 --out census",
    "export --format crops",
]
COMMANDS = {
    "score": "score ../trays/S2 ../trays/S3 --model length --pictures",
    "score-forked": "score ../trays --model length --force",  # enough cubes for a second process
    "capture": "capture",
    "correct": "correct relabel tray005 S4",
    "shots": "shots retake tray001 tray009",
    "check": "correct check tray005",
    "metadata": "shots set tray001 tray005 --meta diet=leaf",
    "empty": "shots empty --withdraw 1",
    "restore": "restore ../backup.sqlite",
    "models": "models use starter",
    "finder": "models import ../finder --name mine",
    "rig": "calibrate rig bench ../trays/S2 ../trays/S3",
    "scale": "calibrate scale ../trays/S2/tray001.hdr --mm-per-px 0.15",
    "references": "calibrate references --white ../white.hdr",
    "calibrate-cube": "calibrate cube ../raw.hdr cube.hdr --white ../white.hdr --overwrite",
    "target": "calibrate target",
    "convert-envi": "convert ../raw.hdr cube.hdr --overwrite",
    "convert-hdf5": "convert ../raw.hdr cube.h5",
    "preview": "info ../raw.hdr --preview preview.png",
    "simulate": "simulate new --trays 1 --larvae 2",
    **{
        f"export-{name}": f"export --format {name} --out out"
        for name in ("csv", "xlsx", "jsonl", "register", "coco", "spectra", "pictures")
    },
    "export-crops": "export --format crops",
    "census": "census --out census",
    "census-maps": (
        "census ../estate/counts.csv --boundaries ../estate/blocks.geojson --gangs 2 "
        "--temperature ../estate/weather.csv --products ../estate/prices.csv --out census"
    ),
    "plan": "plan ../estate/blocks.geojson --palms 4 --out kit",
    "treatments": "treatments ../estate/treated.csv --dates day-first",
    "species": "species fit ../sizes.csv --out pest.toml",
    "template": "census --template register.xlsx",
    "experiment-plan": "experiment bagworm --copy plan.toml",
    "evaluate": "evaluate length ../trays --out out",
    "evaluate-finder": "evaluate ../finder ../photos --out out",
    "teach": "teach ../photos --steps 1 --out out",
    "explain": "explain ../trays/S2/tray001.hdr --larva 1 --out out",
    "bands": "bands ../trays --methods forward --max-count 2 --folds 2 --repeats 1 --range 490:550 --out out",
    "train": "train ../trays --architecture small.random --epochs 1 --no-refit --out out",
    "experiment": "experiment ../plan.toml --no-deploy --out out",
}
PLAN = """
data = "trays"
split = { test_share = 0.34, folds = 2 }
networks = { Small = "small" }
recipe = { network = "Small", epochs = 1 }
study.rates.vary.learning_rate = [0.003]
"""
_IMPORTS = {
    **dict.fromkeys(("target", "preview", "evaluate", "explain"), "matplotlib.figure"),
    **dict.fromkeys(("train", "experiment"), "torch._dynamo"),
    **dict.fromkeys(("census", "census-maps"), "hsi_lab.field_census.issuing"),
    "plan": "hsi_lab.field_census.planning.api",
    "species": "hsi_lab.learning.species_fit",
    "teach": "torch.onnx._internal.exporter._core",
    "bands": "hsi_lab.band_study.api",
}
"""Slow ones, made once before the forks."""
_IN_USE = "moved or deleted while open or mapped: "
_WORKERS_END_WITHIN_S = 10
_HUNG_AFTER_S = 120
_WRITE_EVENTS = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.truncate")
# The tables may lag behind the database, and old crops move aside just before the new ones move in.
_REMADE = re.compile(r"hsi-workspace/(\w+\.csv|crops/.*)")
_VARYING = re.compile(rb"\d{4}-\d\d-\d\d[T ][\d:.+]+|\d{8}-\d{6}-\w{4}|\d{8}T[\d.]+Z|(?<=references/)\w{12}")


@cache
def frame():
    with closing(SimulatedCamera(seed=1, larvae=3)) as camera:
        camera.open()
        return camera.grab(60)


def capture():
    """What the station's recorder does when Space is pressed."""
    recorder = Recorder("hsi-workspace", "length", Settings())
    with recorder.workspace:
        recorder.record(recorder.save(frame()), Sample(block="7", palm="2"))


def run(command, folder, fault=lambda: None):
    """Its exit status and messages. A fork saves each run the time of the imports."""
    heard, told = os.pipe()
    if not (child := os.fork()):
        status = 99
        try:
            os.setpgid(0, 0)
            os.chdir(folder)
            os.dup2(told, 2)
            sys.stdout, sys.stderr = Path(os.devnull).open("w"), os.fdopen(2, "w", buffering=1)  # noqa: SIM115
            faulthandler.dump_traceback_later(_HUNG_AFTER_S, exit=True)
            fault()
            sys.argv = ["hsi-lab", *command.split()]
            cli.main()
        except SystemExit as ended:
            status = ended.code
        except BaseException:  # noqa: BLE001
            traceback.print_exc()
        finally:
            os._exit(status)
    os.close(told)
    with os.fdopen(heard, errors="replace") as pipe, ThreadPoolExecutor(1) as listener:
        messages = listener.submit(pipe.read)  # a worker holds the pipe open too
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        deadline_s = time.monotonic() + _WORKERS_END_WITHIN_S
        while has_processes(child):
            if time.monotonic() > deadline_s:
                os.killpg(child, signal.SIGKILL)
                sys.exit(f"'{command}' ended with {status}, and left a process behind.")
            time.sleep(0.01)
    if "Timeout (" in messages.result():
        sys.exit(f"'{command}' hung:\n{messages.result()}")
    return status, messages.result()


def has_processes(group):
    """Tell whether any process of a group still runs. An orphan that has ended may stay listed."""
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            status, _, its_group, *_ = (path / "stat").read_text().rpartition(")")[2].split()
            if int(its_group) == group and status != "Z":
                return True
    return False


def on_each_write(act):
    """Call `act` with a count, before each change to a file or to the database."""
    steps, connect = itertools.count(), sqlite3.connect

    def audit(event, details):
        if event in _WRITE_EVENTS or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            act(next(steps))

    def trace(statement):
        if statement.startswith(("INSERT", "UPDATE", "DELETE", "COMMIT")):
            act(next(steps))

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(trace)
        return connection

    sqlite3.connect = traced
    sys.addaudithook(audit)


def mark_writes():
    """Mark each write on standard error, and name any file that Windows would not move or delete."""

    def audit(event, details):
        if event in ("os.rename", "os.remove"):
            held = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
            held.update(
                line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
            )
            for path in details[: 1 + (event == "os.rename")]:
                if (full := os.path.realpath(path)) in held:
                    print(f"{_IN_USE}{full}", file=sys.stderr)

    sys.addaudithook(audit)
    on_each_write(lambda _: os.write(2, b"\0"))


def kill_at(step, delay_s):
    """An alarm with no handler ends a process as SIGKILL does, even inside a library's write."""
    stop = partial(signal.setitimer, signal.ITIMER_REAL, delay_s)
    on_each_write(lambda now: now == step and (stop() if delay_s else os.kill(os.getpid(), signal.SIGKILL)))


def contents(path):
    """What two whole copies of a file share, though their times and timings differ."""
    if path.suffix in (".zip", ".xlsx", ".npz"):
        with zipfile.ZipFile(path) as archive:
            return archive.testzip(), archive.namelist()
    content = path.read_bytes()
    if path.suffix == ".pdf":
        return content.rstrip()[-5:]
    if path.suffix in (".html", ".svg"):
        return content[-10:]
    if path.suffix == ".json" or path.parent.name == "exhibits":
        return re.sub(rb"-?\d[\d.e-]*", b"0", content)
    return len(content) if path.suffix == ".h5" else _VARYING.sub(b"", content)


def state(folder):
    """The workspace's records and every file that is not hidden."""
    with Workspace(folder / "hsi-workspace") as workspace:
        workspace.database.check_whole()
        found = {
            f"shot {shot.fingerprint}": (
                (shot.sample, shot.metadata, shot.counted, shot.larvae, shot.checked_regions)
            )
            for shot in workspace.shots.by_id(workspace.fronds.shot_ids())
        }
        found["model"] = repr(workspace.models.current()), workspace.models.faults()
        found["calibrations"] = {(each.kind, each.mm_per_px) for each in workspace.calibrations.all()}
        found["rigs"] = workspace.calibrations.rigs()
        found["finders"] = workspace.finders.all(), workspace.finders.faults()
        found["fronds"] = workspace.fronds.empty()
        found["treatments"] = workspace.fronds.treatments(), kept_applications(workspace)
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder))
        if path.is_file() and "/." not in f"/{name}" and ".sqlite" not in name:
            found[_VARYING.sub(b"", name.encode()).decode()] = contents(path)
    return found


def harm(command, folder, before, after):
    """What is wrong in a folder after a fault; empty if nothing is."""
    try:
        left = state(folder)
    except (HsiLabError, zipfile.BadZipFile) as error:
        return str(error)
    for name in {*before, *left}:
        if left.get(name) not in (before.get(name), after.get(name)) and not _REMADE.fullmatch(name):
            return f"{name} is {'damaged' if name in left else 'lost'}"
    if left != after:
        # A change that was recorded cannot always be made twice, and then only the tables lag.
        is_recorded = all(left.get(name) == after[name] for name in after if not name.endswith(".csv"))
        status, messages = run("export" if is_recorded and "--" not in command else command, folder)
        left = state(folder)
        if differing := [name for name in {*left, *after} if left.get(name) != after.get(name)]:
            return f"after a second run ({status}, {messages!r}), {differing[0]} differs"
    return ""


@contextmanager
def full_disk(folder, free_bytes, *, tmpfs):
    """Yield the fault to bring about in the command's own process."""
    if not tmpfs:
        yield partial(resource.setrlimit, resource.RLIMIT_FSIZE, (free_bytes, free_bytes))
        return
    _mount(folder.parent, f"remount,size={shutil.disk_usage(folder).used + free_bytes // 4096 * 4096}")
    yield partial(setattr, tempfile, "tempdir", str(folder.parent))
    _mount(folder.parent, "remount,size=1g")


def _mount(folder, options):
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)


def try_command(command, root, trials, tmpfs):
    """How many kills and full disks struck, and the harm that they did."""
    rng, folder = random.Random(command), root / "work"

    def afresh():
        shutil.rmtree(folder, ignore_errors=True)
        return shutil.copytree(root / "start", folder)

    before = state(afresh())
    status, marks = run(command, folder, mark_writes)
    assert status == 0, marks
    after = state(folder)
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file() and _is_new(path, root)]
    kills, refusals, harms = 0, 0, re.findall(f"{_IN_USE}.*", marks)
    for trial in range(trials):
        step, delay_s = rng.randrange(marks.count("\0")), trial % 2 * rng.uniform(0, 0.003)
        kills += run(command, afresh(), partial(kill_at, step, delay_s))[0] < 0
        if found := harm(command, folder, before, after):
            harms.append(f"killed at write {step}: {found}")
        free_bytes = rng.randrange(sum(sizes) if tmpfs and trial % 2 else rng.choice(sizes) + 1)
        with full_disk(afresh(), free_bytes, tmpfs=tmpfs) as fault:
            status, messages = run(command, folder, fault)
        refusals += status != 0
        is_clear = status == 0 or (status == 1 and "free space" in messages)
        found = harm(command, folder, before, after)
        if not is_clear or "Traceback" in messages or found:
            harms.append(f"{free_bytes} bytes free: {found or f'status {status}, {messages[-1500:]}'}")
    return kills, refusals, harms


def _is_new(path, root):
    earlier = root / "start" / path.relative_to(root / "work")
    return not earlier.exists() or earlier.stat().st_mtime_ns != path.stat().st_mtime_ns


def set_up(root):
    (root / "start").mkdir()
    (root / "plan.toml").write_text(PLAN)
    header = "ENVI\nlines=200\nsamples=200\nbands=2\ndata type=12\ninterleave=bsq\nwavelength={506,538}\n"
    for name, level in {"raw": 2000, "white": 3000}.items():
        (root / f"{name}.hdr").write_text(f"{header}byte order=0\n")
        np.random.default_rng(0).normal(level, 20, 80_000).astype("<u2").tofile(root / f"{name}.img")
    write_estate(root / "estate", 4, seed=0)
    write_sizes(root / "sizes.csv", 200, seed=0)
    write_labelled_photos(root / "photos", 5, grid=(2, 3), seed=0)
    shutil.copytree(SHIPPED_FINDER, root / "finder")
    for command in SET_UP:
        status, messages = run(command, root / "start")
        assert status == 0, messages
    with Workspace(root / "start" / "hsi-workspace") as workspace:
        shutil.copy(workspace.folder / "workspace.sqlite", root / "backup.sqlite")
        workspace.fronds.record_empty(Sample(block="7", palm="3", date="2026-01-15"), simulated=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(COMMANDS))
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--tmpfs", action="store_true")
    options = parser.parse_args()
    cli.app.command()(capture)
    cv2.setNumThreads(1)  # a fork would wait for ever on the threads of its parent's pool
    frame()  # now, so that every run saves the same one
    harms = []
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        if options.tmpfs:
            _mount(root, "size=1g")
        try:
            set_up(root)
            heading("Command", "Killed", "Stopped by a full disk", "Harm done")
            for name in options.names or COMMANDS:
                importlib.import_module(_IMPORTS.get(name, "h5py"))
                kills, refusals, found = try_command(COMMANDS[name], root, options.trials, options.tmpfs)
                row(name, kills, refusals, len(found))
                harms += [f"{name}, {each}" for each in found]
        finally:
            if options.tmpfs:
                subprocess.run(["umount", root], check=True)
    sys.exit("\n".join(harms) or None)


if __name__ == "__main__":
    main()
