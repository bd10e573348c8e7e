"""The finding of `resolves` about a shipped glibc whose loader is of another release."""

import re
from collections.abc import Iterator

from binaudit.checks.framework.check import BundleView, Violation
from binaudit.elf.facts import Facts
from binaudit.elf.printable import strings_near
from binaudit.names.c_libraries import is_glibc_loader

_LIBC = "libc.so.6"
_BANNER = re.compile(r" release version (\d+\.\d+)")  # the loader has one since 2.33


def read_glibc_release(facts: Facts) -> str | None:
    if facts.soname != _LIBC and not is_glibc_loader(facts.soname or ""):
        return None
    texts = (item.name for item in strings_near(facts.headers, [b" release version "]))
    return next((found[1] for found in map(_BANNER.search, texts) if found), None)


def mixed_glibcs(view: BundleView) -> Iterator[Violation]:
    """The two share private structures, which no symbol version describes."""
    files = [(binary, file) for binary in view.selected if (file := view.collected.get(binary))]
    releases = {binary: file.glibc_release for binary, file in files if file.glibc_release}
    loaders = [binary for binary in releases if view.summaries[binary].soname != _LIBC]
    for libc in releases.keys() - loaders:
        beside = [one for one in loaders if one.inner.directory == libc.inner.directory]
        if not beside or any(releases[loader] == releases[libc] for loader in beside):
            continue
        yield Violation(
            subject=_LIBC,
            operator="interpreter",
            problem="lies beside the loader of another glibc",
            evidence=tuple(f"{one.inner} is of {releases[one]}" for one in (libc, *beside)),
            help="Copy the loader and all of glibc's libraries from one system.",
            location=libc.location,
        )
