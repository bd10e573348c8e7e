"""The part of a name that survives a new release.

Fingerprints are made from these results, so a change to any of them breaks users' baselines.
"""

import re

from binaudit.names.libraries import without_auditwheel_hashes, without_final_version

_NUMBERED_SO = re.compile(r"\.so(?:\.\d\w*)*$")
_DOTTED_VERSION = re.compile(
    r"""
    [-_.]? v? \d+ (?:\.\d+)+                                        # -1.2.3
    (?: [-.~]? (?:rc|alpha|beta|dev|post|pre|[a-z](?![a-z])) \d* )* # rc1, .post2, b3
    (?: [+~] [a-z\d]+ )*                                            # +cu128, ~bpo12
    (?: -\d[a-z\d+~]* | -py\d+h[0-9a-f]+_\d+ )*                     # a revision, a conda build
    """,
    re.VERBOSE,
)
# `sm_80` and `x86_64` hold no version, so a short number after an underscore is not enough.
_BARE_VERSION = re.compile(
    r"""
    (?: -v?\d+                                  # app-2
      | _v\d+                                   # app_v2
      | _\d{6,}                                 # app_20260101
      | _\d+ (?:-\d+)? (?=_\w+\.deb$)           # app_2_all.deb
      | [-_] [gh]? (?=[a-f]*\d) [0-9a-f]{7,40}  # app-g1a2b3c4, a commit or a build's hash
    )
    (?![a-zA-Z\d])
    """,
    re.VERBOSE,
)
_WHEEL_TAGS = 3  # Python, ABI and platform
_FEWEST_WHEEL_FIELDS = 2 + _WHEEL_TAGS  # the project and its version come first


def stable_library(name: str) -> str:
    """A library's name without version or hash. Any other name is unchanged."""
    directory, slash, file = name.rpartition("/")
    if not _NUMBERED_SO.search(file):
        return name
    stem = _NUMBERED_SO.sub("", without_auditwheel_hashes(file))
    stem = without_final_version(_without_dotted_versions(stem))
    return f"{directory}{slash}{stem}.so"


def stable_release(name: str) -> str:
    """The name of an archive or its top directory without its version number."""
    if name.endswith(".whl"):
        fields = name.split("-")
        if len(fields) >= _FEWEST_WHEEL_FIELDS:
            return "-".join([fields[0], *fields[-_WHEEL_TAGS:]])
    return _BARE_VERSION.sub("", _without_dotted_versions(name))


def stable_path(inner: str) -> str:
    """A path inside a bundle without the version numbers and hashes that a new release changes.

    It takes the path as a fingerprint writes it, with `!` after each nested archive.
    """
    # A directory whose own name ends in `!` has always counted as an archive here.
    *archives, file = inner.replace("!/", "!").split("!")
    layers = [_stable_layer(archive, is_archive=True) for archive in archives]
    layers.append(_stable_layer(file, is_archive=False))
    return "!".join(layers)


def _stable_layer(path: str, *, is_archive: bool) -> str:
    """A path within one archive. Only its first and last names are changed."""
    parts = path.split("/")
    if is_archive:
        parts[-1] = stable_release(parts[-1])
    else:
        parts[-1] = stable_library(parts[-1])
    if len(parts) > 1:
        parts[0] = stable_release(parts[0])
    else:
        # A lone name may be the top directory, or a program such as `split-2` whose number stays.
        parts[0] = _without_dotted_versions(parts[0])
    return "/".join(parts)


def _without_dotted_versions(name: str) -> str:
    return _DOTTED_VERSION.sub("", name)
