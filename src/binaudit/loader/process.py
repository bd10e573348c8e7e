"""Loading one program or library and all that it needs, as glibc and musl do it."""

import posixpath
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

from binaudit.inputs.model import Binary, BundlePath
from binaudit.loader.dlopen import open_library, program_of
from binaudit.loader.layout import Layout
from binaudit.loader.loaded import OF_THE_MACHINE, Edge, Loaded, Supplier
from binaudit.loader.machine import Machine, host_supplies, is_in_every_process
from binaudit.loader.platform_tags import parse_tags
from binaudit.loader.search import Accepted, Refused, Search, SearchResult
from binaudit.loader.search_paths import SearchPaths, with_hwcaps
from binaudit.loader.sharing import Sharing
from binaudit.model.summary import Summary
from binaudit.names.c_libraries import (
    is_another_libc,
    is_glibc_loader,
    is_loader,
    is_musl_itself,
    is_musl_loader,
    is_part_of_musl,
)


class Process:
    """The files that are loaded when loading starts at one file, the root.

    Libraries load breadth first and what is loaded is reused, so the same library may find
    its own needs under one root and miss them under another.
    """

    def __init__(
        self,
        layout: Layout,
        machine: Machine,
        *,
        root: Binary,
        name: BundlePath,
        sharing: "Sharing[Process] | None" = None,
    ) -> None:
        """`name` is that one of the root's names by which it is started or opened.

        `sharing` is only for a root that no file needs.
        """
        self._layout = layout
        self._machine = machine
        self._root_summary = layout.summaries[root]
        self._tags = parse_tags(layout.bundle.platform_tags(name.inner))
        self._interpreter = None
        if machine.image is not None:
            self._interpreter = machine.image.interpreter_of(self._root_summary)
        self.is_musl = self._follows_musl()
        self.is_of_a_program = self._root_summary.kind == "executable"

        self.loaded: list[Loaded] = []  # in the order of loading
        self.requested: dict[str, Edge] = {}  # by needed name, with $ORIGIN expanded
        self._by_binary: dict[Binary, Loaded] = {}
        self._found_by_name: dict[str, Edge] = {}
        path = self._path_of_root(name)
        self._search_paths = SearchPaths(
            layout,
            machine,
            root=self._root_summary,
            origin=posixpath.dirname(path),
            is_musl=self.is_musl,
        )
        self._launcher_directory = layout.launcher_directory(name)
        if self._launcher_directory:
            self._search_paths.put_on_library_path(self._launcher_directory)
        self._search = Search(
            layout, root=self._root_summary, loaded=self._by_binary, is_musl=self.is_musl
        )

        self.root = self._load(root, path, parent=None)
        self._load_preloads()
        opened_first = self._load_for_host_program()
        self._calls_dlopen = False
        self.original = self  # or an earlier process that differs only in its root
        if self.root not in opened_first:
            self._load_needs(self.root)
        if sharing is not None and not opened_first:
            first = sharing.first_like(self, root, self._start())
            if not first._calls_dlopen:  # else the root may decide where that looks
                self.original = first
        if self.original is not self:
            self._take_over(self.original)
            return
        for needer in islice(self.loaded, 1, None):  # the list grows as libraries are found
            if needer not in opened_first:
                self._load_needs(needer)
        for caller in self.loaded:
            self._load_opened(caller)

    @cached_property
    def starts_at_a_plugin(self) -> bool:
        """The root is a library that lies where the loader never looks of its own accord."""
        if self.is_of_a_program or self._search_paths.is_default(self.root.origin):
            return False
        return not self._layout.reaches("lib", [self.root.origin])

    def edges(self) -> Iterator[Edge]:
        for loaded in self.loaded:
            yield from loaded.edges

    def holds(self, binary: Binary, *, when_binding: Loaded) -> bool:
        """What a later dlopen loads defines nothing for the files that were there before."""
        loaded = self._by_binary.get(binary)
        return loaded is not None and loaded.opening <= when_binding.opening

    def local_scope(self, opening: int) -> set[Binary]:
        """What the files of one dlopen call see, if no earlier call said RTLD_GLOBAL."""
        reached = [loaded for loaded in self.loaded if loaded.opening in (0, opening)]
        scope = {loaded.binary for loaded in reached}
        for loaded in reached:  # grows as it goes
            for edge in loaded.edges:
                if edge.target is not None and edge.target.binary not in scope:
                    scope.add(edge.target.binary)
                    reached.append(edge.target)
        return scope

    @cached_property
    def has_libc_of_machine(self) -> bool:
        """Whether the C library is the machine's, and so was not read."""
        if self.is_musl:
            return self._machine.has_runtime and self.musl is None
        edge = self.requested.get("libc.so.6")
        if edge is None:  # the program that opens a library has it
            return self._machine.has_runtime and not self.is_of_a_program
        return edge.state == "system"

    @cached_property
    def musl(self) -> Binary | None:
        """The copy of musl that is loaded, unless it is the machine's."""
        for name, edge in self.requested.items():
            if is_part_of_musl(name) and edge.target is not None:
                return edge.target.binary
        return None

    def _load_opened(self, caller: Loaded) -> None:
        if caller.summary is None or not caller.summary.opened:
            return
        self._calls_dlopen = True
        program = program_of(self.root)
        find = partial(self._reuse_or_find, needer=program if self.is_musl else caller)
        for library in caller.summary.opened:
            start = len(self.loaded)
            opening = self.loaded[-1].opening + 1
            caller.opened.append(open_library(library, find, is_musl=self.is_musl))
            if len(self.loaded) > start:  # it inherits the program's RPATH, and not the caller's
                self.loaded[start].parent = program
            for needer in islice(self.loaded, start, None):
                needer.opening = opening
                self._load_needs(needer)

    @property
    def new(self) -> list[Loaded]:
        """The files that this process did not take over from another."""
        return self.loaded if self.original is self else [self.root]

    def _start(self) -> Hashable:
        """Once the root's needs are found, all that the rest of the loading depends on."""
        summary = self._root_summary
        edges = []
        for edge in self.root.edges:
            edges.append((edge.name, edge.state, edge.target and edge.target.binary))
        return (
            replace(summary, soname=None, rpath=None, runpath=None),
            self._machine.hwcaps,
            tuple(self._tags),
            self._launcher_directory,
            tuple(map(self._real, self._search_paths.inherited_from(self.root))),
            tuple(edges),
            tuple(self.requested),
            tuple((loaded.binary, self._real(loaded.origin)) for loaded in self.loaded[1:]),
        )

    def _real(self, directory: str) -> str:
        if not directory.startswith("/"):
            return directory
        return self._layout.real_path(directory) or directory

    def _take_over(self, original: "Process") -> None:
        self.loaded = [self.root, *original.loaded[1:]]
        self.requested = original.requested
        self._by_binary = {**original._by_binary, self.root.binary: self.root}
        if original.root.binary is not self.root.binary:
            del self._by_binary[original.root.binary]
        for number, edge in enumerate(self.root.edges):
            if edge.target is not None:
                self.root.edges[number] = replace(edge, target=self._by_binary[edge.target.binary])

    def _follows_musl(self) -> bool:
        if self._machine.libc != "auto":
            return self._machine.libc == "musl"
        if self._machine.image is not None and self._machine.image.musl_name(self._interpreter):
            return True
        if self._root_summary.libc is not None:
            return self._root_summary.libc == "musl"
        if self._interpreter is not None:
            return is_musl_loader(self._interpreter)
        return any(tag.family == "musllinux" for tag in self._tags)

    def _load_preloads(self) -> None:
        """The loader goes on without one that it cannot find, but not without what one needs."""
        image = self._machine.image
        if image is None or is_loader(self._root_summary.soname or ""):
            return
        for name in image.preloads(is_musl=self.is_musl):
            is_path = "/" in name and not name.startswith("$")
            edge = self._reuse_or_find(image.absolute(name) if is_path else name, self.root)
            if edge.target is not None and edge.target is not self.root:
                self.root.edges.append(_bundled(name, edge.target, "preloaded"))

    def _load_for_host_program(self) -> set[Loaded]:
        """Loads `preloaded` with all that it needs. musl would not know these by their SONAMEs."""
        if self._machine.preloaded is None or self.is_musl:
            return set()
        start = len(self.loaded)
        for binary in self._machine.preloaded.before(self.root.binary):
            self._load_in_place(binary, None)
        for needer in islice(self.loaded, start, None):  # this too sees the list grow
            self._load_needs(needer)
        return set(self.loaded[start:])

    def _path_of_root(self, name: BundlePath) -> str:
        """A program's $ORIGIN is found with links followed, and a library's is not."""
        if self._root_summary.kind == "library":
            return self._layout.place(name)
        return self._layout.real_place(name)

    def _load(self, binary: Binary, path: str, *, parent: Loaded | None) -> Loaded:
        if binary in self._by_binary:
            return self._by_binary[binary]

        summary = self._layout.summaries.get(binary)
        loaded = Loaded(
            binary=binary, summary=summary, origin=posixpath.dirname(path), parent=parent
        )
        self.loaded.append(loaded)
        self._by_binary[binary] = loaded
        if summary and summary.soname and not self.is_musl:  # only glibc knows a file by SONAME
            edge = Edge(name=summary.soname, state="bundled", target=loaded)
            self._found_by_name.setdefault(summary.soname, edge)
        return loaded

    def _load_needs(self, needer: Loaded) -> None:
        if needer.summary is None:
            return
        for name in needer.summary.needed:
            self._add_edge(needer, self._reuse_or_find(name, needer))
        if self.is_musl:  # which knows no filters
            return
        for name in needer.summary.filters:
            self._add_edge(needer, self._reuse_or_find(name, needer))
        for name in needer.summary.auxiliaries:
            edge = self._reuse_or_find(name, needer)
            if edge.is_found:
                self._add_edge(needer, edge)

    def _add_edge(self, needer: Loaded, edge: Edge) -> None:
        needer.edges.append(edge)
        name = self._search_paths.expand_name(edge.name, needer)
        if edge.is_found or name not in self.requested:
            self.requested[name] = edge

    def _reuse_or_find(self, name: str, needer: Loaded) -> Edge:
        expanded = self._search_paths.expand_name(name, needer)
        known = self._found_by_name.get(expanded)
        if known is None:
            edge = self._find(name, needer)
            if edge.is_found:
                self._found_by_name[expanded] = edge
            return edge
        if known.target is None:
            return known
        return _bundled(name, known.target, "already loaded")

    def _find(self, name: str, needer: Loaded) -> Edge:
        is_the_loader = is_part_of_musl(name) if self.is_musl else is_loader(name)
        if is_the_loader and self._machine.has_runtime:
            if self.is_musl and (copy := self._musl_among_companions()):
                target = self._load_in_place(copy, needer)
                return _bundled(name, target, "runtime, as the companion has it")
            return _from_system(name, Supplier.RUNTIME)

        if is_the_loader and (running := self._running_loader(name)):
            return _bundled(name, self._load_in_place(running, needer), "the image's loader")

        result = self._look_for(name, needer)
        if isinstance(result.ending, Accepted):
            target = self._load(result.ending.binary, result.ending.path, parent=needer)
            return _bundled(name, target, result.ending.place.label)
        if isinstance(result.ending, Refused):
            return _missing(name, result, result.ending.reason)

        if is_the_loader and self._machine.image is None:
            loader = self._shipped_loader(name)
            if loader is not None:
                return _bundled(name, self._load_in_place(loader, needer), "the shipped loader")
        return self._find_on_machine(name, needer, result=result)

    def _look_for(self, name: str, needer: Loaded) -> SearchResult:
        """What a file's own search path finds, it finds whoever has loaded that file."""
        key = name, needer.binary, needer.origin
        if known := self._own_finds.get(key):
            return known
        places = self._search_paths.places_for(name, needer)
        if self._machine.hwcaps and not self.is_musl and "/" not in name:
            places = with_hwcaps(places, self._machine.hwcaps)
        result = self._search.look_for(name, places)
        found = result.ending
        if not isinstance(found, Accepted) or found.binary in self._by_binary:
            return result  # a file that is loaded already is taken without a look at its faults
        if found.place.search_list is needer and needer is not self.root:
            found.place.search_list = None  # or it would keep this process alive
            self._own_finds[key] = result
        return result

    @cached_property
    def _own_finds(self) -> dict[Hashable, SearchResult]:
        """Shared by the processes that take the same files, and search the same places first."""
        sort = replace(self._root_summary, soname=None, needed=(), rpath=None, runpath=None)
        first = self._search_paths.library_directories
        return self._layout.finds[sort, self.is_musl, self._machine.hwcaps, first]

    def _find_on_machine(self, name: str, needer: Loaded, *, result: SearchResult) -> Edge:
        """For a library that the search did not find in the bundle."""
        supplier = self._machine.supplier(name, self._tags) or self._other_supplier(name, needer)
        if supplier is None:
            return _not_found(name, result)
        needs_glibc = self._root_summary.libc == "glibc"
        if supplier is Supplier.RUNTIME and needs_glibc and is_another_libc(name):
            return _missing(name, result, "it belongs to another C library than glibc")
        is_of_glibc = name == "libresolv.so.2" or is_glibc_loader(name)
        if supplier is Supplier.RUNTIME and self.is_musl and is_of_glibc:
            if not host_supplies(self._machine.host, name):
                return _missing(name, result, "musl has no such library")
            supplier = Supplier.HOST

        stand_in = self._layout.companion_library(name, self._root_summary.machine)
        if stand_in is not None:
            target = self._load_in_place(stand_in, needer)
            target.stands_for_machine = supplier in OF_THE_MACHINE
            return _bundled(name, target, f"{supplier.value}, as the companion has it")

        is_loaded = is_in_every_process(name) and not self.is_of_a_program
        if not is_loaded and not self._reaches_machine(name, needer):
            return _missing(name, result, "DF_1_NODEFLIB hides the machine's copy")
        if self._machine.use_shipped and self._layout.copies_of(name):
            return _not_found(name, result)
        return _from_system(name, supplier)

    def _other_supplier(self, name: str, needer: Loaded) -> Supplier | None:
        if self._machine.elsewhere is None:
            return None
        directories = (place.directory for place in self._search_paths.places_for(name, needer))
        return self._machine.elsewhere.supplier(name, needer.binary, directories)

    def _reaches_machine(self, name: str, needer: Loaded) -> bool:
        """Whether the loader looks in any directory that may hold the machine's libraries."""
        if not self._search_paths.skips_default_paths(needer):
            return True
        places = self._search_paths.places_for(name, needer)
        return any(self._layout.is_fixed_place(place.directory) for place in places)

    def _load_in_place(self, binary: Binary, needer: Loaded | None) -> Loaded:
        """For a file that no search path led to."""
        return self._load(binary, self._layout.place(binary.names[0]), parent=needer)

    def _running_loader(self, name: str) -> Binary | None:
        """In an image, the interpreter is loaded before any search, and answers to its names."""
        if self._machine.image is None:
            return None
        binary = self._machine.image.binary_at(self._interpreter)
        if binary is None or self.is_musl:
            return binary
        return binary if name in library_names(binary, self._layout.summaries.get(binary)) else None

    def _musl_among_companions(self) -> Binary | None:
        machine = self._root_summary.machine
        for name in ("libc.so", f"ld-musl-{machine}.so.1", f"libc.musl-{machine}.so.1"):
            if copy := self._layout.companion_library(name, machine):
                return copy
        return None

    def _shipped_loader(self, name: str) -> Binary | None:
        """A launcher that ships the C runtime starts its own loader, under whatever file name."""
        for binary in self._layout.bundle.binaries:
            summary = self._layout.summaries.get(binary)
            if summary is None or summary.machine != self._root_summary.machine:
                continue
            if self.is_musl and any(map(is_musl_itself, library_names(binary, summary))):
                return binary
            if not self.is_musl and summary.soname == name:
                return binary
        return None


def library_names(binary: Binary, summary: Summary | None) -> set[str]:
    """The names by which a file may be needed: its own, those of its links, and its SONAME."""
    names = {entry.name for entry in binary.names}
    if summary and summary.soname:
        names.add(summary.soname)
    return names


def _bundled(name: str, target: Loaded, how: str) -> Edge:
    return Edge(name=name, state="bundled", target=target, reason=(how,))


def _from_system(name: str, supplier: Supplier) -> Edge:
    return Edge(name=name, state="system", supplier=supplier, reason=(supplier.value,))


def _missing(name: str, result: SearchResult, why: str) -> Edge:
    return Edge(name=name, state="missing", reason=(why,), tried=result.tried)


def _not_found(name: str, result: SearchResult) -> Edge:
    if result.doubt:
        return Edge(name=name, state="unknown", reason=result.doubt, tried=result.tried)
    return Edge(name=name, state="missing", tried=result.tried)
