"""What kind of file this is. A header that contradicts the rest is damage, not another kind."""

from elftools.elf.enums import ENUM_EI_OSABI

from binaudit.elf.tables.dynamic import Dynamic, Tag
from binaudit.elf.tables.headers import Headers
from binaudit.errors import InputError
from binaudit.model.summary import Kind
from binaudit.names.encoding import decode

_DEVICES = ("cuda", "amdgpu", "bpf")
_HOST_ABIS = (ENUM_EI_OSABI["ELFOSABI_SYSV"], ENUM_EI_OSABI["ELFOSABI_LINUX"])
_LONGEST_PATH = 4096


def unloaded_kind(headers: Headers) -> Kind | None:
    """None for a program or a library, which the host loads."""
    is_dynamic = headers.segment("DYNAMIC") is not None
    if headers.type == "CORE":
        if is_dynamic:
            raise InputError("damaged: it claims to be a core file but has a dynamic segment")
        return "core"
    if headers.machine in _DEVICES:
        if is_dynamic and headers.os_abi in _HOST_ABIS:
            raise InputError(
                "damaged: it claims to be device code but has the OS ABI of a host file"
            )
        return "device"
    if headers.is_debug:
        return "debug"
    if headers.type != "REL":
        return None
    if is_dynamic or not headers.sections:
        raise InputError(
            "damaged: it claims to be an object file but does not have the layout of one"
        )
    return "object"


def loaded_kind(dynamic: Dynamic, interpreter: str | None) -> Kind:
    headers = dynamic.headers
    if not headers.loads:
        raise InputError("damaged: no segment is loaded")
    if not headers.sections and b"UPX!" in headers.window.peek(0, 1024):
        raise InputError(
            "packed with UPX, which hides its real contents; check it before it is packed"
        )
    if not _is_program(dynamic, interpreter):
        return "library"
    if interpreter and not headers.segment("DYNAMIC"):
        raise InputError("damaged: it names a dynamic loader but has no dynamic segment")
    if interpreter or Tag.NEEDED in dynamic:
        return "executable"
    return "static-executable"


def read_interpreter(headers: Headers) -> str | None:
    segments = headers.segments_of("INTERP")
    if not segments:
        return None
    segment = segments[0]  # the kernel takes the first
    data = headers.window.peek(segment.offset, min(segment.file_size, _LONGEST_PATH))
    return decode(data.partition(b"\0")[0])


def _is_program(dynamic: Dynamic, interpreter: str | None) -> bool:
    headers = dynamic.headers
    if headers.type == "EXEC" or not headers.segment("DYNAMIC") or "DF_1_PIE" in dynamic.flags:
        return True
    if Tag.SONAME in dynamic:  # a library can also be run, as glibc can
        return False
    return interpreter is not None or Tag.DEBUG in dynamic
