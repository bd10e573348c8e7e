"""Learns a policy from each of some published releases, and checks the next release with it.

    python -m benchmarks.init_pairs            # the pinned pairs, fetched by pip and npm
    python -m benchmarks.init_pairs OLD NEW    # any two files, or several such pairs

Each finding that is printed should be a true change between the two releases.
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import binaudit
from tests.fixtures.published import CACHE, fetch

WHEELS = [
    ("cffi", "1.16.0", "1.17.0"),
    ("charset-normalizer", "3.4.4", "3.4.5"),
    ("h5py", "3.12.1", "3.13.0"),
    ("lxml", "5.3.0", "5.3.1"),
    ("orjson", "3.10.17", "3.10.18"),
    ("pillow", "11.1.0", "11.2.1"),
    ("psycopg2-binary", "2.9.9", "2.9.10"),
    ("pyzmq", "26.2.1", "26.3.0"),
    ("shapely", "2.0.7", "2.1.0"),
]
NPM_PACKAGES = [
    ("@img/sharp-linux-x64", "0.33.4", "0.33.5"),
    ("@rollup/rollup-linux-x64-gnu", "4.40.0", "4.40.1"),
    ("argon2", "0.41.0", "0.41.1"),
    ("bufferutil", "4.0.8", "4.0.9"),
    ("leveldown", "6.1.0", "6.1.1"),
    ("utf-8-validate", "6.0.4", "6.0.5"),
]


def from_npm(name: str, version: str) -> Path:
    path = CACHE / f"{name.removeprefix('@').replace('/', '-')}-{version}.tgz"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        command = ["npm", "pack", "--silent", f"{name}@{version}"]
        subprocess.run(command, cwd=CACHE, check=True, stdout=subprocess.DEVNULL)
    return path


def pinned_pairs() -> Iterator[tuple[Path, Path]]:
    for name, old, new in WHEELS:
        yield fetch(f"{name}=={old}"), fetch(f"{name}=={new}")
    for name, old, new in NPM_PACKAGES:
        yield from_npm(name, old), from_npm(name, new)


def compare(old: Path, new: Path, policy: Path) -> bool:
    """Prints what the policy of the old release finds in the new one. True if that passes."""
    with policy.open("w") as stream:
        subprocess.run([sys.executable, "-m", "binaudit", "init", old], stdout=stream, check=True)
    own = binaudit.audit([old], policy=policy)
    if own.exit_code or any(finding.active for finding in own.findings):
        sys.exit(f"{old.name} does not pass its own policy")

    report = binaudit.audit([new], policy=policy)
    print(f"{old.name} -> {new.name}: exit {report.exit_code}")
    files = defaultdict(list)
    for finding in report.findings:
        if finding.active:
            what = f"{finding.severity} {finding.status} {finding.rule} {finding.subject}"
            files[what].append(finding.file.rpartition("!")[2])
    for what, names in sorted(files.items()):
        print(f"    {what}: {len(names)}, as {names[0]}")
    for error in report.errors:
        print(f"    {error.message}")
    return report.exit_code == 0


def main() -> None:
    given = [Path(argument) for argument in sys.argv[1:]]
    pairs = zip(given[::2], given[1::2], strict=True) if given else pinned_pairs()
    with tempfile.TemporaryDirectory() as scratch:
        passed = [compare(old, new, Path(scratch, "binaudit.yaml")) for old, new in pairs]
    print(f"{sum(passed)} of {len(passed)} next releases pass")


if __name__ == "__main__":
    main()
