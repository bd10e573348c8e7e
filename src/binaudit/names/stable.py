"""The part of a name that survives a new release."""

import re

from binaudit.names.libraries import FINAL_VERSION, without_hashes

_NUMBERED_SO = re.compile(r"\.so(?:\.\d\w*)*$")
_DOTTED_VERSION = re.compile(
    r"[-_.]?v?\d+(?:\.\d+)+(?:[-.~]?(?:rc|alpha|beta|dev|post|pre|[a-z](?![a-z]))\d*)*(?:[+~][a-z\d]+)*"
    r"(?:-\d[a-z\d+~]*|-py\d+h[0-9a-f]+_\d+)*"  # a package's revision or build
)
# `sm_80` and `x86_64` hold no version, but `app-2`, `app_v2`, `app_20260101` and `app_2_all.deb` do.
_BARE_VERSION = re.compile(
    r"(?:-v?\d+|_v\d+|_\d{6,}|_\d+(?:-\d+)?(?=_\w+\.deb$)|[-_][gh]?(?=[a-f]*\d)[0-9a-f]{7,40})(?![a-zA-Z\d])"
)


def stable_library(name: str) -> str:
    """A library's name without version or hash. Any other name is unchanged."""
    directory, slash, file = name.rpartition("/")
    if not _NUMBERED_SO.search(file):
        return name
    stem = _DOTTED_VERSION.sub("", _NUMBERED_SO.sub("", without_hashes(file)))
    return f"{directory}{slash}{FINAL_VERSION.sub('', stem)}.so"


def stable_release(name: str) -> str:
    """The name of an archive or its top directory without its version number."""
    if name.endswith(".whl") and len(parts := name.split("-")) >= 5:
        return "-".join([parts[0], *parts[-3:]])
    return _BARE_VERSION.sub("", _DOTTED_VERSION.sub("", name))


def stable_path(inner: str) -> str:
    """A path inside a bundle without the version numbers and hashes that a new release changes."""
    layers = [layer.split("/") for layer in inner.split("!")]
    for parts in layers:
        parts[-1] = stable_library(parts[-1]) if parts is layers[-1] else stable_release(parts[-1])
        # A lone name may be the top directory itself, or a program such as `split-2`.
        parts[0] = stable_release(parts[0]) if len(parts) > 1 else _DOTTED_VERSION.sub("", parts[0])
    return "!".join("/".join(parts) for parts in layers)
