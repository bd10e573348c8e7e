"""The facts about files, with no policy: what `inspect`, `init` and `diff` start from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from binaudit.checks.framework.file_list import FileList
from binaudit.checks.hardening.features import FEATURES
from binaudit.checks.lists.built_in import LISTS
from binaudit.elf.facts import Facts
from binaudit.engine.completeness import no_elf_among
from binaudit.engine.debug_inputs import UnusedDebugFile
from binaudit.engine.needs import FileNeeds, file_needs, needs_of, shown_cpu_need
from binaudit.engine.request import Settings
from binaudit.engine.session import Reading, Session, with_debug_files
from binaudit.errors import InputError
from binaudit.gpu.device import all_device_code
from binaudit.gpu.support import newest_ptx, support_table
from binaudit.inputs.discovery import Search
from binaudit.inputs.inventory import Inventory
from binaudit.inputs.model import Binary, Bundle
from binaudit.model.cpu import CpuNeed
from binaudit.model.diagnostics import Diagnostic, errors_among, unreadable
from binaudit.model.graph import CardSupport, DeviceTarget
from binaudit.model.items import Listing
from binaudit.model.location import Location
from binaudit.model.needs import Needs
from binaudit.releases.interfaces.interface import Interface, read_interface
from binaudit.releases.interfaces.shipped_headers import ShippedHeaders


@dataclass(frozen=True, kw_only=True)
class FileFacts:
    location: Location
    kind: str
    machine: str
    size: int
    subjects: Mapping[str, tuple[str, ...]]  # each list of names that is cheap to read
    gaps: Mapping[str, str]  # the lists that are known only in part, and why
    versions: tuple[str, ...]  # the symbol versions that it needs
    export_versions: tuple[tuple[str, str], ...]  # each versioned export, and its version
    hardening: Mapping[str, str]  # `pass`, `fail`, `n/a` or `unknown` for each feature
    device_targets: tuple[DeviceTarget, ...]
    support: tuple[CardSupport, ...] = ()
    ptx_version: tuple[int, int] | None = None  # the newest
    weak_exports: frozenset[str] = frozenset()  # weak or unique, at every version
    cpu: CpuNeed | None = None
    needs: FileNeeds | None = None  # what it adds to those of its bundle

    @property
    def path(self) -> str:
        return str(self.location)


@dataclass(frozen=True, kw_only=True)
class Inspection:
    bundles: Sequence[Bundle]
    facts: Mapping[Binary, FileFacts]
    interfaces: Mapping[Binary, Interface]  # of the libraries, if they were asked for
    type_errors: tuple[Diagnostic, ...] = ()  # libraries that are known only by their symbols
    errors: tuple[Diagnostic, ...] = ()
    unused_debug: frozenset[UnusedDebugFile] = frozenset()
    gap: str = ""  # what it cannot tell, if it is a snapshot

    @property
    def files(self) -> list[FileFacts]:
        return sorted(self.facts.values(), key=lambda file: file.path)

    @cached_property
    def needs(self) -> list[Needs]:
        return list(needs_of(self.bundles, self.needs_by_file, self.errors))

    @cached_property
    def needs_by_file(self) -> dict[Location, FileNeeds | None]:
        return {file.location: file.needs for file in self.facts.values()}


@dataclass(frozen=True, kw_only=True)
class _Described:
    facts: FileFacts
    interface: Interface | None = None
    type_error: Diagnostic | None = None


def inspect_inputs(
    paths: Sequence[str], settings: Settings, *, with_interfaces: bool = False
) -> Inspection:
    describe = _describe_for_diff if with_interfaces else _describe_alone

    def read(session: Session) -> tuple[Inventory, Reading[_Described]]:
        search = Search(paths=paths, headers=with_interfaces)
        return session.read_all(session.discover(search), describe)

    (inputs, reading), debug = with_debug_files(settings, read)
    errors = errors_among([*inputs.diagnostics, *reading.errors, *debug.errors])
    if not inputs.bundles and not errors:
        errors = (no_elf_among(paths),)
    described = reading.results.items()
    shipped = ShippedHeaders(inputs.headers)
    return Inspection(
        bundles=inputs.bundles,
        facts={binary: one.facts for binary, one in described},
        interfaces={
            binary: shipped.describe(one.interface) for binary, one in described if one.interface
        },
        type_errors=errors_among(one.type_error for _, one in described if one.type_error),
        errors=errors,
        unused_debug=debug.unused(),
    )


def _describe_alone(binary: Binary, facts: Facts) -> _Described:
    lists = [file_list for file_list in LISTS.values() if not file_list.costly]
    return _Described(facts=_describe(binary, facts, lists))


def _describe_for_diff(binary: Binary, facts: Facts) -> _Described:
    lists = [file_list for file_list in LISTS.values() if file_list.risks or not file_list.costly]
    described = _describe(binary, facts, lists)
    try:
        return _Described(facts=described, interface=read_interface(facts, types=True))
    except InputError as error:
        return _Described(
            facts=described,
            interface=read_interface(facts, types=False),
            type_error=unreadable(binary.location, error),
        )


def _describe(binary: Binary, facts: Facts, lists: Sequence[FileList]) -> FileFacts:
    subjects = {}
    gaps = {}
    for file_list in lists:
        listing = file_list.items(facts, None) if file_list.applies_to(facts) else Listing()
        names = [item.name for item in listing.certain]
        subjects[file_list.name] = tuple(sorted(set(names)) if file_list.long else names)
        if listing.gap:
            gaps[file_list.name] = "; ".join(listing.gap)
    return FileFacts(
        location=binary.location,
        kind=facts.kind,
        machine=facts.machine,
        size=facts.size,
        subjects=subjects,
        gaps=gaps,
        versions=tuple(sorted({version.name for version in facts.version_needs})),
        export_versions=_export_versions(facts) if subjects["exports"] else (),
        hardening={name: feature.answer(facts).state for name, feature in FEATURES.items()},
        device_targets=device_targets(facts),
        support=support_table(facts),
        ptx_version=newest_ptx(facts),
        weak_exports=_weak_exports(facts) if subjects["exports"] else frozenset(),
        cpu=shown_cpu_need(facts),
        needs=file_needs(binary, facts),
    )


def _weak_exports(facts: Facts) -> frozenset[str]:
    weak: set[str] = set()
    strong: set[str] = set()
    for symbol in facts.exports():
        (strong if symbol.binding == "global" else weak).add(symbol.name)
    return frozenset(weak - strong)


def _export_versions(facts: Facts) -> tuple[tuple[str, str], ...]:
    return tuple((symbol.name, symbol.version) for symbol in facts.exports() if symbol.version)


def device_targets(facts: Facts) -> tuple[DeviceTarget, ...]:
    if facts.kind in ("debug", "core"):
        return ()
    return tuple(
        DeviceTarget(name=name, fat_binaries=count, size=size)
        for name, (count, size) in all_device_code(facts).totals().items()
    )
