"""The operating systems that a file may have been built for, by the marks that linkers leave."""

from binaudit.elf.facts import Facts
from binaudit.elf.os_abi import os_name
from binaudit.names.c_libraries import is_surely_musl

_ON_A_LINUX_KERNEL = frozenset(("linux", "android", "openharmony"))
_OTHERS = frozenset(("freebsd", "dragonfly", "netbsd", "openbsd", "solaris", "hpux"))
_BY_NOTE = {
    b"Android": "android",
    b"OHOS": "openharmony",
    b"FreeBSD": "freebsd",
    b"DragonFly": "dragonfly",
    b"NetBSD": "netbsd",
    b"OpenBSD": "openbsd",
}
_BY_LIBRARY = {
    "liblog.so": "android",
    "libm.so": "android",
    "libdl.so": "android",
    "libc.so.7": "freebsd",
    "libc.so.8": "dragonfly",
    "libc.so.12": "netbsd",
}


def possible_systems(facts: Facts) -> frozenset[str]:
    """In the words of `systems_named_in`. A file with no mark may be for any that uses ELF."""
    if system := _marked_system(facts):
        return frozenset((system,))
    # The other kernels start no program without their mark.
    if facts.kind == "static-executable" or facts.summary.libc:
        return _ON_A_LINUX_KERNEL
    return _ON_A_LINUX_KERNEL | _OTHERS


def _marked_system(facts: Facts) -> str | None:
    if os_name(facts.headers) in _OTHERS:
        return os_name(facts.headers)
    if facts.dynamic.is_for_solaris:
        return "solaris"
    linked = (*facts.needed, (facts.interpreter or "").rpartition("/")[2])
    if "libc.so.6" in linked or any(map(is_surely_musl, linked)):
        return "linux"
    for owner, system in _BY_NOTE.items():
        if facts.notes.has_owner(owner):
            return system
    if facts.summary.libc == "glibc":
        return "linux"
    return next((_BY_LIBRARY[name] for name in linked if name in _BY_LIBRARY), None)
