"""What is in the name of a library, and which part of a name survives a new release."""

import re

_SO_SUFFIX = re.compile(r"\.so(?:\..*)?$", re.DOTALL)
_LIBRARY_FILE = re.compile(r"\.so(?:\.\d+)*$")
# auditwheel inserts its hash before the first dot, once for each repair.
_HASHES = re.compile(r"^([^.]+?)(?:-[0-9a-f]{8})+(?=\.)")
_FINAL_VERSION = re.compile(r"-\d[\w.]*$")
_SUFFIX = re.compile(r"(\.(?:tar(?:\.\w+)?|t[gx]z|tbz2?|tzst|zip|whl|jar|apk|deb|conda|a|data|dist-info))?$")
_VERSION_WORD = re.compile(r"v?\d.*|(?:rc|alpha|beta|dev|post|pre)[\d.]*|(?:py\d+)?[gh]?[0-9a-f]{7,40}")


def decode(raw: bytes) -> str:
    """Names are bytes. Those that are not UTF-8 survive as surrogates until a report escapes them."""
    return raw.decode("utf-8", "surrogateescape")


def encode(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def base_name(path: str) -> str:
    return path[max(path.rfind("/"), path.rfind("!")) + 1 :]


def named_like_library(path: str) -> bool:
    return _LIBRARY_FILE.search(path) is not None


def without_hashes(name: str) -> str:
    return _HASHES.sub(r"\1", name)


def library_forms(name: str) -> tuple[str, ...]:
    """Every spelling by which a pattern may name this library, from the full name to the bare stem."""
    file = name.rpartition("/")[2]
    unhashed = without_hashes(file)
    stem = _SO_SUFFIX.sub("", unhashed)
    return name, file, unhashed, stem, _FINAL_VERSION.sub("", stem)


def library_stem(name: str) -> str:
    return library_forms(name)[-1]


def stable_library(name: str) -> str:
    """A library's name without version or hash. Any other name is unchanged."""
    directory, slash, file = name.rpartition("/")
    return f"{directory}{slash}{library_stem(file)}.so" if _SO_SUFFIX.search(file) else name


def stable_release(name: str) -> str:
    """The name of an archive or its top directory without its version number."""
    if name.endswith(".whl") and len(parts := name.split("-")) >= 5:
        return "-".join([parts[0], *parts[-3:]])
    stem, suffix = _SUFFIX.split(name, maxsplit=1)[:2]
    first, *words = re.split(r"[-_]", stem)
    kept = [re.sub(r"\d+(?:\.\d+)+\w*$", "", first), *(w for w in words if not _VERSION_WORD.fullmatch(w))]
    return "-".join(kept) + (suffix or "")


def stable_path(inner: str) -> str:
    """A path inside a bundle without the version numbers and hashes that a new release changes."""
    layers = [layer.split("/") for layer in inner.split("!")]
    for parts in layers:
        if len(parts) > 1:
            parts[0] = stable_release(parts[0])
        parts[-1] = stable_library(parts[-1]) if parts is layers[-1] else stable_release(parts[-1])
    return "!".join("/".join(parts) for parts in layers)
