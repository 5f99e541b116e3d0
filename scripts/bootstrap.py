"""Set up `.venv` beside the project and run a task in it. Needs only Python 3.11 or later.

python scripts/bootstrap.py demo    install, then score the sample cubes
python scripts/bootstrap.py test    install with training, then run the tests
python scripts/bootstrap.py lint    install the linters, then run them
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
TASKS = {
    "demo": (".", ["hsi-lab score sample_cubes --pictures"]),
    "test": (".[test]", ["pytest"]),
    "lint": (".[test,lint]", ["ruff check .", "ruff format --check .", "mypy", "lint-imports"]),
}


def run(*command: object) -> None:
    if status := subprocess.call(list(map(str, command)), cwd=ROOT):
        sys.exit(status)


def main(task: str) -> None:
    package, commands = TASKS[task]
    if not any(TOOLS.glob("pip*")):
        run(sys.executable, "-m", "venv", TOOLS.parent)
    print(f"Installing into {TOOLS.parent} ...", file=sys.stderr, flush=True)
    run(TOOLS / "python", "-m", "pip", "install", "--quiet", "--editable", package)
    for tool, *arguments in map(str.split, commands):
        run(TOOLS / tool, *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11) or len(sys.argv) != 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    main(sys.argv[1])
