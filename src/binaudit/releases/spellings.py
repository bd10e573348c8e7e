"""The many ways to spell a release in a name.

Each function rewrites a version in its plainest spelling, which `stable` then takes away. So a
name with a plain version keeps the fingerprint that it has always had.
"""

import re

from binaudit.names.libraries import without_dotted_hash
from binaudit.releases import stable

_VERSION_AND_SUFFIXES = re.compile(
    r"""
    (?P<version>
        (?<!\d) \d+ (?:\.\d+)+ (?: -?[abpr]\d{1,3}(?![a-z\d]) )?   # 1.2.3, 1.2b3
      | (?: -v? | \.so\. ) \d+ (?! \d | \.\d )                      # app-2, libapp.so.2
    )
    (?:
        (?:-\d+)?                                                   # commits since a tag
        (?: (?: [-._~]? (?:rc|alpha|beta|preview|pre|snapshot|nightly|canary)
              | [-.~]? (?:dev|post|git|svn|dirty|ea|cr)
              | \. (?:final|release|ga)
              | (?-i: -M (?=\d) )
            )
            (?: [0-9a-f]{7,40} | \d* ) (?![a-z\d])                  # -SNAPSHOT, rc1, ~git1a2b3c4
            (?: [-.]\d+ (?![a-z\d]) )*                              # -beta.1
          | \+ [a-z\d]+ (?: \.d?\d+ (?![a-z\d]) )*                  # +cu128, +g1a2b3c4.d20260101
          | - \d{8} \. \d{6} (?:-\d+)?                              # a Maven snapshot
          | [-._] g? (?=[a-f]*\d) [0-9a-f]{7,40} (?![a-z\d] | -\d\d-)  # a commit, or a date
        )
    )+
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DATE = re.compile(
    r"""
    (?: [-_] | (?<!\d)\. )
    20\d\d ([-_]?) [01]\d \1 [0-3]\d   # 20260101, 2026-01-01
    (?: [T_] \d{4,6} Z? )?             # the time of day
    (?! [a-zA-Z\d] | \.\d )
    """,
    re.VERBOSE,
)
# As in `llama-b4500-bin.zip`. With three digits it may be a GPU, such as `b200`.
_BUILD_NUMBER = re.compile(r"-b\d{4,}(?![a-zA-Z\d]|\.\d)")

# In these, the format says where the version ends, so it may be spelled in any way.
_DEB = re.compile(r"(?P<project>[^_]+)_\d[^_]*_(?P<rest>[^_]+\.[du]?deb)")
_RPM = re.compile(r"(?P<project>.+)-\d[^-]*-(?P<release>[^-]+)(?P<rest>\.\w+\.rpm)")
_WHEEL_DIRECTORY = re.compile(r"(?P<project>[^-]+)-\d[^-]*(?P<rest>\.(?:dist-info|data|libs))")
_CONDA = re.compile(r"(?P<project>.+)-\d[^-]*-(?P<build>[\w.]+?)(?P<rest>\.conda|\.tar\.\w+|)")

_RPM_DISTRIBUTION = re.compile(r"\.(?:el|fc|amzn)\d+")
_CONDA_BUILD = re.compile(r"[\w.]*(?:h[0-9a-f]{7}|py\d)[\w.]*_\d+|[\w.]*h[0-9a-f]{7}_\w+")
# What changes from build to build. The rest, such as `cpu` or `cuda`, names a flavour.
_CONDA_BUILD_DETAILS = re.compile(
    r"h[0-9a-f]{7}|(?:py|np|pl)[\d.]+|^py(?=h|_)|(?<=[a-z])[\d.]+|(?:^|_)\d+$"
)

_MACHINE_OR_GPU = re.compile(
    r"(?<=[-.])(?:x64|x86|x32|i[3-6]86|s390x?|32bit|64bit|[abhv][1-3]00)(?![a-z\d]|_64)"
)


def release_library(name: str) -> str:
    """A library's name without version or hash. Any other name is unchanged."""
    return stable.stable_library(with_plain_library(name))


def with_plain_library(name: str) -> str:
    """`liba.so.1.0-beta.1` gives `liba.so.1.0`. A name that is no library's is unchanged."""
    if ".so" not in name:  # most subjects are symbols
        return name
    directory, slash, file = name.rpartition("/")
    return directory + slash + _plain_library(file)


def release_name(name: str) -> str:
    """The name of an archive or its top directory without its version number."""
    return stable.stable_release(_plain_release(name))


def release_path(inner: str) -> str:
    """A path inside a bundle without the version numbers and hashes that a new release changes.

    It takes the path as a fingerprint writes it, with `!` after each nested archive.
    """
    *archives, file = inner.split("!")
    layers = [_plain_layer(archive, is_archive=True) for archive in archives]
    layers.append(_plain_layer(file, is_archive=False))
    return stable.stable_path("!".join(layers))


def machines_named(archive: str) -> set[str]:
    """Machines and GPUs that `release_name` may take for part of a version: `app-1.0-x64.zip`."""
    return set(_MACHINE_OR_GPU.findall(archive))


def _plain_layer(path: str, *, is_archive: bool) -> str:
    parts = path.split("/")
    if is_archive:
        parts[-1] = _plain_release(parts[-1])
    else:
        parts[-1] = _plain_library(parts[-1])
    parts[0] = _plain_release(parts[0])
    return "/".join(parts)


def _plain_library(name: str) -> str:
    plain = _without_suffixes(without_dotted_hash(name))
    if plain.endswith(".so") or stable.stable_library(plain).endswith(".so"):
        return plain
    return name


def _plain_release(name: str) -> str:
    if name.endswith(".whl"):  # `stable` knows which field is the version
        return name
    if match := _DEB.fullmatch(name):
        return f"{match['project']}_1.0_{match['rest']}"
    if match := _WHEEL_DIRECTORY.fullmatch(name):
        return f"{match['project']}-1.0{match['rest']}"
    if match := _RPM.fullmatch(name):
        distribution = "".join(_RPM_DISTRIBUTION.findall(match["release"]))
        return f"{match['project']}-1.0-1{distribution}{match['rest']}"
    match = _CONDA.fullmatch(name)
    if match and (match["rest"] == ".conda" or _CONDA_BUILD.fullmatch(match["build"])):
        return f"{match['project']}-1.0{_conda_flavour(match['build'])}{match['rest']}"
    return _BUILD_NUMBER.sub("", _DATE.sub("", _without_suffixes(name)))


def _conda_flavour(build: str) -> str:
    """`cuda126py311h5eee18b_201` gives `_cuda`."""
    words = _CONDA_BUILD_DETAILS.sub("_", build).split("_")
    return "".join(f"_{word}" for word in words if word)


def _without_suffixes(name: str) -> str:
    return _VERSION_AND_SUFFIXES.sub(r"\g<version>", name)
