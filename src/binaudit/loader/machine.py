"""What the target machine is taken to supply. The auditing machine is never consulted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from binaudit.loader.elsewhere import Elsewhere
from binaudit.loader.image import MUSL_DIRECTORIES, ImageSystem
from binaudit.loader.loaded import Supplier
from binaudit.loader.platform_tags import PlatformTag
from binaudit.loader.preloaded import Preloaded
from binaudit.names.c_libraries import CLibrary, is_another_libc, is_loader
from binaudit.names.libraries import without_hashes
from binaudit.patterns import NO_PATTERNS, PatternSet

_RUNTIME_LIBRARIES = frozenset(
    (
        "libc.so.6",
        "libm.so.6",
        "libdl.so.2",
        "librt.so.1",
        "libpthread.so.0",
        "libutil.so.1",
        "libresolv.so.2",
        "libgcc_s.so.1",
        "libstdc++.so.6",
    )
)
_TRIPLETS = {
    "i686": "i386-linux-gnu",
    "armv7l": "arm-linux-gnueabihf",
    "ppc64le": "powerpc64le-linux-gnu",
}


@dataclass(frozen=True, kw_only=True)
class Machine:
    host: PatternSet = NO_PATTERNS
    has_runtime: bool = True
    library_path: tuple[str, ...] = ()
    libc: CLibrary | Literal["auto"] = "auto"
    use_shipped: bool = False  # a library that is shipped must not come from the machine
    hwcaps: tuple[str, ...] = ()  # the subdirectories that glibc tries before each directory
    image: ImageSystem | None = None  # if the bundle is the whole file system
    preloaded: Preloaded | None = None
    elsewhere: Elsewhere | None = None

    def supplier(self, name: str, tags: Sequence[PlatformTag]) -> Supplier | None:
        if is_runtime(name) and self.has_runtime:
            return Supplier.RUNTIME
        if host_supplies(self.host, name):
            return Supplier.HOST
        if tags and not is_runtime(name) and all(tag.provides(name) for tag in tags):
            return Supplier.WHEEL_TAG
        return None


def is_in_every_process(name: str) -> bool:
    """Whether a program has loaded it before it can call `dlopen`."""
    return name == "libc.so.6" or is_loader(name)


def is_runtime(name: str) -> bool:
    return name in _RUNTIME_LIBRARIES or is_loader(name) or is_another_libc(name)


def host_supplies(host: PatternSet, name: str) -> bool:
    # No machine has a path into a build tree, or a copy that auditwheel renamed with a hash.
    # So `host: libfoo` does not cover those: only a pattern for the whole name does.
    if "/" in name:
        return host.excuses_library_path(name)
    if without_hashes(name) != name:
        return host.matches_spelling(name)
    return host.matches_name(name)


def default_directories(machine: str, *, is_musl: bool, system: str = "") -> list[str]:
    """Where a package that is installed under a prefix is found without a search path."""
    if is_musl:
        return MUSL_DIRECTORIES
    if system == "rpm":  # Red Hat's loaders know neither Debian's directories nor /usr/local
        return ["/lib64", "/usr/lib64", "/lib", "/usr/lib"]
    triplet = _TRIPLETS.get(machine, f"{machine}-linux-gnu")
    directories = []
    for top in ("/usr/local", "", "/usr"):
        directories += [f"{top}/lib/{triplet}", f"{top}/lib64", f"{top}/lib"]
    if system == "deb":
        return [directory for directory in directories if not directory.endswith("/lib64")]
    return directories
