"""The toolchain's version and the build settings, which `go version -m` shows."""

import re
from dataclasses import dataclass

from binaudit.elf.go.memory import Memory
from binaudit.elf.toolchain import GO_BUILD_INFO_MAGIC
from binaudit.errors import InputError
from binaudit.io.file_slice import FileSlice
from binaudit.model.items import Evidence
from binaudit.names.encoding import decode

_ALIGNMENT = 16
_FLAGS_AT = 15
_POINTERS_AT = 16
_HEADER_SIZE = 32
_STRINGS_FOLLOW = 2  # a flag since Go 1.18; before that, the header points to them
_SENTINEL_SIZE = 16  # around the module's text
_END_SENTINEL = bytes.fromhex("f932433186182072008242104116d8f2")
_LONGEST_VARINT = 10
_LONGEST_TEXT = 1 << 24
_SETTING = "build\t"
_EXPERIMENTS = re.compile(r"[ -]X:.*")  # the GOEXPERIMENT setting has them too


@dataclass(frozen=True, kw_only=True)
class BuildInfo:
    version: str | None = None
    settings: tuple[str, ...] = ()
    gap: Evidence = ()  # why there may be more


def _find_build_info(memory: Memory) -> FileSlice | None:
    headers = memory.headers
    if section := headers.section(".go.buildinfo"):
        return headers.contents(section)
    for address in memory.find(GO_BUILD_INFO_MAGIC, memory.writable, align=_ALIGNMENT):
        return headers.at(address, "Go's build information")
    return None


def read_build_info(memory: Memory) -> BuildInfo:
    """For a file that is known to be Go's."""
    advice = "check the file as the Go linker wrote it"
    data = _find_build_info(memory)
    if data is None:
        return BuildInfo(gap=("this Go file has no build information", advice))
    try:
        version, module = _texts(data, memory)
    except InputError as error:
        return BuildInfo(gap=(f"its Go build information cannot be read ({error})", advice))
    lines = decode(module[_SENTINEL_SIZE:-_SENTINEL_SIZE]).split("\n")
    settings = tuple(line.removeprefix(_SETTING) for line in lines if line.startswith(_SETTING))
    gap: Evidence = ()
    if not settings:
        gap = ("it records no build settings", "build it with 'go build', from Go 1.18 on")
    return BuildInfo(version=_EXPERIMENTS.sub("", decode(version)), settings=settings, gap=gap)


def _texts(data: FileSlice, memory: Memory) -> tuple[bytes, bytes]:
    """The version, and the module's description."""
    header = data.read(0, _HEADER_SIZE, "its header")
    if not header.startswith(GO_BUILD_INFO_MAGIC):
        raise InputError("it has no magic number")
    if header[_FLAGS_AT] & _STRINGS_FOLLOW:
        version, end = _counted_text(data, _HEADER_SIZE)
        module, _ = _counted_text(data, end)
    else:
        pointer = header[_POINTERS_AT:][: memory.word_size]
        version = _go_string(memory, int.from_bytes(pointer, memory.byte_order))
        module = b""  # those versions recorded no settings
    if not version.startswith((b"go", b"devel")):
        raise InputError("it names no version of Go")
    if module and not module.endswith(_END_SENTINEL):
        raise InputError("its settings are cut short")
    return version, module


def _counted_text(data: FileSlice, offset: int) -> tuple[bytes, int]:
    """The bytes after a varint that counts them, and where they end."""
    size = 0
    for position, byte in enumerate(data.peek(offset, _LONGEST_VARINT)):
        size |= (byte & 0x7F) << 7 * position
        if byte < 0x80 and size <= _LONGEST_TEXT:
            start = offset + position + 1
            return data.read(start, size, "a text"), start + size
    raise InputError("a text has no valid length")


def _go_string(memory: Memory, address: int) -> bytes:
    size = memory.word(address + memory.word_size)
    if size > _LONGEST_TEXT:
        raise InputError("a text has no valid length")
    return memory.read(memory.word(address), size)
