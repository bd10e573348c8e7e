"""Which symbols make a file need a version."""

from binaudit.elf.facts import Facts
from binaudit.model.items import Evidence
from binaudit.model.units import listed
from binaudit.names.mangling import demangle


def symbols_by_version(facts: Facts) -> dict[tuple[str, str], list[str]]:
    """For each version and library that the file needs, the symbols that force it."""
    forced: dict[tuple[str, str], list[str]] = {
        (version.name, version.library): [] for version in facts.version_needs
    }
    if not forced:
        return forced
    for symbol in facts.imports:
        names = forced.get((symbol.version, symbol.library))
        if names is not None:
            names.append(symbol.name)
    return forced


def why_needed(library: str, symbols: list[str]) -> Evidence:
    """Where a version is needed from, and for which symbols."""
    if not symbols:
        return (f"from {library}", "the linker asked for it, and no symbol carries it")
    names = sorted(map(demangle, symbols))
    return (f"from {library}, for {listed(names)}",)
