"""Symbol versions such as `GLIBC_2.17`, whose family is `GLIBC` and whose release is 2.17."""

import re
from collections.abc import Iterable

Release = tuple[int, ...]  # a later release compares as greater

WELL_KNOWN_FAMILIES = (
    "GLIBC",
    "GLIBCXX",
    "CXXABI",
    "GCC",
    "LIBATOMIC",
    "ZLIB",
    "GOMP",
    "GFORTRAN",
    "OPENSSL",
)

# Versions that are words, and the release that brought each.
_RELEASES_OF_WORDS = {
    "GLIBC_ABI_DT_RELR": "2.36",
    "CXXABI_TM_1": "1.3.6",
    "CXXABI_FLOAT128": "1.3.9",
}
_VARIANT = re.compile(r"^(?:LDBL|IEEE128|ARM)_")  # the same releases, for one machine's ABI
_RELEASE = re.compile(r"(?P<numbers>[0-9]{1,9}(?:[._][0-9]{1,9})*)(?P<letter>[a-z]?)")
_NUMBER_SEPARATOR = re.compile(r"[._]")
_END_OF_FAMILY = re.compile(r"_(?=[0-9])")


def parse_release(text: str) -> Release | None:
    """Reads `2.17`, and OpenSSL's `1_1_1b`. Final zeros are dropped, so that 3.0 equals 3."""
    match = _RELEASE.fullmatch(text)
    if not match:
        return None
    parts = [int(number) for number in _NUMBER_SEPARATOR.split(match["numbers"])]
    if match["letter"]:
        parts.append(ord(match["letter"]))
    while parts and parts[-1] == 0:
        parts.pop()
    return tuple(parts)


def family_among(version: str, families: Iterable[str]) -> str | None:
    """The longest of the families that the version starts with."""
    matching = [family for family in families if version.startswith(f"{family}_")]
    return max(matching, key=len, default=None)


def release_text(version: str, family: str) -> str:
    if version in _RELEASES_OF_WORDS:
        return _RELEASES_OF_WORDS[version]
    after_family = version[len(family) + 1 :]
    return _VARIANT.sub("", after_family)


def release_of(version: str, family: str) -> Release | None:
    """None for a word of no known release, such as `GLIBC_PRIVATE`."""
    return parse_release(release_text(version, family))


def newest(versions: Iterable[str], families: Iterable[str] | None = None) -> dict[str, str]:
    """The highest release that is needed of each of the families; by default, of every family."""
    highest: dict[str, Release] = {}
    texts: dict[str, str] = {}
    for version in sorted(versions):
        family = family_among(version, families) if families else _own_family(version)
        if family is None:
            continue
        release = release_of(version, family)
        if release is None:
            continue
        if family not in highest or release > highest[family]:
            highest[family] = release
            texts[family] = release_text(version, family)
    return dict(sorted(texts.items()))


def _own_family(version: str) -> str:
    """A well-known family, or else what stands before the first number."""
    well_known = family_among(version, WELL_KNOWN_FAMILIES)
    return well_known or _END_OF_FAMILY.split(version, maxsplit=1)[0]
