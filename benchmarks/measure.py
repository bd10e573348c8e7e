"""Times whole commands. Runs are interleaved, so that a change in the machine's load hits all alike."""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
WORK = REPOSITORY / "build/bench"
BINAUDIT = str(Path(sys.executable).with_name("binaudit"))


@dataclass
class Cost:
    seconds: float  # the median
    megabytes: float  # the largest single process

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def peer(name):
    """The program's path, or None."""
    peers = REPOSITORY / "build/peers"
    places = [peers / "bin", *peers.glob("lib/*/site-packages/nvidia/*/bin"), os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, places)))


def once(command, statuses):
    start = time.perf_counter()
    # Through a small process: a child starts with its parent's peak memory.
    timed = [
        shutil.which("time") or sys.exit("needs GNU time"),
        "-f",
        "%M",
        "-o",
        WORK / "peak",
        *command,
    ]
    status = subprocess.run(
        timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False
    ).returncode
    seconds = time.perf_counter() - start
    if status not in statuses:
        sys.exit(f"exit {status}: {command[:6]}")
    return seconds, int((WORK / "peak").read_text().split()[-1]) * 1024 / 1e6


def measure(*commands, runs, statuses=(0, 1)):
    """A command that takes over ten seconds is run three times at most."""
    compileall.compile_dir(REPOSITORY / "src", quiet=1)  # as pip does for an ordinary install
    samples = [[] for _ in commands]
    for _ in range(runs):
        for command, own in zip(commands, samples, strict=True):
            if len(own) < 3 or own[0][0] < 10:
                own.append(once(command, statuses))
    return [Cost(statistics.median(s for s, _ in own), max(m for _, m in own)) for own in samples]


def check(rules, *paths):
    policy = WORK / f"policy-{abs(hash(rules))}.yaml"
    policy.write_text(f"rules: [{rules}]")
    return [BINAUDIT, "check", "-p", policy, *paths]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
