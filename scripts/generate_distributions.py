"""Regenerate the table of distributions from a checkout of mayeut/pep600_compliance.

python scripts/generate_distributions.py PATH/TO/pep600_compliance

To add a release, first list it in src/binaudit/loader/distributions.py.
"""

import json
import subprocess
import sys
from pathlib import Path

from binaudit.loader.distributions import FAMILIES, NAMES, split_version
from binaudit.names.versions import parse_release

TABLE = Path(__file__).resolve().parents[1] / "src/binaudit/loader/distributions.json"
REBUILDS_OF_RHEL = ("rhubi", "almalinux", "rockylinux", "oraclelinux")
# The source has no Alpine, and musl has no versions. These are its ports, each with its first
# release among those listed.
ALPINE_SINCE = {
    "aarch64": "3.18",
    "armv7l": "3.18",
    "i686": "3.18",
    "loongarch64": "3.21",
    "ppc64le": "3.18",
    "riscv64": "3.20",
    "s390x": "3.18",
    "x86_64": "3.18",
}


def images_of(name: str) -> list[str]:
    family, _, release = name.partition("-")
    if family != "rhel":
        return [name]
    images = [f"{rebuild}-{release}" for rebuild in REBUILDS_OF_RHEL]
    return [*images, "manylinux-2014"] if release == "7" else images  # which is CentOS 7


def versions_in(path: Path) -> set[str]:
    image = json.loads(path.read_text())
    versions = {f"{family}_{one}" for family in FAMILIES for one in image["symbols"][family]}
    # A version above glibc's own was backported for a few symbols, and lacks the rest.
    own = parse_release(image["glibc_version"])
    newer = [one for one in image["symbols"]["GLIBC"] if (parse_release(one) or ()) > own]
    return versions - {f"GLIBC_{one}" for one in newer}


def newest_of_each_series(versions: set[str]) -> str:
    newest = {split_version(one)[0]: one for one in sorted(versions, key=split_version)}
    return " ".join(newest.values())


def row(name: str, cache: Path) -> dict[str, str]:
    """By machine. Where several images stand for one system, a version must be in them all."""
    if name.startswith("alpine-"):
        release = parse_release(name.removeprefix("alpine-"))
        return {port: "" for port, since in ALPINE_SINCE.items() if parse_release(since) <= release}
    by_machine = {}
    for directory in sorted(cache.iterdir()):
        paths = [directory / f"{image}.json" for image in images_of(name)]
        if found := [versions_in(path) for path in paths if path.exists()]:
            by_machine[directory.name] = newest_of_each_series(set.intersection(*found))
    if not by_machine:
        sys.exit(f"{cache} has nothing for {name}")
    return by_machine


def build(checkout: Path) -> dict:
    commit = subprocess.check_output(["git", "-C", checkout, "rev-parse", "HEAD"], text=True)
    return {
        "credit": "Figures from github.com/mayeut/pep600_compliance (Matthieu Darbois, MIT "
        f"licence), commit {commit.strip()}. Alpine's rows are not from there",
        "generated_by": "scripts/generate_distributions.py",
        "systems": {name: row(name, checkout / "cache") for name in NAMES},
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    TABLE.write_text(json.dumps(build(Path(sys.argv[1])), indent=1) + "\n")
