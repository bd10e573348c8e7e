"""What the formats for CI services share. They know only findings, so an error becomes one."""

import os
from hashlib import sha256

from binaudit.model.diagnostics import Diagnostic
from binaudit.model.findings import Finding, Severity
from binaudit.names.encoding import encode


def sentence(finding: Finding) -> str:
    return f"{finding.file} {finding.message}"


def shown_severity(finding: Finding) -> Severity:
    """A tolerated unknown does not block, so it must not look like an error."""
    if finding.tolerated and finding.severity == "error":
        return "warning"
    return finding.severity


def error_sentence(error: Diagnostic) -> str:
    return f"{error.file} could not be checked: {error.message}"


def error_fingerprint(error: Diagnostic) -> str:
    return "v1:" + sha256(encode(f"{error.file}\0{error.message}")).hexdigest()[:32]


def repository_path(path: str) -> str:
    """From the working directory, which CI services take to be the repository's root."""
    relative = os.path.relpath(path or ".")
    if not os.path.islink(relative):
        return relative
    # Code hosts cannot show an alert on a link.
    target = os.path.relpath(os.path.realpath(relative), os.path.realpath("."))
    return relative if target.startswith("..") else target
