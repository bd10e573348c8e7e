"""Ten times the work should take at most twelve times the processor time and memory.

Both are of the whole process tree. Start-up is the same command on the least input.
"""

import os
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from benchmarks.measure import (
    BINAUDIT,
    WORK,
    Cost,
    check,
    heading,
    is_selected,
    measure,
    parse_options,
    row,
    run_tree_once,
)
from tests.fixtures.workspace import FUNCTION, defining, lib, run, write

QUIET = '{id: r, imports: {deny: "cuda*Peer*"}, resolves: true}'
RUNS = 5
LEAST = 4
MARK = "000000"  # in a template, where each copy has its own number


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


def numbered(number):
    return f"{number:0{len(MARK)}}"


def write_copies(template, directory, count):
    data = template.read_bytes()
    for number in map(numbered, range(count)):
        path = f"{directory}/{template.name.replace(MARK, number)}"
        write(path, data.replace(MARK.encode(), number.encode()))
    return directory


def libraries_under_abi(count):
    for side, body in (("old", "return x;"), ("new", "return x + 1;")):
        source = f"int f{MARK}(int x) {{ {body} }}"
        write_copies(lib(f"lib{MARK}.so", source, "-g"), f"{side}-{count}", count)
    return ["check", "-p", "abi", f"new-{count}", "--against", f"old-{count}"]


def files_with_debug(count):
    build_id = f"build {MARK}".encode().hex()
    library = lib(f"lib{MARK}.so", FUNCTION, "-g", f"-Wl,--build-id=0x{build_id}")
    debug = Path(f"lib{MARK}.debug")
    run("objcopy", "--only-keep-debug", library, debug)
    run("strip", library)
    return check(
        "{id: r, symbols: {deny: 'debug_*'}}",
        write_copies(library, f"stripped-{count}", count),
        "--debug",
        write_copies(debug, f"debug-{count}", count),
    )


def rule_for_each_file(count):
    library = lib(f"lib{MARK}.so", defining(f"f{MARK}"))
    rules = (
        f"{{id: r{number}, files: lib{number}.so, exports: {{allow: f{number}}}}}"
        for number in map(numbered, range(count))
    )
    return check(", ".join(rules), write_copies(library, f"ruled-{count}", count))


def waivers(count):
    library = library_exporting(count)
    lines = ["rules: [{id: r, exports: {deny: 'v*'}}]", "waivers:"]
    for number in range(count):
        lines.append(f"- {{rule: r, files: {library}, subject: v{number}, reason: known}}")
    return ["check", "-p", write(f"waivers-{count}.yaml", "\n".join(lines)), library]


def write_libraries(directory, needs):
    """Each has an undefined import, and finds its one need beside it. All names have one length."""
    run("as", "-o", "import.o", input=".data\n.dc.a undefined\n")
    link = ["ld", "-shared", "import.o", "-rpath", "$ORIGIN", "-z", "max-page-size=4096"]
    last, needer = "libAAAAAA.so", "libBBBBBB.so"
    run(*link, "-soname", last, "-o", last)
    run(*link, last, "-soname", needer, "-o", needer)
    for name, needed in needs.items():
        data = Path(needer if needed else last).read_bytes()
        data = data.replace(needer.encode(), name.encode())
        write(f"{directory}/{name}", data.replace(last.encode(), (needed or name).encode()))
    return directory


def names(prefix, count):
    return [f"{prefix}{numbered(number)}.so" for number in range(count)]


def plugins(count, *, options="true"):
    """Half are plugins. They share a chain of the others."""
    chain = names("lib", count // 2)
    needs = {chain[0]: None} | {later: earlier for earlier, later in pairwise(chain)}
    needs |= dict.fromkeys(names("mod", count // 2), chain[-1])
    return check(f"{{id: r, resolves: {options}}}", write_libraries(f"plugins-{count}", needs))


def differing_plugins(count, *, chain_length=100):
    """Half are plugins. Each needs another of the libraries, and those form chains.

    The chains keep their length, so that the loader's own work grows as the files do.
    """
    libraries = names("lib", count // 2)
    needs = {}
    for number, plugin in enumerate(names("mod", count // 2)):
        needs[libraries[number]] = libraries[number - 1] if number % chain_length else None
        needs[plugin] = libraries[number]
    return check("{id: r, resolves: true}", write_libraries(f"differing-{count}", needs))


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
    Dimension(name="Plugins with differing needs", count=200, prepare=differing_plugins),
    Dimension(name="Libraries under `abi`", count=300, prepare=libraries_under_abi),
    Dimension(name="Files with `--debug`", count=300, prepare=files_with_debug),
    Dimension(name="One rule for each file", count=100, prepare=rule_for_each_file),
    Dimension(name="Waivers with `files` and `subject`", count=300, prepare=waivers),
]


def costs_of(dimension, counts, programs, *, runs):
    """By program and count. The times are still with start-up."""
    commands = {}
    for count in counts:
        arguments = dimension.prepare(count)
        commands |= {(program, count): [program, *arguments] for program in programs}
    return measure(commands, runs=runs, run=run_tree_once)


def less_start_up(cost, start_up):
    return Cost(seconds=cost.seconds - start_up.seconds, megabytes=cost.megabytes)


def run_dimension(dimension, options):
    """The cells of its row. The smaller cost is a difference of short runs, which need repeats."""
    programs = [BINAUDIT, options.beside] if options.beside else [BINAUDIT]
    small, large = dimension.count, 10 * dimension.count
    costs = costs_of(dimension, [LEAST, small], programs, runs=options.runs)
    costs |= costs_of(dimension, [large], programs, runs=1)
    cells = [dimension.name, f"{small:,}"]
    for program in programs:
        first = less_start_up(costs[program, small], costs[program, LEAST])
        second = less_start_up(costs[program, large], costs[program, LEAST])
        cells += [first, second, second.relative_to(first)]
    return cells


def main():
    options = parse_options(__doc__, runs=RUNS)
    WORK.mkdir(parents=True, exist_ok=True)
    titles = ["What grows", "From", "Cost", "At ten times", "Ratio"]
    if options.beside:
        titles += ["The other binaudit", "It, at ten times", "Its ratio"]
    heading(*titles)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        os.chdir(scratch)
        for dimension in DIMENSIONS:
            if is_selected(dimension.name, options):
                row(*run_dimension(dimension, options))


if __name__ == "__main__":
    main()
