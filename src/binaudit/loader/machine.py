"""What the target machine is taken to supply. The auditing machine is never consulted."""

from collections.abc import Sequence
from dataclasses import dataclass

from binaudit.loader.platform_tags import PlatformTag
from binaudit.model.summary import is_loader
from binaudit.names.libraries import without_hashes
from binaudit.patterns import NO_PATTERNS, PatternSet

RUNTIME = frozenset(
    (
        *(
            "libc.so.6",
            "libm.so.6",
            "libdl.so.2",
            "librt.so.1",
            "libpthread.so.0",
            "libutil.so.1",
            "libresolv.so.2",
        ),
        *("libgcc_s.so.1", "libstdc++.so.6"),
    )
)
MUSL_BUILT_INS = (
    "libc.",
    "libpthread.",
    "librt.",
    "libm.",
    "libdl.",
    "libutil.",
    "libxnet.",
    "ld-musl-",
)
_TRIPLETS = {
    "i686": "i386-linux-gnu",
    "armv7l": "arm-linux-gnueabihf",
    "ppc64le": "powerpc64le-linux-gnu",
}


def is_another_libc(name: str) -> bool:
    """As musl and Android name their libraries."""
    return name in ("libc.so", "libm.so", "libdl.so") or name.startswith("libc.musl-")


def is_runtime(name: str) -> bool:
    return name in RUNTIME or is_loader(name) or is_another_libc(name)


def host_supplies(host: PatternSet, name: str) -> bool:
    """No machine has auditwheel's private copy or a path into a build tree, whatever their stem."""
    return (
        host.matches_spelling(name)
        if "/" in name or without_hashes(name) != name
        else host.matches_name(name)
    )


def default_directories(machine: str, musl: bool) -> list[str]:
    """Where a package that is installed under a prefix is found without a search path."""
    if musl:
        return ["/lib", "/usr/local/lib", "/usr/lib"]
    triplet = _TRIPLETS.get(machine, f"{machine}-linux-gnu")
    return [
        f"{top}/{lib}"
        for top in ("/usr/local", "", "/usr")
        for lib in (f"lib/{triplet}", "lib64", "lib")
    ]


@dataclass(frozen=True)
class Machine:
    host: PatternSet = NO_PATTERNS
    has_runtime: bool = True
    library_path: tuple[str, ...] = ()
    libc: str = "auto"
    use_shipped: bool = False  # a library that is shipped must not come from the machine

    def supplier(self, name: str, tags: Sequence[PlatformTag]) -> str | None:
        """Why the machine is taken to have this library."""
        if is_runtime(name) and self.has_runtime:
            return "runtime"
        if host_supplies(self.host, name):
            return "host"
        if tags and not is_runtime(name) and all(tag.provides(name) for tag in tags):
            return "wheel tag"
        return None
