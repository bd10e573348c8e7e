"""With a snapshot on either side, both are cut down to what a snapshot holds."""

from collections import defaultdict
from dataclasses import replace

from binaudit.commands.inspection import FileFacts, Inspection, inspect_inputs
from binaudit.engine.request import Settings
from binaudit.errors import InputError
from binaudit.inputs.discovery.roots import Viewpoint
from binaudit.inputs.model import Binary, Bundle
from binaudit.releases.interfaces.interface import Interface
from binaudit.releases.snapshots.libraries import telling_exports
from binaudit.releases.snapshots.text import is_snapshot, read_snapshot

_ONLY_INTERFACES = (
    "a snapshot holds only the interfaces of libraries, so other files, dependencies, search "
    "paths, hardening, processors, GPU code and sizes were not compared"
)


def inspect_both(old: str, new: str, settings: Settings) -> tuple[Inspection, Inspection]:
    before, after = _inspect(old, settings), _inspect(new, settings)
    return (_cut_down(before), _cut_down(after)) if before.gap or after.gap else (before, after)


def _inspect(path: str, settings: Settings) -> Inspection:
    if not is_snapshot(path):
        return inspect_inputs([path], settings, with_interfaces=True)
    try:
        snapshot = read_snapshot(path, Viewpoint())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    binaries = (binary for bundle in snapshot.bundles for binary in bundle.binaries)
    interfaces = {binary: snapshot.interfaces[binary.location] for binary in binaries}
    return Inspection(
        bundles=snapshot.bundles, facts={}, interfaces=interfaces, gap=_ONLY_INTERFACES
    )


def _cut_down(found: Inspection) -> Inspection:
    interfaces = found.interfaces

    def libraries_of(bundle: Bundle) -> Bundle:
        entries = [entry for entry in bundle.entries if entry.binary in interfaces]
        binaries = [binary for binary in bundle.binaries if binary in interfaces]
        return replace(bundle, stored_size=0, entries=entries, binaries=binaries)

    facts = {binary: _facts(binary, interface) for binary, interface in interfaces.items()}
    return replace(found, bundles=list(map(libraries_of, found.bundles)), facts=facts)


def _facts(binary: Binary, interface: Interface) -> FileFacts:
    exports = telling_exports(interface)
    subjects: dict[str, tuple[str, ...]] = defaultdict(tuple)
    subjects["exports"] = tuple(export.name for export in exports)
    subjects["soname"] = (interface.soname or "",)
    subjects["machine"] = (interface.machine,)
    return FileFacts(
        location=binary.location,
        kind="library",
        machine=interface.machine,
        size=0,
        subjects=subjects,
        gaps={},
        versions=(),
        export_versions=tuple(export.key for export in exports if export.version),
        hardening={},
        device_targets=(),
        weak_exports=frozenset(export.name for export in exports if export.binding != "global"),
    )
