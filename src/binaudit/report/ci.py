"""What the formats for CI services share. They know only findings, so an error becomes one."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from binaudit.inputs.checkout import named_checkout
from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding, Origin, Severity, SourcePlace
from binaudit.model.identity import Fingerprinter, Identity
from binaudit.model.location import Location
from binaudit.model.results import Report
from binaudit.policy.models import INCOMPLETE
from binaudit.report.causes import shortened
from binaudit.report.escape import printable
from binaudit.report.summary import worst_first
from binaudit.report.terminal import Style

_OUTSIDE = "outside-the-repository"  # stands for `/`, since a path may not leave the checkout


class Anchor(NamedTuple):
    """Where a service shows a finding."""

    path: str
    line: int | None = None  # None in a binary


class Alert(NamedTuple):
    """An active finding, or an input that could not be checked."""

    rule: str
    severity: Severity
    text: str
    at: Anchor
    fingerprint: str
    finding: Finding | None = None
    why: str = ""


def alerts(report: Report, style: Style) -> Iterator[Alert]:
    """The errors, and then the findings with the worst first."""
    fingerprinter = Fingerprinter()
    for error in report.errors:
        # It is known by its file and its code, since its words may hold a size or an offset.
        fingerprint = fingerprinter.next(Identity(INCOMPLETE, str(error.code), path=error.file))
        yield Alert(INCOMPLETE, "error", error_sentence(error), anchor(error.location), fingerprint)

    descriptions = {rule.id: rule.description for rule in report.rules}
    for finding in worst_first(report):
        # A tolerated unknown does not block, so it must not look like an error.
        is_softened = finding.tolerated and finding.severity == "error"
        yield Alert(
            rule=finding.rule,
            severity="warning" if is_softened else finding.severity,
            text=sentence(finding, style),
            at=anchor(finding.location, finding.source),
            fingerprint=finding.fingerprint,
            finding=finding,
            why=descriptions[finding.rule],
        )


def anchor(location: Location, source: Iterable[SourcePlace] = ()) -> Anchor:
    for place in source:
        if place.is_in_checkout and place.file:
            return Anchor(place.file, place.line)
    return Anchor(repository_path(location.artifact))


def sentence(finding: Finding, style: Style) -> str:
    evidence = tuple(shortened(clause, style) for clause in finding.evidence)
    return f"{finding.file} {replace(finding, evidence=evidence).message}"


def error_sentence(error: Diagnostic) -> str:
    return f"{error.file} could not be checked: {error.message}"


def rule_line(origin: Origin) -> str:
    file = origin.file if origin.built_in else repository_path(origin.file)
    return f"rule: {printable(file)}:{origin.line}"


def repository_path(path: str) -> str:
    """From the checkout that the CI service names, else from the working directory."""
    checkout = named_checkout()
    root = Path(os.path.realpath(checkout or "."))
    resolved = Path(os.path.realpath(path))  # code hosts cannot show an alert on a link
    if resolved.is_relative_to(root):
        return resolved.relative_to(root).as_posix()
    if checkout is None:
        return os.path.relpath(path or ".")
    # A link may lead out of the checkout, as `bazel-bin` does. Its own name is the stable one.
    named = Path(os.path.normpath(os.path.join(_working_directory(), path)))
    for spelling in (root, Path(os.path.abspath(checkout))):
        if named.is_relative_to(spelling):
            return named.relative_to(spelling).as_posix()
    return Path(_OUTSIDE, *resolved.parts[1:]).as_posix()


def _working_directory() -> str:
    """As the shell reached it."""
    logical = os.environ.get("PWD", "")
    if os.path.isabs(logical) and os.path.realpath(logical) == os.getcwd():
        return logical
    return os.getcwd()
