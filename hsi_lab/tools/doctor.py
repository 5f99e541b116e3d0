"""`doctor`: whether this installation, this machine and a workspace are fit for work."""

import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

from acquisition.errors import HsiLabError
from acquisition.extras import has_extra, install_line
from acquisition.files import absolute, check_writable, nearest_existing
from hsi_lab.base.defaults import WORKSPACE_FOLDER
from hsi_lab.base.paths import AnyPath
from hsi_lab.base.version import __version__
from hsi_lab.base.wording import counted
from hsi_lab.tools.display import NO_QT, check_display, has_display, has_qt

Status: TypeAlias = Literal["ok", "absent", "fault"]
_Outcome: TypeAlias = tuple[Status, str]

_LEAST_FREE_GB = 1.0  # four full cubes
_TORCH_TIMEOUT_S = 300
_ASK_TORCH = (
    "import torch, timm, onnx; print(torch.__version__); "
    "print(torch.ones(1, device='cuda').sum().item() and torch.cuda.get_device_name() "
    "if torch.cuda.is_available() else '')"
)


@dataclass(frozen=True)
class Check:
    """One check by `doctor`, and how it came out."""

    name: str
    status: Status
    """``ok``, ``fault``, or ``absent`` for something optional that is not installed."""
    detail: str
    """What was found, with the remedy for a fault."""


def doctor(workspace: AnyPath = WORKSPACE_FOLDER) -> list[Check]:
    """Try the runtime, display, GPU, camera SDK, cluster, disk and workspace.

    Returns
    -------
    list of Check
        One for each of these. A fault in one hides no other.
    """
    from hsi_lab.workspace.locate import find_existing_workspace

    folder = absolute(find_existing_workspace(workspace))
    with ThreadPoolExecutor(2) as pool:  # these two wait for other processes
        display, training = (
            pool.submit(_run, "display", _display),
            pool.submit(_run, "training, GPU", _training),
        )
        checks = [
            _run("scoring", _scoring),
            _run("camera SDK", _camera_sdk),
            _run("cluster", _cluster),
            _run("disk", partial(_disk, folder)),
            _run("workspace", partial(_workspace, folder)),
        ]
        return [checks[0], display.result(), training.result(), *checks[1:]]


def _run(name: str, check: Callable[[], _Outcome]) -> Check:
    try:
        return Check(name, *check())
    except HsiLabError as error:
        return Check(name, "fault", str(error))
    except Exception as error:  # noqa: BLE001 (a broken library raises anything)
        return Check(name, "fault", f"{type(error).__name__}: {error}. Install hsi-lab again.")


def _scoring() -> _Outcome:
    """Score a simulated tray, from its files to its stages."""
    from classifiers.runtime import has_cuda, has_fast_int8, load_runtime
    from hsi_lab.batch.api import score
    from hsi_lab.tools.simulate import simulate

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        [tray] = simulate(scratch, trays=1, larvae=3, stages=["S5"])  # never a close call
        run = score(tray, workspace=None)
        found = run.failures[0].message if run.failures else dict(run.shots[0].stage_counts)
    if found != {tray.parent.name: 3}:
        return "fault", f"A simulated tray of 3 {tray.parent.name} gave {found}. Install hsi-lab again."
    where = "in int8" if has_fast_int8() else "in float32"
    if has_cuda():
        where = "on CUDA"
    versions = f"hsi-lab {__version__}, Python {platform.python_version()}"
    return "ok", f"{versions}, ONNX Runtime {load_runtime().__version__} {where}"


def _display() -> _Outcome:
    if not has_qt():
        return "absent", NO_QT
    if not has_display():
        return "absent", "Only the station needs one."
    check_display()
    return "ok", "The station's window can open."


def _training() -> _Outcome:
    if not has_extra("train"):
        return "absent", f"To train: {install_line('train')}"
    asked = subprocess.run(
        [sys.executable, "-c", _ASK_TORCH],
        capture_output=True,
        errors="replace",
        timeout=_TORCH_TIMEOUT_S,
        check=False,
    )
    if asked.returncode:
        cause = asked.stderr.strip().rpartition("\n")[2] or f"exit status {asked.returncode}"
        return "fault", f"PyTorch does not run ({cause}). Install it again, as pytorch.org describes."
    version, gpu = asked.stdout.splitlines()[-2:]
    return "ok", f"PyTorch {version} on {gpu or 'the processor; it finds no CUDA GPU'}"


def _camera_sdk() -> _Outcome:
    if not has_extra("cuvis"):
        return "absent", f"For --camera cuvis and .cu3s files, Cubert's SDK and: {install_line('cuvis')}"
    from acquisition.formats.cuvis_files import load_sdk

    load_sdk("The cuvis extra is installed, and needs")
    return "ok", "Cubert's cuvis SDK loads."


def _cluster() -> _Outcome:
    return (
        ("ok", "Dask is installed.")
        if has_extra("cluster")
        else ("absent", f"For --scheduler: {install_line('cluster')}")
    )


def _disk(folder: Path) -> _Outcome:
    check_writable(folder)
    place = nearest_existing(folder)
    free_gb = shutil.disk_usage(place).free / 1e9
    if free_gb < _LEAST_FREE_GB:
        return "fault", f"Only {free_gb:.2f} GB are free in {place}. Make room, or name another workspace."
    return "ok", f"{free_gb:.0f} GB are free in {place}."


def _workspace(folder: Path) -> _Outcome:
    from hsi_lab.workspace.backups import made_at
    from hsi_lab.workspace.database import fault_of
    from hsi_lab.workspace.locate import backups_in, is_workspace
    from hsi_lab.workspace.workspace import Workspace

    if not is_workspace(folder):
        return "absent", f"'score' or 'station' will make {folder}."
    with Workspace(folder) as workspace:
        workspace.database.check_whole()
        faults = workspace.models.faults() + workspace.finders.faults() + workspace.calibrations.faults()
        shots = sum(1 for _ in workspace.shots)  # reading each shows damage inside its values
    if faults:
        return "fault", " ".join(faults)
    backup = "It has no backup, since nothing has been entered."
    if backups := backups_in(folder):
        if fault := fault_of(backups[0]):
            return (
                "fault",
                f"{folder} is whole, but its backup {backups[0].name} is not ({fault}). Delete that.",
            )
        backup = f"Its last backup is of {made_at(backups[0]).astimezone():%Y-%m-%d %H:%M}."
    return "ok", f"{folder} is whole, with {counted(shots, 'shot')}. {backup}"
