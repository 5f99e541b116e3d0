"""Set up `.venv` beside the project and run a task in it. Needs only Python 3.11 or later.

python scripts/bootstrap.py demo      install, then score the sample cubes and report their census
python scripts/bootstrap.py station   install, then open the live window on the simulator
python scripts/bootstrap.py test      install with training, then run the tests
python scripts/bootstrap.py lint      install the linters, then run them and build the manual
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
TASKS = {
    "demo": (
        ".",
        ["hsi-lab score sample_cubes --pictures", "hsi-lab census sample_cubes/register.csv --out census"],
    ),
    "station": (".", ["hsi-lab station"]),
    "test": (".[test]", ["pytest -n auto --maxprocesses 4 --dist loadfile"]),
    "lint": (
        ".[test,lint]",
        ["ruff check .", "ruff format --check .", "mypy", "lint-imports", "zensical build --strict"],
    ),
}
QT_LIBRARIES = [
    *("fonts-dejavu-core", "libdbus-1-3", "libfontconfig1", "libgl1", "libglib2.0-0", "libice6", "libsm6"),
    *("libx11-xcb1", "libxext6", "libxkbcommon-x11-0", "libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1"),
    *("libxcb-randr0", "libxcb-render-util0", "libxcb-shape0", "libxcb-xinerama0"),
]


def run(*command: object) -> None:
    """Run a command in the project's folder, and end with its status if it fails."""
    if status := subprocess.call(list(map(str, command)), cwd=ROOT):
        sys.exit(status)


def install_qt_libraries() -> None:
    """Install the system libraries that Qt's wheels need, on Debian and Ubuntu. Other desktops have them."""
    if not shutil.which("apt-get"):
        return
    plugin = next(TOOLS.parent.glob("lib/*/site-packages/PyQt5/Qt5/plugins/platforms/libqxcb.so"), None)
    if plugin is None:  # PyQt5 has no wheel for this machine
        return
    linked = subprocess.run(["ldd", plugin], capture_output=True, text=True, check=False).stdout
    if "not found" in linked or not any(Path("/usr/share/fonts").rglob("*.ttf")):
        print("Installing Qt's system libraries ...", file=sys.stderr, flush=True)
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", *QT_LIBRARIES)


def main(task: str) -> None:
    """Install what a task needs, and run its commands."""
    package, commands = TASKS[task]
    if not any(TOOLS.glob("pip*")):
        run(sys.executable, "-m", "venv", TOOLS.parent)
    print(f"Installing into {TOOLS.parent} ...", file=sys.stderr, flush=True)
    run(TOOLS / "python", "-m", "pip", "install", "--quiet", "--editable", package)
    if task in ("station", "test"):
        install_qt_libraries()
    if task == "test":  # each of its processes has one core
        os.environ["OMP_NUM_THREADS"] = "1"
    for tool, *arguments in map(str.split, commands):
        run(TOOLS / tool, *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11) or len(sys.argv) != 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    main(sys.argv[1])
