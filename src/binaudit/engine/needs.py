"""What a bundle needs: each file's share is read in its worker, and the shares are summed up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from binaudit.checks.framework.processor import variant_key
from binaudit.code.cpu.need import cpu_need
from binaudit.elf.facts import Facts
from binaudit.elf.systems import possible_systems
from binaudit.elf.tables.dynamic import Version
from binaudit.errors import InputError
from binaudit.gpu.compatibility import vendor
from binaudit.gpu.coverage import runtime_needs
from binaudit.gpu.device import device_code
from binaudit.gpu.support import support_table
from binaudit.inputs.model import Binary, Bundle
from binaudit.inputs.nested import nested_packages
from binaudit.loader.distributions import FAMILIES, c_library_meant, systems_having
from binaudit.loader.machine import is_runtime
from binaudit.loader.providers import is_part_of_glibc
from binaudit.model.cpu import CpuNeed
from binaudit.model.diagnostics import Code, Diagnostic
from binaudit.model.graph import CardSupport
from binaudit.model.items import Evidence
from binaudit.model.location import InnerPath, Location
from binaudit.model.needs import Needs
from binaudit.model.summary import LOADED_KINDS, Summary
from binaudit.model.units import some
from binaudit.names.c_libraries import CLibrary, c_library_of, is_surely_musl
from binaudit.names.cpu_levels import LEVELS, Level, for_each_machine, highest, names_a_variant
from binaudit.names.libraries import base_name
from binaudit.names.versions import family_among, newest


@dataclass(frozen=True, kw_only=True)
class FileNeeds:
    summary: Summary
    versions: tuple[Version, ...]
    cpu: CpuNeed | None
    cards: tuple[CardSupport, ...]
    cards_gap: Evidence
    runtime_drivers: tuple[str | None, ...]  # for the CUDA libraries that it needs or holds

    @property
    def libc(self) -> CLibrary | None:
        return c_library_meant(self.summary.libc, [version.name for version in self.versions])


_Files = Mapping[Binary, FileNeeds]


def shown_cpu_need(facts: Facts) -> CpuNeed | None:
    """Where no rule asks for the level, code that cannot be read is no error."""
    try:
        return cpu_need(facts)
    except InputError as error:
        return CpuNeed(level=Level(facts.machine), gap=(str(error),))


def file_needs(binary: Binary, facts: Facts) -> FileNeeds | None:
    """None for a file that Linux does not load."""
    if facts.kind not in LOADED_KINDS or not _is_for_linux(binary, facts):
        return None
    try:
        cards, cards_gap = support_table(facts), device_code(facts).gap
        runtimes = runtime_needs(facts)
    except InputError as error:
        cards, cards_gap, runtimes = (), (str(error),), []
    return FileNeeds(
        summary=facts.summary,
        versions=tuple(version for version in facts.version_needs if not version.is_weak),
        cpu=shown_cpu_need(facts),
        cards=cards,
        cards_gap=cards_gap,
        runtime_drivers=tuple(str(one.cuda) if one.cuda else None for one in runtimes),
    )


def _is_for_linux(binary: Binary, facts: Facts) -> bool:
    """Where its marks leave that open, its path in an archive may say."""
    possible = possible_systems(facts)
    return possible == {"linux"} or "linux" in possible & (binary.named_systems or possible)


def needs_of(
    bundles: Iterable[Bundle],
    read: Mapping[Location, FileNeeds | None],
    errors: Iterable[Diagnostic],
) -> Iterator[Needs]:
    """`read` lacks the files that could not be read, and `errors` may name more."""
    damaged = {error.location for error in errors if error.code is Code.UNREADABLE}
    for bundle in bundles:
        for location, binaries in _installed_apart(bundle).items():
            files = {one: share for one in binaries if (share := read.get(one.location))}
            unread = {one.location for one in binaries if one.location not in read}
            unread.update(filter(location.holds, damaged))
            builds = _builds(files)
            is_conda = bundle.format_at(binaries[0].inner.archive) == "conda"
            if bundle.format != "image":
                yield from (_sum_up(location, one, unread, is_conda=is_conda) for one in builds)
            elif builds:  # it is a system, and one, whatever prebuilds for others lie in it
                yield replace(_sum_up(location, max(builds, key=len), unread), systems=None)


def levels_of(all_needs: Iterable[Needs]) -> dict[str, Level]:
    """For each machine, the level that runs them all, as far as is known."""
    levels = (LEVELS[needs.cpu_at_least] for needs in all_needs if needs.cpu_at_least)
    return for_each_machine(highest, levels)


def _installed_apart(bundle: Bundle) -> dict[Location, list[Binary]]:
    """The wheels in `dist/` each have needs of their own."""
    packages = set() if bundle.form == "archive" else set(nested_packages(bundle))
    parts = defaultdict(list)
    for binary in (one for one in bundle.binaries if one.judged):
        is_packaged = InnerPath(binary.inner.layers[:1]) in packages
        parts[Location(binary.location.artifact) if is_packaged else bundle.location].append(binary)
    return dict(sorted(parts.items()))


def _builds(files: _Files) -> list[_Files]:
    """By machine and C library, the common machines first."""
    by_machine: dict[str, dict[Binary, FileNeeds]] = defaultdict(dict)
    for binary in sorted(files, key=lambda binary: binary.location):
        by_machine[files[binary].summary.machine][binary] = files[binary]

    builds: list[_Files] = []
    for machine in sorted(by_machine, key=lambda name: (name != "x86_64", name)):
        own = by_machine[machine]
        libcs: list[CLibrary | None] = [*sorted({file.libc for file in own.values() if file.libc})]
        for libc in libcs or [None]:
            builds.append({one: file for one, file in own.items() if file.libc in (libc, None)})
    return builds


def _sum_up(
    location: Location, files: _Files, unread: set[Location], *, is_conda: bool = False
) -> Needs:
    shares = list(files.values())
    machine = shares[0].summary.machine
    shipped = {entry.name for binary in files for entry in binary.names}
    shipped.update(one.name for one in unread)
    shipped.update(share.summary.soname for share in shares if share.summary.soname)
    needed = {name for share in shares for name in (*share.summary.needed, *share.summary.filters)}
    absent = {name for name in needed if base_name(name) not in shipped}
    versions = _versions_from(absent, shares)
    releases = newest(versions, ("GLIBC", "GLIBCXX"))
    # musl's loader is its C library, under whichever name it is needed.
    libc = None if any(map(is_surely_musl, shipped)) else c_library_of(None, absent)
    levels = _counted_levels({binary: file.cpu for binary, file in files.items() if file.cpu})
    neediest = max(levels, key=levels.__getitem__, default=None)
    level = str(highest(levels.values())) if levels else None
    cards = _rows_by_card(shares)
    # A conda environment has a libstdc++ and a libgcc of its own.
    of_the_system = {name for name in versions if name.startswith("GLIBC_") or not is_conda}
    unknown = dict(_gaps(files, unread))
    return Needs(
        location=location,
        machine=machine,
        cpu=None if unread or "cpu" in unknown else level,
        cpu_at_least=level,
        cpu_file=str(neediest.inner) if neediest and levels[neediest] != Level(machine) else None,
        libc=c_library_meant(libc, versions),
        glibc=releases.get("GLIBC"),
        glibcxx=releases.get("GLIBCXX"),
        runtime=tuple(sorted(filter(_is_of_the_runtime, absent))),
        versions=tuple(sorted(name for name in versions if family_among(name, FAMILIES))),
        systems=_systems(machine, c_library_meant(libc, versions), of_the_system),
        libraries=tuple(sorted(name for name in absent if not _is_of_the_runtime(name))),
        gpus=tuple(gpu for gpu, rows in cards.items() if _run_in_full(rows)),
        gpus_in_part=tuple(gpu for gpu, rows in cards.items() if not _run_in_full(rows)),
        drivers=_drivers(cards, shares),
        unknown=unknown,
    )


def _versions_from(libraries: set[str], shares: Iterable[FileNeeds]) -> set[str]:
    versions = (one for share in shares for one in share.versions if one.library in libraries)
    return {one.name for one in versions if not _is_glibc_in_name_only(one)}


def _is_glibc_in_name_only(version: Version) -> bool:
    """On some machines libgcc has a version GLIBC_2.0, even with musl."""
    return version.library.startswith("libgcc_s") and version.name.startswith("GLIBC_")


def _systems(machine: str, libc: CLibrary | None, versions: set[str]) -> tuple[str, ...] | None:
    if not systems_having(machine, None, ()):
        return None
    return tuple(systems_having(machine, libc, versions))


def _is_of_the_runtime(library: str) -> bool:
    # Many systems have moved libnsl out of glibc, into a package of its own.
    return is_runtime(library) or (is_part_of_glibc(library) and not library.startswith("libnsl."))


def _counted_levels(needs: Mapping[Binary, CpuNeed]) -> dict[Binary, Level]:
    """Without the variants of a library for which one of a lower level can stand in."""
    lowest: dict[tuple[str, str], Level] = {}
    for binary, need in sorted(needs.items(), key=lambda pair: pair[1].level):
        lowest.setdefault(variant_key(binary, need), need.level)
    return {
        binary: need.level
        for binary, need in needs.items()
        if need.level == lowest[variant_key(binary, need)] or not names_a_variant(str(binary.inner))
    }


def _rows_by_card(shares: Sequence[FileNeeds]) -> dict[str, list[CardSupport]]:
    """The cards that run some of the code, each with a row for every file of its vendor."""
    tables = [{row.target: row for row in share.cards} for share in shares if share.cards]
    cards = {}
    for gpu in dict.fromkeys(gpu for table in tables for gpu in table):
        own = [table for table in tables if vendor(gpu) in map(vendor, table)]
        rows = [table[gpu] for table in own if gpu in table]
        if len(rows) == len(own) and any(row.running for row in rows):
            cards[gpu] = rows
    return cards


def _run_in_full(rows: Sequence[CardSupport]) -> bool:
    return all(row.runs in ("native", "ptx") for row in rows)


def _drivers(
    cards: Mapping[str, list[CardSupport]], shares: Sequence[FileNeeds]
) -> dict[str, str | None]:
    """A file with no device code may need a driver too, on whatever card."""
    runtimes = [driver for share in shares for driver in share.runtime_drivers]
    needed = {
        gpu: [row.driver for row in rows if row.running] + runtimes
        for gpu, rows in cards.items()
        if vendor(gpu) == "NVIDIA"
    }
    return {
        gpu: None if None in drivers else max(filter(None, drivers), key=float)
        for gpu, drivers in (needed or {"any": runtimes}).items()
        if drivers
    }


def _gaps(files: _Files, unread: set[Location]) -> Iterator[tuple[str, str]]:
    """One reason for each will do."""
    for binary, file in files.items():
        if file.cpu and file.cpu.gap:
            yield "cpu", f"{binary.inner}: {file.cpu.gap[0]}"
        if file.cards_gap:
            yield "gpus", f"{binary.inner}: {file.cards_gap[0]}"
    if unread:
        yield "files", f"{some(sorted(one.name for one in unread), 3)} could not be read"
