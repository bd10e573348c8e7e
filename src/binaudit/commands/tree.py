"""What each file loads, for `tree`."""

from collections.abc import Sequence

from binaudit.checks.resolves import Resolves
from binaudit.engine.completeness import no_elf_among
from binaudit.engine.dependencies import Tree, trees
from binaudit.engine.request import Settings
from binaudit.engine.session import open_session
from binaudit.inputs.discovery import Search
from binaudit.model.diagnostics import Diagnostic, errors_among


def load_trees(
    paths: Sequence[str], companion_paths: Sequence[str], options: Resolves, settings: Settings
) -> tuple[list[Tree], tuple[Diagnostic, ...]]:
    """The trees, and an error for each input that could not be read."""
    with open_session(settings) as session:
        inputs = session.discover(Search(paths=paths, neighbours=True))
        companions = session.discover_companions(companion_paths)
        bundles = [*inputs.bundles, *companions.bundles]
        binaries = [binary for bundle in bundles for binary in bundle.binaries]
        stamps = inputs.stamps | companions.stamps
        reading = session.read(binaries, lambda _, facts: facts.summary, stamps)
    errors = errors_among([*inputs.diagnostics, *companions.diagnostics, *reading.errors])
    if not inputs.bundles and not errors:
        errors = (no_elf_among(paths),)
    found: list[Tree] = []
    for bundle in inputs.bundles:
        found += trees(bundle, companions.bundles, reading.results, options)
    return found, errors
