"""Where a finding is, and what stays the same about it across rebuilds and releases."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from binaudit.model.items import Item
from binaudit.model.location import Location
from binaudit.names.encoding import encode
from binaudit.names.libraries import base_name


@dataclass(frozen=True, kw_only=True)
class Site:
    """Where in a bundle a finding is, in the forms that waivers and baselines need."""

    location: Location
    names: Sequence[Sequence[Item]] = ()  # its paths in each place; waivers must cover every place
    machine: str = ""
    archive: str = ""  # the bundle's name, if it is an archive
    image: str | None = None  # in an image: the tag that tells it from others in its file, if any
    path: str = ""  # inside the bundle
    path_from_work: str | None = None  # set in a hook, where the bundle's root is an accident
    is_loose: bool = False  # a file that was named on its own, and so has no fixed root


class Identity(NamedTuple):
    """No name in it has a version or a hash."""

    rule: str
    check: str
    operator: str = ""
    machine: str = ""
    archive: str = ""
    path: str = ""
    subject: str = ""
    detail: str = ""  # what else tells it apart, such as how a type has changed

    def within_file(self) -> "Identity":
        """Without what depends on the directory or archive that the user named."""
        subject = base_name(self.path) if self.subject == self.path else self.subject
        return self._replace(archive="", path="", subject=subject)


class Fingerprinter:
    """Findings that would share a fingerprint are numbered in the order in which they are given."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def next(self, identity: Identity) -> str:
        parts = identity if identity.detail else identity[:-1]
        fingerprint = "v1:" + hashlib.sha256(encode("\0".join(parts))).hexdigest()[:32]
        self._seen[fingerprint] += 1
        number = self._seen[fingerprint]
        return fingerprint if number == 1 else f"{fingerprint}:{number}"
