"""Baselines in format 1, which releases 0.1 and 0.2 wrote. Frozen: nothing else may build on this.

A line holds a hash, but not its fields. So each of today's failures is hashed as those releases
would have done it, and a line stands for the failures that give its hash.
"""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from binaudit.model.findings import Finding
from binaudit.model.location import Location
from binaudit.names.encoding import encode
from binaudit.suppress.baseline_v1 import names
from binaudit.suppress.records import Record, Sited

_LAYER = r"(?:blobs/sha\d+/[0-9a-f]{64,}|[0-9a-f]{64}(?:/layer)?\.tar)(?=!)"
_MACHINE_OR_GPU = (
    r"(?<=[-.])(?:x64|x86|x32|i[3-6]86|s390x?|32bit|64bit|[abhv][1-3]00)(?![a-z\d]|_64)"
)


@dataclass(frozen=True, kw_only=True)
class Line:
    fingerprint: str
    rule: str | None = None
    file: str | None = None
    subject: str | None = None
    value: int | None = None


def records(lines: Sequence[Line], failures: Sequence[Sited]) -> list[Record]:
    files = {line.file for line in lines if line.file}
    layers = {layer[0] for file in files if (layer := re.search(_LAYER, file))}
    recorded = set(map(_across_releases, files))
    by_hash: dict[tuple[str, str], list[Sited]] = defaultdict(list)  # with the file that it needs
    for failure in failures:
        for digest in _hashes(failure, layers):
            by_hash[digest, ""].append(failure)
        if (file := _across_releases(failure.finding.file)) in recorded:
            for digest in _hashes_under_other_roots(failure):
                by_hash[digest, file].append(failure)

    found = []
    # Of two lines for one finding, as a merge leaves them, the later counts.
    for line in {(line.fingerprint, line.file): line for line in lines}.values():
        digest = ":".join(line.fingerprint.split(":")[:2])  # without the number of a repeat
        fitting = by_hash[digest, ""] + by_hash[digest, _across_releases(line.file or ".")]
        found.append(_record(line, [one.finding for one in fitting if _is_for(line, one)]))
    return found


def _record(line: Line, findings: Sequence[Finding]) -> Record:
    # Release 0.1 gave `runs_on` no count, and so accepted any.
    counts = [one.value for one in findings if one.check == "runs_on" and one.value is not None]
    return Record(
        identities=frozenset(finding.identity for finding in findings),
        rule=line.rule or "",
        file=line.file or "",
        subject=line.subject or "",
        value=max(counts, default=None) if line.value is None else line.value,
    )


def _across_releases(file: str) -> str:
    return names.path_02(os.path.relpath(file))


def _is_for(line: Line, failure: Sited) -> bool:
    """The hash takes the machine in `app-1.0-x64.zip` for part of the version."""
    recorded = (line.file or "").rsplit("!", len(failure.site.location.members))[0]
    theirs = set(re.findall(_MACHINE_OR_GPU, os.path.basename(recorded)))
    ours = set(re.findall(_MACHINE_OR_GPU, failure.site.archive))
    return not ours or not theirs or ours == theirs


def _hashes(failure: Sited, layers: set[str]) -> Iterator[str]:
    site = failure.site
    yield _hash(failure, "0.2", site.archive, site.path_from_work or site.path)
    yield _hash(failure, "0.1", site.archive, site.path)
    # Release 0.1 read an image as a tar of tars. In a layout on disk, each layer was a bundle.
    if site.image is None:
        return
    for layer in layers:
        yield _hash(failure, "0.1", site.archive, f"{layer}!{site.path}")
        yield _hash(failure, "0.1", layer.rpartition("/")[2], site.path)


def _hashes_under_other_roots(failure: Sited) -> Iterator[str]:
    """What a run on each directory above the file would have recorded."""
    artifact, members = failure.site.location
    for directory in Path(os.path.abspath(artifact)).parents:
        path = str(Location(os.path.relpath(artifact, directory), members))
        yield _hash(failure, "0.2", "", path)


def _hash(failure: Sited, release: str, archive: str, path: str) -> str:
    finding, site = failure
    strip_archive, strip_path, strip_library = {
        "0.1": (names.archive_01, names.path_01, names.library_01),
        "0.2": (names.archive_02, names.path_02, names.library_02),
    }[release]
    if finding.check == "contents":
        subject = strip_path(path if finding.subject == site.path else finding.subject)
    else:
        subject = strip_library(finding.subject)
    if os.getcwd() != "/" and f"{subject}/".startswith(f"{os.getcwd()}/"):
        subject = "(checkout)" + subject.removeprefix(os.getcwd())
    parts = [finding.rule, finding.check, finding.operator, site.machine]
    parts += [strip_archive(archive), strip_path(path), subject]
    if finding.identity.detail:
        parts.append(finding.identity.detail)
    return "v1:" + hashlib.sha256(encode("\0".join(parts))).hexdigest()[:32]
