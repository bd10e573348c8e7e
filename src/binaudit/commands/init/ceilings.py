"""The ceilings on what a build needs of the machine: symbol versions, and the processor."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from binaudit.commands.init.selectors import bundle_pattern, literal
from binaudit.commands.init.writing import Learnt, listed, numbered, option, rule
from binaudit.commands.inspection import FileFacts, Inspection
from binaudit.engine.needs import levels_of
from binaudit.names.versions import WELL_KNOWN_FAMILIES, family_among, newest, release_of
from binaudit.policy.nodes import flow

_WHY = "A newer symbol version drops the systems that lack it"


def learn_ceilings(inspection: Inspection) -> Learnt:
    by_machine: dict[str, dict[str, list[FileFacts]]] = defaultdict(lambda: defaultdict(list))
    for bundle in inspection.bundles:
        for facts in filter(None, map(inspection.facts.get, bundle.binaries)):
            by_machine[facts.machine][bundle_pattern(bundle)].append(facts)

    learnt = Learnt(left_open=["The symbol versions of libraries that the build ships itself."])
    for machine, by_bundle in sorted(by_machine.items()):
        rule_id, bodies = "version-ceilings", list(_ceilings(by_bundle))
        if len(by_machine) > 1:
            rule_id += f"-{machine}"
            bodies = [[f"    when: {{machine: {machine}}}", *lines] for lines in bodies]
        learnt.rules += numbered(rule_id, _WHY, bodies)
    return learnt


def _ceilings(by_bundle: dict[str, list[FileFacts]]) -> Iterator[list[str]]:
    """A family is capped except in the bundles that ship it, as an image ships glibc."""
    shipped = {name: _shipped_families(files) for name, files in by_bundle.items()}
    by_exempt: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for family in WELL_KNOWN_FAMILIES:
        by_exempt[tuple(name for name in by_bundle if family in shipped[name])].append(family)

    for exempt, families in by_exempt.items():
        files = [facts for name in by_bundle if name not in exempt for facts in by_bundle[name]]
        versions = {version for facts in files for version in facts.versions}
        ceilings = newest(versions, families)
        if "GLIBC" in families and any("libc.so.6" in facts.subjects["needed"] for facts in files):
            ceilings.setdefault("GLIBC", "2.0")  # if it needs no version yet, any would be new
        if not ceilings:
            continue
        lines = [f"    unless: {{bundle: {flow(list(exempt))}}}"] if exempt else []
        lines += ["    versions:", f"      max: {flow(ceilings)}"]
        exceptions = []  # needed versions with no release, such as GLIBC_PRIVATE
        for version in sorted(versions):
            capped = family_among(version, ceilings)
            if capped and release_of(version, capped) is None:
                exceptions.append(literal(version))
        yield [*lines, listed("except", exceptions, indent=6)] if exceptions else lines


def _shipped_families(files: Sequence[FileFacts]) -> set[str]:
    """The newest need decides, since libgcc also defines a few old versions of glibc's."""
    needed = {version for facts in files for version in facts.versions}
    defined = {version for facts in files for _, version in facts.export_versions}
    met = newest(needed & defined, WELL_KNOWN_FAMILIES)
    return {family for family, _ in met.items() & newest(needed, WELL_KNOWN_FAMILIES).items()}


def learn_processors(inspection: Inspection) -> Learnt:
    levels = levels_of(inspection.needs).values()
    if not levels:
        return Learnt()
    lines = option("runs_on", "cpu", map(str, levels))
    if any(file.cpu and not file.needs for file in inspection.facts.values()):
        lines.insert(0, "    allow_for: other-systems")
    why = "A newer instruction drops the processors that lack it"
    return Learnt(rules=[rule("keep-processors", why, lines)])
