"""The debug files of a run. They outlive the batches of archives that they came in."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Set
from dataclasses import dataclass, field, replace

from binaudit.elf.debug_files import Build, DebugFile, DebugFiles, build_of, has_dwarf
from binaudit.elf.facts import Facts
from binaudit.inputs.inventory import Stamp
from binaudit.inputs.model import Binary
from binaudit.inputs.sources import Source, Spool
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.location import Location
from binaudit.model.units import some


@dataclass(frozen=True, kw_only=True)
class UnusedDebugFile:
    given: str  # the path after `--debug`
    name: str  # empty if there is no debug file at that path


@dataclass(frozen=True, kw_only=True)
class DebugUse:
    """What a worker learnt about debug files from one input."""

    used: tuple[str, ...] = ()  # the names of those that match it
    offers: Build | None = None  # if it is a debug file itself
    wants: Build | None = None  # if a check would have used one


def _build(facts: Facts) -> Build:
    return build_of(facts.headers, facts.notes)


def debug_use(binary: Binary, facts: Facts) -> DebugUse:
    if facts.kind == "debug":
        return DebugUse(offers=_build(facts) if binary.judged else None)
    wants = _build(facts) if facts.debug_search.came_up_short else None
    return DebugUse(used=facts.debug_search.matching_names(), wants=wants)


def as_debug_file(_: Binary, facts: Facts) -> Build | None:
    """None if it has nothing to give."""
    if len(facts.own_static_symbols) or has_dwarf(facts.headers):
        return _build(facts)
    return None


def as_detached_debug_file(binary: Binary, facts: Facts) -> Build | None:
    return as_debug_file(binary, facts) if facts.kind == "debug" else None


@dataclass(kw_only=True)
class DebugInputs:
    spool: Spool = field(default_factory=Spool)
    files: DebugFiles = field(default_factory=DebugFiles)
    errors: list[Diagnostic] = field(default_factory=list)
    stamps: dict[str, Stamp] = field(default_factory=dict)
    given: dict[str, list[str]] = field(default_factory=dict)  # the files' names, by `--debug` path
    _used: set[str] = field(default_factory=set)
    _offers: list[tuple[str, Build]] = field(default_factory=list)  # with the path on disk
    _wanted_keys: set[Hashable] = field(default_factory=set)

    def keep(self, binary: Binary, build: Build) -> str:
        """Returns its name."""
        name = str(binary.location)
        source = self._lasting(binary.source)
        self.files.add(DebugFile(name=name, build=build, open=source.open))
        return name

    def _lasting(self, source: Source) -> Source:
        if isinstance(source.file, str):
            return source
        with source.open_stored() as stored:
            return replace(self.spool.keep(stored.pieces()), zipped=source.zipped)

    def record(self, binary: Binary, use: DebugUse) -> None:
        self._used.update(use.used)
        if use.offers:
            self._offers.append((binary.location.artifact, use.offers))
        if use.wants:
            self._wanted_keys |= use.wants.wanted_keys()

    def helpful_inputs(self) -> list[str]:
        """The inputs that hold debug files, if one of those may be what a check lacked."""
        if not any(self._wanted_keys & offer.offered_keys() for _, offer in self._offers):
            return []
        return self.offering_inputs()  # all, since the file that dwz shares out matches no input

    def offering_inputs(self) -> list[str]:
        return list(dict.fromkeys(path for path, _ in self._offers))

    def unused(self) -> frozenset[UnusedDebugFile]:
        return frozenset(
            UnusedDebugFile(given=given, name=name)
            for given, names in self.given.items()
            for name in names or [""]
            if name not in self._used
        )


def unused_notices(unused: Set[UnusedDebugFile]) -> Iterator[Diagnostic]:
    """One for each `--debug`."""
    by_path = defaultdict(list)
    for file in unused:
        by_path[file.given].append(file.name)
    for given, names in sorted(by_path.items()):
        problem = _describe_unused(given, names)
        yield Diagnostic(code=Code.UNUSED_DEBUG_FILE, location=Location(given), problem=problem)


def _describe_unused(given: str, unsorted_names: Iterable[str]) -> str:
    names = sorted(unsorted_names)
    if all((name or given).endswith((".dwo", ".dwp")) for name in names):
        return "split DWARF, in .dwo or .dwp files, is not read; build without -gsplit-dwarf"
    if names == [""]:
        return "--debug found no symbol table or debug information here"
    if names == [given]:
        return "this debug file matches no program or library that was read, so it was not used"
    shown = some([name.removeprefix(given).lstrip("/!") for name in names], 3)
    subject = "1 debug file matches" if len(names) == 1 else f"{len(names)} debug files match"
    return f"{subject} no program or library that was read: {shown}"
