"""The identity of a finding across rebuilds and releases. Baselines hold these, so `v1:` never changes."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from binaudit.model.findings import Finding
from binaudit.names.encoding import encode
from binaudit.names.stable import stable_path, stable_release

_stable_path = lru_cache(maxsize=64)(stable_path)
_stable_release = lru_cache(maxsize=64)(stable_release)


def identity_of(finding: Finding, machine: str, archive: str, inner: str, subject: str) -> str:
    if (
        subject.startswith("/")
        and (checkout := os.getcwd()) != "/"
        and f"{subject}/".startswith(f"{checkout}/")
    ):
        subject = subject.replace(checkout, "(checkout)", 1)  # a search path into the build tree
    parts = (
        finding.rule,
        finding.check,
        finding.operator,
        machine,
        _stable_release(archive),
        _stable_path(inner),
        subject,
    )
    return hashlib.sha256(encode("\0".join(parts))).hexdigest()[:32]


def fingerprints(identities: Iterable[str]) -> Iterator[str]:
    """Those that would share one are numbered in the order given."""
    seen: Counter[str] = Counter()
    for identity in identities:
        seen[identity] += 1
        yield f"v1:{identity}" if seen[identity] == 1 else f"v1:{identity}:{seen[identity]}"
