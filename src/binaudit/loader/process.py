"""Loading one program or library and all that it needs, as glibc and musl do it."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from binaudit.inputs.model import Binary, Entry
from binaudit.loader.layout import Layout
from binaudit.loader.machine import MUSL_BUILT_INS, Machine, default_directories, is_another_libc
from binaudit.loader.platform_tags import parse_tags
from binaudit.model.summary import Summary, is_loader

_ORIGIN = re.compile(r"\$(?:ORIGIN(?![A-Za-z0-9_])|\{ORIGIN\})")
_MUSL_ORIGIN = re.compile(r"\$(?:ORIGIN|\{ORIGIN\})")
_MACHINE_TOKEN = re.compile(r"\$(?:(?:LIB|PLATFORM)(?![A-Za-z0-9_])|\{(?:LIB|PLATFORM)\})")


@dataclass(eq=False)
class Loaded:
    binary: Binary
    summary: Summary | None  # None if the file is damaged
    origin: str
    parent: "Loaded | None" = None
    edges: list["Edge"] = field(default_factory=list)


class Edge(NamedTuple):
    """One needed library, and what became of it."""

    name: str
    state: Literal["bundled", "system", "missing", "unknown"]
    reason: str  # how it was found, or why it cannot be used
    target: Loaded | None = None
    tried: tuple[str, ...] = ()


class _Place(NamedTuple):
    label: str
    directory: str


class Process:
    """Libraries load breadth first, and what is loaded is reused, so a result holds for one root only."""

    def __init__(self, layout: Layout, machine: Machine, root: Entry, binary: Binary) -> None:
        self._layout = layout
        self._machine = machine
        self._summary = summary = layout.summaries[binary]
        self._tags = parse_tags(
            layout.bundle.wheel_tags.get(layout.bundle.wheel_root(root.old_location), ())
        )
        tagged_musl = (
            any(tag.family == "musllinux" for tag in self._tags) and summary.libc != "glibc"
        )
        self.is_musl = machine.libc == "musl" or (
            machine.libc == "auto" and (summary.libc == "musl" or tagged_musl)
        )
        path = layout.place(root)
        if summary.kind != "library" and layout.open(path):  # only a program's links are resolved
            path = layout.real_path(path) or path
        self.loaded: list[Loaded] = []
        self._by_name: dict[str, Edge] = {}
        self._by_binary: dict[Binary, Loaded] = {}
        self._launcher = [
            _Place(f"library_path {entry}", directory)
            for entry in machine.library_path
            for directory in layout.directories_like(entry)
        ]
        self._admit(binary, path, None)
        for current in self.loaded:  # it grows as libraries are found
            for name in (
                (*current.summary.needed, *current.summary.filters) if current.summary else ()
            ):
                current.edges.append(self._need(current, name))

    def _admit(self, binary: Binary, path: str, parent: Loaded | None) -> Loaded:
        if binary not in self._by_binary:
            summary = self._layout.summaries.get(binary)
            loaded = self._by_binary[binary] = Loaded(
                binary, summary, posixpath.dirname(path), parent
            )
            self.loaded.append(loaded)
            if summary and summary.soname and not self.is_musl:
                self._by_name.setdefault(
                    summary.soname, Edge(summary.soname, "bundled", "", loaded)
                )
        return self._by_binary[binary]

    def _need(self, needer: Loaded, name: str) -> Edge:
        key = name if self.is_musl else _ORIGIN.sub(lambda _: needer.origin, name)
        if known := self._by_name.get(key):
            return known._replace(name=name, reason="already loaded") if known.target else known
        edge = self._search(needer, name, key)
        if edge.state in ("bundled", "system"):
            self._by_name[key] = edge
        return edge

    def _search(self, needer: Loaded, name: str, expanded: str) -> Edge:
        is_the_loader = name.startswith(MUSL_BUILT_INS) if self.is_musl else is_loader(name)
        if is_the_loader and self._machine.has_runtime:
            return Edge(name, "system", "runtime")
        places = (
            [_Place("its path", posixpath.dirname(expanded))]
            if "/" in name
            else list(self._places(needer))
        )
        file = posixpath.basename(name)
        misses: dict[
            tuple[str, str], str
        ] = {}  # inherited tags lead to the same directories again and again
        undecided = ""
        for label, directory in places:
            if not directory.startswith("/"):
                misses.setdefault((directory, ""), f"{label} (the working directory decides)")
            elif (
                _MACHINE_TOKEN.search(directory)
                and self._layout.show(directory) != "outside the bundle"
            ):
                undecided = f"{label} depends on the machine; write the directory out"
            elif (
                edge := self._try(needer, name, f"{directory}/{file}", label)
            ) and edge.state != "unknown":
                return edge._replace(tried=tuple(misses.values()))
            else:
                outcome = edge.reason if edge else self._layout.show(directory)
                misses.setdefault((posixpath.normpath(directory), outcome), f"{label} ({outcome})")
        tried = tuple(misses.values())
        if is_the_loader and (shipped := self._shipped_loader(name)):
            loader = self._admit(shipped[1], self._layout.place(shipped[0]), needer)
            return Edge(name, "bundled", "the shipped loader", loader)
        supplier = self._machine.supplier(name, self._tags)
        if supplier == "runtime" and self._summary.libc == "glibc" and is_another_libc(name):
            return Edge(name, "missing", "it belongs to another C library than glibc", tried=tried)
        if supplier and (lent := self._layout.lent(name, self._summary.machine)):
            return Edge(
                name,
                "bundled",
                f"{supplier}, as the companion has it",
                self._admit(lent[1], self._layout.place(lent[0]), needer),
            )
        if (
            supplier
            and self._skips_default_paths(needer)
            and not any("\0" not in p.directory for p in places)
        ):
            return Edge(name, "missing", "DF_1_NODEFLIB hides the machine's copy", tried=tried)
        if supplier and not (self._machine.use_shipped and self._layout.copies_of(name)):
            return Edge(name, "system", supplier)
        return Edge(name, "unknown" if undecided else "missing", undecided, tried=tried)

    def _try(self, needer: Loaded, name: str, path: str, label: str) -> Edge | None:
        """None if nothing is there; `unknown` if the loader passes over what is there."""
        entry = self._layout.open(path)
        if entry is None:
            link = self._layout.link_at(path)
            return (
                Edge(
                    name,
                    "unknown",
                    f"{link.path} links to '{link.link_target}', outside the bundle",
                )
                if link
                else None
            )
        if entry.type == "link" and self._layout.has_no_links:
            return Edge(
                name, "missing", f"{entry.path} is a link, which pip installs as a text file"
            )
        if entry.binary is None:
            return Edge(
                name, "missing", f"the loader stops at {entry.path}, which is not an ELF file"
            )
        found, own = self._layout.summaries.get(entry.binary), self._summary
        if found and (found.machine, found.bits) != (own.machine, own.bits):
            return Edge(
                name,
                "missing" if self.is_musl else "unknown",
                f"{entry.path} is for {found.machine}",
            )
        if found and found.kind != "library" and entry.binary not in self._by_binary:
            return Edge(
                name,
                "missing",
                f"the loader stops at {entry.path}, which is no library but {found.kind}",
            )
        return Edge(name, "bundled", label, self._admit(entry.binary, path, needer))

    def _shipped_loader(self, name: str) -> tuple[Entry, Binary] | None:
        """A launcher that ships the C runtime starts its own loader, under whatever file name."""
        for binary in self._layout.bundle.binaries:
            summary = self._layout.summaries.get(binary)
            if summary and summary.machine == self._summary.machine:
                names = [summary.soname or "", *(entry.name for entry in binary.names)]
                musl = any(
                    n == "libc.so" or n.startswith(("ld-musl-", "libc.musl-")) for n in names
                )
                if musl if self.is_musl else summary.soname == name:
                    return binary.names[0], binary
        return None

    def _skips_default_paths(self, needer: Loaded) -> bool:
        return (
            not self.is_musl and needer.summary is not None and needer.summary.skips_default_paths
        )

    def _places(self, needer: Loaded) -> Iterator[_Place]:
        ancestors = [needer]
        while ancestors[-1].parent:
            ancestors.append(ancestors[-1].parent)
        if self.is_musl:
            yield from self._launcher
            for owner in ancestors:
                yield from self._tag_entries(owner, needer)
        elif needer.summary and needer.summary.runpath is not None:
            yield from self._launcher
            yield from self._tag_entries(needer, needer)
        else:
            for owner in ancestors:
                if owner.summary and owner.summary.runpath is None:
                    yield from self._tag_entries(owner, needer)
            yield from self._launcher
        if self._layout.is_installed and not self._skips_default_paths(needer):
            for directory in default_directories(self._summary.machine, self.is_musl):
                if f"{directory}/".startswith(f"{self._layout.root}/"):
                    yield _Place(f"default directory {directory}", directory)

    def _tag_entries(self, owner: Loaded, needer: Loaded) -> Iterator[_Place]:
        if owner.summary is None:
            return
        tag = "RPATH" if owner.summary.runpath is None else "RUNPATH"
        text = owner.summary.rpath if owner.summary.runpath is None else owner.summary.runpath
        token = _MUSL_ORIGIN if self.is_musl else _ORIGIN
        if not text or (self.is_musl and "$" in token.sub("", text)):  # musl drops the whole tag
            return
        inherited = "" if owner is needer else f" of {owner.binary.names[0].name}"
        for entry in text.split(":"):
            if entry or not self.is_musl:
                yield _Place(
                    f"{tag} {entry or '(empty)'}{inherited}",
                    token.sub(lambda _: owner.origin, entry),
                )


def load_all(layout: Layout, machine: Machine, extra_roots: list[Entry]) -> Iterator[Process]:
    """One process for each file at which loading can start, until every library has been loaded."""
    summaries = {
        binary: summary
        for binary in layout.bundle.binaries
        if (summary := layout.summaries.get(binary)) and summary.kind in ("library", "executable")
    }
    needers: dict[str, set[Binary]] = {}
    for binary, summary in summaries.items():
        for name in summary.needed:
            needers.setdefault(posixpath.basename(name), set()).add(binary)

    def needed_by(binary: Binary) -> set[Binary]:
        names = {summaries[binary].soname or "", *(entry.name for entry in binary.names)}
        return {needer for name in names for needer in needers.get(name, ())} - {binary}

    first = [b.names[0] for b in summaries if summaries[b].kind == "executable" or not needed_by(b)]
    reached: set[Binary] = set()

    def start(entry: Entry, binary: Binary) -> Process:
        process = Process(layout, machine, entry, binary)
        reached.update(loaded.binary for loaded in process.loaded)
        return process

    for entry in dict.fromkeys(first + extra_roots):
        if entry.binary in summaries:
            yield start(entry, entry.binary)
    # Those that no other unreached library needs go first: they may lend the rest their RPATH.
    for binary in sorted(summaries, key=lambda binary: not needed_by(binary) <= reached):
        if binary not in reached:
            yield start(binary.names[0], binary)
