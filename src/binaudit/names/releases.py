"""The many ways to spell a release in a name, reduced to the plain one that `stable` removes."""

import re

from binaudit.names.libraries import named_like_library
from binaudit.names.stable import stable_path, stable_release

_NUMBER = r"\d+ (?![A-Za-z\d])"
_COMMIT = r"g? [0-9a-f]{7,40} (?![A-Za-z\d])"
_STAGE = r"(?i: rc | cr | alpha | beta | dev | post | preview | pre | snapshot | nightly | canary )"
_QUALIFIED_VERSION = re.compile(
    rf"""
    (?P<plain> \d \. \d+ (?:\.\d+)* )
    (?: [-._~+]? {_STAGE} (?![A-Za-z]) \d* (?: [-.] (?:{_COMMIT} | {_NUMBER}) )*  # -beta.1, rc1
      | \. (?i: final | release | ga ) (?![A-Za-z\d])       # as Maven has them
      | -M {_NUMBER}
      | -\d+ -g [0-9a-f]{{7,40}} (?:-dirty)?                # git describe
      | [-._] 20\d\d -\d\d -\d\d                            # a date
      | \+ [a-z\d]+ (?: \. (?:{_COMMIT} | d? {_NUMBER}) )*  # +cu128, +rocm6.4, +build.5
    )+
    """,
    re.VERBOSE,
)
_DEB = re.compile(r"(?P<name>[^_]+)_\d[^_]*_(?P<rest>\w+\.d?deb)")
_CONDA = re.compile(r"(?P<name>.+)-\d[^-]*-(?P<build>[\w.+]+)(?P<suffix>\.conda|\.tar\.bz2)")
# What a conda build string has beside its flavour: Python's version, a hash and a number.
_CONDA_BUILD = re.compile(r"py\d*(?![a-gi-z])|h[0-9a-f]{7,8}|(?:^|_)\d+$")
_LOOKS_LIKE_CONDA = re.compile(r"(?:h[0-9a-f]{7,8}|py\d*).*_\d+$|^\d+$")


def with_plain_version(name: str) -> str:
    """`app-1.1.0-beta.1.tgz` as `app-1.1.0.tgz`. A flavour, such as `-cuda`, stays."""
    if name.endswith(".whl"):
        return name
    if deb := _DEB.fullmatch(name):
        return f"{deb['name']}_1.0_{deb['rest']}"
    conda = _CONDA.fullmatch(name)
    if conda and (conda["suffix"] == ".conda" or _LOOKS_LIKE_CONDA.search(conda["build"])):
        flavour = _CONDA_BUILD.sub("", conda["build"]).strip("_")
        return "-".join(filter(None, (conda["name"], flavour, "1.0"))) + conda["suffix"]
    return _QUALIFIED_VERSION.sub(r"\g<plain>", name)


def with_plain_versions(path: str) -> str:
    """In each name of a path from which `stable_path` removes a version."""
    *archives, file = path.split("!")
    layers = [_plain_layer(archive, last_has_version=True) for archive in archives]
    layers.append(_plain_layer(file, last_has_version=named_like_library(file)))
    return "!".join(layers)


def _plain_layer(path: str, *, last_has_version: bool) -> str:
    parts = path.split("/")
    parts[0] = with_plain_version(parts[0])
    if last_has_version:
        parts[-1] = with_plain_version(parts[-1])
    return "/".join(parts)


def release_name(name: str) -> str:
    """The name of an archive or its top directory, without its version however that is spelt."""
    return stable_release(with_plain_version(name))


def release_path(path: str) -> str:
    """A path inside a bundle, without the versions and hashes that a new release changes."""
    return stable_path(with_plain_versions(path))
