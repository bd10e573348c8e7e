"""Which machines a package's architecture admits, and which other files may lie in it."""

import re
from collections.abc import Iterable

from binaudit.inputs.package import Declared
from binaudit.model.summary import Summary

# What dpkg, rpm, conda, Node.js, Go (for images) and wheel tags call each machine.
_SPELLINGS = {
    "x86_64": "amd64 x64 linux-64 x86_64_v2 x86_64_v3 x86_64_v4 ia32e em64t",
    "x32": "",
    "i686": "i386 i486 i586 386 ia32 x86 linux-32 athlon geode pentium3 pentium4",
    "aarch64": "arm64",
    "aarch64_be": "arm64be",
    "armv7l": "arm armhf armel armv5tel armv5tejl armv6l armv6hl armv7hl armv7hnl armv8l armv8hl",
    "armeb": "armbe",
    "ppc64le": "ppc64el",
    "ppc64": "ppc64p7",
    "ppc": "powerpc",
    "s390x": "",
    "s390": "",
    "riscv64": "",
    "riscv32": "",
    "loongarch64": "loong64",
    "mips": "",
    "mipsel": "mipsle",
    "mips64": "",
    "mips64el": "mips64le",
    "sparc64": "",
    "sparc": "",
    "alpha": "",
    "hppa": "",
    "m68k": "",
    "sh": "sh4",
    "ia_64": "ia64",
}
_MACHINES = {
    word: machine for machine, words in _SPELLINGS.items() for word in (machine, *words.split())
}
_NO_MACHINE = ("all", "noarch", "any")
_SOURCE = ("src", "nosrc")
_WHEEL_TAG = re.compile(r"\A(?:(?:many|musl)linux(?:_\d+_\d+|\d+)|linux|android_\d+)_")

# The other word sizes of one processor.
_FAMILIES = (
    {"x86_64", "i686", "x32"},
    {"aarch64", "armv7l"},
    {"ppc64", "ppc"},
    {"s390x", "s390"},
    {"sparc64", "sparc", "sparc32plus"},
    {"mips64", "mips"},
    {"mips64el", "mipsel"},
)
_MULTILIB = re.compile(r"(?:\A|/)(?:lib(?:32|64|[xno]32)|lib/gcc(?:-cross)?/.+/(?:32|64|[xn]32))/")
_FIRMWARE = re.compile(r"(?:\A|/)(?:firmware|lib/grub|share/qemu)/")
_TRIPLET = r"(?P<processor>\w+)-(?:\w+-)?(?:linux|none|elf)(?:-\w+)?"
_CROSS = re.compile(rf"(?:\A|\Ausr/|lib/gcc/|lib/gcc-cross/|lib/rustlib/){_TRIPLET}/")
_MULTIARCH = re.compile(rf"\A(?:usr/)?lib/{_TRIPLET}/")
_SYSTEM_LIBRARY = re.compile(r"(?:usr/)?lib/(?:gconv/)?[^/]+")


def is_source_package(declared: Declared) -> bool:
    return declared.architecture in _SOURCE


def admits(declared: Declared, machine: str) -> bool | None:
    """None if that depends on a word that the table lacks."""
    words = (declared.architecture or "").split()
    refused = [word[1:] for word in words if word.startswith("!")]  # npm's `!arm`
    if machine in _machines_of(refused, declared.system):
        return False
    wanted = [word for word in words if not word.startswith("!")]
    if not wanted or (declared.system == "npm" and wanted == ["any"]):
        return True
    machines = _machines_of([word for word in wanted if word not in _NO_MACHINE], declared.system)
    if machine in machines:
        return True
    return None if None in machines else False


def _machines_of(words: Iterable[str], system: str) -> set[str | None]:
    machines: set[str | None] = set()
    for word in words:
        if system == "npm" and word == "ppc64":  # Node.js has one word for both byte orders
            machines.add("ppc64le")
        if system == "conda" and word.startswith(("osx-", "win-")):
            continue  # no ELF file runs there
        plain = _WHEEL_TAG.sub("", word.partition("/")[0])
        machines.add(_MACHINES.get(plain) or _MACHINES.get(plain.removeprefix("linux-")))
    return machines


def is_host_code(summary: Summary) -> bool:
    """Not device code, a BPF object, or code for a processor that Linux does not run on."""
    if summary.kind in ("device", "core"):
        return False
    return summary.machine in _SPELLINGS or bool(summary.interpreter or summary.libc)


def reason_to_differ(path: str, summary: Summary, declared: Declared) -> str | None:
    """What a file for another machine is, if it lies where such files are meant to."""
    if _FIRMWARE.search(path) and not summary.interpreter and not summary.libc:
        return "firmware"
    if _names_machine(_CROSS.search(path), summary.machine):
        return "a cross toolchain's target"
    is_image = declared.system == "image"
    # In a deb, that directory with another architecture is the very mistake to catch.
    if is_image and _names_machine(_MULTIARCH.match(path), summary.machine):
        return "multiarch"
    family = next((family for family in _FAMILIES if summary.machine in family), set())
    if not any(admits(declared, machine) for machine in family):
        return None
    if _MULTILIB.search(path):
        return "multilib"
    if is_image and summary.kind == "library" and _SYSTEM_LIBRARY.fullmatch(path):
        return "multilib"  # Fedora keeps its 32-bit libraries in /usr/lib
    return None


def is_in_multiarch_directory(path: str) -> bool:
    return _MULTIARCH.match(path) is not None


def _names_machine(triplet: re.Match[str] | None, machine: str) -> bool:
    if triplet is None:
        return False
    if machine == "x32":
        return triplet[0].endswith("x32/")
    return _MACHINES.get(triplet["processor"].replace("powerpc64", "ppc64")) == machine
