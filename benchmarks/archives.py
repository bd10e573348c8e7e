"""The time and room that large archives and images take."""

import contextlib
import gzip
import os
import shutil
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from benchmarks.measure import (
    BINAUDIT,
    WORK,
    check,
    heading,
    is_selected,
    measure,
    option_parser,
    row,
    without_cpu,
)

QUIET = '{id: r, imports: {deny: "cuda*Peer*"}}'
RUNS = 9


class CannotRunError(Exception):
    """The row is skipped, and says why."""


def tool(name, *arguments):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        raise CannotRunError(f"needs {name}")
    if subprocess.run([path, *arguments], capture_output=True, check=False).returncode:
        raise CannotRunError(f"{name} failed; it may need root or a network")


def debian_tarball(options):
    if options.tarball:
        return options.tarball
    tarball = WORK / "minbase.tar.gz"
    if not tarball.exists():
        tool("debootstrap", "--variant=minbase", "bookworm", "root")
        tool("tar", "-C", "root", "--exclude=var/cache/apt/archives/*.deb", "-czf", "made.tgz", ".")
        shutil.move("made.tgz", tarball)
    return tarball


def debian_image(options):
    if options.image:
        return options.image
    with gzip.open(debian_tarball(options)) as packed, open("layer.tar", "wb") as layer:
        shutil.copyfileobj(packed, layer)
    tool("umoci", "init", "--layout", "oci")
    tool("umoci", "new", "--image", "oci:minbase")
    tool("umoci", "raw", "add-layer", "--image", "oci:minbase", "layer.tar")
    tool("umoci", "config", "--image", "oci:minbase", "--config.cmd", "/bin/sh")
    tool("tar", "-C", "oci", "-cf", "image.tar", ".")
    return "image.tar"


def copies(options, count):
    """Not links, which would be read once."""
    return [shutil.copy(debian_tarball(options), f"{number}.tar.gz") for number in range(count)]


def compared(ours, other, title, **how):
    costs = measure({"ours": ours, "other": other}, runs=RUNS, **how)
    ratio = costs["ours"].seconds / costs["other"].seconds
    return costs["ours"], f"{title}: {costs['other'].seconds:.2f} s", f"{ratio:.2f}"


def image(options):
    path = debian_image(options)
    with tarfile.open(path) as layout:
        largest = max(layout, key=lambda member: member.size)
        Path("layer.gz").write_bytes(layout.extractfile(largest).read())
    ours = [BINAUDIT, "check", "-p", "image", path]
    return compared(ours, ["gzip", "-dc", "layer.gz"], "`gzip -dc` of its layer")


def cost_of_cpu(options):
    path = debian_image(options)
    other = [BINAUDIT, *without_cpu(path)]
    return compared([BINAUDIT, "check", path], other, "without the CPU check")


def workers(options):
    command = [BINAUDIT, *check(QUIET, *copies(options, 4)), "--jobs"]
    return compared([*command, "2"], [*command, "1"], "1 worker")


def temporary_bytes(pid):
    """The files have no names, so they are found by their descriptors."""
    total = 0
    with contextlib.suppress(OSError):  # the process may end at any moment
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            status = descriptor.stat()
            if status.st_nlink == 0:
                total += status.st_size
    return total


def peak_temporary_megabytes(archives):
    command = [BINAUDIT, *check(QUIET, *archives), "--jobs", "2"]
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, temporary_bytes(process.pid))
            time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"exit {process.returncode}: {command[:6]}")
    return peak / 1e6


def room(options):
    archives = copies(options, 10)
    ten = peak_temporary_megabytes(archives)
    one = peak_temporary_megabytes(archives[:1])
    return f"{ten:.0f} MB", f"one archive: {one:.0f} MB", f"{ten / one:.2f}"


ROWS = {
    "`image` on a Debian minbase image": image,
    "No policy, on that image": cost_of_cpu,
    "Four Debian tarballs, 2 workers": workers,
    "Temporary space for ten Debian tarballs, 2 workers": room,
}


def main():
    parser = option_parser(__doc__)
    parser.add_argument(
        "--tarball", type=os.path.abspath, help="a Debian root as a tar.gz; else debootstrap's"
    )
    parser.add_argument(
        "--image", type=os.path.abspath, help="a tar of an OCI layout with one gzip layer"
    )
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    heading("Work", "binaudit", "Beside it", "Ratio")
    for name, cells in ROWS.items():
        if not is_selected(name, options):
            continue
        with tempfile.TemporaryDirectory(dir=WORK) as scratch, contextlib.chdir(scratch):
            try:
                row(name, *cells(options))
            except CannotRunError as reason:
                row(name, f"skipped: {reason}", "", "")


if __name__ == "__main__":
    main()
