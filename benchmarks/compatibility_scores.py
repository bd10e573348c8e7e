"""Scores binaudit and abidiff on pairs of published releases, each a break or sound.

A pair is a directory. Its `old` and `new` are two installed releases, with `lib` and `include`,
and the first line of its file `label` is `break` or `sound`.
"""

import argparse
import subprocess
from pathlib import Path

from benchmarks.measure import BINAUDIT, heading, row

# The bits of abidiff's exit status.
ERROR = 1 | 2
CHANGED = 4
INCOMPATIBLE = 8


def status(*command):
    return subprocess.run(command, capture_output=True, check=False).returncode


def ask_binaudit(old, new):
    answer = status(BINAUDIT, "check", "-p", "abi", new, "--against", old)
    return {0: "pass", 1: "fail"}.get(answer, "unknown")


def library(release):
    (path,) = {one.resolve() for one in (release / "lib").glob("*.so*")}
    return path


def ask_abidiff(old, new):
    """With the headers it passes over private types, and without added symbols over additions."""
    headers = ("--headers-dir1", old / "include", "--headers-dir2", new / "include")
    return status("abidiff", "--no-added-syms", *headers, library(old), library(new))


def gate(answer, failing_bits):
    if answer < 0 or answer & ERROR:
        return "unknown"
    return "fail" if answer & failing_bits else "pass"


def verdicts(pair):
    old, new = pair / "old", pair / "new"
    abidiff = ask_abidiff(old, new)
    return {
        "binaudit": ask_binaudit(old, new),
        "binaudit, without the headers": ask_binaudit(old / "lib", new / "lib"),
        "abidiff, bit 4 or 8": gate(abidiff, CHANGED | INCOMPATIBLE),
        "abidiff, bit 8": gate(abidiff, INCOMPATIBLE),
    }


def right_verdict(pair):
    label = (pair / "label").read_text().splitlines()[0]
    return {"break": "fail", "sound": "pass"}[label]


def tally(said):
    return " / ".join(str(said.count(one)) for one in ("pass", "fail", "unknown"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path)
    pairs = parser.parse_args().pairs
    said = {pair: verdicts(pair) for pair in pairs}
    sound = [pair for pair in pairs if right_verdict(pair) == "pass"]
    breaks = [pair for pair in pairs if right_verdict(pair) == "fail"]
    tools = list(said[pairs[0]])

    heading("Tool", "Sound: pass / fail / unknown", "Breaks: pass / fail / unknown")
    for tool in tools:
        row(tool, *(tally([said[pair][tool] for pair in group]) for group in (sound, breaks)))
    for tool in tools:
        wrong = [pair.name for pair in pairs if said[pair][tool] != right_verdict(pair)]
        print(f"\nWrong with {tool}: {', '.join(wrong) or 'none'}")


if __name__ == "__main__":
    main()
