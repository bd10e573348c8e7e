"""Ten times the work should take at most twelve times the time."""

import os
import tempfile
import zipfile

from benchmarks.measure import WORK, check, measure, row
from tests.fixtures.workspace import lib, run, write

QUIET = '{id: r, imports: {deny: "cuda*Peer*"}, resolves: true}'


def exporting(count):
    run(
        "as",
        "-o",
        "many.o",
        input=".data\n" + "".join(f".globl v{n}\nv{n}: .byte 0\n" for n in range(count)),
    )
    run("ld", "-shared", "many.o", "-o", f"exports-{count}.so")
    return f"exports-{count}.so"


def files(count):
    data = lib("a.so").read_bytes()
    for number in range(count):
        write(f"files-{count}/{number}.so", data)
    return check(QUIET, f"files-{count}")


def members(count):
    with zipfile.ZipFile(f"{count}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(lib("a.so"))
        for number in range(count):
            archive.writestr(f"d{number % 100}/{number}.txt", "text" * 50)
    return check(QUIET, f"{count}.zip")


def patterns(count):
    path = write(f"{count}.txt", "".join(f"w{n}_*\nw{n}\n" for n in range(count // 2))).absolute()
    return check(f"{{id: r, exports: {{deny: 'file:{path}'}}}}", exporting(10_000))


DIMENSIONS = {
    "Files": (1_000, files),
    "Symbols": (100_000, lambda count: check("{id: r, exports: {allow: 'v*'}}", exporting(count))),
    "Archive members": (20_000, members),
    "Patterns": (2_000, patterns),
    "Findings": (
        20_000,
        lambda count: check("{id: r, exports: {deny: 'v*'}}", exporting(count), "-f", "json"),
    ),
}


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    row("What grows", "From", "Cost", "At ten times", "Ratio")
    row(*["---"] * 5)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        os.chdir(scratch)
        for name, (count, prepare) in DIMENSIONS.items():
            small, large = measure(prepare(count), prepare(10 * count), runs=3)
            row(name, f"{count:,}", small, large, f"{large.seconds / small.seconds:.1f}")


if __name__ == "__main__":
    main()
