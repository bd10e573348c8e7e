"""The facts about files, with no policy: what `inspect`, `init` and `diff` start from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from binaudit.checks.hardening.features import FEATURES
from binaudit.checks.lists.subjects import SUBJECTS
from binaudit.checks.resolves import Resolves
from binaudit.elf.facts import Facts
from binaudit.engine.dependencies import Tree, trees
from binaudit.engine.judge import device_targets
from binaudit.engine.session import Session, Settings, open_session
from binaudit.inputs.model import Binary, Bundle
from binaudit.model.diagnostics import Diagnostic, remark
from binaudit.model.graph import DeviceTarget
from binaudit.model.location import Location
from binaudit.model.summary import Summary


@dataclass(frozen=True)
class FileFacts:
    location: Location
    kind: str
    machine: str
    size: int
    subjects: Mapping[
        str, tuple[str, ...]
    ]  # each per-file subject but `strings`, `symbols` and `calls`
    gaps: Mapping[str, str]  # the subjects that are known only in part, and why
    versions: tuple[str, ...]  # the symbol versions that it needs
    export_versions: tuple[tuple[str, str], ...]  # each versioned export, and its version
    hardening: Mapping[str, str]  # `pass`, `fail`, `n/a` or `unknown` for each feature
    device_targets: tuple[DeviceTarget, ...]

    @property
    def path(self) -> str:
        return str(self.location)


@dataclass(frozen=True)
class Survey:
    bundles: Sequence[Bundle]
    facts: Mapping[Binary, FileFacts]
    errors: tuple[Diagnostic, ...]
    notices: tuple[Diagnostic, ...]

    @property
    def files(self) -> list[FileFacts]:
        return sorted(self.facts.values(), key=lambda file: file.path)


def _describe(binary: Binary, facts: Facts) -> FileFacts:
    subjects, gaps = {}, {}
    for name, subject in SUBJECTS.items():
        if not subject.costly:
            listing = subject.items(facts, None) if subject.applies_to(facts) else None
            names = [item.name for item in listing.certain] if listing else []
            subjects[name] = tuple(sorted(set(names)) if name in ("imports", "exports") else names)
            if listing and listing.gap:
                gaps[name] = listing.gap
    return FileFacts(
        binary.location,
        facts.kind,
        facts.machine,
        facts.size,
        subjects,
        gaps,
        tuple(sorted({version.name for version in facts.version_needs})),
        tuple((symbol.name, symbol.version) for symbol in facts.exports() if symbol.version)
        if subjects["exports"]
        else (),
        {name: feature.answer(facts).state for name, feature in FEATURES.items()},
        device_targets(facts),
    )


def _errors(
    session: Session, bundles: Sequence[Bundle], paths: Sequence[str]
) -> tuple[Diagnostic, ...]:
    if not bundles and not session.errors:
        return (remark(paths[0], "there is no ELF file among the inputs"),)
    # Only `check` has that flag.
    return tuple(
        sorted(
            {
                remark(e.file, e.message.partition("; if these inputs are only")[0])
                for e in session.errors
            },
            key=lambda e: (e.file, e.message),
        )
    )


def survey(paths: Sequence[str], settings: Settings) -> Survey:
    with open_session(settings) as session:
        bundles = session.take(paths).bundles
        facts = session.read(
            [binary for bundle in bundles for binary in bundle.binaries], _describe
        )
    return Survey(bundles, facts, _errors(session, bundles, paths), tuple(session.notices))


def survey_trees(
    paths: Sequence[str], companion_paths: Sequence[str], options: Resolves, settings: Settings
) -> tuple[list[Tree], tuple[Diagnostic, ...]]:
    with open_session(settings) as session:
        bundles = session.take(paths, neighbours=True).bundles
        companions = session.take_companions(companion_paths)
        binaries = [binary for bundle in (*bundles, *companions) for binary in bundle.binaries]
        summaries: dict[Binary, Summary] = session.read(binaries, lambda _, facts: facts.summary)
    found = [tree for bundle in bundles for tree in trees(bundle, companions, summaries, options)]
    return found, _errors(session, bundles, paths)
