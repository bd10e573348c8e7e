"""The long comparison: python -m tests.loader.verdicts"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.loader.verdicts.building import DRIVERS, Builder
from tests.loader.verdicts.comparing import compare

BATCH = 250
VERDICTS = ("pass", "fail", "unknown")


def results_of(libc, first, count, directory):
    """Those of `count` scenarios. A seed that cannot be built is made up for by a later one."""
    builder = Builder(directory / "parts")
    results = []
    while missing := count - len({result.seed for result in results}):
        seeds = range(first, first + min(BATCH, missing))
        results += compare(libc, seeds, builder, directory)
        first = seeds.stop
    return results


def summarize(results):
    counts = Counter((result.setting, result.loads, result.verdict) for result in results)
    for setting in sorted({result.setting for result in results}):
        for loads, word in ((True, "loads"), (False, "refuses")):
            cells = [f"{counts[setting, loads, verdict]} {verdict}" for verdict in VERDICTS]
            print(f"{setting}: of those that the loader {word}, {', '.join(cells)}")
    print(f"seeds {results[0].seed} to {results[-1].seed}", flush=True)


def main():
    parser = argparse.ArgumentParser(description="Compares binaudit's verdict with the loader's.")
    parser.add_argument("--libc", choices=DRIVERS, help="only this one")
    parser.add_argument("--count", type=int, default=2000, help="scenarios for each libc")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--keep", type=Path, help="build in this directory, and leave the files")
    parser.add_argument("--unknown", action="store_true", help="also list the undecided")
    options = parser.parse_args()

    any_wrong = False
    for libc in [options.libc] if options.libc else DRIVERS:
        with tempfile.TemporaryDirectory() as scratch:
            directory = (options.keep or Path(scratch)).absolute()
            results = results_of(libc, options.first, options.count, directory)
        for result in results:
            any_wrong |= result.is_wrong
            if result.is_wrong or (options.unknown and result.verdict == "unknown"):
                print(result)
        summarize(results)
    return int(any_wrong)


if __name__ == "__main__":
    sys.exit(main())
