"""Print every table of docs/methods/performance.md, in its order. It takes about two hours on 2 cores.

    python -m benchmarks.all PEERS.py [PHOTOS]

PHOTOS is the folder for photos.py, which is left out without it. Needs the `benchmark` extra and a display.
"""

import subprocess
import sys


def main(peers, photos=None):
    parts = [
        ("scoring", peers),
        ("accuracy",),
        ("training",),
        *([("photos", photos)] if photos else []),
        ("breadth",),
        ("reading",),
        ("archive",),
        ("station",),
        ("census",),
        ("bands", "speed"),
    ]
    failed = []
    for name, *arguments in parts:
        print(f"\n## {name}\n", flush=True)
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *arguments]):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
