"""Times whole commands. Runs are interleaved, so that a change in load hits all of them alike."""

import argparse
import compileall
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
WORK = REPOSITORY / "build/bench"
BINAUDIT = str(Path(sys.executable).with_name("binaudit"))

COMPLETE_STATUSES = (0, 1)
SLOW_SECONDS = 10
SLOW_RUNS = 3
SAMPLE_SECONDS = 0.02


@dataclass(frozen=True, kw_only=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"

    def relative_to(self, other):
        time_ratio = self.seconds / other.seconds
        memory_ratio = self.megabytes / other.megabytes
        return f"{time_ratio:.2f} time, {memory_ratio:.2f} memory"


def option_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold every word")
    return parser


def parse_options(description, *, runs):
    parser = option_parser(description)
    parser.add_argument("--runs", type=int, default=runs, help="how often to run each command")
    parser.add_argument(
        "--beside",
        metavar="PATH",
        type=executable,
        help="another binaudit, such as the last release, to run interleaved with this one",
    )
    return parser.parse_args()


def executable(name):
    path = shutil.which(name)
    if path is None:
        raise argparse.ArgumentTypeError(f"{name} is not a program")
    return os.path.abspath(path)


def is_selected(name, options):
    return all(word in name for word in options.words)


def peer(name):
    """The program's path, or None."""
    peers = REPOSITORY / "build/peers"
    places = [peers / "bin", *peers.glob("lib/*/site-packages/nvidia/*/bin"), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, places)))


def run_once(command, statuses=COMPLETE_STATUSES):
    """Wall time, and the peak memory of the largest single process."""
    # A child starts with its parent's peak memory, so the small `time` is the parent, not Python.
    # It sees every descendant that was waited for, and binaudit waits for all of its own.
    gnu_time = shutil.which("time") or sys.exit("needs GNU time")
    peak_file = WORK / "peak"
    start = time.perf_counter()
    done = subprocess.run(
        [gnu_time, "-f", "%M", "-o", peak_file, *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=False,
    )
    seconds = time.perf_counter() - start
    if done.returncode not in statuses:
        sys.exit(f"exit {done.returncode}: {command[:6]}")
    kibibytes = int(peak_file.read_text().split()[-1])
    return Cost(seconds=seconds, megabytes=kibibytes * 1024 / 1e6)


def run_tree_once(command, statuses=COMPLETE_STATUSES):
    """Processor time and peak memory, both summed over the command and its descendants."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    kibibytes = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            kibibytes = max(kibibytes, tree_kibibytes(child.pid))
            time.sleep(SAMPLE_SECONDS)
    if child.returncode not in statuses:
        sys.exit(f"exit {child.returncode}: {command[:6]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(seconds=seconds, megabytes=kibibytes * 1024 / 1e6)


def tree_kibibytes(pid):
    """The proportional set size, in which a page that forked workers share counts once."""
    total = 0
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        memory = Path(f"/proc/{pid}/smaps_rollup").read_text()
        total += sum(map(int, re.findall(r"^Pss: +(\d+)", memory, re.MULTILINE)))
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            total += tree_kibibytes(child)
    return total


def measure(commands, *, runs, statuses=COMPLETE_STATUSES, run=run_once):
    """Each named command's median time and highest memory. A slow one is run fewer times."""
    compileall.compile_dir(REPOSITORY / "src", quiet=1)  # as pip does for an ordinary install
    samples = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            earlier = samples[name]
            if len(earlier) < SLOW_RUNS or earlier[0].seconds < SLOW_SECONDS:
                earlier.append(run(command, statuses))
    return {name: summarise(costs) for name, costs in samples.items()}


def summarise(costs):
    return Cost(
        seconds=statistics.median(cost.seconds for cost in costs),
        megabytes=max(cost.megabytes for cost in costs),
    )


def check(rules, *arguments):
    """The arguments that make binaudit check these rules."""
    policy = WORK / f"policy-{zlib.crc32(rules.encode()):08x}.yaml"
    policy.write_text(f"rules: [{rules}]")
    return ["check", "-p", policy, *arguments]


def without_cpu(*arguments):
    """The arguments of a run like one with no policy, that reads no machine code."""
    policy = WORK / "without-cpu.yaml"
    policy.write_text("extends: default\nrules: [{id: processor, severity: off}]")
    return ["check", "-p", policy, *arguments]


def heading(*titles):
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
