"""Takes a snapshot of a release."""

from collections.abc import Sequence
from dataclasses import dataclass

from binaudit.elf.facts import Facts
from binaudit.engine.debug_inputs import unused_notices
from binaudit.engine.request import Settings
from binaudit.engine.session import with_debug_files
from binaudit.inputs.discovery import Search, tidy_path
from binaudit.inputs.model import Binary
from binaudit.model.diagnostics import Code, Diagnostic, errors_among
from binaudit.model.location import Location
from binaudit.releases.interfaces.interface import Interface, read_interface
from binaudit.releases.interfaces.shipped_headers import ShippedHeaders
from binaudit.releases.snapshots.bundles import dump_bundles
from binaudit.releases.snapshots.text import snapshot_text

_NO_DWARF = "it has no debug information; build with -g, or give --debug"


@dataclass(frozen=True, kw_only=True)
class Taken:
    text: str
    errors: Sequence[Diagnostic]  # with any, the text is not whole
    notices: Sequence[Diagnostic]


def take_snapshot(paths: Sequence[str], settings: Settings) -> Taken:
    search = Search(paths=paths, headers=True)
    (inputs, reading), debug = with_debug_files(
        settings, lambda session: session.read_all(session.discover(search), _read)
    )
    headers = ShippedHeaders(inputs.headers)
    interfaces = {binary: headers.describe(one) for binary, one in reading.results.items() if one}
    errors = errors_among([*inputs.diagnostics, *reading.errors, *debug.errors])
    if not errors and not interfaces:
        problem = "there is no shared library to take a snapshot of"
        errors = (Diagnostic(code=Code.NO_ELF_FILE, location=Location(paths[0]), problem=problem),)
    notices = list(unused_notices(debug.unused()))
    for binary, interface in interfaces.items():
        if gap := interface.types.gap if interface.types else _NO_DWARF:
            problem = f"its types will be unknown: {gap}"
            notices += [
                Diagnostic(code=Code.SWITCHED_OFF, location=binary.location, problem=problem)
            ]
    bundles = dump_bundles(inputs.bundles, interfaces, named=list(map(tidy_path, paths)))
    shipped = next((one.headers for one in interfaces.values()), {})
    return Taken(text=snapshot_text(bundles, shipped), errors=errors, notices=notices)


def _read(_: Binary, facts: Facts) -> Interface | None:
    return read_interface(facts, types=True)
