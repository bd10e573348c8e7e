"""What each file loads, for `tree`."""

from collections.abc import Sequence
from dataclasses import replace

from binaudit.checks.resolves import Resolves
from binaudit.code.dlopen import opened
from binaudit.commands.dependencies import Tree, trees
from binaudit.elf.facts import Facts
from binaudit.engine.completeness import no_elf_among
from binaudit.engine.debug_inputs import unused_notices
from binaudit.engine.request import Settings
from binaudit.engine.session import Reading, Session, with_debug_files
from binaudit.inputs.discovery import Search
from binaudit.inputs.inventory import Inventory
from binaudit.inputs.model import Binary
from binaudit.model.diagnostics import Diagnostic, errors_among
from binaudit.model.summary import LOADED_KINDS, Summary


def load_trees(
    paths: Sequence[str], companion_paths: Sequence[str], options: Resolves, settings: Settings
) -> tuple[list[Tree], tuple[Diagnostic, ...], list[Diagnostic]]:
    """The trees, an error for each input that could not be read, and the notices."""

    def read(session: Session) -> tuple[Inventory, Inventory, Reading[Summary]]:
        parts = session.discover(Search(paths=paths, neighbours=True))
        inputs, reading = session.read_all(parts, _summary)
        companions, more = session.read_all(session.discover_companions(companion_paths), _summary)
        reading.add(more)
        return inputs, companions, reading

    (inputs, companions, reading), debug = with_debug_files(settings, read)
    reading.errors += debug.errors
    errors = errors_among([*inputs.diagnostics, *companions.diagnostics, *reading.errors])
    if not inputs.bundles and not errors:
        errors = (no_elf_among(paths),)
    found: list[Tree] = []
    for bundle in inputs.bundles:
        found += trees(bundle, companions.bundles, reading.results, options)
    return found, errors, list(unused_notices(debug.unused()))


def _summary(_: Binary, facts: Facts) -> Summary:
    if facts.kind not in LOADED_KINDS:
        return facts.summary
    return replace(facts.summary, opened=opened(facts).libraries)
