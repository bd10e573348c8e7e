"""Ten times the work should take at most twelve times the time."""

import os
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import (
    BINAUDIT,
    WORK,
    check,
    heading,
    is_selected,
    measure,
    parse_options,
    row,
)
from tests.fixtures.workspace import lib, run, write

QUIET = '{id: r, imports: {deny: "cuda*Peer*"}, resolves: true}'
RUNS = 3


@dataclass(frozen=True, kw_only=True)
class Dimension:
    name: str
    count: int  # the smaller of the two sizes
    prepare: Callable  # makes the input of a size, and returns binaudit's arguments


def library_exporting(count):
    variables = "".join(f".globl v{number}\nv{number}: .byte 0\n" for number in range(count))
    run("as", "-o", "many.o", input=f".data\n{variables}")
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


def symbols(count):
    return check("{id: r, exports: {allow: 'v*'}}", library_exporting(count))


def patterns(count):
    lines = "".join(f"w{number}_*\nw{number}\n" for number in range(count // 2))
    path = write(f"{count}.txt", lines).absolute()
    return check(f"{{id: r, exports: {{deny: 'file:{path}'}}}}", library_exporting(10_000))


def findings(count):
    return check("{id: r, exports: {deny: 'v*'}}", library_exporting(count), "-f", "json")


def plugins(count, *, options="true"):
    """Half are plugins. They share a chain of the others, and each file has an undefined import."""
    directory = Path(f"plugins-{count}")
    if not directory.exists():
        directory.mkdir()
        run("as", "-o", "import.o", input=".data\n.dc.a undefined\n")
        link = ["ld", "-shared", "import.o", "-rpath", "$ORIGIN"]
        needed = []
        for number in range(count // 2):
            name = f"lib{number}.so"
            run(*link, *needed, "-soname", name, "-o", directory / name)
            needed = [directory / name]
        for number in range(count // 2):
            run(*link, *needed, "-soname", f"{number}.so", "-o", directory / f"{number}.so")
    return check(f"{{id: r, resolves: {options}}}", str(directory))


def plugins_with_symbols(count):
    return plugins(count, options="{symbols: true}")


DIMENSIONS = [
    Dimension(name="Files", count=1_000, prepare=files),
    Dimension(name="Symbols", count=100_000, prepare=symbols),
    Dimension(name="Archive members", count=20_000, prepare=members),
    Dimension(name="Patterns", count=2_000, prepare=patterns),
    Dimension(name="Findings", count=20_000, prepare=findings),
    Dimension(name="Plugins and libraries", count=200, prepare=plugins),
    Dimension(name="The same, with `symbols`", count=200, prepare=plugins_with_symbols),
]


def run_dimension(dimension, beside):
    """The cells of its row."""
    arguments = {
        "small": dimension.prepare(dimension.count),
        "large": dimension.prepare(10 * dimension.count),
    }
    commands = {}
    for size in arguments:
        commands[size] = [BINAUDIT, *arguments[size]]
        if beside:
            commands[f"{size} beside"] = [beside, *arguments[size]]
    costs = measure(commands, runs=RUNS)

    ratio = costs["large"].seconds / costs["small"].seconds
    cells = [dimension.name, f"{dimension.count:,}", costs["small"], costs["large"], f"{ratio:.1f}"]
    if beside:
        for size in arguments:
            other = costs[f"{size} beside"]
            cells += [other, costs[size].relative_to(other)]
    return cells


def main():
    options = parse_options(__doc__)
    WORK.mkdir(parents=True, exist_ok=True)
    titles = ["What grows", "From", "Cost", "At ten times", "Ratio"]
    if options.beside:
        titles += ["The other binaudit", "Ours over it", "It, at ten times", "Ours over it"]
    heading(*titles)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        os.chdir(scratch)
        for dimension in DIMENSIONS:
            if is_selected(dimension.name, options):
                row(*run_dimension(dimension, options.beside))


if __name__ == "__main__":
    main()
