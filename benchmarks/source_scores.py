"""The lines of a real library's calls of imports, against objdump and addr2line."""

import argparse
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import binaudit
from benchmarks.measure import heading, row
from tests.fixtures.workspace import run

IMPORTS_OF_A_RULE = 50  # binaudit follows no more
USE = re.compile(r"^ +(\w+):\t.*<([\w.]+)@(?:plt|[A-Z][\w.]+)>$", re.MULTILINE)
FRAME = re.compile(r"^(.+):(\d+)", re.MULTILINE)


def witnessed_lines(library, debug):
    """By import: the file's name and the line of each use, and of what that is inlined into."""
    code = run("objdump", "-d", "-j", ".text", "--no-show-raw-insn", library).stdout
    listed = run("nm", "-D", "--undefined-only", "-j", "--without-symbol-versions", library)
    imports = set(listed.stdout.split())
    uses = [(address, name) for address, name in USE.findall(code) if name in imports]
    addresses = "\n".join(address for address, _ in uses)
    answers = run("llvm-addr2line", "-a", "-i", "-e", debug, input=addresses).stdout
    lines = defaultdict(set)
    for (_, name), answer in zip(uses, re.split(r"(?m)^0x\w+$", answers)[1:], strict=True):
        frames = {(Path(file).name, int(line)) for file, line in FRAME.findall(answer)}
        lines[name] |= {frame for frame in frames if frame[1]}
    return {name: found for name, found in lines.items() if found}


def our_lines(library, debug, names):
    starts = range(0, len(names), IMPORTS_OF_A_RULE)
    rules = [
        f"{{id: r{start}, imports: {{deny: {names[start : start + IMPORTS_OF_A_RULE]}}}}}"
        for start in starts
    ]
    with tempfile.TemporaryDirectory() as directory:
        policy = Path(directory, "binaudit.yaml")
        policy.write_text(f"rules: [{', '.join(rules)}]")
        report = binaudit.audit(library, policy, debug=debug)
    return {
        finding.subject: {(Path(one.file).name, one.line) for one in finding.source if one.file}
        for finding in report.findings
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+", metavar="LIBRARY[:DEBUG_FILE]")
    heading("Library", "Imports with a line", "Given one", "Lines given", "Witnessed")
    for argument in parser.parse_args().libraries:
        library, _, debug = argument.partition(":")
        theirs = witnessed_lines(library, debug or library)
        ours = our_lines(library, debug or library, sorted(theirs))
        placed = sum(map(bool, ours.values()))
        agreed = sum(len(lines & theirs[name]) for name, lines in ours.items())
        row(Path(library).name, len(theirs), placed, sum(map(len, ours.values())), agreed)


if __name__ == "__main__":
    main()
