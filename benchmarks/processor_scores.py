"""`runs_on: {cpu}` against qemu, on seeded builds."""

import argparse
import contextlib
import resource
import tempfile
from collections import Counter

from benchmarks.measure import heading, row
from tests.fixtures.processors import trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=2000, help="the first seed")
    parser.add_argument("--count", type=int, default=300)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        results = list(trials(range(options.first, options.first + options.count)))

    heading("Machine", "It runs: pass / fail", "It dies: pass / fail")
    for machine in sorted({one.build.machine for one in results}):
        tally = Counter((one.dies, one.fails) for one in results if one.build.machine == machine)
        row(machine, *(f"{tally[dies, False]} / {tally[dies, True]}" for dies in (False, True)))
    print()
    for one in results:
        if one.dies != one.fails:
            wrong = "dies and passes" if one.dies else "runs and fails"
            print(f"{wrong} on {one.level}: {one.build.directory}, {one.build.description}")


if __name__ == "__main__":
    main()
