"""The finding of `resolves` about a shipped glibc whose loader is of another release."""

from collections.abc import Iterator

from binaudit.checks.framework.check import BundleView, Violation

_LIBC = "libc.so.6"


def mixed_glibcs(view: BundleView) -> Iterator[Violation]:
    """The two share private structures, which no symbol version describes."""
    files = [(one, view.summaries[one]) for one in view.selected if view.collected.get(one)]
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
