"""The identity of a finding across rebuilds and releases.

Baselines hold these. Where one is corrected, its former value must still be found in a baseline.
"""

import hashlib
import os
from collections import Counter
from dataclasses import dataclass

from binaudit.names.encoding import encode
from binaudit.releases.spellings import release_name, release_path
from binaudit.releases.stable import stable_path, stable_release


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a finding is, without the version numbers and hashes that a release changes."""

    machine: str = ""
    archive: str = ""
    path: str = ""


def stable_place(*, machine: str, archive: str, path: str) -> Place:
    return Place(machine=machine, archive=release_name(archive), path=release_path(path))


def former_place(*, machine: str, archive: str, path: str) -> Place:
    """As release 0.1 took it, which knew fewer spellings of a version."""
    return Place(machine=machine, archive=stable_release(archive), path=stable_path(path))


class Fingerprinter:
    """Findings that would share a fingerprint are numbered in the order in which they are given."""

    def __init__(self) -> None:
        self._checkout = os.getcwd()
        self._seen: Counter[str] = Counter()

    def next(self, *, rule: str, check: str, operator: str, place: Place, subject: str) -> str:
        subject = self._without_checkout(subject)
        parts = (rule, check, operator, place.machine, place.archive, place.path, subject)
        digest = hashlib.sha256(encode("\0".join(parts))).hexdigest()
        fingerprint = f"v1:{digest[:32]}"
        self._seen[fingerprint] += 1
        number = self._seen[fingerprint]
        return fingerprint if number == 1 else f"{fingerprint}:{number}"

    def _without_checkout(self, subject: str) -> str:
        """A search path into the build tree moves with the checkout."""
        if self._checkout == "/" or not f"{subject}/".startswith(f"{self._checkout}/"):
            return subject
        return "(checkout)" + subject.removeprefix(self._checkout)


def without_number(fingerprint: str) -> str:
    """`v1:abc:2` gives `v1:abc`."""
    return ":".join(fingerprint.split(":")[:2])
