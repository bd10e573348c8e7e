"""Patterns for names with permissions, such as `LOAD:RX`, as readelf's users write them."""

import re

from binaudit.patterns.paths import WILDCARD
from binaudit.patterns.pattern import Domain

_PERMISSIONS = re.compile(r"[RWXE *?\[\]!]*")


def in_our_spelling(glob: str, domain: Domain) -> str:
    """`PT_LOAD:R E` gives `LOAD:RX`. A name alone stands for it with any permissions."""
    if domain is Domain.SEGMENT:
        glob = glob.removeprefix("PT_")
    if ":" not in glob:
        return glob if WILDCARD.search(glob) else f"{glob}:*"
    name, _, permissions = glob.rpartition(":")
    if not _PERMISSIONS.fullmatch(permissions):
        return glob
    return name + ":" + permissions.replace(" ", "").replace("E", "X")
