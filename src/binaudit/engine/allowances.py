"""A rule's `allow_for`: what is no fault because of where a file lies."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from binaudit.checks.framework.check import Notice, Said
from binaudit.elf.facts import Facts
from binaudit.elf.systems import possible_systems
from binaudit.inputs.cmake import build_tree_of
from binaudit.inputs.model import Binary, Bundle
from binaudit.model.diagnostics import Code, Diagnostic, passed_over
from binaudit.model.location import Location
from binaudit.policy.loaded import Rule

_IN_BUILD_TREE = (
    "it lies in a CMake build tree, and installing will replace its search path",
    "check what 'cmake --install' writes, or configure with -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON",
)
# A package's private directory may belong to another package of the same project.
_SYSTEM_LIBRARIES = ("/usr/lib", "/lib")


class Allowances:
    def __init__(self, bundle: Bundle, binary: Binary, facts: Facts) -> None:
        self._bundle = bundle
        self._binary = binary
        self._facts = facts

    def for_whole_file(self, rule: Rule) -> Diagnostic | None:
        """Why the rule leaves the file alone, if it does. Many files give the same notice."""
        if "other-systems" in rule.keys.allow_for and self._is_for_another_system:
            archive = self._binary.location.archive
            assert archive is not None
            return passed_over(archive, "Linux's rules skip its builds for other systems")
        if "build-tree" in rule.keys.allow_for and (tree := self._build_tree):
            return Diagnostic(
                code=Code.ADVICE,
                location=Location(tree),
                problem="this is a CMake build tree, whose search paths change at installation",
                hint=f"to check what ships: cmake --install {tree} --prefix stage, and check stage",
            )
        return None

    def for_search_path(self, rule: Rule, outcome: Sequence[Said]) -> list[Said]:
        kept: list[Said] = []
        for said in outcome:
            if isinstance(said, Notice):
                kept.append(said)
            elif self._build_tree:
                kept.append(replace(said, evidence=(*_IN_BUILD_TREE, *said.evidence)))
            elif "own-directories" not in rule.keys.allow_for or not self._is_own(said.subject):
                kept.append(said)
        return kept

    @cached_property
    def _is_for_another_system(self) -> bool:
        """Its path in an archive says so, and nothing in it says Linux."""
        systems = self._binary.named_systems
        if not systems or "linux" in systems:
            return False
        is_tagged = (self._facts.notes.abi_tag or "").startswith("linux")
        return not is_tagged and possible_systems(self._facts) != {"linux"}

    @cached_property
    def _build_tree(self) -> str | None:
        location, facts = self._binary.location, self._facts
        search_path = facts.runpath or facts.rpath
        if location.members or not search_path:
            return None
        return build_tree_of(location.artifact, search_path)

    def _is_own(self, entry: str) -> bool:
        inner = self._binary.inner
        package = self._bundle.package_of(self._binary.names[0])
        if placeholder := package.placeholders.get(inner.layers[-1]):
            return entry.startswith(placeholder)
        if package.layout.prefix != "/" or not entry.startswith("/"):
            return False
        directory = posixpath.normpath(entry)
        if directory.startswith(_SYSTEM_LIBRARIES):
            return True
        return any(
            f"/{other.inner.layers[-1]}/".startswith(f"{directory}/")
            for other in self._bundle.entries
            if other.inner.archive == inner.archive
        )
