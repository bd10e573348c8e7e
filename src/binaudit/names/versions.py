"""Symbol versions such as `GLIBC_2.17`: their family, and their place in its order."""

import re
from collections.abc import Iterable

Release = tuple[int, ...]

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
_WORDS = {"GLIBC_ABI_DT_RELR": "2.36", "CXXABI_TM_1": "1.3.6", "CXXABI_FLOAT128": "1.3.9"}
_VARIANT = re.compile(r"^(?:LDBL|IEEE128|ARM)_")  # the same releases, for one machine's ABI
_NUMBER = re.compile(r"([0-9]{1,9}(?:[._][0-9]{1,9})*)([a-z]?)")


def parse_release(text: str) -> Release | None:
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    parts = [int(part) for part in re.split(r"[._]", match[1])] + [
        ord(letter) for letter in match[2]
    ]
    while parts and not parts[-1]:
        parts.pop()
    return tuple(parts)


def family_among(version: str, families: Iterable[str]) -> str | None:
    return max(
        (family for family in families if version.startswith(f"{family}_")), key=len, default=None
    )


def release_text(version: str, family: str) -> str:
    return _WORDS.get(version) or _VARIANT.sub("", version[len(family) + 1 :])


def release_of(version: str, family: str) -> Release | None:
    """None for a word of no known release, such as `GLIBC_PRIVATE`."""
    return parse_release(release_text(version, family))


def newest(versions: Iterable[str], families: Iterable[str] | None = None) -> dict[str, str]:
    """The highest release that is needed of each family."""
    found: dict[str, str] = {}
    for version in sorted(versions):
        own = re.split(r"_(?=[0-9])", version, maxsplit=1)[0]
        family = family_among(version, families or WELL_KNOWN_FAMILIES) or (
            None if families else own
        )
        if family is None or (release := release_of(version, family)) is None:
            continue
        if family not in found or release > (parse_release(found[family]) or ()):
            found[family] = release_text(version, family)
    return dict(sorted(found.items()))
