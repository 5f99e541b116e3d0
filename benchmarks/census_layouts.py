"""How often a register in a random layout gets the clean file's verdicts, with and without a slip.

python -m benchmarks.census_layouts [FIRST_SEED]
"""

import sys
import tempfile
from contextlib import chdir

from benchmarks.harness import heading, row
from tests.support.register_layouts import outcomes

REGISTERS = 1000


def main(first_seed):
    heading("Registers", "Verdicts", "As the clean file's", "Withheld with a cause", "Wrong")
    seeds = range(first_seed, first_seed + REGISTERS)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, with_slips in (("With no slip", False), ("With one slip", True)):
            found = outcomes(seeds, folder, with_slips=with_slips)
            shares = (f"{found[kind] / found.total():.1%}" for kind in ("same", "withheld"))
            row(name, f"{found.total():,}", *shares, found["wrong"])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
