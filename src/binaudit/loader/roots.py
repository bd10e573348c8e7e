"""The files at which loading can start, and a process for each."""

import gc
import posixpath
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from binaudit.inputs.model import Binary, BundlePath
from binaudit.loader.image import ImageSystem
from binaudit.loader.layout import Layout
from binaudit.loader.machine import Machine
from binaudit.loader.process import Process, library_names
from binaudit.loader.sharing import Sharing
from binaudit.model.summary import Summary

# The subdirectories of glibc-hwcaps. A processor that has one level has those after it.
_HWCAPS = (
    ("x86-64-v4", "x86-64-v3", "x86-64-v2"),
    ("power10", "power9"),
    ("z17", "z16", "z15", "z14", "z13"),
)
_HWCAPS_MARK = "/glibc-hwcaps/"
_MOST_KEPT = 20_000  # loaded files, of all the processes that are done


def load_all(
    layout: Layout,
    machine: Machine,
    extra_roots: Sequence[BundlePath],
    sharing: Sharing[Process] | None = None,
    *,
    only: Container[Binary] | None = None,
) -> Iterator[Process]:
    """One process for each root, until every library of the bundle has been loaded.

    The roots are the programs, the libraries that nothing needs, and `extra_roots`. A library
    that none of them reaches then becomes a root too. With `only`, other roots are left out.
    """
    summaries = _dynamically_linked(layout)
    needers = _needers(summaries)
    reached: set[Binary] = set()
    kept = 0

    machines = [machine, *_newer_processors(layout, machine)]
    in_tls = {one.name for one in layout.bundle.entries if "/tls/" in f"/{one.inner.layers[-1]}"}
    if any(in_tls.intersection(summary.needed) for summary in summaries.values()):
        machines = _with_tls(machines, machine.image)

    def start(root: Binary, name: BundlePath) -> Iterator[Process]:
        nonlocal kept
        if only is not None and root not in only:
            return
        if kept > _MOST_KEPT:
            kept = 0
            if sharing:
                sharing.forget()
            gc.collect()  # a process is full of cycles, and a worker collects only between tasks
        shared = None if needers[root] else sharing
        seen = []
        for each in machines:
            process = Process(layout, each, root=root, name=name, sharing=shared)
            reached.update(loaded.binary for loaded in process.new)
            kept += len(process.new)
            if len(machines) > 1:
                binaries = [loaded.binary for loaded in process.loaded]
                if binaries in seen:
                    continue
                seen.append(binaries)
            yield process

    roots = []
    for binary, summary in summaries.items():
        if summary.kind == "executable":
            roots += [binary.names[0], *_hard_links_elsewhere(binary, summary, layout)]
        elif not needers[binary]:
            roots.append(binary.names[0])
    for entry in dict.fromkeys([*roots, *extra_roots]):
        if entry.binary in summaries:
            yield from start(entry.binary, entry)

    # A library that an unreached one needs goes last: it may load through that one's RPATH.
    for binary in sorted(summaries, key=lambda binary: not needers[binary].issubset(reached)):
        if binary not in reached:
            yield from start(binary, binary.names[0])


def _newer_processors(layout: Layout, machine: Machine) -> Iterator[Machine]:
    """One for each glibc-hwcaps level for which the bundle has a library."""
    shipped = set()
    for binary in layout.bundle.binaries:
        for entry in binary.names:
            _, _, below = layout.place(entry).partition(_HWCAPS_MARK)
            shipped.add(below.partition("/")[0])
    for levels in _HWCAPS:
        for number, level in enumerate(levels):
            if level in shipped:
                hwcaps = tuple(f"glibc-hwcaps/{one}" for one in levels[number:])
                yield replace(machine, hwcaps=hwcaps)


def _with_tls(machines: list[Machine], image: ImageSystem | None) -> list[Machine]:
    """Until 2.37, glibc also tried `tls`. Only an image says which glibc it will have."""
    older = [replace(machine, hwcaps=(*machine.hwcaps, "tls")) for machine in machines]
    if image is None:
        return machines + older
    return older if image.searches_tls else machines


def _hard_links_elsewhere(binary: Binary, summary: Summary, layout: Layout) -> list[BundlePath]:
    """Unlike a symbolic link, a hard link gives a program another $ORIGIN."""
    if "ORIGIN" not in (summary.runpath or summary.rpath or ""):
        return []
    by_directory: dict[str, BundlePath] = {}
    for entry in binary.names:
        if entry.type != "link":
            by_directory.setdefault(posixpath.dirname(layout.place(entry)), entry)
    return list(by_directory.values())


def _dynamically_linked(layout: Layout) -> dict[Binary, Summary]:
    found = {}
    for binary in layout.bundle.binaries:
        summary = layout.summaries.get(binary)
        if summary is not None and summary.kind in ("library", "executable"):
            found[binary] = summary
    return found


def _needers(summaries: Mapping[Binary, Summary]) -> dict[Binary, set[Binary]]:
    """For each file, the others that need a library of its name, wherever they look for it."""
    by_name: dict[str, set[Binary]] = defaultdict(set)
    for binary, summary in summaries.items():
        names = list(summary.needed)
        if summary.libc != "musl":  # which knows no filters
            names += (*summary.filters, *summary.auxiliaries)
        for library in summary.opened:
            names += library.names
        for name in names:
            by_name[posixpath.basename(name)].add(binary)

    found = {}
    for binary, summary in summaries.items():
        needers: set[Binary] = set()
        for name in library_names(binary, summary):
            needers.update(by_name.get(name, ()))
        found[binary] = needers - {binary}
    return found
