"""Print every table of docs/methods/performance.md and benchmarks/timings.md.

    python -m benchmarks.all

It takes about half an hour on 2 cores, and needs the `benchmark` extra and a display. The other pages of
docs/methods name the script behind each of their figures.
"""

import argparse
import subprocess
import sys

COMMANDS = ("scoring headline steps reading", "reading", "archive", "station", "census", "breadth")


def main():
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    failed = []
    for name, *arguments in map(str.split, COMMANDS):
        print(f"\n## {name}\n", flush=True)
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *arguments]):
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
