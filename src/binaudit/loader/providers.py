"""Whether a declared dependency plausibly has a library. Nothing here has read that package."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from binaudit.io.tables import table
from binaudit.names.libraries import library_stem

_TABLE = "loader/providers.yaml"
# What deb, rpm and conda call the C and C++ runtime, and their own machinery.
_RUNTIME_PACKAGE = re.compile(
    r"libc6(?:\.1|-\w+)?|glibc|musl|libgcc(?:1|-s1|-ng)?|libstdc\+\+6?|libstdcxx(?:-ng)?"
    r"|_\w+|(?:rpmlib|rtld|config)\(.*|/.*"
    r"|(?:lib(?:c|m|dl|rt|pthread|util|resolv|gcc_s|stdc\+\+)\.so|ld-linux|ld64\.so).*"
)
_CUDA_SUFFIX = re.compile(r"-cu(\d\d)$")
_FIRST_CUDA_WITHOUT_SUFFIX = 13


def _is_among(library: str, patterns: Iterable[Any]) -> bool:
    """A list in the table may hold other lists."""
    stem = library_stem(library)
    return any(
        _is_among(library, one) if isinstance(one, list) else fnmatchcase(stem, one)
        for one in patterns
    )


def toolkit_of(library: str) -> str | None:
    """`CUDA` or `ROCm`."""
    toolkits: dict[str, list[str]] = table(_TABLE)["toolkits"]
    return next((name for name in toolkits if _is_among(library, toolkits[name])), None)


def is_part_of_glibc(library: str) -> bool:
    return _is_among(library, table(_TABLE)["glibc"])


def is_beyond_runtime(package: str) -> bool:
    return not _RUNTIME_PACKAGE.fullmatch(package)


def is_known_provider(package: str) -> bool:
    return any(fnmatchcase(package, pattern) for pattern in table(_TABLE)["packages"])


def may_provide(package: str, library: str) -> bool:
    """Its name says so, or the table does."""
    for pattern, libraries in table(_TABLE)["packages"].items():
        if fnmatchcase(package, pattern) and _is_among(library, libraries):
            return True
    package = _CUDA_SUFFIX.sub("", package.partition("(")[0])  # as in rpm's `libz.so.1()(64bit)`
    if package == library:
        return True
    of_package, of_library = _words(package), _words(library_stem(library))
    if package.startswith("nvidia-"):  # nvidia-cublas has libcublasLt too
        return "".join(of_library).startswith(of_package[-1])
    is_named_in_package = "".join(of_library) in _runs(of_package)
    starts = ("".join(of_library[:end]) for end in range(1, len(of_library)))
    return is_named_in_package or "".join(of_package) in starts


def is_for_cuda(package: str, majors: Iterable[int]) -> bool:
    """False if its name says that it belongs to another major version of CUDA."""
    if suffix := _CUDA_SUFFIX.search(package):
        return int(suffix[1]) in majors
    return not package.startswith("nvidia-") or max(majors) >= _FIRST_CUDA_WITHOUT_SUFFIX


def installs_into(package: str, directory: str) -> bool:
    """`nvidia-cublas-cu12` installs into `nvidia/cublas`, and `numpy` also into `numpy.libs`."""
    names = ["".join(_words(name.removesuffix(".libs"))) for name in directory.split("/")]
    return "".join(_words(_CUDA_SUFFIX.sub("", package))) in _runs(list(filter(None, names)))


def _words(name: str) -> list[str]:
    """Without `lib` and numbers, so that `libssl3` and `libssl` agree."""
    return re.findall("[a-z]+", name.lower().removeprefix("lib"))


def _runs(words: list[str]) -> Iterator[str]:
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            yield "".join(words[start:end])
