"""The operating system that the ELF header names, and what glibc accepts there."""

from elftools.elf.enums import ENUM_EI_OSABI

from binaudit.elf.tables.headers import Headers

_SYSV = ENUM_EI_OSABI["ELFOSABI_SYSV"]
_LINUX = ENUM_EI_OSABI["ELFOSABI_LINUX"]
_ARM_EABI = ENUM_EI_OSABI["ELFOSABI_ARM_AEABI"]
_FIRST_PER_MACHINE = 64
_NAMES = {
    number: name.removeprefix("ELFOSABI_").lower()
    for name, number in ENUM_EI_OSABI.items()
    if isinstance(number, int) and number < _FIRST_PER_MACHINE
}
_NAMES[255] = "standalone"
_NAMES_PER_MACHINE = {
    ("armv7l", 64): "arm_aeabi",
    ("armv7l", 97): "arm",
    ("amdgpu", 64): "amdgpu_hsa",
    ("amdgpu", 65): "amdgpu_pal",
    ("amdgpu", 66): "amdgpu_mesa3d",
    ("cuda", 51): "cuda",
    ("cuda", 65): "cuda",
}
# From glibc's libc-abis files, by the start of a machine's name. The others stop at 2.
_NEWEST_ABI_VERSION = {"x86_64": 3, "x32": 3, "i686": 3, "ppc": 3, "s390": 3, "sparc": 3, "mips": 5}
_PADDING = slice(9, 16)


def os_name(headers: Headers) -> str:
    """The number stands in where it has no name."""
    name = _NAMES_PER_MACHINE.get((headers.machine, headers.os_abi))
    return name or _NAMES.get(headers.os_abi, str(headers.os_abi))


def foreign_to_glibc(headers: Headers) -> str | None:
    """Why glibc's `open_verify` refuses this header in a library, if it does."""
    is_arm_eabi = headers.machine.startswith("arm") and headers.os_abi == _ARM_EABI
    if headers.os_abi not in (_SYSV, _LINUX) and not is_arm_eabi:
        return f"its header names the OS ABI {os_name(headers)}"
    if headers.abi_version > _newest_abi_version(headers):
        return f"its header names version {headers.abi_version} of the OS ABI {os_name(headers)}"
    start = headers.window.peek(0, 24)
    if any(start[_PADDING]):
        return "the padding in its header is not zero"
    version = int.from_bytes(start[20:], "little" if headers.order == "<" else "big")
    if start[6] != 1 or version != 1:
        return "its header names an ELF version other than 1"
    return None


def _newest_abi_version(headers: Headers) -> int:
    if headers.os_abi != _LINUX and not headers.machine.startswith("mips"):
        return 0
    for prefix, version in _NEWEST_ABI_VERSION.items():
        if headers.machine.startswith(prefix):
            return version
    return 2
