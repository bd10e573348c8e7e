"""Scores binaudit and abidiff on pairs of releases, each labelled as a break or as harmless."""

import shutil
import tempfile
from contextlib import chdir

from benchmarks.measure import WORK, heading, row
from tests.fixtures import pairs
from tests.fixtures.pairs import PAIRS
from tests.fixtures.workspace import run

# The bits of abidiff's exit status.
ERROR = 1 | 2
CHANGED = 4
INCOMPATIBLE = 8


def ask_abidiff(pair):
    """With the headers it passes over private types, and without added symbols over additions."""
    done = run(
        "abidiff",
        "--no-added-syms",
        *("--headers-dir1", pair.sources("old") / "include"),
        *("--headers-dir2", pair.sources("new") / "include"),
        *(f"{side}/{pair.library}" for side in pairs.SIDES),
        check=False,
    )
    return done.returncode


def gate(status, failing_bits):
    if status < 0 or status & ERROR:
        return "unknown"
    return "fail" if status & failing_bits else "pass"


def score(tool, verdicts):
    """Prints a row, and returns the names of the pairs that the tool did not get right."""
    results = list(zip(PAIRS, verdicts, strict=True))
    breaks = [verdict for pair, verdict in results if pair.breaks]
    harmless = [verdict for pair, verdict in results if not pair.breaks]
    row(
        tool,
        f"{breaks.count('fail')} of {len(breaks)}",
        f"{harmless.count('pass')} of {len(harmless)}",
        verdicts.count("unknown"),
    )
    return [pair.name for pair, said in results if said != ("fail" if pair.breaks else "pass")]


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch, chdir(scratch):
        pairs.build_releases()
        confirmed = pairs.for_each(PAIRS, lambda pair: pairs.client_notices(pair) == pair.breaks)
        print(f"{len(PAIRS)} pairs; a client confirms the label of {sum(confirmed)}")

        found = pairs.findings("new", "old")
        tools = {"binaudit": [pairs.verdict(found[pair.library]) for pair in PAIRS]}
        if shutil.which("abidiff"):
            print(run("abidiff", "--version").stdout.strip())
            statuses = pairs.for_each(PAIRS, ask_abidiff)
            tools["abidiff, bit 4 or 8"] = [gate(one, CHANGED | INCOMPATIBLE) for one in statuses]
            tools["abidiff, bit 8"] = [gate(one, INCOMPATIBLE) for one in statuses]
        else:
            print("left out abidiff: it is not installed")

    heading("Tool", "Breaks that fail", "Harmless pairs that pass", "No answer")
    wrong = {tool: score(tool, verdicts) for tool, verdicts in tools.items()}
    for tool, names in wrong.items():
        print(f"\nWrong with {tool}: {', '.join(names) or 'none'}")


if __name__ == "__main__":
    main()
